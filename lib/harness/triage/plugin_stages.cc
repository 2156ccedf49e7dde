// The interpreter runs the module that the plug-in's passes have made. If that is wrong they are to
// blame, and otherwise whatever comes after them.
#include "harness/triage/plugin_stages.h"

#include "compiler/plugin_backend.h"
#include "harness/compare/judge.h"
#include "harness/metadata.h"
#include "harness/regrouping.h"
#include "harness/triage/divergence.h"
#include "harness/triage/lone_instructions.h"
#include "ir/rewrite.h"

namespace hlorun {
namespace {

// Instructions are then paired by their names, which the plug-in keeps better than their metadata.
void Undress(Module& module) {
  InlineEvery(Op::kFusion, module);
  DropMetadata(module);
}

std::string FirstWrongAlone(const Experiment& plugin, const Module& module,
                            const Arguments& arguments, const Tolerance::Request& tolerance) {
  for (const LoneInstruction& lone : TakeApart(plugin, module, arguments).distinct) {
    JobResult result;
    CatchFailures(result, [&] { result = lone.Compare(plugin, Backend::kInterpreter, tolerance); });
    if (result.status == ExitStatus::kMismatch)
      return "  this instruction is wrong by itself: " + lone.description + "\n";
  }
  return "  each instruction is right by itself, so look at how they are fused or share memory\n";
}

}  // namespace

std::string WhereInPlugin(const Experiment& plugin, const Module& module,
                          const Arguments& arguments, const Tolerance::Request& tolerance) try {
  const Experiment interpreter = plugin.AsReference(Backend::kInterpreter);
  const std::unique_ptr<Module> own = module.Clone();
  Optimize(*own, plugin.backend, plugin.options);
  const auto [given, optimized] =
      StagesInPlugin(*own, dynamic_cast<PluginDevice&>(plugin.device()), plugin.pass_context());
  if (given->config.device_count() > 1) Unsupported({}, "it is for several devices");
  Arguments arrays;
  std::ranges::copy_if(Literal::LeavesOf(arguments), std::back_inserter(arrays), &Shape::is_array,
                       &Literal::shape);
  const Tolerance::Request whole{.kind = tolerance.kind, .allows_tf32 = tolerance.allows_tf32};
  const Literal expected = interpreter.Run(*given, arrays),
                after = Regrouped(interpreter.Run(*optimized, arrays), expected.shape());
  if (Judge(whole, interpreter, *given, arrays).Agree(after, expected)) {
    return "in the plug-in's code generation: the module that its passes make is still right\n" +
           FirstWrongAlone(plugin, *given, arrays, whole);
  }
  for (Module* stage : {given.get(), optimized.get()}) Undress(*stage);
  const Divergence parts = FindDivergence(interpreter, *given, *optimized, arrays, whole);
  return "in the plug-in's passes: the module that they make gives another result\nthe "
         "instructions that differ:\n" +
         Differences(*parts.before, *parts.after);
} catch (const Error& error) {
  if (error.status() == ExitStatus::kBug) throw;
  return fmt::format("in the plug-in, whose optimized module cannot be looked into: {}\n",
                     error.cause());
}

}  // namespace hlorun
