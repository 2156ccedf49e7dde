#include "harness/job.h"

#include <future>

#include "harness/comparison.h"
#include "harness/inputs.h"
#include "harness/profile.h"
#include "ir/file.h"
#include "ir/literal_file.h"
#include "ir/literal_text.h"
#include "ir/parser.h"
#include "ir/stopwatch.h"

namespace hlorun {
namespace {

Pipeline SelectedPasses(const JobOptions& options) {
  Pipeline passes = options.passes ? PassesNamed(*options.passes) : DefaultPasses(options.backend);
  for (const Pass* disabled : PassesNamed(options.disabled_passes)) std::erase(passes, disabled);
  return passes;
}

// NumPy's formats have no tuples or tokens, so a golden may be just the arrays of the result.
Literal AssembleGolden(const std::vector<Literal>& values, const Shape& result) {
  const std::vector<const Shape*> shapes = result.Leaves();
  const bool are_arrays =
      std::ranges::all_of(values, [](const Literal& value) { return value.shape().is_array(); });
  if (!are_arrays || std::ranges::count_if(shapes, &Shape::is_array) != std::ssize(values))
    return Literal::TupleUnlessSingle(values);
  std::vector<Literal> leaves;
  for (auto next = values.begin(); const Shape* shape : shapes)
    leaves.push_back(shape->is_array() ? *next++ : Literal(*shape));
  std::span<const Literal> remaining = leaves;
  return Literal::FromLeaves(result, remaining);
}

// What the infeeds ask for, if each runs once.
Shape InfeedShape(const Module& module) {
  Shape all;
  for (const Computation* computation : module.CalledComputations()) {
    for (const Instruction* x : computation->instructions()) {
      if (x->Is(Op::kInfeed)) all.elements.push_back(x->shape);
    }
  }
  return all;
}

class Job {
 public:
  Job(JobOptions options, JobResult& result) : options_(std::move(options)), result_(result) {
    options_.compile.notes = &result.messages;
  }

  void Run(Source source) {
    const Pipeline passes = SelectedPasses(options_);
    Stopwatch stopwatch;
    std::unique_ptr<Module> module = ParseModule(std::move(source));
    result_.parse_ms = stopwatch.Lap("parsing and verifying");
    if (options_.fills_elided_constants) FillElidedConstants(*module, options_.seed);
    if (options_.emit) return Emit(*module, passes, *options_.emit);

    const std::unique_ptr<const Module> original = module->Clone();
    RequireWritable(options_.output, original->entry->root->shape);
    // Files are read meanwhile. Made-up inputs wait, since the module may prove too large.
    std::future<void> inputs =
        std::async(options_.inputs.empty() ? std::launch::deferred : std::launch::async,
                   [&] { ReadInputs(*original); });
    const std::unique_ptr<Executable> executable =
        Compile(std::move(module), passes, options_.backend, options_.compile);
    result_.compile_ms = stopwatch.Lap("compiling, in all");
    inputs.get();
    executable->Load(arguments_);
    stopwatch.Lap("inputs");

    const Outcome outcome = Execute(*executable);
    RecordTime(outcome.milliseconds, 1);
    stopwatch.Lap("running");
    Deliver(outcome);
    if (!options_.expected.empty()) Judge(outcome.value, golden_, *original, "the expected value");
    if (options_.reference) CompareWithReference(outcome, *original, *options_.reference, passes);
    stopwatch.Lap("results");
    if (options_.benchmarks) Benchmark(*executable);
    if (options_.profiles || !options_.trace.empty()) Profile(*executable);
  }

 private:
  struct Outcome {
    Literal value;
    std::vector<Literal> outfeed;
    double milliseconds;
  };

  void Say(std::string_view message) {
    result_.messages += fmt::format("{}: {}\n", result_.file, message);
  }

  void Emit(Module& module, const Pipeline& passes, Stage stage) {
    const std::string text =
        hlorun::Emit(module, passes, options_.backend, stage, options_.compile);
    if (options_.output.empty()) {
      result_.output = text;
    } else {
      WriteFile(options_.output, text);
    }
    if (!options_.expected.empty() || options_.reference)
      Say("warning: nothing was compared, since --emit stops before the run");
  }

  void ReadInputs(const Module& module) {
    arguments_ = options_.inputs.empty() ? GenerateArguments(module, options_.seed)
                                         : ReadArguments(module, options_.inputs);
    infeed_ = Literal::Tuple(ReadValues(options_.infeed, "--infeed", InfeedShape(module))).Leaves();
    const Shape& result = module.entry->root->shape;
    golden_ = AssembleGolden(ReadValues(options_.expected, "--expected", result), result);
  }

  HostState NewHostState() const { return {.rng_seed = options_.seed, .infeed = infeed_}; }

  Outcome Execute(Executable& executable) const {
    HostState host = NewHostState();
    const Stopwatch stopwatch;
    executable.Run(host);
    const double milliseconds = stopwatch.milliseconds();
    return {executable.Result(), std::move(host.outfeed), milliseconds};
  }

