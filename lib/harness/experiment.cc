#include "harness/experiment.h"

#include "harness/metadata.h"
#include "interpreter/interpreter.h"
#include "ir/builder.h"
#include "runtime/signature.h"

namespace hlorun {

Literal Experiment::Run(const Module& module, const Arguments& arguments) const {
  const auto program = Compile(module.Clone(), device(), options);
  HostState state = host;
  return program->NewRun(device())->Evaluate(arguments, state);
}

Experiment Experiment::AsReference(const Backend& reference) const {
  Experiment plain{reference, options, host, devices};
  plain.options.passes = reference.is_plugin() ? Pipeline() : PassesNamed({"despecializer"});
  plain.options.code.reuses_buffers = false;
  plain.options.observer = nullptr;
  plain.options.dump = {};
  return plain;
}

Literal Experiment::Observe(Module& module, const Arguments& arguments,
                            const HostState::Observer& observe) const {
  const std::vector<Shape> declared = module.entry->ParameterShapes();
  options.calls->Define(module);
  LowerForInterpreter(module, pass_context());
  HostState state = host;
  state.observer = observe;
  return Interpret(*module.entry, PadArguments(declared, arguments), state);
}

std::unique_ptr<Module> ModuleOf(const Instruction& x) {
  Module borrowing;  // its callees are still the original's, until it is cloned
  borrowing.name = "part";
  Builder b(*(borrowing.entry = borrowing.AddComputation("main")), x);
  Operands parameters;
  for (const Instruction* operand : x.operands)
    parameters.push_back(b.Parameter(std::ssize(parameters), operand->shape));
  borrowing.entry->root = b.Clone(x, parameters);
  return borrowing.Clone();
}

std::string Describe(const Instruction& x) {
  std::string text = fmt::format("{} = {} {}", x.name, ToString(x.shape), Name(x.op));
  if (x.location.source != nullptr) text += " at " + ToString(x.location);
  const std::string origin = Origins().SourceOf(x);
  return origin.empty() ? text : fmt::format("{}, from {}", text, origin);
}

}  // namespace hlorun
