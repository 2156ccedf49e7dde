// The parser and the verifier. A module that they accept must print, and break no backend.
#include "formats/hlo_text/parser.h"
#include "harness/inputs/inputs.h"
#include "harness/reports/graph.h"
#include "ir/patterns.h"
#include "ir/printing/module_printer.h"
#include "passes/simplify/trip_count.h"
#include "support/threads.h"
#include "target.h"

namespace hlorun {
namespace {

// Such a module is compiled, and not run.
bool MayTakeLong(const Instruction& x) {
  constexpr int64_t kMostElements = 5000, kMostTrips = 20;
  if (x.Is(Op::kWhile)) return TripCount(x).value_or(INT64_MAX) > kMostTrips;
  const auto is_large = [](const Dims& sizes) {
    double elements = 1;  // as if it were not empty
    for (const int64_t size : sizes) elements *= static_cast<double>(std::max<int64_t>(size, 1));
    return elements > kMostElements;
  };
  const auto* windowed = std::get_if<WindowAttrs>(&x.attributes);
  return x.shape.AnyPart([&](const Shape& part) { return is_large(part.dims); }) ||
         (windowed != nullptr && is_large(WindowSizes(windowed->window)));
}

void TryBackend(const Module& module, const Backend& backend) {
  constexpr int64_t kMostBytes = 64 << 20;
  Experiment experiment{backend,
                        {DefaultPasses(backend), {.uses_cache = false, .most_bytes = kMostBytes}}};
  // Half of the modules get just one pass, since the usual ones remove much that another would trip
  // over.
  const size_t choice = module.source->text.size() % (2 * AllPasses().size());
  if (choice < AllPasses().size()) experiment.options.passes = {&AllPasses()[choice]};
  const auto run = [&](Job& job, LoadedModule loaded) {
    const InputOptions options{.mode = InputMode::kEdge, .fills_elided_constants = true};
    const Subject subject(job, std::move(loaded), options);
    const std::unique_ptr<Module> copy = subject.module().Clone();
    if (!AnyInstruction(module, MayTakeLong)) {
      job.experiment().Run(*copy, Inputs(job, subject, options).Load(0).arguments);
    } else if (backend == Backend::kInterpreter) {
      Optimize(*copy, backend, experiment.options);
      DotOf(*copy);
    } else {
      Emit(*copy, backend, Stage::kAsm, experiment.options);
    }
  };
  fuzz::MustNotBeBug(RunJob(InputFile(*module.source), experiment, run));
}

}  // namespace
}  // namespace hlorun

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace hlorun;
  const ThreadAllowance allowance(1);
  fuzz::MustNotBreak([&] {
    const std::unique_ptr<Module> module = ParseModule({"given", fuzz::TextOf(data, size)});
    const std::string text = ToString(*module);
    Check(fuzz::Succeeds([&] { return ToString(*ParseModule({"printed", text})) == text; }),
          "a printed module reads back as itself");
    for (const Backend& backend : {Backend::kInterpreter, Backend::kCpu, Backend::kGpuSim})
      TryBackend(*module, backend);
  });
  return 0;
}
