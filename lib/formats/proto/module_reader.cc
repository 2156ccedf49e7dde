#include "formats/proto/module_reader.h"

#include <absl/container/flat_hash_map.h>

#include "formats/proto/annotations.h"
#include "formats/proto/attributes.h"
#include "formats/proto/literals.h"
#include "formats/proto/shapes.h"
#include "formats/proto/wire.h"
#include "formats/reading/checks.h"
#include "formats/reading/frontend_attributes.h"
#include "formats/reading/growth_guard.h"
#include "formats/reading/late_operands.h"
#include "formats/reading/shardings.h"
#include "formats/reading/text_forms.h"
#include "formats/reading/unknown_names.h"
#include "ir/limits.h"
#include "ir/verifier.h"
#include "support/file.h"

namespace hlorun::proto {
namespace {

// The most devices that a tiling in there is spread over.
int64_t DevicesOf(const schema::Sharding& sharding) {
  int64_t devices = 1;
  for (const int64_t size : sharding.tile_assignment_dimensions())
    devices = std::min(devices * std::clamp<int64_t>(size, 1, kMaxDevices), kMaxDevices);
  for (const schema::Mesh::Axis& axis : sharding.named_sharding().mesh().axes())
    devices = std::min(devices * std::clamp<int64_t>(axis.size(), 1, kMaxDevices), kMaxDevices);
  for (const schema::Sharding& element : sharding.tuple_shardings())
    devices = std::max(devices, DevicesOf(element));
  return devices;
}

// A proto seldom says how many devices it is for, but a partitioned one remembers its shardings.
ModuleConfig ConfigOf(const schema::Module& header) {
  ModuleConfig config{
      .replica_count = std::max(header.device_assignment().replica_count(), 1),
      .partition_count = std::max<int64_t>(header.device_assignment().computation_count(),
                                           DevicesOf(header.spmd_output_sharding()))};
  for (const schema::Sharding& sharding : header.spmd_parameters_shardings())
    config.partition_count = std::max(config.partition_count, DevicesOf(sharding));
  for (const auto& entry : header.input_output_alias().entries()) {
    config.aliases.push_back({DimsOf(entry.output_shape_index()), entry.parameter_number(),
                              DimsOf(entry.parameter_shape_index()),
                              entry.kind() == schema::Module::Aliases::Entry::MUST_ALIAS
                                  ? AliasKind::kMust
                                  : AliasKind::kMay});
  }
  for (const auto& entry : header.buffer_donor().entries())
    config.donors.push_back({entry.parameter_number(), DimsOf(entry.parameter_shape_index())});
  return config;
}

class ModuleReader {
 public:
  ModuleReader(Module& module, const InputFile& file)
      : module_(module), file_(file), source_(std::make_shared<Source>(Source{file.name()})) {
    module.source = source_;
  }

  void Read(std::string_view message) {
    const Location where = Place("the module");
    const auto computations =
        ParseAllBut(schema::Module::kComputationsFieldNumber, message, header_, where);
    module_.name = AsName(header_.name());
    module_.config = ConfigOf(header_);
    if (!header_.frontend_attributes().map().empty())  // which name Shardy's meshes
      module_.annotations.push_back(
          {"frontend_attributes", module_.Keep(TextOf(header_.frontend_attributes()))});
    for (const std::string_view computation : computations) ReadComputation(computation, where);
    module_.entry =
        Find(computations_, header_.entry_computation_id(), "the entry computation", where);
  }

 private:
  template <typename T>
  using ById = absl::flat_hash_map<int64_t, T*>;

  template <typename T>
  static T* Find(const ById<T>& known, int64_t id, std::string_view what, Location where) {
    const auto found = known.find(id);
    if (found == known.end())
      BadInput(where, "{} has the id {}, and nothing before it does", what, id);
    return found->second;
  }

  Location Place(std::string description) {
    source_->places.push_back(std::move(description));
    return {source_.get(), source_->places.size() - 1};
  }

