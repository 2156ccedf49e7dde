// A custom call means nothing until a registry gives it the definition of its target. lib/calls has
// those that are built in.
#pragma once

#include <absl/container/node_hash_map.h>

#include <functional>
#include <span>

#include "ir/logical_device.h"
#include "ir/module.h"

namespace hlorun {

class Builder;

// What libraries can be asked for. Only the last has one on a CPU too.
enum class LibraryRoutine : uint8_t { kNone, kCudnnConvolution, kCublasMatmul, kFft, kSolver };

// The one call that every factorization and solve becomes, with a SolverCall for its configuration.
// Its arrays have one batch dimension, and then matrices transposed: column by column.
inline constexpr std::string_view kSolverTarget = "__hlorun$solver";

// The leaves of a call on a GPU, and what else its code may use there.
struct DeviceCall {
  std::span<void* const> operands, results;
  void* stream;
  std::function<std::shared_ptr<std::byte>(int64_t bytes)> allocate;
  std::function<void(const void* from, void* to, int64_t bytes)> copy;
};

// From `call_on_host`, for code that turns out to be written for a GPU.
struct NeedsDevice : Error {
  using Error::Error;
};

// All that hlorun knows of a target. Only `check` and `evaluate` are needed. The compiled backends
// take the first that applies of `library`, `expand` and `call_on_host`, and refuse a call that has
// none with status 3.
struct CustomCall {
  // Parses the backend_config, which otherwise stays an OpaqueConfig. It may throw RefusedConfig.
  std::function<CallConfig(const CustomCallAttrs&, std::string bytes)> read_config;
  // The shape rule, which fails with status 2. The rest may rely on it.
  std::function<void(const Instruction&)> check;
  // The reference meaning, for the interpreter.
  std::function<Literal(const Instruction&, std::span<const Literal> operands)> evaluate;
  // In its place, where that depends on which device runs the call.
  std::function<Literal(const Instruction&, std::span<const Literal> operands,
                        const LogicalDevice&)>
      evaluate_as_device;

  // For a GPU: the routine, and whether it takes this call as it stands.
  LibraryRoutine library = LibraryRoutine::kNone;
  std::function<bool(const Instruction&)> suits_library;
  // The same value in plain HLO, which then fuses with its neighbours. Null keeps the call.
  std::function<Instruction*(Builder&, const Instruction&)> expand;
  // Fills in `results` from `operands`, the leaves of each, on the host. A GPU copies both.
  std::function<void(const Instruction&, std::span<const Literal> operands,
                     std::span<Literal> results, const LogicalDevice&)>
      call_on_host;
  // In its place, once that has thrown NeedsDevice.
  std::function<void(const Instruction&, const DeviceCall&, const LogicalDevice&)> call_on_device;
  // What the user is told, once, if the call is not carried out as it was meant. May be empty.
  std::function<std::string(const Instruction&)> caveat;

  // The result is the operand, with any dynamic sizes that it has.
  bool passes_through = false;
  // It compares its operands, and fails with status 1 if they differ.
  bool is_comparison = false;
};

// It must outlive the modules that it has been applied to.
class CallRegistry {
 public:
  void Add(std::string_view target, CustomCall definition);
  // Null for a target that is not known.
  const CustomCall* Find(std::string_view target) const;

  // Gives each call that lacks one its definition, and reads its backend_config.
  void Define(Module& module) const;

 private:
  absl::node_hash_map<std::string, CustomCall> definitions_;
};

// Null for another op, or for a target that is not known.
const CustomCall* DefinitionOf(const Instruction& x);
LibraryRoutine LibraryRoutineOf(const Instruction& x);

// Custom calls are opaque to Verify, as they are to XLA, so that any dump can be read and printed.
// This checks one that is about to run; an unknown target fails with status 3.
void VerifyCustomCall(const Instruction& x);

// What `read_config` gave. Fails if the backend_config could not be read.
template <typename Config>
const Config& ConfigOf(const Instruction& custom_call) {
  const CallConfig& config = *custom_call.attrs<CustomCallAttrs>().config;
  if (const auto* refused = std::get_if<RefusedConfig>(&config))
    throw Error(refused->status, custom_call.location, refused->cause);
  return std::get<Config>(config);
}

// Whether it is, or calls, one that may end the run, which no op does.
bool MayFail(const Instruction& x);

const PrecisionConfig& PrecisionOf(const Instruction& library_call);

// cuDNN does not read a side input that is scaled by 0, so a NaN in it goes nowhere.
inline bool ReadsSideInput(const Instruction& convolution_call) {
  return convolution_call.operand_count() > 3 &&
         ConfigOf<ConvCall>(convolution_call).side_input_scale != 0;
}

// The value that a library call computes: its result without the scratch space.
inline const Shape& MainResult(const Instruction& custom_call) {
  return custom_call.shape.elements.empty() ? custom_call.shape : custom_call.shape.elements[0];
}

}  // namespace hlorun
