#include "fuzz/trial.h"

#include <fmt/format.h>

#include "codegen/llvm/compiler.h"
#include "formats/arrays/literal_file.h"
#include "formats/hlo_text/parser.h"
#include "fuzz/dice.h"
#include "fuzz/generator.h"
#include "fuzz/real_valued.h"
#include "fuzz/targets.h"
#include "harness/compare/judge.h"
#include "harness/experiment.h"
#include "harness/job_result.h"
#include "ir/printing/module_printer.h"
#include "support/file.h"

namespace hlorun::fuzz {
namespace {

Pipeline ChoosePasses(Dice& dice, const Backend& backend) {
  Pipeline passes = dice.OneIn(6) ? Pipeline() : DefaultPasses(backend);
  if (dice.OneIn(3)) std::erase_if(passes, [&](const Pass*) { return dice.OneIn(3); });
  for (int64_t extra = dice.OneIn(3) ? dice.Below(5) : 0; extra > 0; --extra) {
    const Pass* pass = &AllPasses()[dice.Below(std::ssize(AllPasses()))];
    passes.insert(passes.begin() + dice.Between(0, std::ssize(passes)), pass);
  }
  // The usual ones would leave nothing for these to do.
  if (dice.OneIn(4)) {
    const Pipeline early = PassesNamed(
        {"bitcast-decomposer", "integral-upcaster", "bfloat16-normalization", "despecializer"});
    passes.insert(passes.begin(), dice.Of(early));
  }
  return passes;
}

std::string Mismatch(const Sample& sample, const Literal& actual, const Literal& expected) {
  std::string report;
  for (int64_t i = 0; i < std::ssize(expected.elements()); ++i) {
    const Literal& wanted = expected.elements()[i];
    Tolerance::Request request{.is_exact = true};
    if (i >= sample.exact_results) {
      const FloatFormat& format = FormatOf(PartType(wanted.type()));
      const int ulps = IsComplex(wanted.type()) ? 256 : IsNarrowFloat(wanted.type()) ? 1 : 8;
      request = {std::ldexp(4, 1 - format.bias - format.mantissa_bits),
                 std::ldexp(ulps, -format.mantissa_bits)};
    }
    const std::string mismatch =
        CompareByBounds(actual.elements()[i], wanted, Tolerance(request, *sample.module)).mismatch;
    if (!mismatch.empty()) report += fmt::format("output {}: {}", i, mismatch);
  }
  return report;
}

}  // namespace

std::string RunTrial(uint64_t seed, const Flavour& flavour, const Rig& rig,
                     std::set<std::string>& reached) {
  JobResult result;
  std::string flags = "the generator or the interpreter";
  CatchFailures(result, [&] {
    const Sample sample = Generate(seed, flavour);
    const std::string text = ToString(*sample.module);
    const std::unique_ptr<Module> reread = ParseModule({"sample", text});
    Check(ToString(*reread) == text, "a printed module reads back as itself");
    for (Module* module : {sample.module.get(), reread.get()}) {
      if (flavour.has_devices) Spread(*module, {}, /*is_partitioned=*/true);
    }
    const Literal expected =
        Experiment{Backend::kInterpreter}.Run(*sample.module, sample.arguments);

    Dice dice(~seed, flavour.is_portable);
    for (const Backend& backend : std::array<Backend, 2>{Backend::kCpu, rig.gpu}) {
      if (!IsBuiltIn(backend)) continue;
      const Pipeline passes = ChoosePasses(dice, backend);
      std::string cpu_arch = dice.Of({"", "", "avx2", "sse2"});
      const bool lowers_thresholds = !flavour.is_large && dice.OneIn(2);
      std::string schedules = dice.Of({"", "", "avx512bf16", "avx512bf16", "neon"});
      if (!cpu_arch.empty() && !codegen::RunsHere(codegen::MachineNamed(cpu_arch))) cpu_arch = "";
      if (backend != Backend::kCpu) schedules = "";
      const bool optimizes_all = seed % 3 != 0;
      flags = fmt::format("--backend={} --passes={},{}{}{}{}", Name(backend),
                          fmt::join(passes | std::views::transform(&Pass::name), ","),
                          optimizes_all ? " --optimize-all" : "",
                          cpu_arch.empty() ? "" : " --cpu-arch=" + cpu_arch,
                          lowers_thresholds ? " and low thresholds" : "",
                          schedules.empty() ? "" : " and schedules for " + schedules);
      CompileOptions options{passes,
                             {.cpu_arch = cpu_arch,
                              .uses_cache = false,
                              .executions = optimizes_all ? CodeOptions::kForEver : 1}};
      options.observer = [&](std::string_view pass, Module&, bool has_changed) {
        if (has_changed) reached.insert(fmt::format("pass: {}", pass));
      };
      options.adjust_target = [&](Target& target) {
        if (!schedules.empty()) ScheduleAs(schedules, target);
        if (lowers_thresholds) LowerThresholds(target);
      };
      Device& device = rig.devices->For(backend);
      std::unique_ptr<Module> module = reread->Clone();
      for (int64_t i = 0; i < std::ssize(sample.arguments); ++i) {
        if (dice.OneIn(2)) module->config.donors.push_back({i});
      }
      const auto program = Compile(std::move(module), device, options);
      const auto run = program->NewRun(device);
      HostState host;
      result.messages = Mismatch(sample, run->Evaluate(sample.arguments, host), expected);
      for (const std::string_view schedule : run->Schedules())
        reached.insert(fmt::format("{}: {}", Name(backend), schedule));
      if (!result.messages.empty()) return;
    }
  });
  return result.messages.empty()
             ? ""
             : fmt::format("seed {} fails with {}\n{}", seed, flags, result.messages);
}

std::string RunVerdictTrial(uint64_t seed, const Rig& rig) {
  const Sample sample = GenerateRealValued(seed);
  const Experiment interpreter{
      Backend::kInterpreter, {.code = {.uses_cache = false}}, {}, rig.devices};
  Judge judge({.kind = ToleranceKind::kMeasured}, interpreter, *sample.module, sample.arguments);
  std::vector<std::pair<Backend, Literal>> results;
  for (const Backend& backend :
       std::array<Backend, 3>{Backend::kInterpreter, Backend::kCpu, rig.gpu}) {
    if (!IsBuiltIn(backend)) continue;
    const Literal own =
        Experiment{backend, {DefaultPasses(backend), interpreter.options.code}, {}, rig.devices}
            .Run(*sample.module, sample.arguments);
    for (const auto& [other, result] : results) {
      if (const std::string mismatch = judge.Compare(own, result).mismatch; !mismatch.empty())
        return fmt::format("seed {}: {} is said to differ from {}\n{}", seed, Name(backend),
                           Name(other), mismatch);
    }
    results.emplace_back(backend, own);
  }
  return "";
}

void SaveSample(uint64_t seed, const Flavour& flavour, const std::string& folder) {
  const Sample sample = Generate(seed, flavour);
  const std::string stem = fmt::format("{}/{}", folder, seed);
  WriteFile(stem + ".hlo", fmt::format("// exact results: {}\n{}", sample.exact_results,
                                       ToString(*sample.module)));
  WriteLiteral(stem + ".in.npz", Literal::Tuple(sample.arguments));
  if (flavour.has_devices) Spread(*sample.module, {}, /*is_partitioned=*/true);
  const Experiment cpu{Backend::kCpu, {DefaultPasses(Backend::kCpu), {.uses_cache = false}}};
  WriteLiteral(stem + ".out.npz", cpu.Run(*sample.module, sample.arguments));
}

}  // namespace hlorun::fuzz