  // The simulator's time says nothing of a GPU's.
  void RecordTime(double milliseconds, int64_t runs) {
    result_.runs = runs;
    if (options_.backend != Backend::kGpuSim) result_.run_ms = milliseconds;
  }

  void Deliver(const Outcome& outcome) {
    if (!options_.outfeed.empty()) {
      WriteLiteral(options_.outfeed, Literal::Tuple(outcome.outfeed));
    } else if (!outcome.outfeed.empty() && !options_.reference) {
      Say(fmt::format("note: {} outfeed values were dropped; --outfeed=FILE keeps them",
                      outcome.outfeed.size()));
    }
    if (!options_.output.empty()) return WriteLiteral(options_.output, outcome.value);
    if (!options_.expected.empty() || options_.reference || options_.benchmarks ||
        options_.profiles)
      return;
    result_.output =
        (options_.abridges ? ToAbridgedString(outcome.value) : ToString(outcome.value)) + "\n";
  }

  void Judge(const Literal& actual, const Literal& expected, const Module& module,
             std::string_view other) {
    const Comparison comparison = Compare(actual, expected, Tolerance(options_.tolerance, module));
    if (comparison.mismatch.empty()) {
      Say(fmt::format("{} agrees with {}", Name(options_.backend), other));
      if (!comparison.caveat.empty()) Say("warning: " + comparison.caveat);
      return;
    }
    Say(fmt::format("{} differs from {}", Name(options_.backend), other));
    result_.messages += comparison.mismatch;
    result_.status = ExitStatus::kMismatch;
  }

  void CompareWithReference(const Outcome& outcome, const Module& module, Backend backend,
                            const Pipeline& passes) {
    CompileOptions plain = options_.compile;
    plain.reuses_buffers = false;
    const auto reference = Compile(module.Clone(), PassesNamed({"despecializer"}), backend, plain);
    reference->Load(arguments_);
    const Outcome expected = Execute(*reference);
    Judge(outcome.value, expected.value, module, Name(backend));
    if (!outcome.outfeed.empty() || !expected.outfeed.empty()) {
      Judge(Literal::Tuple(outcome.outfeed), Literal::Tuple(expected.outfeed), module,
            fmt::format("{} on the outfeed", Name(backend)));
    }
    if (backend == options_.backend && passes.empty())
      Say("warning: both sides are the same backend with no passes");
  }

  void Profile(Executable& executable) {
    HostState host = NewHostState();
    const std::vector<KernelRun> runs = executable.Profile(host);
    if (runs.empty())
      return Say("warning: nothing was profiled; only the cpu backend's kernels can be");
    if (options_.profiles) result_.output += ProfileTable(runs);
    if (!options_.trace.empty()) WriteFile(options_.trace, TraceOf(runs));
  }

  // The run that gave the result was the warm-up.
  void Benchmark(Executable& executable) {
    constexpr double kMilliseconds = 1000;
    constexpr size_t kFewestRuns = 3;
    if (options_.backend == Backend::kGpuSim)
      return Say("warning: nothing was timed, since gpu-sim is not a GPU");
    std::vector<double> times;
    for (const Stopwatch total;
         times.size() < kFewestRuns || total.milliseconds() < kMilliseconds;) {
      HostState host = NewHostState();
      const Stopwatch stopwatch;
      executable.Run(host);
      times.push_back(stopwatch.milliseconds());
    }
    std::ranges::sort(times);
    const double median = times[times.size() / 2];
    RecordTime(median, std::ssize(times));
    result_.output +=
        fmt::format("{}: median {:.4g} ms, fastest {:.4g} ms, {} runs on {}\n", result_.file,
                    median, times[0], times.size(), Name(options_.backend));
  }

  JobOptions options_;
  JobResult& result_;
  std::vector<Literal> arguments_, infeed_;
  Literal golden_;
};

}  // namespace

void CatchFailures(JobResult& result, const std::function<void()>& work) {
  const auto fail = [&](ExitStatus status, std::string_view message) {
    result.status = status;
    result.messages += fmt::format("{}\n", message);
  };
  try {
    work();
  } catch (const Error& error) {
    fail(error.status(), error.what());
  } catch (const std::bad_alloc&) {
    fail(ExitStatus::kMachine, "error: not enough memory");
  } catch (const std::system_error& error) {
    fail(ExitStatus::kMachine, fmt::format("error: {}", error.what()));
  } catch (const std::exception& error) {
    fail(ExitStatus::kBug, fmt::format("error: bug in hlorun: {}", error.what()));
  }
}

JobResult RunJob(Source source, const JobOptions& options) {
  JobResult result{.file = source.name};
  CatchFailures(result, [&] { Job(options, result).Run(std::move(source)); });
  return result;
}

JobResult RunFile(const std::string& path, const JobOptions& options) {
  JobResult result{.file = path};
  CatchFailures(result, [&] { result = RunJob(ReadFile(path), options); });
  return result;
}

}  // namespace hlorun
