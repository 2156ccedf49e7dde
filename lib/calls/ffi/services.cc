#include "calls/ffi/services.h"

#include <bit>

#include "support/memory.h"

namespace hlorun::calls::ffi {
namespace {

Failure* Lacking(std::string_view what) {
  return new Failure{fmt::format("hlorun has no {} to give", what), Failure::kUnimplemented};
}

// Older handlers have no room for the code.
void Describe(Request<Details>* request) {
  auto& [failure, complaint] = request->fields;
  complaint.message = failure->message.c_str();
  if (request->header.size > sizeof(*request) - sizeof(void*)) complaint.code = failure->code;
}

Failure* GetStream(Request<Query<void*>>* request) {
  auto& [invocation, stream] = request->fields;
  invocation->was_denied_a_stream = invocation->device == nullptr;
  if (invocation->was_denied_a_stream) return Lacking("stream");
  stream = invocation->device->stream;
  return nullptr;
}

// It lasts until the call has ended.
Failure* Allocate(Request<Query<Allocation>>* request) try {
  auto& [invocation, allocation] = request->fields;
  const auto alignment = std::max<int64_t>(1, static_cast<int64_t>(allocation.alignment));
  const int64_t bytes = static_cast<int64_t>(allocation.size) + alignment;
  const std::byte* memory =
      invocation->scratch
          .emplace_back(invocation->device != nullptr ? invocation->device->allocate(bytes)
                                                      : AllocateBytes(bytes))
          .get();
  allocation.data = std::bit_cast<void*>(RoundUp(std::bit_cast<int64_t>(memory), alignment));
  return nullptr;
} catch (const std::exception& error) {
  return new Failure{error.what(), Failure::kExhausted};
}

void GetPlace(Query<Place>& place) {
  const LogicalDevice& device = place.invocation->logical_device;
  place.value = {static_cast<int32_t>(device.replica()), static_cast<int32_t>(device.partition()),
                 static_cast<int32_t>(device.replica_count),
                 static_cast<int32_t>(device.partition_count)};
}

// A function that only fills in an answer, as a service.
template <auto kAnswer>
Failure* Answering(auto* request) {
  kAnswer(request->fields);
  return nullptr;
}

// The promise moves out first, since the waiter frees the future as soon as it is woken.
void Settle(Future* future, Failure* failure) {
  std::promise<Failure*> outcome = std::move(future->outcome);
  outcome.set_value(failure);
}

}  // namespace

const Services& OurServices() {
  constexpr auto kIgnore = [](auto*) -> Failure* { return nullptr; };
  constexpr auto kNoState = [](auto*) { return Lacking("state or user data"); };
  static constexpr Attributes kNoOptions{};
  static const Services services{
      .create_failure =
          [](Request<Complaint>* request) {
            return new Failure{request->fields.message, request->fields.code};
          },
      .describe_failure = Describe,
      .destroy_failure = [](Request<Failure*>* request) { delete request->fields; },
      .register_handler = kIgnore,
      .get_stream = GetStream,
      .register_type = kIgnore,
      .get_user_data = kNoState,
      .set_state = kNoState,
      .get_state = kNoState,
      .allocate = Allocate,
      .free = kIgnore,
      .schedule = Answering<[](Query<Task>& task) { task.value.run(task.value.data); }>,
      .count_threads = Answering<[](Query<int64_t*>& count) { *count.value = 1; }>,
      .create_future = Answering<[](Future*& future) { future = new Future; }>,
      .fulfil = Answering<[](Future* future) { Settle(future, nullptr); }>,
      .fail = Answering<[](Outcome& outcome) { Settle(outcome.future, outcome.failure); }>,
      .get_run_id = Answering<[](Query<int64_t>& id) { id.value = 0; }>,
      .get_device_ordinal = Answering<[](Query<int32_t>& ordinal) {
        ordinal.value = static_cast<int32_t>(ordinal.invocation->logical_device.id);
      }>,
      .find_extension = [](auto*) { return Lacking("extension"); },
      .get_options =
          Answering<[](Query<const Attributes*>& options) { options.value = &kNoOptions; }>,
      .get_place = Answering<GetPlace>};
  return services;
}

}  // namespace hlorun::calls::ffi

// A library that registers its handlers as it loads calls this.
extern "C" const void* XLA_FFI_GetApi() {  // NOLINT(readability-identifier-naming)
  return &hlorun::calls::ffi::OurServices();
}
