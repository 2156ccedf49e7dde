#include "interpreter/interpreter.h"

#include <absl/container/node_hash_map.h>

#include "interpreter/evaluation_plan.h"
#include "interpreter/ops.h"
#include "interpreter/scalar.h"
#include "ir/custom_call.h"
#include "ir/patterns.h"

namespace hlorun {
namespace {

using interpreter::EvaluationPlan;
using interpreter::Values;

// Values that the callee may take over.
using Given = std::span<Literal>;

// Runs computations on one host, and plans each only once.
class Runner {
 public:
  explicit Runner(HostState& host) : host_(host) {}

  HostState& host() const { return host_; }
  Literal Run(const Computation& computation, Given arguments);

 private:
  HostState& host_;
  absl::node_hash_map<const Computation*, EvaluationPlan> plans_;
};

Literal While(const Instruction& x, Literal state, Runner& runner) {
  const auto goes_on = [&](Literal copy) {
    return runner.Run(*x.called[kLoopCondition], {&copy, 1}).Get(0).bits != 0;
  };
  Dims& iterations = runner.host().checkpoint.iterations;
  iterations.push_back(0);
  for (; goes_on(state); ++iterations.back()) state = runner.Run(*x.called[kLoopBody], {&state, 1});
  iterations.pop_back();
  return state;
}

// An index that is out of range takes the last branch.
Literal Conditional(const Instruction& x, Given operands, Runner& runner) {
  const uint64_t selector = operands[0].Get(0).bits;
  const size_t branch = operands[0].type() == Type::kPred
                            ? 1 - selector
                            : std::min<uint64_t>(selector, x.called.size() - 1);
  Literal argument = std::move(operands[branch + 1]);
  std::ranges::fill(operands, Literal());
  return runner.Run(*x.called[branch], {&argument, 1});
}

Literal Scan(const Instruction& x, Values operands, Runner& runner) {
  const auto& [dimensions, carry_count, is_reverse] = x.attrs<ScanAttrs>();
  const int64_t d = dimensions[0], length = operands[0].dims()[d];
  std::vector<Literal> arguments(operands.begin(), operands.end());
  std::vector<Literal> results = Literal(x.shape).Leaves();
  const auto carries = [&](std::vector<Literal>& values) {
    return std::span(values).last(carry_count);
  };
  for (int64_t step = 0; step < length; ++step) {
    // Where this step's slice of an array starts, and its sizes.
    const auto slice_of = [&](const Literal& array) {
      std::pair slice(Dims(array.dims().size()), array.dims());
      slice.first[d] = is_reverse ? length - 1 - step : step;
      slice.second[d] = 1;
      return slice;
    };
    for (size_t i = 0; i < operands.size() - carry_count; ++i) {
      const auto [start, sizes] = slice_of(operands[i]);
      arguments[i] =
          interpreter::Block(operands[i], start, sizes).ViewAs(x.called[0]->parameters()[i]->shape);
    }
    std::vector<Literal> produced = runner.Run(*x.called[0], arguments).Leaves();
    for (size_t i = 0; i < results.size() - carry_count; ++i) {
      const auto [start, sizes] = slice_of(results[i]);
      interpreter::WriteBlock(results[i], start,
                              produced[i].ViewAs(Shape(results[i].type(), sizes)));
    }
    std::ranges::copy(carries(produced), carries(arguments).begin());
  }
  std::ranges::copy(carries(arguments), carries(results).begin());
  return x.shape.is_tuple() ? Literal::Tuple(results) : results[0];
}

// The work is done at once, and the result waits in the tuple for async-done.
Literal AsyncStart(const Instruction& x, Given operands, Runner& runner) {
  std::vector<Literal> parts = Literal::Filled(x.shape, {}).elements();
  parts[1] = runner.Run(*x.called[0], operands);
  return Literal::Tuple(std::move(parts));
}

// The other dimensions of an empty array may be far too long to loop over.
bool HasNothingToCompute(const Instruction& x) {
  return x.shape.is_array() && x.shape.size() == 0 && x.called.empty() && !x.HasSideEffect() &&
         !x.Is(Op::kCustomCall);
}

Literal Evaluate(const Instruction& x, Given operands, Runner& runner) {
  namespace op = interpreter;
  HostState& host = runner.host();
  if (HasNothingToCompute(x)) return Literal(x.shape);
  if (x.Has(kElementwise)) return op::Elementwise(x, operands);
  switch (x.op) {
    case Op::kConstant: return ValueOfConstant(x);
    case Op::kIota: return op::Iota(x);
    case Op::kTuple:
      return Literal::Tuple(
          {std::move_iterator(operands.begin()), std::move_iterator(operands.end())});
    case Op::kGetTupleElement: return operands[0].elements()[x.tuple_index()];
    case Op::kAfterAll: return Literal(x.shape);
    case Op::kCopy:
    case Op::kOptBarrier:
    case Op::kDomain:
    case Op::kAddDependency:
    case Op::kAsyncUpdate: return operands[0];

    case Op::kCall:
    case Op::kFusion: return runner.Run(*x.called[0], operands);
    case Op::kWhile: return While(x, std::move(operands[0]), runner);
    case Op::kConditional: return Conditional(x, operands, runner);
    case Op::kScan: return Scan(x, operands, runner);
    case Op::kMap: return op::Map(x, operands);
    case Op::kOnDevices: return op::OnDevices(x, operands, host);
    case Op::kCustomCall:
      if (const auto& evaluate = DefinitionOf(x)->evaluate_as_device)
        return evaluate(x, operands, host.logical_device);
      return DefinitionOf(x)->evaluate(x, operands);
    case Op::kAsyncStart: return AsyncStart(x, operands, runner);
    case Op::kAsyncDone: return operands[0].elements()[1];
    case Op::kCopyStart:
      return Literal::Tuple({operands[0], operands[0], Literal::Filled(Shape(Type::kU32), {})});
    case Op::kCopyDone: return operands[0].elements()[0];
    case Op::kOutfeed: return host.Perform(x, operands[0]);
    case Op::kInfeed:
    case Op::kPartitionId:
    case Op::kRngGetAndUpdateState: return host.Perform(x, {});

    case Op::kBroadcast: return op::Broadcast(operands[0], x.dims(), x.dimensions());
    case Op::kReshape: return operands[0].ViewAs(x.shape);
    case Op::kTranspose: return Transposed(operands[0], x.dimensions());
    case Op::kReverse: return op::Reverse(x, operands[0]);
    case Op::kSlice: return op::Slice(x, operands[0]);
    case Op::kBitcast: return op::Bitcast(x, operands[0]);
    case Op::kDynamicSlice: return op::DynamicSlice(x, operands);
    case Op::kDynamicUpdateSlice: return op::DynamicUpdateSlice(x, operands);
    case Op::kPad: return op::Pad(x, operands);
    case Op::kConcatenate: return op::Concatenate(x, operands);
    case Op::kGather: return op::Gather(x, operands);
    case Op::kScatter: return op::Scatter(x, operands);

    case Op::kReduce: return op::Reduce(x, operands);
    case Op::kReduceWindow: return op::ReduceWindow(x, operands);
    case Op::kSelectAndScatter: return op::SelectAndScatter(x, operands);
    case Op::kSort: return op::Sort(x, operands);
    case Op::kTopK: return op::TopK(x, operands[0]);
    case Op::kBatchNormInference:
    case Op::kBatchNormTraining:
    case Op::kBatchNormGrad: return op::BatchNorm(x, operands);

    case Op::kDot: return op::Dot(x.attrs<DotAttrs>(), operands[0], operands[1], x.type());
    case Op::kScaledDot: return op::ScaledDot(x, operands);
    case Op::kRaggedDot: return op::RaggedDot(x, operands);
    case Op::kConvolution:
      return op::Convolve(x.attrs<ConvolutionAttrs>(), op::ConvolutionArray::kOutput, operands[0],
                          operands[1], x.shape);
    case Op::kCholesky: return op::Cholesky(x, operands[0]);
    case Op::kTriangularSolve:
      return op::TriangularSolve(x.attrs<TriangularSolveAttrs>(), operands[0], operands[1]);
    case Op::kFft: return op::Fft(x, operands[0]);

    case Op::kRng: return op::Rng(x, operands, host.rng_seed, host.rng_position);
    case Op::kRngBitGenerator: return op::RngBitGenerator(x, operands[0]);
    default:
      if (x.IsResolvedCollective()) return host.communicate(x, operands);
      Bug(fmt::format("{} reached the interpreter", Name(x.op)));
  }
}

// One run of a computation.
class Frame {
 public:
  Frame(const EvaluationPlan& plan, Runner& runner)
      : plan_(plan), runner_(runner), host_(runner.host()), slots_(plan.values.size()) {}

