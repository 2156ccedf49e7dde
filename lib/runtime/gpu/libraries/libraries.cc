#include "runtime/gpu/libraries/libraries.h"

#include "ir/printing/attribute_printer.h"
#include "ir/printing/call_config_printer.h"
#include "runtime/gpu/libraries/cufft.h"
#include "runtime/gpu/libraries/cusolver.h"

namespace hlorun {

std::vector<Engine> Libraries::EnginesFor(const Instruction& call, bool allows_tf32, size_t count) {
  Plans& plans = plans_[{ProblemOf(call), allows_tf32}];
  if (plans.count_asked < count) plans = {count, MakePlans(call, allows_tf32, count)};
  return {plans.engines.begin(), plans.engines.begin() + std::min(count, plans.engines.size())};
}

void Libraries::TryToStart(std::string_view library, const std::function<void()>& start) {
  if (failed_.contains(library)) return;
  try {
    start();
  } catch (const Error& error) {
    failed_.insert(library);
    failures_.push_back(error.cause());
  }
}

const Cub* Libraries::OpenedCub() {
  TryToStart("CUB", [&] {
    if (const std::optional<CubApi> api = cub_ ? std::nullopt : platform_.cub())
      cub_.emplace(*api, context_);
  });
  return cub_ ? &*cub_ : nullptr;
}

std::vector<Engine> Libraries::MakePlans(const Instruction& call, bool allows_tf32, size_t count) {
  if (LibraryRoutineOf(call) == LibraryRoutine::kCudnnConvolution) {
    TryToStart("cuDNN", [&] {
      if (const std::optional<CudnnApi> api = cudnn_ ? std::nullopt : platform_.cudnn())
        cudnn_.emplace(*api, context_, platform_.device_description);
    });
    return cudnn_ ? cudnn_->Engines(call, allows_tf32, count) : std::vector<Engine>();
  }
  Engine only;
  if (call.Is(Op::kFft)) {
    TryToStart("cuFFT", [&] {
      if (const std::optional<CufftApi> api = platform_.cufft())
        only = {"cufft", PlanFft(*api, context_, call)};
    });
  } else if (LibraryRoutineOf(call) == LibraryRoutine::kSolver) {
    TryToStart("cuSOLVER", [&] {
      if (const auto api = cusolver_ ? nullptr : platform_.cusolver())
        cusolver_ = std::make_shared<const Cusolver>(*api, context_);
    });
    if (cusolver_) only = {"cusolver", cusolver_->Plan(call)};
  } else {
    TryToStart("cuBLASLt", [&] {
      if (const std::optional<CublasApi> api = cublas_ ? std::nullopt : platform_.cublas())
        cublas_.emplace(*api, context_);
    });
    if (cublas_) only = {"cublaslt", cublas_->Plan(call, allows_tf32)};
  }
  return only.plan ? std::vector{only} : std::vector<Engine>();
}

std::string ProblemOf(const Instruction& call) {
  std::string text = ToString(MainResult(call)) + " of";
  for (const Instruction* operand : call.operands) text += " " + ToString(operand->shape);
  AppendAttributes(call.attributes, text);
  return call.Is(Op::kCustomCall) ? text + " " + ToString(*call.attrs<CustomCallAttrs>().config)
                                  : text;
}

}  // namespace hlorun
