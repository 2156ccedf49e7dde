#pragma once

#include "compiler/compiler.h"
#include "compiler/devices.h"
#include "harness/compare/tolerance.h"

namespace hlorun {

using Arguments = std::vector<Literal>;

// One way to run modules, so that triage can try it on parts of one.
struct Experiment {
  Backend backend;
  CompileOptions options;
  HostState host;  // that each run starts from
  std::shared_ptr<Devices> devices = std::make_shared<Devices>();

  Device& device() const { return devices->For(backend); }
  PassContext pass_context() const { return PassContextFor(backend, options); }

  Literal Run(const Module& module, const Arguments& arguments) const;
  // The despecialized module, with no optimization and no buffer reuse. A plug-in gets it as it is.
  Experiment AsReference(const Backend& reference) const;
  // Interprets the module, once it has been lowered for that, and shows `observe` every step.
  Literal Observe(Module& module, const Arguments& arguments,
                  const HostState::Observer& observe) const;
};

// A module of just this instruction, whose parameters are its operands.
std::unique_ptr<Module> ModuleOf(const Instruction& x);

// Its name, op and place, and the line of the user's own source if the metadata has one.
std::string Describe(const Instruction& x);

}  // namespace hlorun
