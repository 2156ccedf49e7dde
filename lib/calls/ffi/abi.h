// The memory that an XLA FFI handler expects, as of version 0.6 of that interface. Later versions
// append to these records, and each record starts with its size so that a handler can tell.
#pragma once

#include <cstddef>
#include <cstdint>

namespace hlorun::calls::ffi {

template <typename Record>
struct Header {
  size_t size = sizeof(Record);
  void* extension = nullptr;
};

struct Failure;  // these three are ours, and opaque to the handler
struct Future;
struct Invocation;

struct Buffer {
  Header<Buffer> header;
  int32_t type;
  void* data;
  int64_t rank;
  const int64_t* dims;
};

struct Buffers {
  static constexpr int32_t kBuffer = 1;  // the only kind

  Header<Buffers> header;
  int64_t count;
  const int32_t* kinds;
  Buffer* const* buffers;
};

struct Bytes {
  const char* data;
  size_t size;
};

struct Number {
  int32_t type;
  const void* value;
};

struct Numbers {
  int32_t type;
  size_t count;
  const void* values;
};

// Sorted by name.
struct Attributes {
  // NOLINTNEXTLINE(performance-enum-size)
  enum Kind : int32_t { kNumbers = 1, kAttributes, kNumber, kBytes };

  Header<Attributes> header;
  int64_t count;
  const Kind* kinds;
  const Bytes* const* names;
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
  Invocation* invocation;
  Value value;
};
template <typename Fields>
using Service = Failure* (*)(Request<Fields>*);

struct Complaint {
  const char* message;
  int32_t code;
};
struct Details {
  Failure* failure;
  Complaint complaint;
};
struct Allocation {
  size_t size, alignment;
  void* data;
};
struct Task {
  void (*run)(void*);
  void* data;
};
struct Outcome {
  Future* future;
  Failure* failure;
};
struct Place {
  int32_t replica, partition, replicas, partitions;
};

struct Services {
  struct Version {
    Header<Version> header;
    int32_t major = 0, minor = 6;
  };

  Header<Services> header;
  Version version;
  const void* internal = nullptr;
  Service<Complaint> create_failure;
  void (*describe_failure)(Request<Details>*);
  void (*destroy_failure)(Request<Failure*>*);
  Service<Bytes> register_handler;
  Service<Query<void*>> get_stream;
  Service<Bytes> register_type;
  Service<Invocation*> get_user_data, set_state, get_state;
  Service<Query<Allocation>> allocate;
  Service<Invocation*> free;
  Service<Query<Task>> schedule;
  Service<Query<int64_t*>> count_threads;
  Service<Future*> create_future, fulfil;
  Service<Outcome> fail;
  Service<Query<int64_t>> get_run_id;
  Service<Query<int32_t>> get_device_ordinal;
  Service<Invocation*> find_extension;
  Service<Query<const Attributes*>> get_options;
  Service<Query<Place>> get_place;
};

struct Frame {
  static constexpr int32_t kExecute = 3;

  Header<Frame> header{offsetof(Frame, future)};  // handlers insist on just this size
  const Services* services;
  Invocation* invocation;
  int32_t stage = kExecute;
  Buffers operands, results;
  Attributes attributes;
  Future* future = nullptr;  // set by a handler that has not finished when it returns
};

using Handler = Failure*(Frame*);

}  // namespace hlorun::calls::ffi
