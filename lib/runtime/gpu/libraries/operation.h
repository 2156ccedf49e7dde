#pragma once

#include <cuda.h>

#include <bit>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace hlorun {

// No plan may ask for more.
inline constexpr int64_t kLargestWorkspace = int64_t{1} << 30;

// One way for a library to do one thing, ready to run. Every buffer is aligned to 256 bytes.
class Operation {
 public:
  virtual ~Operation() = default;

  virtual int64_t workspace_bytes() const = 0;
  virtual bool can_be_recorded() const { return true; }  // in a graph
  // The buffers are the leaves of the instruction's operands and result. `purpose` is for a
  // message.
  virtual void Enqueue(std::span<const CUdeviceptr> operands, std::span<const CUdeviceptr> results,
                       CUdeviceptr workspace, std::string_view purpose) = 0;
};

struct Engine {
  std::string name;
  std::shared_ptr<Operation> plan;
};

inline CUdeviceptr AsAddress(const void* pointer) { return std::bit_cast<CUdeviceptr>(pointer); }
inline void* AsPointer(CUdeviceptr address) { return std::bit_cast<void*>(address); }

}  // namespace hlorun
