#include "flags.h"

#include <CLI/CLI.hpp>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "commands/bisect.h"
#include "commands/doctor.h"
#include "commands/lists.h"
#include "flag_rules.h"
#include "harness/reports/op_support.h"
#include "harness/triage/planted_fault.h"
#include "ir/limits.h"
#include "runtime/plugin_path.h"
#include "support/nearest.h"
#include "support/threads.h"
#include "xla_flags.h"

namespace hlorun {
namespace {

// A flag whose value is one of an enum's spellings.
template <Enum Choice>
CLI::Option* AddChoice(CLI::App& app, const std::string& flag, auto& target,
                       const std::string& help) {
  const auto spellings = Spellings(Choice());
  const std::vector<std::string> words(spellings.begin(), spellings.end());
  const auto store = [&target, words](const std::string& word) {
    target = static_cast<Choice>(std::ranges::find(words, word) - words.begin());
  };
  return app.add_option_function<std::string>(flag, store, help)
      ->check(CLI::IsMember(words))
      ->type_name("");
}

void AddBackend(CLI::App& app, const std::string& flag, auto& target, const std::string& help) {
  const auto store = [&target, flag](const std::string& name) {
    const std::optional<Backend> backend = Backend::Named(name);
    if (!backend)
      throw CLI::ValidationError(flag, fmt::format("{} not in {{{}}}, nor pjrt:LIBRARY.so", name,
                                                   fmt::join(Backend::kOwnNames, ",")));
    target = *backend;
  };
  app.add_option_function<std::string>(flag, store, help + ". pjrt:LIBRARY.so is another compiler")
      ->type_name(fmt::format(":{{{},pjrt:xla}}", fmt::join(Backend::kOwnNames, ",")));
}

// These take one value each time, so that a file may follow. They are not add_option on a vector,
// which would take a literal's brackets and commas for a list.
CLI::Option* AddRepeated(CLI::App& app, const std::string& flag, const std::string& help,
                         const std::function<void(const std::string&)>& add) {
  return app.add_option(flag, help)->each(add)->take_all();
}

void AddLiterals(CLI::App& app, const std::string& flag, std::vector<std::string>& target,
                 const std::string& help) {
  AddRepeated(app, flag, help, [&](const std::string& text) {
    target.push_back(text);
  })->type_name("LITERAL|@FILE");
}

// Marks a flag for FlagsThatShapeARun.
CLI::Option* ShapesARun(CLI::Option* option) { return option->configurable(); }

std::vector<std::string> Names(const std::string& list) {
  return absl::StrSplit(list, ',', absl::SkipEmpty());
}

void AddRunFlags(CLI::App& app, Request& request) {
  app.option_defaults()->group("Running");
  AddBackend(app, "--backend", request.backend, "Where to run; cpu by default");
  AddLiterals(app, "--input", request.inputs.given.inputs,
              "The next parameters: literal text, .npy, .npz, or a proto");
  AddRepeated(app, "--set", "Give parameters by name or number; the rest are made up",
              [&](const std::string& text) { request.inputs.given.settings.push_back(text); })
      ->type_name("NAME=LITERAL|NAME=@FILE|@FILE");
  app.add_option("--seed", request.inputs.seed, "Seeds generated inputs and rng")
      ->check(CLI::NonNegativeNumber.description(""));
  app.add_option("--function", request.reading.function, "The entry, in a file with several")
      ->type_name("NAME")
      ->configurable(false);
  AddRepeated(app, "--dim", "The value of a symbolic size, for generated inputs",
              [&](const std::string& text) {
                const size_t sign = text.rfind('=');
                int64_t& size = request.reading.sizes[text.substr(0, sign)];
                if (sign == 0 || sign == std::string::npos ||
                    !absl::SimpleAtoi(text.substr(sign + 1), &size) || size < 0)
                  throw CLI::ValidationError("--dim", "takes NAME=N");
              })
      ->type_name("NAME=N")
      ->configurable(false);
  app.add_option("--devices", request.inputs.device_count,
                 "How many, for a module whose header does not say")
      ->check(CLI::Range(int64_t{1}, kMaxDevices).description(""))
      ->type_name("N");
  app.add_flag("--fill-elided-constants", request.inputs.fills_elided_constants,
               "Make up values for constants dumped as {...}");
  AddRepeated(app, "--stub", "A custom call gives zeros, its operand, or what this module computes",
              [&](const std::string& text) { request.calls.stubs.push_back(text); })
      ->type_name("TARGET[=operand|=FILE.hlo]");
  AddLiterals(app, "--infeed", request.inputs.given.infeed, "The next values for infeed");
  app.add_option("--outfeed", request.run.outfeed, "Write the outfeed's values here")
      ->type_name("FILE");
  app.add_option("--output", request.run.output, "Write the result here: .npy, .npz or else text")
      ->type_name("FILE");
  app.add_option("--record", request.run.record,
                 "Write each run's arguments and results here, as run_hlo_module does")
      ->type_name("FILE");
  AddChoice<InputMode>(app, "--input-mode", request.inputs.mode,
                       "How inputs are made up; normal by default");
  app.add_option("--iterations", request.inputs.iterations, "Runs, each with the next seed")
      ->check(CLI::PositiveNumber.description(""));
  app.add_flag("--keep-rng-seed", request.inputs.keeps_rng_seed,
               "Give rng the same numbers in each of those runs");
  app.add_flag("--constants-as-parameters", request.run.hides_constants,
               "Keep folding from hiding a fault in generated code");
  app.add_option("--timeout", request.timeout_seconds, "Give up on a module after this long")
      ->check(CLI::Range(0.0, 1e9).description(""))
      ->type_name("SECONDS");
  app.add_flag("--print-literals", request.run.prints_literals,
               "Print the arguments and each side's result");
  app.add_flag("--benchmark", request.measure.benchmarks, "Time repeated runs");
  app.add_flag("--profile", request.measure.profiles, "Print each kernel's time");
  app.add_option("--trace", request.measure.trace, "Write a timeline of the kernels, for Perfetto")
      ->type_name("FILE.json");
  app.add_option("--max-memory", request.compile.code.most_bytes,
                 "Refuse a module whose buffers need more, such as 8GB")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->type_name("SIZE");
}

void AddComparisonFlags(CLI::App& app, Request& request) {
  app.option_defaults()->group("Comparing");
  AddLiterals(app, "--expected", request.inputs.given.expected,
              "Compare with this golden; `recorded` is the one in a snapshot");
  AddBackend(app, "--reference", request.compare.reference,
             "Compare with this backend, run without optimization");
  app.add_option("--reference-module", request.compare.reference_module,
                 "Compare with this other module, on the same inputs")
      ->type_name("FILE");
  app.add_flag("--optimize-reference", request.compare.optimizes_reference,
               "Give the reference its own passes after all");
  const CLI::Validator is_bound(
      [](const std::string& text) {
        return std::strtod(text.c_str(), nullptr) >= 0 ? "" : "must be 0 or more";
      },
      "");
  CLI::Option* absolute =
      ShapesARun(app.add_option("--abs-error", request.compare.tolerance.absolute,
                                "An element fails if it exceeds this..."))
          ->check(is_bound);
  CLI::Option* relative =
      ShapesARun(app.add_option("--rel-error", request.compare.tolerance.relative, "...and this"))
          ->check(is_bound);
  CLI::Option* exact = ShapesARun(app.add_flag("--exact", request.compare.tolerance.is_exact,
                                               "Allow no error at all"))
                           ->excludes(absolute, relative);
  ShapesARun(
      AddChoice<ToleranceKind>(
          app, "--tolerance", request.compare.tolerance.kind,
          "The module's own rounding noise, by default; or fixed bounds, which cost no more runs"))
      ->excludes(absolute, relative, exact);
  AddRepeated(
      app, "--ignore-outputs", "Leave these out of the comparison",
      [&](const std::string& list) {
        for (const std::string& number : Names(list)) {
          if (!absl::SimpleAtoi(number, &request.compare.tolerance.ignored_outputs.emplace_back()))
            throw CLI::ValidationError("--ignore-outputs", "takes the numbers of outputs, from 0");
        }
      })
      ->type_name("2,5");
}

void AddTriageFlags(CLI::App& app, Request& request) {
  app.option_defaults()->group("Finding the cause");
  app.add_flag("--explain", request.compare.explains,
               "After a mismatch, say whether it is rounding, or which pass or kernel is wrong");
  app.add_flag("--isolate", request.isolates,
               "Compare each instruction by itself; --output names a folder for them as cases");
  app.add_option("--bisect", request.bisected,
                 "Name the first of XLA's passes, in a dump of them all, that changes the result")
      ->type_name("DIR");
  app.add_flag("--find-nan", request.inspect.finds_nan,
               "Name where the first NaN or infinity that reaches an output is made");
  app.add_option("--print-values", request.inspect.names,
                 "Print the values of instructions with such names")
      ->type_name("REGEX");
  app.add_option("--dump-to", request.compile.dump.folder, "Write the module after each pass")
      ->type_name("DIR");
  CLI::Option* reduce = app.add_option("--reduce", request.reduce.path,
                                       "Shrink a failing module to a small test case")
                            ->type_name("OUT.hlo");
  app.add_option("--interesting", request.reduce.interesting,
                 "Keep the candidates for which COMMAND FILE gives status 0")
      ->type_name("COMMAND")
      ->needs(reduce);
  app.add_option("--html", request.measure.html,
                 "Write a page with the graph, profile, buffers and errors")
      ->type_name("FILE");
  ShapesARun(app.add_option_function<std::string>("--plant-fault", [&](const std::string& fault) {
    request.compile.observer = PlantedFault(fault);
  }))->group("");
}

void AddSuiteFlags(CLI::App& app, Flags& flags) {
  app.option_defaults()->group("Test suites");
  app.add_flag("--check", flags.checks,
               "Run the test cases, or check the dumped functions, in these files and folders");
  app.add_flag("--update-goldens", flags.updates_goldens,
               "The same, but rewrite their expectations");
  app.add_option("--jobs", flags.suite.jobs, "Cases at a time; one for each core by default")
      ->check(CLI::Range(1, 1024));
  app.add_option_function<std::string>(
         "--shard",
         [&](const std::string& text) {
           const std::pair<std::string, std::string> parts =
               absl::StrSplit(text, absl::MaxSplits('/', 1));
           SuiteOptions& suite = flags.suite;
           if (!absl::SimpleAtoi(parts.first, &suite.shard) ||
               !absl::SimpleAtoi(parts.second, &suite.shard_count) || suite.shard < 1 ||
               suite.shard > suite.shard_count) {
             throw CLI::ValidationError("--shard", "takes I/N, with I from 1 to N");
           }
         },
         "Run every Nth case, from the Ith on")
      ->type_name("I/N");
  app.add_flag("--ignore-schedules", flags.ignores_schedules,
               "Skip expect-schedule, for cases run under other passes than they were written for");
  app.add_option("--junit", flags.junit, "Write the results here as JUnit XML")->type_name("FILE");
}

[[noreturn]] void RefuseEmptyValue(std::string_view flag) {
  BadInput({}, "{} is given an empty value; is a variable not set?", flag);
}

void RefuseMalformedFlags(const CLI::App& app, const std::vector<std::string>& words) {
  std::vector<std::string> known;
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
  }
  for (const std::string& word : std::span(words.begin(), std::ranges::find(words, "--"))) {
    const std::string name = word.substr(0, word.find('='));
    // CLI11 would take the next word for the value.
    if (name.starts_with("--") && word == name + "=") RefuseEmptyValue(name);
    if (name.starts_with("--") && std::ranges::find(known, name) == known.end())
      BadInput({}, "there is no flag {}; the nearest is {}", name, Nearest(name, known));
  }
}

void AddCompilerFlags(CLI::App& app, Request& request) {
  app.option_defaults()->group("Compiling");
  CLI::Option* passes =
      ShapesARun(AddRepeated(app, "--passes", "Run exactly these passes, in this order",
                             [&](const std::string& list) {
                               request.passes =
                                   Join(request.passes.value_or(std::vector<std::string>()),
                                        Names(list));
                             }))
          ->type_name("A,B");
  ShapesARun(AddRepeated(app, "--disable-passes", "Skip these passes",
                         [&](const std::string& list) {
                           request.disabled_passes = Join(request.disabled_passes, Names(list));
                         }))
      ->type_name("A,B");
  ShapesARun(
      app.add_flag_callback(
          "--no-passes", [&] { request.passes = std::vector<std::string>(); }, "Do not optimize"))
      ->excludes(passes);
  ShapesARun(app.add_flag_callback(
      "--no-buffer-reuse", [&] { request.compile.code.reuses_buffers = false; },
      "Give every value memory of its own"));
  AddChoice<Stage>(app, "--emit", request.emit, "Print this stage and stop");
  ShapesARun(app.add_flag_callback(
      "--optimize-all", [&] { request.compile.code.executions = CodeOptions::kForEver; },
      "Optimize even the kernels that take less time to run than to compile"));
  ShapesARun(app.add_option("--cpu-arch", request.compile.code.cpu_arch,
                            "The instruction set; the host's by default"))
      ->check(CLI::IsMember({"sse2", "avx2", "avx512", "avx512vnni", "avx512bf16", "neon"}))
      ->type_name("");
  std::vector<std::string> architectures;
  for (const int number : kGpuArchitectures) architectures.push_back(fmt::format("sm_{}", number));
  ShapesARun(app.add_option_function<std::string>(
                 "--gpu-arch",
                 [&](const std::string& name) {
                   request.compile.code.gpu_arch = std::stoi(name.substr(name.find('_') + 1));
                 },
                 "The target; the device's by default, or else sm_90"))
      ->check(CLI::IsMember(architectures))
      ->type_name("");
  app.add_flag_callback(
      "--no-cache", [&] { request.compile.code.uses_cache = false; },
      "Neither read nor write what is kept between runs");
}

void AddGpuFlags(CLI::App& app, Request& request) {
  CodeOptions& options = request.compile.code;
  app.option_defaults()->group("On a GPU");
  ShapesARun(app.add_flag_callback(
      "--tf32", [&] { options.allows_tf32 = request.compare.tolerance.allows_tf32 = true; },
      "Allow TF32 in f32 dots and convolutions, here and in what is compared with"));
  app.add_option("--cuda-dir", request.device.cuda_dir,
                 "Look for NVIDIA's libraries and ptxas here first")
      ->type_name("DIR");
  app.add_flag("--autotune", options.autotunes,
               "Check and time each cuDNN engine, and keep the fastest");
  app.add_flag("--autotune-report", options.reports_autotuning,
               "Autotune, and print each engine's verdict");
  app.add_option("--gpu-sim-cards", request.device.simulator.cards,
                 "How many cards gpu-sim has; one by default")
      ->check(CLI::Range(1, 1024).description(""))
      ->type_name("N");
  AddChoice<SimulatedFault>(app, "--gpu-sim-fault", request.device.simulator.fault,
                            "Make gpu-sim misbehave, to test what catches it");
}

void AddRequestFlags(CLI::App& app, Request& request) {
  AddRunFlags(app, request);
  AddComparisonFlags(app, request);
  AddTriageFlags(app, request);
  AddCompilerFlags(app, request);
  AddGpuFlags(app, request);
}

// As they were given, those flags that bear on what a module computes or on how that is judged.
std::vector<std::string> FlagsThatShapeARun(const CLI::App& app) {
  std::vector<std::string> words;
  for (const CLI::Option* option : app.get_options(std::mem_fn(&CLI::Option::get_configurable))) {
    for (const std::string& value : option->results()) {
      const bool is_switch = option->get_expected_max() == 0 && value == "true";
      // Only a list can be empty, and a flag with nothing after its sign would take the next word.
      words.push_back("--" + option->get_single_name() +
                      (is_switch ? "" : "=" + (value.empty() ? "," : value)));
    }
  }
  return words;
}

void NoteGivenFlags(const CLI::App& app, Request& request) {
  // An empty list of passes, pattern or folder of CUDA's has a meaning.
  constexpr auto kMayBeEmpty =
      Spelled("--passes", "--disable-passes", "--print-values", "--cuda-dir");
  for (const CLI::Option* option : app.get_options(std::mem_fn(&CLI::Option::count))) {
    const std::string name = option->get_name();
    if (std::ranges::count(option->results(), "") > 0 && std::ranges::count(kMayBeEmpty, name) == 0)
      RefuseEmptyValue(name);
    request.given_flags.insert(name);
  }
}

// No file gets to load code. A plug-in that a case names stands for the one on the command line,
// unless it is XLA's as pip has installed it.
void KeepToTrustedPlugin(const Request& command, Backend& named) {
  if (!named.is_plugin() || named == command.backend || named == command.compare.reference) return;
  if (command.plugin()) {
    named = *command.plugin();
    return;
  }
  JobResult search;
  bool is_installed_one = named.library() == kXlaPlugin;
  CatchFailures(search, [&] {
    is_installed_one = PluginPath(named.library()) == PluginPath(std::string(kXlaPlugin));
  });
  if (!is_installed_one)
    BadInput({}, "a case may not load code by itself; give --backend={} on the command line",
             Name(named));
}

}  // namespace

