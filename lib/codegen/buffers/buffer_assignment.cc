// Gives each value a buffer, and lists the steps of a run. A result takes over the buffer of an
// operand that dies there; where an update in place cannot, the operand is copied first. A loop
// body or a branch must end with its results in given buffers, and aims to produce them there.
#include "codegen/buffers/buffer_assignment.h"

#include "codegen/buffers/arena_layout.h"
#include "codegen/buffers/dataflow.h"
#include "codegen/buffers/program.h"
#include "codegen/buffers/routine_table.h"
#include "passes/fuse/kernel_shape.h"
#include "passes/simplify/trip_count.h"

namespace hlorun::codegen {
namespace {

using Action = Dataflow::Action;

constexpr int64_t kNone = -1;

// The parameters that a kernel reads only at the position that it is about to write.
std::vector<bool> ParametersReadInPlace(const Computation& fused) {
  const std::optional<KernelShape> kernel = ShapeOfKernel(fused);
  const bool is_map = kernel && kernel->hero == nullptr;
  std::vector<bool> in_place(fused.size(), is_map), parameters;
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
struct Plan {
  explicit Plan(const ProgramOptions& options) : options(options) {}

  int64_t AddBuffer(Buffer buffer) {
    program.buffers.push_back(std::move(buffer));
    return std::ssize(program.buffers) - 1;
  }

  // Marks the buffers as in use during a new step.
  void Use(const Dims& buffers) {
    for (const int64_t id : buffers) {
      program.buffers[id].first_use = std::min(program.buffers[id].first_use, clock);
      program.buffers[id].last_use = clock;
    }
    ++clock;
  }

  const ProgramOptions& options;
  Program program;
  RoutineTable routines{program.routines, options};
  DataflowCache flows;
  int64_t clock = 0;
};

class Planner {
 public:
  // Only the `writable` buffers among the arguments may be overwritten. If there are
  // `destinations`, the results end up in them.
  Planner(Plan& plan, const Computation& computation, const Dims& arguments,
          const Dims& writable = {}, const Dims& destinations = {})
      : plan_(plan),
        flow_(plan.flows.Of(computation)),
        buffer_(flow_.values.size(), kNone),
        wanted_(flow_.values.size(), kNone),
        last_read_(flow_.values.size(), -1),
        reserved_(destinations.begin(), destinations.end()) {
    FindLastReads();
    FindWantedBuffers(destinations);
    for (const int64_t buffer : writable) busy_until_[buffer] = -1;
    for (size_t i = 0; i < arguments.size(); ++i) Assign(flow_.parameters[i], arguments[i]);
    for (size_t id = 0; id < flow_.values.size(); ++id) {
      const auto& [shape, origin, constant] = flow_.values[id];
      if (constant)
        buffer_[id] = plan_.AddBuffer({Buffer::Kind::kConstant, *shape, origin, 0, *constant});
    }
    for (; now_ < std::ssize(flow_.actions); ++now_) Place(flow_.actions[now_]);
    results = BuffersOf(flow_.results);
    if (!destinations.empty()) MoveAll(results, destinations);
    plan_.Use(results);
  }

  Steps steps;
  Dims results;

 private:
  void FindLastReads() {
    for (int64_t time = 0; time < std::ssize(flow_.actions); ++time) {
      for (const int64_t value : flow_.actions[time].inputs) last_read_[value] = time;
    }
    for (const int64_t value : flow_.results) last_read_[value] = INT64_MAX;
  }

  // A value that will be updated into a result wants that result's buffer too.
  void FindWantedBuffers(const Dims& destinations) {
    for (size_t i = 0; i < destinations.size(); ++i) wanted_[flow_.results[i]] = destinations[i];
    for (const Action& action : flow_.actions | std::views::reverse) {
      for (size_t i = 0; i < action.outputs.size(); ++i) {
        if (action.updated[i] < 0) continue;
        int64_t& wish = wanted_[action.inputs[action.updated[i]]];
        if (wish == kNone) wish = wanted_[action.outputs[i]];
      }
    }
  }

  Dims BuffersOf(const Dims& values) const {
    Dims buffers;
    for (const int64_t value : values) buffers.push_back(buffer_[value]);
    return buffers;
  }

  void Assign(int64_t value, int64_t buffer) {
    buffer_[value] = buffer;
    if (const auto owned = busy_until_.find(buffer); owned != busy_until_.end()) {
      owned->second = std::max(owned->second, last_read_[value]);
    }
  }

  int64_t NewBuffer(const Shape& shape, const Instruction* origin) {
    const int64_t buffer = plan_.AddBuffer({.shape = shape, .origin = origin});
    busy_until_[buffer] = -1;
    return buffer;
  }

  // Whether nothing needs the buffer's contents after the current action.
  bool IsSpent(int64_t buffer) const {
    const auto owned = busy_until_.find(buffer);
    return plan_.options.reuses_buffers && owned != busy_until_.end() && owned->second <= now_;
  }

  void AddCopy(int64_t from, int64_t to) {
    plan_.Use({from, to});
    if (plan_.program.buffers[to].bytes() > 0) steps.push_back({Copy{from, to}});
  }

  // `tolerant` tells, for each input, whether the action may overwrite it as it goes.
  Dims PlaceOutputs(const Action& action, const std::vector<bool>& tolerant) {
    const Dims inputs = BuffersOf(action.inputs);
    absl::flat_hash_map<int64_t, int64_t> objections;
    for (size_t i = 0; i < inputs.size(); ++i) objections[inputs[i]] += tolerant[i] ? 0 : 1;
    const auto is_free = [&](int64_t buffer) { return IsSpent(buffer) && objections[buffer] == 0; };

    for (size_t i = 0; i < action.outputs.size(); ++i) {
      const int64_t value = action.outputs[i];
      if (buffer_[value] != kNone) continue;
      const Shape& shape = *flow_.values[value].shape;
      const int64_t source = action.updated[i] < 0 ? kNone : inputs[action.updated[i]];
      const auto can_take_over = [&](int64_t buffer) {
        return is_free(buffer) && !reserved_.contains(buffer) &&
               plan_.program.buffers[buffer].bytes() == shape.bytes();
      };
      int64_t chosen = kNone;
      if (IsSpent(source) && objections[source] == 1) {
        chosen = source;
      } else if (is_free(wanted_[value])) {
        chosen = wanted_[value];
      } else if (action.instruction->Is(Op::kFusion)) {
        if (const auto* input = std::ranges::find_if(inputs, can_take_over); input != inputs.end())
          chosen = *input;
      }
      if (chosen == kNone) chosen = NewBuffer(shape, action.instruction);
      if (source != kNone && source != chosen) AddCopy(source, chosen);
      objections[chosen] += 2;
      Assign(value, chosen);
    }
    return BuffersOf(action.outputs);
  }

  void Place(const Action& action) {
    const Instruction& x = *action.instruction;
    if (x.Is(Op::kFusion)) return PlaceFusion(action);
    if (x.Is(Op::kWhile)) return PlaceLoop(action);
    if (x.Is(Op::kConditional)) return PlaceConditional(action);
    const External call{&x, BuffersOf(action.inputs),
                        PlaceOutputs(action, std::vector(action.inputs.size(), false))};
    plan_.Use(Join(call.inputs, call.outputs));
    steps.push_back({call});
  }

  void PlaceFusion(const Action& action) {
    const Computation& fused = *action.instruction->called[0];
    Launch launch{action.instruction, plan_.routines.RoutineFor(fused), BuffersOf(action.inputs)};
    launch.buffers =
        Join(std::move(launch.buffers), PlaceOutputs(action, ParametersReadInPlace(fused)));
    for (const int64_t bytes : plan_.program.routines[launch.routine].workspace_bytes) {
      launch.buffers.push_back(NewBuffer(Shape(Type::kU8, {bytes}), action.instruction));
    }
    plan_.Use(launch.buffers);
    steps.push_back({std::move(launch)});
  }

  void PlaceLoop(const Action& action) {
    const Dims state = PlaceOutputs(action, std::vector(action.inputs.size(), false));
    Dims changing;
    for (size_t i = 0; i < state.size(); ++i) {
      if (action.updated[i] >= 0) changing.push_back(state[i]);
    }
    plan_.Use(state);
    Planner condition(plan_, *action.instruction->called[kLoopCondition], state);
    Planner body(plan_, *action.instruction->called[kLoopBody], state, changing, state);
    plan_.Use(state);
    steps.push_back({Repeat{action.instruction, std::move(condition.steps), condition.results[0],
                            std::move(body.steps), changing, TripCount(*action.instruction)}});
  }

  // A branch sorts out for itself any overlap of its arguments and its destinations.
  void PlaceConditional(const Action& action) {
    const Instruction& x = *action.instruction;
    const Dims inputs = BuffersOf(action.inputs);
    Dims spent;
    std::ranges::copy_if(inputs, std::back_inserter(spent),
                         [&](int64_t buffer) { return IsSpent(buffer); });
    Choice choice{&x,
                  inputs[0],
                  x.operand(0)->type() == Type::kPred,
                  {},
                  PlaceOutputs(action, std::vector(inputs.size(), true))};
    plan_.Use(Join(inputs, choice.outputs));
    int64_t first = 1;
    for (const Computation* branch : x.called) {
      const int64_t count = branch->parameters()[0]->shape.LeafCount();
      choice.branches.push_back(Planner(plan_, *branch, Pick(inputs, Sequence(count, first)),
                                        Join(spent, choice.outputs), choice.outputs)
                                    .steps);
      first += count;
    }
    plan_.Use(choice.outputs);
    steps.push_back({std::move(choice)});
  }

  // As if all the copies happened at once. A cycle of them is broken with a spare buffer.
  void MoveAll(const Dims& sources, const Dims& destinations) {
    absl::flat_hash_map<int64_t, int64_t> source_of, readers;
    for (size_t i = 0; i < sources.size(); ++i) {
      if (sources[i] == destinations[i]) continue;
      source_of[destinations[i]] = sources[i];
      ++readers[sources[i]];
    }
    // Each copy may leave its source free to be overwritten in turn.
    const auto fill_from = [&](int64_t buffer, int64_t saved, int64_t spare) {
      while (source_of.contains(buffer) && readers[buffer] == 0) {
        const int64_t source = source_of.extract(buffer).mapped();
        AddCopy(source == saved ? spare : source, buffer);
        --readers[buffer = source];
      }
    };
    for (const int64_t buffer : destinations) fill_from(buffer, kNone, kNone);
    for (const int64_t buffer : destinations) {
      if (!source_of.contains(buffer)) continue;
      const int64_t spare =
          NewBuffer(plan_.program.buffers[buffer].shape, plan_.program.buffers[buffer].origin);
      AddCopy(buffer, spare);
      readers[buffer] = 0;
      fill_from(buffer, buffer, spare);
    }
  }

  Plan& plan_;
  const Dataflow& flow_;
  std::vector<int64_t> buffer_, wanted_, last_read_;  // by value
  absl::flat_hash_map<int64_t, int64_t> busy_until_;  // of the buffers that may be written here
  absl::flat_hash_set<int64_t> reserved_;             // for the values that want them
  int64_t now_ = 0;
};

}  // namespace

Program PlanProgram(const Module& module, const ProgramOptions& options) {
  Plan plan(options);
  Dims arguments;
  for (const Instruction* parameter : module.entry->parameters()) {
    for (const Shape* leaf : parameter->shape.Leaves()) {
      arguments.push_back(
          plan.AddBuffer({Buffer::Kind::kArgument, *leaf, parameter, std::ssize(arguments)}));
    }
  }
  Planner entry(plan, *module.entry, arguments);
  plan.program.steps = std::move(entry.steps);
  plan.program.results = entry.results;
  plan.program.arena_bytes = LayOutArena(plan.program.buffers, options);
  return std::move(plan.program);
}

}  // namespace hlorun::codegen
