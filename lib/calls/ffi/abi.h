// The memory that an XLA FFI handler expects, as of version 0.6 of that interface. Later versions
// append to these records, and each record starts with its size so that a handler can tell. The
// names are those of xla/ffi/api/c_api.h, less their XLA_FFI_.
#pragma once

#include <cstddef>
#include <cstdint>

namespace hlorun::calls::ffi {

template <typename Record>
struct Header {
  size_t size = sizeof(Record);
  void* extension = nullptr;
};

struct Error;  // these three are ours, and opaque to the handler
struct Future;
struct ExecutionContext;

struct Buffer {
  Header<Buffer> header;
  int32_t type;
  void* data;
  int64_t rank;
  const int64_t* dims;
};

struct Args {
  static constexpr int32_t kBuffer = 1;  // the only kind

  Header<Args> header;
  int64_t count;
  const int32_t* kinds;
  Buffer* const* buffers;
};

struct ByteSpan {
  const char* data;
  size_t size;
};

struct ScalarAttr {
  int32_t type;
  const void* value;
};

struct Array {
  int32_t type;
  size_t count;
  const void* values;
};

// Sorted by name.
struct Attrs {
  // NOLINTNEXTLINE(performance-enum-size)
  enum Kind : int32_t { kArray = 1, kDictionary, kScalar, kString };

  Header<Attrs> header;
  int64_t count;
  const Kind* kinds;
  const ByteSpan* const* names;
  const void* const* values;
};

// What a handler passes to each of our functions.
template <typename Fields>
struct Request {
  Header<Request> header;
  Fields fields;
};
template <typename Value>
struct Query {
  ExecutionContext* context;
  Value value;
};
template <typename Fields>
using Function = Error* (*)(Request<Fields>*);

struct ErrorCreateArgs {
  const char* message;
  int32_t code;
};
struct ErrorGetMessageArgs {
  Error* error;
  ErrorCreateArgs details;
};
struct Allocation {
  size_t size, alignment;
  void* data;
};
struct Task {
  void (*run)(void*);
  void* data;
};
struct FutureSetErrorArgs {
  Future* future;
  Error* error;
};
struct LogicalDeviceInfo {
  int32_t replica, partition, replicas, partitions;
};

struct Api {
  struct Version {
    Header<Version> header;
    int32_t major = 0, minor = 6;
  };

  Header<Api> header;
  Version version;
  const void* internal = nullptr;
  Function<ErrorCreateArgs> error_create;
  void (*error_get_message)(Request<ErrorGetMessageArgs>*);
  void (*error_destroy)(Request<Error*>*);
  Function<ByteSpan> handler_register;
  Function<Query<void*>> stream_get;
  Function<ByteSpan> type_register;
  Function<ExecutionContext*> execution_context_get, state_set, state_get;
  Function<Query<Allocation>> device_memory_allocate;
  Function<ExecutionContext*> device_memory_free;
  Function<Query<Task>> thread_pool_schedule;
  Function<Query<int64_t*>> thread_pool_num_threads;
  Function<Future*> future_create, future_set_available;
  Function<FutureSetErrorArgs> future_set_error;
  Function<Query<int64_t>> run_id_get;
  Function<Query<int32_t>> device_ordinal_get;
  Function<ExecutionContext*> invoke_context_find_extension;
  Function<Query<const Attrs*>> custom_options_get;
  Function<Query<LogicalDeviceInfo>> logical_device_info_get;
};

struct CallFrame {
  static constexpr int32_t kExecute = 3;

  Header<CallFrame> header{offsetof(CallFrame, future)};  // handlers insist on just this size
  const Api* api;
  ExecutionContext* context;
  int32_t stage = kExecute;
  Args operands, results;
  Attrs attributes;
  Future* future = nullptr;  // set by a handler that has not finished when it returns
};

using Handler = Error*(CallFrame*);

}  // namespace hlorun::calls::ffi
