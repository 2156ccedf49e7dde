// What a handler may ask of the program that calls it.
#pragma once

#include <future>

#include "calls/ffi/abi.h"
#include "ir/custom_call.h"

namespace hlorun::calls::ffi {

struct Error {
  // As gRPC and Abseil number them.
  static constexpr int32_t kExhausted = 8, kUnimplemented = 12;

  std::string message;
  int32_t code;
};

struct Future {
  std::promise<Error*> outcome;
  std::future<Error*> awaited = outcome.get_future();
};

struct ExecutionContext {
  const DeviceCall* device;  // null on the host
  LogicalDevice logical_device;
  bool was_denied_a_stream = false;
  std::vector<std::shared_ptr<std::byte>> scratch;
};

const Api& OurApi();

}  // namespace hlorun::calls::ffi
