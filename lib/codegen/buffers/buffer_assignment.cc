// Gives each value a buffer, and lists the steps of a run. A result takes over the buffer of an
// operand that dies there; where an update in place cannot, the operand is copied first. A loop
// body or a branch must end with its results in given buffers, and aims to produce them there.
#include "codegen/buffers/buffer_assignment.h"

#include "codegen/buffers/arena_layout.h"
#include "codegen/buffers/dataflow.h"
#include "codegen/buffers/donation.h"
#include "codegen/buffers/routine_table.h"
#include "codegen/buffers/scheduled_plan.h"
#include "passes/fuse/kernel_shape.h"
#include "passes/simplify/trip_count.h"

namespace hlorun::codegen {
namespace {

using Action = Dataflow::Action;

constexpr BufferId kNone{-1};

// The parameters that a kernel reads only at the position that it is about to write.
std::vector<bool> ParametersReadInPlace(const Instruction& fusion, const Routine& routine) {
  const Computation& fused = *fusion.called[0];
  const KernelKind kind = fusion.kernel().kind;
  const bool writes_once =
      kind == KernelKind::kMap || (kind == KernelKind::kReduction && routine.kernels.size() == 1 &&
                                   routine.kernels[0].writes_each_result_once);
  std::vector<bool> in_place(fused.size(), writes_once), parameters;
  for (const Instruction* x : fused.instructions() | std::views::reverse) {
    for (const Instruction* operand : x->operands) {
      if (!in_place[x->id] || !(x->Is(Op::kTuple) || ReadsSamePosition(*x, *operand)))
        in_place[operand->id] = false;
    }
  }
  for (const Instruction* parameter : fused.parameters())
    parameters.push_back(in_place[parameter->id]);
  return parameters;
}

// What the planners of all computations share.
struct Draft {
  explicit Draft(const PlanOptions& options) : options(options) {}

  // Marks the buffers as in use during a new step.
  void Use(const BufferIds& buffers) {
    for (const BufferId id : buffers) {
      plan.buffers[id].first_use = std::min(plan.buffers[id].first_use, clock);
      plan.buffers[id].last_use = clock;
    }
    ++clock;
  }

  const PlanOptions& options;
  ScheduledPlan plan;
  RoutineTable routines{plan.routines, options};
  DataflowCache flows;
  int64_t clock = 0;
};

class Planner {
 public:
  // Only the `writable` buffers among the arguments may be overwritten. If there are
  // `destinations`, the results end up in them, or anywhere else for kNone.
  Planner(Draft& draft, const Computation& computation, const BufferIds& arguments,
          const BufferIds& writable = {}, const BufferIds& destinations = {})
      : draft_(draft),
        flow_(draft.flows.Of(computation)),
        buffer_(flow_.values.size(), kNone),
        wanted_(flow_.values.size(), kNone),
        last_read_(flow_.values.size(), -1),
        reserved_(destinations.begin(), destinations.end()) {
    FindLastReads();
    FindWantedBuffers(destinations);
    for (const BufferId buffer : writable) busy_until_[buffer] = -1;
    for (size_t i = 0; i < arguments.size(); ++i) Assign(flow_.parameters[i], arguments[i]);
    for (const ValueId id : flow_.values.ids()) {
      const auto& [shape, origin, constant] = flow_.values[id];
      if (constant)
        buffer_[id] =
            draft_.plan.buffers.Add({Buffer::Kind::kConstant, *shape, origin, 0, 0, *constant});
    }
    for (; now_ < std::ssize(flow_.actions); ++now_) Place(flow_.actions[now_]);
    results = BuffersOf(flow_.results);
    if (!destinations.empty()) Deliver(destinations);
    draft_.Use(results);
  }

  Steps steps;
  BufferIds results;

 private:
  void FindLastReads() {
    for (int64_t time = 0; time < std::ssize(flow_.actions); ++time) {
      for (const ValueId value : flow_.actions[time].inputs) last_read_[value] = time;
    }
    for (const ValueId value : flow_.results) last_read_[value] = INT64_MAX;
  }

  // A value that will be updated into a result wants that result's buffer too.
  void FindWantedBuffers(const BufferIds& destinations) {
    for (size_t i = 0; i < destinations.size(); ++i) {
      if (destinations[i] != kNone) wanted_[flow_.results[i]] = destinations[i];
    }
    for (const Action& action : flow_.actions | std::views::reverse) {
      for (size_t i = 0; i < action.outputs.size(); ++i) {
        if (!action.updated[i]) continue;
        BufferId& wish = wanted_[action.inputs[*action.updated[i]]];
        if (wish == kNone) wish = wanted_[action.outputs[i]];
      }
    }
  }

  BufferIds BuffersOf(const ValueIds& values) const {
    BufferIds buffers;
    for (const ValueId value : values) buffers.push_back(buffer_[value]);
    return buffers;
  }

