#pragma once

#include <cuda.h>

#include <bit>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "ir/module.h"

namespace hlorun {

// No plan may ask for more.
inline constexpr int64_t kLargestWorkspace = int64_t{1} << 30;

// One way for a library to do one thing, ready to run. Every buffer is aligned to 256 bytes.
class Operation {
 public:
  virtual ~Operation() = default;

  virtual int64_t workspace_bytes() const = 0;
  virtual bool can_be_recorded() const { return true; }  // in a graph
  // A name for test cases to expect beside the library's, if it has several ways to work.
  virtual std::string_view schedule() const { return ""; }
  // The buffers are the leaves of the instruction's operands and result. `purpose` is for a
  // message.
  virtual void Enqueue(std::span<const CUdeviceptr> operands, std::span<const CUdeviceptr> results,
                       CUdeviceptr workspace, std::string_view purpose) = 0;
};

struct Engine {
  std::string name;
  std::shared_ptr<Operation> plan;
};

// Of a library that has one way to do a thing, or none if `plan` is null.
inline std::vector<Engine> OnlyEngine(std::shared_ptr<Operation> plan) {
  return plan ? std::vector{Engine{"", std::move(plan)}} : std::vector<Engine>();
}

// One of NVIDIA's, started on a context. It must outlive its engines.
class Library {
 public:
  virtual ~Library() = default;

  // Up to `count` of them, best first, for a call of which IsLibraryCall holds.
  virtual std::vector<Engine> Engines(const Instruction& call, bool allows_tf32, size_t count) = 0;
  // What it last objected to in that search, if it says.
  virtual std::string last_refusal() const { return ""; }
};

inline CUdeviceptr AsAddress(const void* pointer) { return std::bit_cast<CUdeviceptr>(pointer); }
inline void* AsPointer(CUdeviceptr address) { return std::bit_cast<void*>(address); }

}  // namespace hlorun
