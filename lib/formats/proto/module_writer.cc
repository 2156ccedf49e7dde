#include "formats/proto/module_writer.h"

#include "formats/proto/annotations.h"
#include "formats/proto/attributes.h"
#include "formats/proto/shapes.h"

namespace hlorun::proto {
namespace {

void Assign(auto* field, const Dims& numbers) { field->Add(numbers.begin(), numbers.end()); }

void WriteConfig(const ModuleConfig& config, schema::Module& message) {
  using Entry = schema::Module::Aliases::Entry;
  for (const Alias& alias : config.aliases) {
    Entry& entry = *message.mutable_input_output_alias()->add_entries();
    Assign(entry.mutable_output_shape_index(), alias.output_index);
    entry.set_parameter_number(alias.input);
    Assign(entry.mutable_parameter_shape_index(), alias.input_index);
    entry.set_kind(alias.kind == AliasKind::kMust ? Entry::MUST_ALIAS : Entry::MAY_ALIAS);
  }
  for (const Donor& donor : config.donors) {
    auto& entry = *message.mutable_buffer_donor()->add_entries();
    entry.set_parameter_number(donor.input);
    Assign(entry.mutable_parameter_shape_index(), donor.input_index);
  }
  if (config.device_count() == 1) return;
  schema::Module::Devices& devices = *message.mutable_device_assignment();
  devices.set_replica_count(static_cast<int>(config.replica_count));
  devices.set_computation_count(static_cast<int>(config.partition_count));
  for (int64_t partition = 0; partition < config.partition_count; ++partition) {
    schema::Group& replicas = *devices.add_computation_devices();
    for (int64_t id = partition; id < config.device_count(); id += config.partition_count)
      replicas.add_replica_ids(id);
  }
}

class ModuleWriter {
 public:
  std::string Write(const Module& module) && {
    message_.set_name(module.name);
    WriteConfig(module.config, message_);
    for (const auto& [name, value] : module.annotations) {
      if (name == "frontend_attributes")
        WriteFrontendAttributes(value, *message_.mutable_frontend_attributes());
    }
    for (const Computation* computation : module.CalledComputations()) Add(*computation);
    const schema::Computation& entry = *message_.computations().rbegin();
    message_.set_entry_computation_id(entry.id());
    message_.set_entry_computation_name(entry.name());
    *message_.mutable_host_program_shape() = entry.program_shape();
    if (message_.ByteSizeLong() > INT32_MAX)
      Unsupported({}, "a proto cannot hold a module of over 2 GiB");
    return message_.SerializeAsString();
  }

 private:
  // XLA wants each name once in all of a module.
  std::string Unique(const std::string& name) {
    std::string unique = name;
    while (!names_.insert(unique).second) unique = fmt::format("{}.{}", name, next_id_++);
    return unique;
  }

  void Add(const Computation& computation) {
    schema::Computation& message = *message_.add_computations();
    message.set_name(Unique(computation.name));
    message.set_id(ids_[&computation] = next_id_++);
    const int64_t first_id = std::exchange(next_id_, next_id_ + computation.size());
    for (const Instruction* x : computation.instructions())
      Add(*x, first_id, *message.add_instructions());
    message.set_root_id(first_id + computation.root->id);
    schema::ProgramShape& signature = *message.mutable_program_shape();
    for (const Instruction* parameter : computation.parameters()) {
      WriteShape(parameter->shape, *signature.add_parameters());
      signature.add_parameter_names(parameter->name);
    }
    WriteShape(computation.root->shape, *signature.mutable_result());
  }

  void Add(const Instruction& x, int64_t first_id, schema::Instruction& message) {
    if (x.Has(kOurs)) Unsupported(x.location, "XLA has no op like {}", Name(x.op));
    message.set_name(Unique(x.name));
    message.set_opcode(std::string(Name(x.op)));
    message.set_id(first_id + x.id);
    WriteShape(x.shape, *message.mutable_shape());
    for (const Instruction* operand : x.operands) message.add_operand_ids(first_id + operand->id);
    for (const Instruction* earlier : x.control_predecessors)
      message.add_control_predecessor_ids(first_id + earlier->id);
    for (const Computation* callee : x.called) message.add_called_computation_ids(ids_.at(callee));
    if (x.Is(Op::kWhile))
      message.mutable_called_computation_ids()->SwapElements(0, 1);  // the body is first
    WriteAttributes(x, message);
    WriteAnnotations(x, message);
  }

  schema::Module message_;
  absl::flat_hash_map<const Computation*, int64_t> ids_;
  std::set<std::string> names_;
  int64_t next_id_ = 1;
};

}  // namespace

std::string WriteModule(const Module& module) { return ModuleWriter().Write(module); }

std::string WriteCompileOptions(int64_t replicas, bool is_for_xla_cpu) {
  schema::CompileOptions options;
  schema::CompileOptions::Build& build = *options.mutable_executable_build_options();
  build.set_device_ordinal(-1);  // which means any
  build.set_num_replicas(replicas);
  build.set_num_partitions(1);
  if (is_for_xla_cpu) {  // as JAX does, or a minimum or a maximum loses a NaN
    schema::CompileOptions::Flag& flag = *options.add_env_option_overrides();
    flag.set_key("xla_cpu_enable_fast_min_max");
    flag.mutable_value()->set_bool_field(false);
  }
  return options.SerializeAsString();
}

}  // namespace hlorun::proto