  void Assign(ValueId value, BufferId buffer) {
    buffer_[value] = buffer;
    if (const auto owned = busy_until_.find(buffer); owned != busy_until_.end()) {
      owned->second = std::max(owned->second, last_read_[value]);
    }
  }

  BufferId NewBuffer(const Shape& shape, const Instruction* origin) {
    const BufferId buffer = draft_.plan.buffers.Add({.shape = shape, .origin = origin});
    busy_until_[buffer] = -1;
    return buffer;
  }

  // Whether nothing needs the buffer's contents after the current action.
  bool IsSpent(BufferId buffer) const {
    const auto owned = busy_until_.find(buffer);
    return draft_.options.reuses_buffers && owned != busy_until_.end() && owned->second <= now_;
  }

  void AddCopy(BufferId from, BufferId to) {
    draft_.Use({from, to});
    if (draft_.plan.buffers[to].bytes() > 0) steps.push_back({Copy{from, to}});
  }

  // `tolerant` tells, for each input, whether the action may overwrite it as it goes.
  BufferIds PlaceOutputs(const Action& action, const std::vector<bool>& tolerant) {
    const BufferIds inputs = BuffersOf(action.inputs);
    absl::flat_hash_map<BufferId, int64_t> conflicts;
    for (size_t i = 0; i < inputs.size(); ++i) conflicts[inputs[i]] += tolerant[i] ? 0 : 1;
    const auto is_free = [&](BufferId buffer) { return IsSpent(buffer) && conflicts[buffer] == 0; };

    for (size_t i = 0; i < action.outputs.size(); ++i) {
      const ValueId value = action.outputs[i];
      if (buffer_[value] != kNone) continue;
      const Shape& shape = *flow_.values[value].shape;
      const BufferId source = action.updated[i] ? inputs[*action.updated[i]] : kNone;
      const auto can_take_over = [&](BufferId buffer) {
        return is_free(buffer) && !reserved_.contains(buffer) &&
               draft_.plan.buffers[buffer].bytes() == shape.bytes();
      };
      BufferId chosen = kNone;
      if (IsSpent(source) && conflicts[source] == 1) {
        chosen = source;
      } else if (is_free(wanted_[value])) {
        chosen = wanted_[value];
      } else if (action.instruction->Is(Op::kFusion)) {
        if (const auto* input = std::ranges::find_if(inputs, can_take_over); input != inputs.end())
          chosen = *input;
      }
      if (chosen == kNone) chosen = NewBuffer(shape, action.instruction);
      if (source != kNone && source != chosen) AddCopy(source, chosen);
      conflicts[chosen] += 2;
      Assign(value, chosen);
    }
    return BuffersOf(action.outputs);
  }

  void Place(const Action& action) {
    const Instruction& x = *action.instruction;
    if (x.Is(Op::kFusion)) return PlaceFusion(action);
    if (x.Is(Op::kWhile)) return PlaceLoop(action);
    if (x.Is(Op::kConditional)) return PlaceConditional(action);
    const CallStep call{&x, BuffersOf(action.inputs),
                        PlaceOutputs(action, std::vector(action.inputs.size(), false))};
    draft_.Use(Join(call.inputs, call.outputs));
    steps.push_back({call});
  }

  void PlaceFusion(const Action& action) {
    Launch launch{action.instruction, draft_.routines.RoutineFor(*action.instruction),
                  BuffersOf(action.inputs)};
    const Routine& routine = draft_.plan.routines[launch.routine];
    launch.buffers =
        Join(std::move(launch.buffers),
             PlaceOutputs(action, ParametersReadInPlace(*action.instruction, routine)));
    for (const int64_t bytes : routine.workspace_bytes) {
      launch.buffers.push_back(NewBuffer(Shape(Type::kU8, {bytes}), action.instruction));
    }
    draft_.Use(launch.buffers);
    steps.push_back({std::move(launch)});
  }

  void PlaceLoop(const Action& action) {
    const BufferIds state = PlaceOutputs(action, std::vector(action.inputs.size(), false));
    BufferIds changing;
    for (size_t i = 0; i < state.size(); ++i) {
      if (action.updated[i]) changing.push_back(state[i]);
    }
    draft_.Use(state);
    Planner condition(draft_, *action.instruction->called[kLoopCondition], state);
    Planner body(draft_, *action.instruction->called[kLoopBody], state, changing, state);
    draft_.Use(state);
    steps.push_back({WhileStep{action.instruction, std::move(condition.steps), condition.results[0],
                               std::move(body.steps), changing, TripCount(*action.instruction),
                               CounterIn(state, *action.instruction)}});
  }

  static std::optional<WhileStep::Counter> CounterIn(const BufferIds& state,
                                                     const Instruction& loop) {
    const std::optional<LoopCounter> counter = CounterOf(loop);
    if (!counter || counter->trips == 0) return std::nullopt;
    const Type type = loop.shape.elements[counter->index].type;
    if (type != Type::kS32 && type != Type::kS64) return std::nullopt;
    int64_t leaf = 0;
    for (int64_t i = 0; i < counter->index; ++i) leaf += loop.shape.elements[i].LeafCount();
    return WhileStep::Counter{state[leaf], BitWidth(type), counter->first, counter->last()};
  }