Flags ParseFlags(std::vector<std::string> words) {
  Flags flags;
  CLI::App app("Compiles and runs XLA HLO modules, and prints or compares their results.",
               "hlorun");
  app.option_defaults()->configurable(false);
  app.add_option(
      "FILE", flags.files,
      "HLO or StableHLO text, a proto, a snapshot, or a dump folder; - is standard input");
  app.add_flag("--split-input-file", flags.splits_files,
               "Take each part between lines of `// -----` as a module");
  app.add_flag_callback(
      "--version", [&] { flags.answer += fmt::format("hlorun {}\n", Version()); },
      "Print the version");
  app.add_flag_callback("--list-passes", [&] { flags.answer += PassList(); }, "List the passes");
  app.add_flag_callback(
      "--list-ops", [&] { flags.answer += OpSupportTable(); },
      "List the ops, and how each backend runs them");
  CLI::Option* stages =
      app.add_flag("--list-stages")->description("List what --emit and --stage take");
  CLI::Option* doctor =
      app.add_flag("--doctor")->description("Say what a GPU run would find, and what it lacks");
  app.add_flag("--self-test", flags.tests_itself,
               "Check and time a module for each schedule and library, on the backend")
      ->excludes("FILE");
  app.add_flag("-v,--verbose", flags.is_verbose,
               "Log each phase with its time, and report every failing output");
  app.add_option("--report", flags.report, "Write statuses and times here, as JSON")
      ->type_name("FILE");
  app.add_option("--threads", flags.threads, "One for each usable core by default")
      ->check(CLI::Range(1, 1024));
  flags.suite.jobs = ThreadCount();
  // Not among a request's flags, which a test file may set: no file gets to load code.
  AddRepeated(app, "--plugin", "A custom call goes to this XLA FFI handler",
              [&](const std::string& text) { flags.request.calls.plugins.push_back(text); })
      ->type_name("TARGET=LIBRARY.so:SYMBOL")
      ->group("Running");
  AddRepeated(app, "--pjrt-option", "An option for the client of a PJRT plug-in",
              [&](const std::string& text) {
                if (text.find('=') == std::string::npos)
                  throw CLI::ValidationError("--pjrt-option", "takes KEY=VALUE");
                flags.request.device.plugin_options.push_back(text);
              })
      ->type_name("KEY=VALUE")
      ->group("Running");
  AddRequestFlags(app, flags.request);
  AddSuiteFlags(app, flags);
  words = TranslateXlaFlags(words);
  RefuseMalformedFlags(app, words);
  try {
    std::ranges::reverse(words);
    app.parse(words);
  } catch (const CLI::CallForHelp&) {
    flags.answer = app.help();
    return flags;
  } catch (const CLI::ParseError& error) {
    BadInput({}, "{}; see --help", error.what());
  }
  NoteGivenFlags(app, flags.request);
  flags.request.reduce.kept_flags = FlagsThatShapeARun(app);
  flags.request.compare.tolerance.reports_all = flags.is_verbose;
  // A case may name a plug-in of its own.
  if (!flags.request.device.plugin_options.empty() && !flags.request.plugin() && !flags.checks &&
      !flags.updates_goldens)
    BadInput({}, "--pjrt-option needs a plug-in, as --backend or --reference");
  // That also gives a plug-in a process of its own to crash in.
  constexpr double kPluginTimeout = 600;
  if (flags.request.plugin() && flags.request.timeout_seconds == 0 &&
      !flags.request.reduce.is_asked())
    flags.request.timeout_seconds = kPluginTimeout;
  flags.suite.timeout_seconds = flags.request.timeout_seconds;
  flags.checks = flags.checks || flags.updates_goldens;
  if (flags.request.compare.explains && flags.request.inputs.given.expected.empty() &&
      !flags.request.compare.has_reference() && !flags.checks)
    flags.request.compare.reference = Backend::kInterpreter;
  if (stages->count() > 0) flags.answer += StageList(flags.request.backend);
  if (doctor->count() > 0) flags.answer += Diagnosis(flags.request);
  RequireFlagsFit(flags);
  if (flags.files.empty() && !flags.request.bisected.empty())
    flags.files = FunctionsToBisect(flags.request.bisected, flags.request.inputs);
  if (flags.answer.empty() && !flags.tests_itself && flags.files.empty())
    BadInput({}, "no module was given; see --help");
  return flags;
}

Request WithFlags(const Request& request, const std::string& line) {
  Request changed = request;
  if (line.empty()) return changed;
  CLI::App app;
  app.option_defaults()->configurable(false);
  AddRequestFlags(app, changed);
  try {
    app.parse(line);
  } catch (const CLI::ParseError& error) {
    BadInput({}, "in the flags '{}': {}", line, error.what());
  }
  NoteGivenFlags(app, changed);
  KeepToTrustedPlugin(request, changed.backend);
  if (changed.compare.reference) KeepToTrustedPlugin(request, *changed.compare.reference);
  return changed;
}

}  // namespace hlorun