  Literal Run(Given arguments) && {
    for (const Instruction* x : plan_.steps) {
      Literal value =
          x->Is(Op::kParameter) ? std::move(arguments[x->parameter_number()]) : Compute(*x);
      if (host_.observer) host_.observer(*x, observed_, value, host_.checkpoint);
      observed_.clear();
      if (plan_.values[x->id].reads > 0) slots_[x->id].value = std::move(value);
    }
    return Take(*plan_.root);
  }

 private:
  struct Slot {
    Literal value;
    int64_t reads = 0;
  };

  bool IsLastRead(const Instruction& x) { return ++slots_[x.id].reads == plan_.values[x.id].reads; }

  Literal Take(const Instruction& x) {
    if (plan_.values[x.id].is_deferred) return Compute(x);
    return IsLastRead(x) ? std::move(slots_[x.id].value) : slots_[x.id].value;
  }

  void Drop(const Instruction& x) {
    if (plan_.values[x.id].is_deferred) {
      for (const Instruction* operand : x.operands) Drop(*operand);
    } else if (IsLastRead(x)) {
      slots_[x.id].value = {};
    }
  }

  Literal Compute(const Instruction& x) {
    if (x.Is(Op::kGetTupleElement)) {  // without copying the whole tuple
      Literal element = slots_[x.operand(0)->id].value.elements()[x.tuple_index()];
      Drop(*x.operand(0));
      return element;
    }
    if (const Instruction* guard = plan_.values[x.id].guard) {
      const int64_t taken = Take(*guard).Get(0).bits != 0 ? 1 : 2;
      Drop(*x.operand(3 - taken));
      return Take(*x.operand(taken));
    }
    std::vector<Literal> operands;
    operands.reserve(x.operands.size());
    for (const Instruction* operand : x.operands) operands.push_back(Take(*operand));
    if (host_.observer) observed_ = operands;
    return Evaluate(x, operands, runner_);
  }

  const EvaluationPlan& plan_;
  Runner& runner_;
  const HostState& host_;
  std::vector<Slot> slots_;
  std::vector<Literal> observed_;  // the operands of the latest step
};

Literal Runner::Run(const Computation& computation, Given arguments) {
  const bool is_observed = static_cast<bool>(host_.observer);
  const EvaluationPlan& plan =
      plans_.try_emplace(&computation, computation, is_observed).first->second;
  return Frame(plan, *this).Run(arguments);
}

}  // namespace

Literal Interpret(const Computation& computation, std::span<const Literal> arguments,
                  HostState& host) {
  std::vector<Literal> copies(arguments.begin(), arguments.end());
  return Runner(host).Run(computation, copies);
}

Literal Interpret(const Instruction& instruction, std::span<const Literal> operands) {
  HostState none;
  Runner runner(none);
  std::vector<Literal> copies(operands.begin(), operands.end());
  return Evaluate(instruction, copies, runner);
}

}  // namespace hlorun