  // A branch sorts out for itself any overlap of its arguments and its destinations.
  void PlaceConditional(const Action& action) {
    const Instruction& x = *action.instruction;
    const BufferIds inputs = BuffersOf(action.inputs);
    BufferIds spent;
    std::ranges::copy_if(inputs, std::back_inserter(spent),
                         [&](BufferId buffer) { return IsSpent(buffer); });
    ConditionalStep conditional{&x,
                                inputs[0],
                                x.operand(0)->type() == Type::kPred,
                                {},
                                PlaceOutputs(action, std::vector(inputs.size(), true))};
    draft_.Use(Join(inputs, conditional.outputs));
    int64_t first = 1;
    for (const Computation* branch : x.called) {
      const int64_t count = branch->parameters()[0]->shape.LeafCount();
      conditional.branches.push_back(Planner(draft_, *branch, Pick(inputs, Sequence(count, first)),
                                             Join(spent, conditional.outputs), conditional.outputs)
                                         .steps);
      first += count;
    }
    draft_.Use(conditional.outputs);
    steps.push_back({std::move(conditional)});
  }

  // A result that may end up anywhere must still leave another's destination.
  void Deliver(BufferIds destinations) {
    for (size_t i = 0; i < results.size(); ++i) {
      if (destinations[i] != kNone) continue;
      const Dataflow::Value& value = flow_.values[flow_.results[i]];
      destinations[i] =
          reserved_.contains(results[i]) ? NewBuffer(*value.shape, value.origin) : results[i];
    }
    MoveAll(std::exchange(results, destinations), destinations);
  }

  // As if all the copies happened at once. A cycle of them is broken with a spare buffer.
  void MoveAll(const BufferIds& sources, const BufferIds& destinations) {
    absl::flat_hash_map<BufferId, BufferId> source_of;
    absl::flat_hash_map<BufferId, int64_t> readers;
    for (size_t i = 0; i < sources.size(); ++i) {
      if (sources[i] == destinations[i]) continue;
      source_of[destinations[i]] = sources[i];
      ++readers[sources[i]];
    }
    // Each copy may leave its source free to be overwritten in turn.
    const auto fill_from = [&](BufferId buffer, BufferId saved, BufferId spare) {
      while (source_of.contains(buffer) && readers[buffer] == 0) {
        const BufferId source = source_of.extract(buffer).mapped();
        AddCopy(source == saved ? spare : source, buffer);
        --readers[buffer = source];
      }
    };
    for (const BufferId buffer : destinations) fill_from(buffer, kNone, kNone);
    for (const BufferId buffer : destinations) {
      if (!source_of.contains(buffer)) continue;
      const BufferId spare =
          NewBuffer(draft_.plan.buffers[buffer].shape, draft_.plan.buffers[buffer].origin);
      AddCopy(buffer, spare);
      readers[buffer] = 0;
      fill_from(buffer, buffer, spare);
    }
  }

  Draft& draft_;
  const Dataflow& flow_;
  IdVector<ValueId, BufferId> buffer_, wanted_;
  IdVector<ValueId, int64_t> last_read_;
  absl::flat_hash_map<BufferId, int64_t> busy_until_;  // of the buffers that may be written here
  absl::flat_hash_set<BufferId> reserved_;             // for the values that want them
  int64_t now_ = 0;
};

}  // namespace

ScheduledPlan AssignBuffers(const Module& module, const PlanOptions& options) {
  Draft draft(options);
  BufferIds arguments;
  for (const Instruction* parameter : module.entry->parameters()) {
    for (const Shape* leaf : parameter->shape.Leaves()) {
      arguments.push_back(draft.plan.buffers.Add(
          {Buffer::Kind::kArgument, *leaf, parameter, std::ssize(arguments)}));
    }
  }
  BufferIds donated, destinations;
  for (const std::optional<size_t> leaf : DonatedArguments(module)) {
    destinations.push_back(leaf ? arguments[*leaf] : kNone);
    if (leaf) donated.push_back(arguments[*leaf]);
  }
  for (const BufferId id : donated) draft.plan.buffers[id].kind = Buffer::Kind::kDonated;
  Planner entry(draft, *module.entry, arguments, donated, destinations);
  draft.plan.steps = std::move(entry.steps);
  draft.plan.results = entry.results;
  for (const BufferId id : entry.results) {
    Buffer::Kind& kind = draft.plan.buffers[id].kind;
    if (kind == Buffer::Kind::kArena) kind = Buffer::Kind::kResult;
  }
  draft.plan.arena_bytes = LayOutArena(draft.plan.buffers, options);
  return std::move(draft.plan);
}

}  // namespace hlorun::codegen
