#include "runtime/gpu/libraries/cub.h"

#include "support/error.h"

#ifdef HLORUN_CUB_LIBRARY
asm(".section .rodata\n"
    "kCubStart: .incbin \"" HLORUN_CUB_LIBRARY
    "\"\n"
    "kCubEnd:\n"
    ".previous");
extern "C" const char kCubStart[], kCubEnd[];
#endif

namespace hlorun {
namespace {

void Require(const char* failure, std::string_view action, std::string_view object = "") {
  if (failure != nullptr) MachineFailure("CUB cannot {}{}: {}", action, object, failure);
}

class Sort : public Operation {
 public:
  Sort(const CubApi& api, CUstream stream, const CubSort& sort)
      : api_(api), stream_(stream), sort_(sort) {
    Require(api_.HlorunCubWorkspace(&sort_, &workspace_bytes_), "plan a sort");
  }

  int64_t workspace_bytes() const override { return static_cast<int64_t>(workspace_bytes_); }

  void Enqueue(std::span<const CUdeviceptr> operands, std::span<const CUdeviceptr> results,
               CUdeviceptr workspace, std::string_view purpose) override {
    sort_.keys = AsPointer(operands[0]);
    sort_.values = static_cast<const uint32_t*>(AsPointer(operands[1]));
    sort_.sorted_keys = AsPointer(results[0]);
    sort_.sorted_values = static_cast<uint32_t*>(AsPointer(results[1]));
    Require(api_.HlorunCubSort(&sort_, AsPointer(workspace), workspace_bytes_, stream_), "run ",
            purpose);
  }

 private:
  CubApi api_;
  CUstream stream_;
  CubSort sort_;
  size_t workspace_bytes_ = 0;
};

}  // namespace

std::optional<CubApi> OpenCub() {
#ifdef HLORUN_CUB_LIBRARY
  static const SharedLibrary library = SharedLibrary::FromBytes("CUB", {kCubStart, kCubEnd});
  return CubApi{HLORUN_CUB(HLORUN_FOUND)};
#else
  return std::nullopt;
#endif
}

Cub::Cub(const CubApi& api, const CudaContext& context) : api_(api), stream_(context.stream()) {
  Require(api_.HlorunCubStart(), "start");
}

std::shared_ptr<Operation> Cub::Plan(const CubSort& sort) const {
  return std::make_shared<Sort>(api_, stream_, sort);
}

}  // namespace hlorun
