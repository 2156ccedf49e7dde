// The one way in: from a verified module to a program that runs on a device's buffers. Every
// backend takes a module through the same stages:
//
//   spread over devices → settle sizes → passes → lower → schedule and assign buffers → machine
//   code
#pragma once

#include "calls/builtin.h"
#include "codegen/options.h"
#include "compiler/pass_dump.h"
#include "passes/pipeline.h"
#include "runtime/program.h"

namespace hlorun {

// What an observer is told of once the module is all kernels.
inline constexpr std::string_view kLoweredStage = "kernel";

struct CompileOptions {
  Pipeline passes;  // after them comes whatever lowering the backend needs
  CodeOptions code;
  const CallRegistry* calls = &BuiltInCalls();  // it must outlive the program
  DumpOptions dump;
  // Is told of each of `passes`, of each pass of the lowering as "lowering-NAME", and last of
  // kLoweredStage.
  PassObserver observer;
  std::function<void(Target&)> adjust_target;  // may be empty
};

Pipeline DefaultPasses(const Backend& backend);
// For passes that are run outside the pipeline. Nobody observes those.
PassContext PassContextFor(const Backend& backend, const CompileOptions& options = {});

// The program runs on any device of this one's backend that has as many processes.
std::unique_ptr<const Program> Compile(std::unique_ptr<Module> module, Device& device,
                                       const CompileOptions& options);

// These stop the pipeline early, and need no device.

// After its first stage, which gives the module the arrays that a run takes and gives. The counts
// of devices must be settled. For `is_partitioned`, see SpreadOverDevices.
void Spread(Module& module, const CompileOptions& options, bool is_partitioned = false);
// After the passes. Only regions are spread, so that the module still reads as XLA's would.
void Optimize(Module& module, const Backend& backend, const CompileOptions& options);
// As a proto or as StableHLO.
std::string Written(Module& module, Stage stage, const CompileOptions& options);
// At a stage of code generation, whose text it returns.
std::string Emit(Module& module, const Backend& backend, Stage stage,
                 const CompileOptions& options);

}  // namespace hlorun
