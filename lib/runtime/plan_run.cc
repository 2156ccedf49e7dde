#include "runtime/plan_run.h"

#include <absl/cleanup/cleanup.h>

#include "ir/custom_call.h"
#include "runtime/cpu/lapack.h"
#include "runtime/devices/team.h"

namespace hlorun {
namespace {

std::vector<const Shape*> OperandLeavesOf(const Instruction& x) {
  std::vector<const Shape*> shapes;
  for (const Instruction* operand : x.operands)
    shapes = Join(std::move(shapes), operand->shape.Leaves());
  return shapes;
}

}  // namespace

PlanRun::PlanRun(const Program& program, Device& device, const DeviceBuffers& constants)
    : Run(program, device),
      plan_(*program.plan()),
      result_shapes_(program.module().entry->root->shape.Leaves()),
      arena_(device.Allocate(plan_.arena_bytes)),
      memory_(plan_.buffers.size()),
      addresses_(plan_.buffers.size()) {
  for (auto constant = constants.begin(); const BufferId id : plan_.buffers.ids()) {
    const Buffer& buffer = plan_.buffers[id];
    switch (buffer.kind) {
      case Buffer::Kind::kArena: memory_[id].memory = {arena_, arena_.get() + buffer.offset}; break;
      case Buffer::Kind::kConstant: memory_[id] = *constant++; break;
      default: ports_.push_back({id});
    }
    addresses_[id] = memory_[id].memory.get();
  }
  for (int64_t i = 0; const DeviceProgram& each : program.device_programs())
    teams_[each.call] = std::make_unique<Team>(program, i++, device);
}

PlanRun::~PlanRun() = default;

std::vector<std::string_view> PlanRun::SchedulesOfDevices() const {
  std::vector<std::string_view> names;
  for (const DeviceProgram& each : program().device_programs())
    names = Join(std::move(names), teams_.at(each.call)->Schedules());
  return names;
}

DeviceBuffers PlanRun::Enqueue(DeviceBuffers& arguments, HostState& host) {
  const absl::Cleanup disconnect = [&] {
    for (const Port& port : ports_) memory_[port.id] = {};
  };
  Connect(arguments);
  host_ = &host;
  BoundSteps()();
  return LeavesIn(plan_.results, result_shapes_);
}

void PlanRun::CopyDonated(std::span<DeviceBuffer> arguments) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Buffer& buffer = plan_.buffers[ports_.at(i).id];
    if (buffer.kind != Buffer::Kind::kDonated || arguments[i].can_be_donated()) continue;
    DeviceBuffer own = ports_[i].recycler.Take(device(), buffer.shape);
    device().Copy(arguments[i].memory.get(), own.memory.get(), buffer.bytes());
    device().Synchronize();  // the original may be freed next
    arguments[i] = std::move(own);
  }
}

void PlanRun::Connect(DeviceBuffers& arguments) {
  CopyDonated(arguments);
  for (auto& [id, recycler] : ports_) {
    const Buffer& buffer = plan_.buffers[id];
    switch (buffer.kind) {
      case Buffer::Kind::kResult: memory_[id] = recycler.Take(device(), buffer.shape); break;
      case Buffer::Kind::kDonated: memory_[id] = std::move(arguments.at(buffer.argument)); break;
      default: memory_[id] = arguments.at(buffer.argument);
    }
    addresses_[id] = memory_[id].memory.get();
  }
}

const PlanRun::Work& PlanRun::BoundSteps() {
  const auto address_of = [&](const Port& port) { return addresses_[port.id]; };
  const auto fits = [&](const Binding& binding) {
    return binding.work && binding.is_profiled == host_->profile.has_value() &&
           std::ranges::equal(binding.addresses, ports_, {}, {}, address_of);
  };
  if (!fits(bindings_[0])) std::swap(bindings_[0], bindings_[1]);
  if (!fits(bindings_[0])) {
    bindings_[0] = {{}, host_->profile.has_value(), BindRepeated(Bind(plan_.steps))};
    std::ranges::transform(ports_, std::back_inserter(bindings_[0].addresses), address_of);
  }
  return bindings_[0].work;
}

DeviceBuffers PlanRun::LeavesIn(const BufferIds& ids, std::span<const Shape* const> shapes) const {
  DeviceBuffers leaves;
  leaves.reserve(shapes.size());
  for (const Shape* shape : shapes) {
    const DeviceBuffer& buffer = memory_[ids[leaves.size()]];
    leaves.push_back({*shape, buffer.memory, buffer.is_writable});
  }
  return leaves;
}

uint64_t PlanRun::ReadScalar(Type type, BufferId id) const {
  return device().Download({Shape(type), memory_[id].memory}).Get(0).bits;
}

PlanRun::Action PlanRun::InTurn(Actions actions) {
  std::optional<int64_t> launches = 0;
  for (const Action& action : actions)
    launches =
        launches && action.launches ? std::optional(*launches + *action.launches) : std::nullopt;
  return {[actions = std::move(actions)] {
            for (const Action& action : actions) action.work();
          },
          launches};
}

