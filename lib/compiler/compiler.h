// The one way in: from a verified module to a program that runs on a device's buffers.
#pragma once

#include "calls/builtin.h"
#include "codegen/options.h"
#include "compiler/pass_dump.h"
#include "passes/pipeline.h"
#include "runtime/program.h"

namespace hlorun {

struct CompileOptions {
  Pipeline passes;  // after them comes whatever lowering the backend needs
  CodeOptions code;
  const CallRegistry* calls = &BuiltInCalls();  // it must outlive the program
  DumpOptions dump;
  // For tests of triage: WHERE:OP makes each such elementwise op wrong, after the pass of that name
  // or, for "kernel", in the generated code.
  std::string planted_fault;
  Ranks* ranks = nullptr;                            // that share the module's devices
  std::vector<std::string_view>* changes = nullptr;  // see PassContext
};

Pipeline DefaultPasses(Backend backend);
PassContext PassContextFor(Backend backend, const CompileOptions& options = {});

// The program runs on any device of the target's backend.
std::unique_ptr<const Program> Compile(std::unique_ptr<Module> module, Device& target,
                                       CompileOptions options);

// These stop early, and need no device: after the passes, and at a stage of code generation.
void Optimize(Module& module, Backend backend, const CompileOptions& options);
std::string EmitCode(Module& module, Backend backend, Stage stage, const CompileOptions& options);

}  // namespace hlorun