  void ReadComputation(std::string_view bytes, Location outside) {
    schema::Computation message;
    const auto instructions =
        ParseAllBut(schema::Computation::kInstructionsFieldNumber, bytes, message, outside);
    Computation& computation = *module_.AddComputation(AsName(message.name()));
    const Location where = Place(fmt::format("computation '{}'", computation.name));
    instructions_.clear();
    for (const std::string_view instruction : instructions) {
      std::unique_ptr<Instruction> x = ReadInstruction(instruction, computation, where);
      if (x->Is(Op::kParameter))
        RequireNewParameter(computation, x->parameter_number(), std::ssize(instructions),
                            x->location);
      growth_.Count(computation, *x);
      if (!instructions_.emplace(instruction_.id(), x.get()).second)
        BadInput(x->location, "an earlier instruction has the id {} too", instruction_.id());
      computation.Append(std::move(x));
    }
    computation.root = Find(instructions_, message.root_id(), "the root", where);
    RequireEveryParameter(computation);
    if (!computations_.emplace(message.id(), &computation).second)
      BadInput(where, "an earlier computation has the id {} too", message.id());
  }

  std::unique_ptr<Instruction> ReadInstruction(std::string_view bytes,
                                               const Computation& computation, Location outside) {
    const auto literals =
        ParseAllBut(schema::Instruction::kLiteralFieldNumber, bytes, instruction_, outside);
    const std::string name = AsName(instruction_.name());
    const Location where =
        Place(fmt::format("computation '{}', instruction '{}'", computation.name, name));
    const std::optional<Op> op = OpNamed(instruction_.opcode());
    if (!op) RefuseOpcode(where, Escape(instruction_.opcode()));
    auto x = std::make_unique<Instruction>(*op, ReadShape(instruction_.shape(), where), Operands(),
                                           DefaultAttributes(*op));
    x->name = name;
    x->location = where;
    for (const int64_t id : instruction_.operand_ids())
      x->operands.push_back(Find(instructions_, id, "an operand", where));
    for (const int64_t id : instruction_.control_predecessor_ids())
      x->control_predecessors.push_back(Find(instructions_, id, "a control predecessor", where));
    ReadCallees(*x);
    ReadAttributes(instruction_, *x);
    if (x->Is(Op::kConstant) && !literals.empty())
      x->attributes =
          ConstantAttrs{LiteralReader{file_, where, /*may_borrow=*/false}.Read(literals.back())};
    ReadAnnotations(instruction_, header_.stack_frame_index(), module_, *x);
    ReadPeersOfTransfer(*x);
    SetBackendConfig(module_, *x, BackendConfig(where));
    return x;
  }

  void ReadCallees(Instruction& x) const {
    if (x.Is(Op::kAsyncUpdate) || x.Is(Op::kAsyncDone)) return;  // they repeat what the start says
    for (const int64_t id : instruction_.called_computation_ids())
      x.called.push_back(Find(computations_, id, "a called computation", x.location));
    const size_t count = ComputationAttributes(x.op).size();
    if (x.called.size() != count && !x.Is(Op::kConditional) && !x.Is(Op::kCustomCall))
      BadInput(x.location, "{} calls {} computations, but has {}", Name(x.op), count,
               x.called.size());
    if (x.Is(Op::kWhile))
      std::swap(x.called[kLoopCondition], x.called[kLoopBody]);  // the body is first
  }

  const std::string& BackendConfig(Location where) const {
    const schema::Payload& payload = instruction_.backend_config_payload();
    if (payload.has_value()) return payload.value();
    if (!payload.has_id()) return instruction_.backend_config();
    if (payload.id() < 0 || payload.id() >= header_.payloads_size())
      BadInput(where, "the backend_config is payload {}, which the module lacks", payload.id());
    return header_.payloads(static_cast<int>(payload.id()));
  }

  Module& module_;
  const InputFile& file_;
  std::shared_ptr<Source> source_;
  schema::Module header_;
  schema::Instruction instruction_;  // the one that is being read
  ById<Computation> computations_;
  ById<Instruction> instructions_;  // of the current computation
  GrowthGuard growth_;
};

}  // namespace

std::unique_ptr<Module> ReadModule(std::string_view message, const InputFile& file) {
  RequireTextSize(file.name(), message.size());
  auto module = std::make_unique<Module>();
  ModuleReader(*module, file).Read(message);
  BindLateOperands(*module);
  Verify(*module);
  ReadRegionMarkers(*module);
  return module;
}

}  // namespace hlorun::proto
