#include "codegen/gpu/autotuner.h"

#include <cmath>
#include <random>

#include "interpreter/interpreter.h"
#include "ir/values/magnitude.h"
#include "support/stopwatch.h"

namespace hlorun::codegen::gpu {
namespace {

constexpr int64_t kRedzoneBytes = 1 << 20;
constexpr std::byte kRedzone{0xff};  // a NaN, so that a stray read spoils the result too

// The second redzone starts right after the last byte.
class Guarded {
 public:
  Guarded(const CudaContext& context, int64_t bytes)
      : context_(context),
        contents_(bytes + 2 * kRedzoneBytes, kRedzone),
        memory_(context.Allocate(std::ssize(contents_))) {}

  CUdeviceptr address() const { return *memory_ + kRedzoneBytes; }
  std::span<std::byte> inside() {
    return std::span(contents_).subspan(kRedzoneBytes, contents_.size() - 2 * kRedzoneBytes);
  }
  void Reset() const { context_.Upload(contents_, *memory_); }

  // Returns whether all that must stay as it was has. What may change goes to `changed`.
  bool IsIntact(std::byte* changed) const {
    std::vector<std::byte> now(contents_.size());
    context_.Download(*memory_, now);
    if (changed == nullptr) return now == contents_;
    std::copy(now.begin() + kRedzoneBytes, now.end() - kRedzoneBytes, changed);
    std::fill(now.begin() + kRedzoneBytes, now.end() - kRedzoneBytes, kRedzone);
    return now == contents_;
  }

 private:
  const CudaContext& context_;
  std::vector<std::byte> contents_;
  CudaContext::Memory memory_;
};

Literal SignedValues(const Shape& shape, std::mt19937& random) {
  Literal array(shape);
  for (int64_t i = 0, size = array.size(); i < size; ++i)
    array.Set(i, MakeScalar(shape.type, static_cast<double>(random() % 2049) / 1024 - 1));
  return array;
}

// The largest error, in units of the element's own magnitude plus the typical one.
double ErrorOf(const Literal& actual, const Literal& expected) {
  const auto at = [](const Literal& array, int64_t i) {
    return ToDouble(array.type(), array.Get(i));
  };
  const double typical =
      std::max(MagnitudesOf(expected).typical, std::numeric_limits<double>::min());
  double largest = 0;
  for (int64_t i = 0; i < expected.size(); ++i) {
    const double error =
        std::abs(at(actual, i) - at(expected, i)) / (std::abs(at(expected, i)) + typical);
    largest = std::isnan(error) ? INFINITY : std::max(largest, error);
  }
  return largest;
}

double ErrorAllowed(Type type, bool allows_tf32) {
  return type == Type::kF64                  ? 1e-10
         : type == Type::kBF16               ? 2e-2
         : type == Type::kF16 || allows_tf32 ? 5e-3
                                             : 2e-4;
}

}  // namespace

std::vector<Trial> TryEngines(const CudaContext& context, const Instruction& call,
                              const std::vector<Engine>& engines, bool allows_tf32, bool is_timed) {
  constexpr int kTimedRuns = 10;
  std::mt19937 random(1);  // NOLINT(*-random-generator-seed): every engine gets the same data
  std::vector<Literal> operands;
  std::vector<Guarded> inputs;
  std::vector<CUdeviceptr> buffers;
  for (const Instruction* operand : call.operands) {
    const Literal& values = operands.emplace_back(SignedValues(operand->shape, random));
    std::copy_n(values.data(), values.shape().bytes(),
                inputs.emplace_back(context, values.shape().bytes()).inside().begin());
    buffers.push_back(inputs.back().address());
  }
  const Literal expected = Interpret(call, operands).Leaves()[0], actual(expected.shape());
  const Guarded output(context, expected.shape().bytes());
  const std::array results = {output.address()};

  const auto try_one = [&](Operation& plan) -> Trial {
    Guarded workspace(context, plan.workspace_bytes());
    for (const Guarded& buffer : inputs) buffer.Reset();
    output.Reset();
    workspace.Reset();
    plan.Enqueue(buffers, results, workspace.address(), call.name);
    std::vector<std::byte> ignored(plan.workspace_bytes() + 1);
    if (!output.IsIntact(actual.data()) || !workspace.IsIntact(ignored.data()) ||
        !std::ranges::all_of(inputs,
                             [](const Guarded& input) { return input.IsIntact(nullptr); })) {
      return {"writes outside its buffers"};
    }
    if (const double error = ErrorOf(actual, expected);
        error > ErrorAllowed(expected.type(), allows_tf32))
      return {fmt::format("is wrong by {:.2g}", error)};
    if (!is_timed) return {};
    const Stopwatch stopwatch;
    for (int run = 0; run < kTimedRuns; ++run)
      plan.Enqueue(buffers, results, workspace.address(), call.name);
    context.Synchronize();
    return {"", stopwatch.milliseconds() / kTimedRuns};
  };
  std::vector<Trial> trials;
  for (const Engine& engine : engines) {
    try {
      trials.push_back(try_one(*engine.plan));
    } catch (const Error& error) {
      context.Synchronize();  // which fails too if the engine has ruined the context
      trials.push_back({error.what()});
    }
  }
  return trials;
}

bool Starts(const CudaContext& context, const Instruction& call, Operation& plan) {
  std::vector<CudaContext::Memory> memory = {context.Allocate(plan.workspace_bytes())};
  std::vector<CUdeviceptr> buffers;
  for (const Instruction* operand : call.operands)
    buffers.push_back(*memory.emplace_back(context.Allocate(operand->shape.bytes())));
  const std::array results = {*memory.emplace_back(context.Allocate(MainResult(call).bytes()))};
  bool starts = true;
  try {
    plan.Enqueue(buffers, results, *memory[0], call.name);
  } catch (const Error&) {
    starts = false;
  }
  context.Synchronize();
  return starts;
}

int64_t BestOf(const std::vector<Trial>& trials) {
  const auto best = std::ranges::min_element(trials, {}, [](const Trial& trial) {
    return std::pair(!trial.fault.empty(), trial.milliseconds);
  });
  return (best->fault.empty() ? best : trials.end()) - trials.begin();
}

std::string ReportOf(const Instruction& call, const std::string& problem,
                     const std::vector<Engine>& engines, const std::vector<Trial>& trials,
                     bool is_full) {
  std::string lines;
  for (int64_t i = 0; const auto& [fault, milliseconds] : trials) {
    const std::string verdict = !fault.empty()        ? "dropped: it " + fault
                                : i == BestOf(trials) ? "chosen"
                                                      : "right";
    if (is_full || !fault.empty()) {
      lines += fmt::format("\n  {:12} {:>12} {:>12} bytes  {}", engines[i].name,
                           milliseconds ? fmt::format("{:.4f} ms", *milliseconds) : "not timed",
                           engines[i].plan->workspace_bytes(), verdict);
    }
    ++i;
  }
  return lines.empty() ? "" : fmt::format("engines for {}, {}{}", call.name, problem, lines);
}

}  // namespace hlorun::codegen::gpu