PlanRun::Actions PlanRun::Bind(const Steps& steps) {
  Actions actions;
  for (const Step& step : steps) actions.push_back(Bind(step));
  return actions;
}

PlanRun::Action PlanRun::Bind(const Step& step) {
  if (const auto* copy = std::get_if<Copy>(&step.form)) {
    return {std::bind_front(&Device::Copy, &device(), addresses_[copy->from], addresses_[copy->to],
                            plan_.buffers[copy->to].bytes()),
            1};
  }
  const Instruction* instruction = InstructionOf(step);
  if (instruction->Is(Op::kOnDevices)) return BindOnDevices(std::get<CallStep>(step.form));
  std::optional<Action> native = BindNative(step);
  Action action = native ? std::move(*native) : BindOnHost(step);
  if (!host_->profile) return action;
  return {[this, instruction, is_native = native.has_value(), work = std::move(action.work)] {
    Profile& profile = host_->profile.value();
    const double start = profile.clock.milliseconds(),
                 duration = is_native ? MillisecondsOf(work) : PlanRun::MillisecondsOf(work);
    profile.kernels.push_back({instruction, start, duration, host_->checkpoint.device});
  }};
}

double PlanRun::MillisecondsOf(const Work& work) {
  const Stopwatch stopwatch;
  work();
  device().Synchronize();
  return stopwatch.milliseconds();
}

PlanRun::Action PlanRun::BindOnHost(const Step& step) {
  if (const auto* loop = std::get_if<WhileStep>(&step.form)) return BindOnHost(*loop);
  if (const auto* conditional = std::get_if<ConditionalStep>(&step.form))
    return BindOnHost(*conditional);
  const CallStep& call = std::get<CallStep>(step.form);
  const Instruction& x = *call.instruction;
  if (!x.Has(kCollective) || x.Is(Op::kPartitionId)) return {[this, &call] { CallHost(call); }};
  return {[this, &call] {
    host_->exchange(*call.instruction, addresses_[call.inputs[0]], addresses_[call.outputs[0]]);
  }};
}

PlanRun::Action PlanRun::BindOnDevices(const CallStep& call) {
  const Instruction& x = *call.instruction;
  return {[this, &call, &x, team = teams_.at(&x).get()] {
    team->ExecuteOnStacked(LeavesIn(call.inputs, OperandLeavesOf(x)),
                           LeavesIn(call.outputs, x.shape.Leaves()), *host_);
  }};
}

PlanRun::Action PlanRun::BindOnHost(const WhileStep& loop) {
  // A counted loop joins the launches around it up to this many, and beyond that repeats its body.
  constexpr int64_t kMostLaunchesInARow = 4096;
  const Actions body = Bind(loop.body);
  if (!loop.trip_count) {
    const Actions condition = Bind(loop.condition);
    return {[this, &loop, test = BindRepeated(condition),
             step_and_test = BindTrips(Join(body, condition), loop.predicate)] {
      for (test(); ReadScalar(Type::kPred, loop.predicate) != 0;) step_and_test();
    }};
  }
  const Action once = InTurn(body);
  const int64_t trips = *loop.trip_count;
  const bool is_written_out = once.launches && *once.launches * trips <= kMostLaunchesInARow;
  return {[trips, step = is_written_out ? once.work : BindRepeated(body)] {
            for (int64_t trip = 0; trip < trips; ++trip) step();
          },
          is_written_out ? std::optional(*once.launches * trips) : std::nullopt};
}

PlanRun::Action PlanRun::BindOnHost(const ConditionalStep& conditional) {
  std::vector<Work> branches;
  for (const Steps& branch : conditional.branches) branches.push_back(BindRepeated(Bind(branch)));
  return {[this, &conditional, branches] {
    const uint64_t branch = conditional.is_by_predicate
                                ? 1 - ReadScalar(Type::kPred, conditional.selector)
                                : ReadScalar(Type::kU32, conditional.selector);
    branches[std::min<uint64_t>(branch, branches.size() - 1)]();
  }};
}

void PlanRun::CallHost(const CallStep& call) {
  const Instruction& x = *call.instruction;
  std::vector<Literal> operands;
  for (const DeviceBuffer& leaf : LeavesIn(call.inputs, OperandLeavesOf(x)))
    operands.push_back(device().Download(leaf));

  device().Fill(LeavesIn(call.outputs, x.shape.Leaves()), [&](std::span<Literal> results) {
    if (LibraryRoutineOf(x) == LibraryRoutine::kSolver)
      return SolveWithLapack(ConfigOf<SolverCall>(x), operands, results, host_threads());
    if (const CustomCall* definition = DefinitionOf(x))
      return definition->call_on_host(x, operands, results, logical_device());
    const Literal data =
        x.Is(Op::kOutfeed) ? Literal::FromLeaves(x.operand(0)->shape, operands).Clone() : Literal();
    for (size_t i = 0; const Literal& leaf : host_->Perform(x, data).Leaves())
      std::copy_n(leaf.data(), leaf.shape().bytes(), results[i++].data());
  });
}

}  // namespace hlorun
