#include "calls/ffi/api.h"

#include <bit>

#include "support/memory.h"

namespace hlorun::calls::ffi {
namespace {

Error* Lacking(std::string_view what) {
  return new Error{fmt::format("hlorun has no {} to give", what), Error::kUnimplemented};
}

// Older handlers have no room for the code.
void Describe(Request<ErrorGetMessageArgs>* request) {
  auto& [error, details] = request->fields;
  details.message = error->message.c_str();
  if (request->header.size > sizeof(*request) - sizeof(void*)) details.code = error->code;
}

Error* GetStream(Request<Query<void*>>* request) {
  auto& [context, stream] = request->fields;
  context->was_denied_a_stream = context->device == nullptr;
  if (context->was_denied_a_stream) return Lacking("stream");
  stream = context->device->stream;
  return nullptr;
}

// It lasts until the call has ended.
Error* Allocate(Request<Query<Allocation>>* request) try {
  auto& [context, allocation] = request->fields;
  const auto alignment = std::max<int64_t>(1, static_cast<int64_t>(allocation.alignment));
  const int64_t bytes = static_cast<int64_t>(allocation.size) + alignment;
  const std::byte* memory =
      context->scratch
          .emplace_back(context->device != nullptr ? context->device->allocate(bytes)
                                                   : AllocateBytes(bytes))
          .get();
  allocation.data = std::bit_cast<void*>(RoundUp(std::bit_cast<int64_t>(memory), alignment));
  return nullptr;
} catch (const std::exception& error) {
  return new Error{error.what(), Error::kExhausted};
}

void GetLogicalDeviceInfo(Query<LogicalDeviceInfo>& info) {
  const LogicalDevice& device = info.context->logical_device;
  info.value = {static_cast<int32_t>(device.replica()), static_cast<int32_t>(device.partition()),
                static_cast<int32_t>(device.replica_count),
                static_cast<int32_t>(device.partition_count)};
}

// A function that only fills in an answer, as one of the API.
template <auto kAnswer>
Error* Answering(auto* request) {
  kAnswer(request->fields);
  return nullptr;
}

// The promise moves out first, since the waiter frees the future as soon as it is woken.
void Settle(Future* future, Error* error) {
  std::promise<Error*> outcome = std::move(future->outcome);
  outcome.set_value(error);
}

}  // namespace

const Api& OurApi() {
  constexpr auto kIgnore = [](auto*) -> Error* { return nullptr; };
  constexpr auto kNoState = [](auto*) { return Lacking("state or user data"); };
  static constexpr Attrs kNoOptions{};
  static const Api api{
      .error_create =
          [](Request<ErrorCreateArgs>* request) {
            return new Error{request->fields.message, request->fields.code};
          },
      .error_get_message = Describe,
      .error_destroy = [](Request<Error*>* request) { delete request->fields; },
      .handler_register = kIgnore,
      .stream_get = GetStream,
      .type_register = kIgnore,
      .execution_context_get = kNoState,
      .state_set = kNoState,
      .state_get = kNoState,
      .device_memory_allocate = Allocate,
      .device_memory_free = kIgnore,
      .thread_pool_schedule = Answering<[](Query<Task>& task) { task.value.run(task.value.data); }>,
      .thread_pool_num_threads = Answering<[](Query<int64_t*>& count) { *count.value = 1; }>,
      .future_create = Answering<[](Future*& future) { future = new Future; }>,
      .future_set_available = Answering<[](Future* future) { Settle(future, nullptr); }>,
      .future_set_error =
          Answering<[](FutureSetErrorArgs& outcome) { Settle(outcome.future, outcome.error); }>,
      .run_id_get = Answering<[](Query<int64_t>& id) { id.value = 0; }>,
      .device_ordinal_get = Answering<[](Query<int32_t>& ordinal) {
        ordinal.value = static_cast<int32_t>(ordinal.context->logical_device.id);
      }>,
      .invoke_context_find_extension = [](auto*) { return Lacking("extension"); },
      .custom_options_get =
          Answering<[](Query<const Attrs*>& options) { options.value = &kNoOptions; }>,
      .logical_device_info_get = Answering<GetLogicalDeviceInfo>};
  return api;
}

}  // namespace hlorun::calls::ffi

// A library that registers its handlers as it loads calls this.
extern "C" const void* XLA_FFI_GetApi() {  // NOLINT(readability-identifier-naming)
  return &hlorun::calls::ffi::OurApi();
}
