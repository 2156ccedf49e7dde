// hlorun-fuzz: the differential fuzzer. docs/testing.md says how to use it.

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <map>

#include "fuzz/campaign.h"
#include "fuzz/trial.h"
#include "harness/job_result.h"
#include "passes/pipeline.h"
#include "support/threads.h"

namespace {

struct Options {
  uint64_t first = 0, count = 1000;
  int64_t threads = 3;
  hlorun::fuzz::Flavour flavour;
  bool counts_coverage = false, tries_verdicts = false, uses_card = false;
  std::FILE* reached = std::tmpfile();  // which the children share
  std::string folder;
};

bool RunHere(const Options& options, uint64_t first, uint64_t end) {
  constexpr unsigned kSecondsPerSeed = 60;
  const hlorun::fuzz::Rig rig{
      options.uses_card ? hlorun::Backend::kGpu : hlorun::Backend::kGpuSim,
      std::make_shared<hlorun::Devices>(hlorun::DeviceOptions{.simulator = {.cards = 4}})};
  bool passes = true;
  for (uint64_t seed = first; seed < end; ++seed) {
    alarm(kSecondsPerSeed);
    hlorun::JobResult result;
    hlorun::CatchFailures(result, [&] {
      if (!options.folder.empty())
        return hlorun::fuzz::SaveSample(seed, options.flavour, options.folder);
      std::set<std::string> reached;
      result.messages = options.tries_verdicts
                            ? hlorun::fuzz::RunVerdictTrial(seed, rig)
                            : hlorun::fuzz::RunTrial(seed, options.flavour, rig, reached);
      for (const std::string& name : reached) fmt::print(options.reached, "{}\n", name);
    });
    std::fputs(result.messages.c_str(), stderr);
    std::fflush(options.reached);
    passes = passes && result.messages.empty();
  }
  return passes;
}

// In a child, so that a crash or a hang can be narrowed down to its seed.
bool RunApart(const Options& options, uint64_t first, uint64_t end) {
  if (fork() == 0) _exit(RunHere(options, first, end) ? 0 : 1);
  int status = 0;
  wait(&status);
  if (WIFEXITED(status)) return WEXITSTATUS(status) == 0;
  if (end - first == 1) fmt::print(stderr, "seed {} dies of signal {}\n", first, WTERMSIG(status));
  for (uint64_t seed = first; seed < end && end - first > 1; ++seed)
    RunApart(options, seed, seed + 1);
  return false;
}

void PrintCoverage(std::FILE* reached) {
  std::map<std::string, int64_t> seeds;
  for (const hlorun::Pass& pass : hlorun::AllPasses())
    seeds[fmt::format("pass: {}\n", pass.name)] = 0;
  std::fseek(reached, 0, SEEK_SET);
  for (std::array<char, 256> line{}; std::fgets(line.data(), line.size(), reached) != nullptr;)
    ++seeds[line.data()];
  for (const auto& [line, count] : seeds) fmt::print("{:8} {}", count, line);
}

}  // namespace

int main(int argc, char** argv) try {
  Options options;
  CLI::App app("Compares hlorun's backends with its interpreter on random modules.");
  app.add_option("--first", options.first, "The first seed");
  app.add_option("--count", options.count, "How many seeds");
  app.add_option("--threads", options.threads, "For each module")->check(CLI::PositiveNumber);
  app.add_flag("--portable", options.flavour.is_portable, "Only modules that XLA can run too");
  app.add_flag("--devices", options.flavour.has_devices,
               "Programs for several devices, with collectives");
  app.add_flag("--large", options.flavour.is_large, "Arrays of up to a million elements");
  app.add_flag("--gpu", options.uses_card, "Use this machine's GPU in place of gpu-sim");
  app.add_flag("--coverage", options.counts_coverage,
               "Count the seeds that reached each schedule, and that each pass changed");
  app.add_flag("--verdicts", options.tries_verdicts,
               "Use real values, and fail where --tolerance=measured raises a false alarm");
  app.add_option("--save", options.folder,
                 "Write the modules, inputs and results here instead; with --backend, the findings")
      ->check(CLI::ExistingDirectory)
      ->excludes("--gpu");
  hlorun::fuzz::Campaign campaign;
  std::string backend;
  CLI::Option* other =
      app.add_option(
             "--backend", backend,
             "Fuzz just this one, such as pjrt:LIBRARY.so, and reduce and group what is found")
          ->excludes("--devices", "--large", "--gpu", "--coverage", "--verdicts");
  app.add_option("--pjrt-option", campaign.plugin_options, "KEY=VALUE, for the plug-in's client")
      ->needs(other);
  app.add_option("--seconds", campaign.seconds, "Try seeds for this long")->needs(other);
  CLI11_PARSE(app, argc, argv);

  if (options.uses_card && !hlorun::IsBuiltIn(hlorun::Backend::kGpu))
    throw std::runtime_error("error: --gpu needs a build with the GPU backends\n");

  const hlorun::ThreadAllowance allowance(options.threads);

  if (other->count() > 0) {
    const std::optional<hlorun::Backend> named = hlorun::Backend::Named(backend);
    if (!named) throw std::runtime_error(fmt::format("error: no backend is named '{}'\n", backend));
    campaign.backend = *named;
    campaign.first = options.first;
    campaign.count = campaign.seconds > 0 && app.count("--count") == 0 ? UINT32_MAX : options.count;
    campaign.folder = options.folder;
    return hlorun::fuzz::RunCampaign(campaign) ? 0 : 1;
  }

  constexpr uint64_t kSeedsPerChild = 50;
  const uint64_t end = options.first + options.count;
  bool passes = true;
  for (uint64_t first = options.first; first < end; first += kSeedsPerChild) {
    passes = RunApart(options, first, std::min(first + kSeedsPerChild, end)) && passes;
  }
  if (options.counts_coverage) PrintCoverage(options.reached);
  const char* success = options.folder.empty() ? "all passed" : "all saved";
  fmt::print("seeds {} to {}: {}\n", options.first, end - 1, passes ? success : "some failed");
  return passes ? 0 : 1;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 2;
}
