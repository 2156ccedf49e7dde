#include "runtime/plan_run.h"

#include <absl/cleanup/cleanup.h>

#include "ir/on_devices.h"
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
      addresses_(plan_.buffers.size()) {
  for (const BufferId id : plan_.buffers.ids()) {
    const Buffer::Kind kind = plan_.buffers[id].kind;
    if (kind == Buffer::Kind::kArgument) argument_buffers_.push_back(id);
    if (kind == Buffer::Kind::kConstant) constants_.emplace(id, constants[constants_.size()]);
  }
  while (teams_.size() < program.device_programs().size())
    teams_.push_back(std::make_unique<Team>(program, std::ssize(teams_), device));
}

PlanRun::~PlanRun() = default;

std::vector<std::string_view> PlanRun::SchedulesOfDevices() const {
  std::vector<std::string_view> names;
  for (const std::unique_ptr<Team>& team : teams_)
    names = Join(std::move(names), team->Schedules());
  return names;
}

DeviceBuffers PlanRun::Execute(HostState& host) {
  Check(arguments().size() == argument_buffers_.size(), "a run has been given its arguments");
  // Earlier results that are still held keep the arena that they lie in.
  const bool needs_arena = arena_.use_count() > 1;
  if (needs_arena) arena_ = device().Allocate(plan_.arena_bytes);
  if (needs_arena || !work_ || HaveArgumentsMoved()) {
    Unbind();
    PlaceBuffers();
    work_ = BindRepeated(Bind(plan_.steps));
  }
  host_ = &host;
  clock_ = {};
  work_();
  WaitForDevice();
  return LeavesIn(plan_.results, result_shapes_);
}

std::vector<KernelRun> PlanRun::Profile(HostState& host, DeviceBuffers* results) {
  const absl::Cleanup stop = [&] {
    profile_.reset();
    Unbind();
  };
  profile_.emplace();
  Unbind();
  DeviceBuffers computed = Execute(host);
  if (results != nullptr) *results = std::move(computed);
  return std::move(*profile_);
}

bool PlanRun::HaveArgumentsMoved() const {
  return !std::ranges::equal(
      argument_buffers_, arguments(),
      [&](BufferId id, const DeviceBuffer& given) { return addresses_[id] == given.memory.get(); });
}

void PlanRun::PlaceBuffers() {
  for (const BufferId id : plan_.buffers.ids()) addresses_[id] = BufferAs(id, {}).memory.get();
}

DeviceBuffer PlanRun::BufferAs(BufferId id, const Shape& shape) const {
  const Buffer& buffer = plan_.buffers[id];
  switch (buffer.kind) {
    case Buffer::Kind::kArgument: return {shape, arguments()[buffer.place].memory};
    case Buffer::Kind::kConstant: return {shape, constants_.at(id).memory};
    default: return {shape, {arena_, arena_.get() + buffer.place}};
  }
}

DeviceBuffers PlanRun::LeavesIn(const BufferIds& ids, std::span<const Shape* const> shapes) const {
  DeviceBuffers leaves;
  leaves.reserve(shapes.size());
  for (const Shape* shape : shapes) leaves.push_back(BufferAs(ids[leaves.size()], *shape));
  return leaves;
}

uint64_t PlanRun::ReadScalar(Type type, BufferId id) const {
  return device().Download(BufferAs(id, Shape(type))).Get(0).bits;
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
  std::optional<Action> native = BindNative(step);
  Action action = native ? std::move(*native) : BindOnHost(step);
  const Instruction* instruction = InstructionOf(step);
  if (!profile_ || instruction == nullptr || IsOnDevices(*instruction)) return action;
  return {[this, instruction, is_native = native.has_value(), work = std::move(action.work)] {
    const double start = clock_.milliseconds(),
                 duration = is_native ? MillisecondsOf(work) : PlanRun::MillisecondsOf(work);
    profile_->push_back({instruction, start, duration});
  }};
}

double PlanRun::MillisecondsOf(const Work& work) {
  const Stopwatch stopwatch;
  work();
  WaitForDevice();
  return stopwatch.milliseconds();
}

PlanRun::Action PlanRun::BindOnHost(const Step& step) {
  if (const auto* repeat = std::get_if<Repeat>(&step.form)) return BindOnHost(*repeat);
  if (const auto* choice = std::get_if<Choice>(&step.form)) return BindOnHost(*choice);
  const External& call = std::get<External>(step.form);
  const Instruction& x = *call.instruction;
  if (IsOnDevices(x)) return BindOnDevices(call);
  if (!x.Has(kCollective) || x.Is(Op::kPartitionId)) return {[this, &call] { CallHost(call); }};
  return {[this, &call] {
    host_->exchange(*call.instruction, addresses_[call.inputs[0]], addresses_[call.outputs[0]]);
  }};
}

PlanRun::Action PlanRun::BindOnDevices(const External& call) {
  const Instruction& x = *call.instruction;
  const std::vector<DeviceProgram>& programs = program().device_programs();
  const auto number = std::ranges::find_if(programs,
                                           [&](const DeviceProgram& each) {
                                             return each.computation == x.called[0] &&
                                                    each.is_stacked == WhichAreStacked(x);
                                           }) -
                      programs.begin();
  return {[this, &call, &x, team = teams_[number].get()] {
    const double start = clock_.milliseconds();
    std::vector<KernelRun> kernels;
    team->Execute(LeavesIn(call.inputs, OperandLeavesOf(x)),
                  LeavesIn(call.outputs, x.shape.Leaves()), *host_, profile_ ? &kernels : nullptr);
    for (KernelRun& kernel : kernels) {
      kernel.start_ms += start;
      profile_->push_back(kernel);
    }
  }};
}

PlanRun::Action PlanRun::BindOnHost(const Repeat& repeat) {
  // A counted loop joins the launches around it up to this many, and beyond that repeats its body.
  constexpr int64_t kMostLaunchesInARow = 4096;
  const Actions body = Bind(repeat.body);
  if (!repeat.trip_count) {
    const Actions condition = Bind(repeat.condition);
    return {[this, &repeat, test = BindRepeated(condition),
             step_and_test = BindTrips(Join(body, condition), repeat.predicate)] {
      for (test(); ReadScalar(Type::kPred, repeat.predicate) != 0;) step_and_test();
    }};
  }
  const Action once = InTurn(body);
  const int64_t trips = *repeat.trip_count;
  const bool is_written_out = once.launches && *once.launches * trips <= kMostLaunchesInARow;
  return {[trips, step = is_written_out ? once.work : BindRepeated(body)] {
            for (int64_t trip = 0; trip < trips; ++trip) step();
          },
          is_written_out ? std::optional(*once.launches * trips) : std::nullopt};
}

PlanRun::Action PlanRun::BindOnHost(const Choice& choice) {
  std::vector<Work> branches;
  for (const Steps& branch : choice.branches) branches.push_back(BindRepeated(Bind(branch)));
  return {[this, &choice, branches] {
    const uint64_t branch = choice.is_by_predicate ? 1 - ReadScalar(Type::kPred, choice.selector)
                                                   : ReadScalar(Type::kU32, choice.selector);
    branches[std::min<uint64_t>(branch, branches.size() - 1)]();
  }};
}

void PlanRun::CallHost(const External& call) {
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
