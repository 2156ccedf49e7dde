// The HLO graph: a module of computations, each a list of instructions in which operands come
// before their users. There are no use lists: passes sweep that list in order (see rewrite.h).
#pragma once

#include <absl/container/inlined_vector.h>

#include <memory>
#include <ranges>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "ir/attributes.h"
#include "ir/op.h"
#include "ir/values/shape.h"
#include "support/error.h"

namespace hlorun {

class Computation;
class Module;
struct Instruction;

using Operands = absl::InlinedVector<Instruction*, 3>;

// An attribute that changes no value, kept as text in the module's source or by Module::Keep.
struct Annotation {
  std::string_view name;
  std::string_view value;
};

Attributes DefaultAttributes(Op op);

struct Instruction {
  Instruction(Op op, Shape shape, Operands operands, Attributes attributes);
  Instruction(const Instruction&);
  Instruction& operator=(const Instruction&) = delete;
  ~Instruction();

  bool Is(Op other) const { return op == other; }
  bool Has(Trait trait) const { return hlorun::Has(op, trait); }
  Type type() const { return shape.type; }
  const Dims& dims() const { return shape.dims; }
  int64_t rank() const { return shape.rank(); }
  Instruction* operand(int64_t i) const { return operands[i]; }
  int64_t operand_count() const { return std::ssize(operands); }

  template <typename Attrs>
  const Attrs& attrs() const {
    return std::get<Attrs>(attributes);
  }
  // The `dimensions=` of an op with DimsAttrs or OptionalDimsAttrs.
  const Dims& dimensions() const;
  const Literal& literal() const { return attrs<ConstantAttrs>().value; }
  int64_t tuple_index() const { return attrs<IndexAttrs>().index; }
  int64_t parameter_number() const { return attrs<ParameterAttrs>().number; }
  const KernelForm& kernel() const { return attrs<FusionAttrs>().kernel; }
  // Empty if there is none of this name.
  std::string_view annotation(std::string_view annotation_name) const;

  // Other devices wait for a resolved collective, so that is one.
  bool HasSideEffect() const;
  bool IsResolvedCollective() const {
    return Has(kCollective) && attrs<CollectiveAttrs>().form != CollectiveForm::kAsWritten;
  }
  // A constant whose value is known.
  bool IsLiteral() const { return Is(Op::kConstant) && !attrs<ConstantAttrs>().elided; }
  // Uses bf16 in one place and f32 in another where one type is called for, as XLA's own
  // mixed-precision passes leave it. It means: compute in f32, and round to the result's type.
  bool MixesPrecision() const;

  // What every sweep reads comes first, since a large module does not fit in the cache.
  Op op;
  int64_t id = -1;  // the position in its computation, to index side tables
  Operands operands;
  absl::InlinedVector<Computation*, 2> called;
  std::vector<Instruction*> control_predecessors;
  Shape shape;
  Attributes attributes;
  absl::InlinedVector<Annotation, 1> annotations;
  std::string name;  // a hint: the printer makes names unique
  Location location;
};

class Computation {
 public:
  Computation(Module& module, std::string name) : name(std::move(name)), module_(module) {}

  Module& module() const { return module_; }
  int64_t size() const { return std::ssize(instructions_); }
  Instruction* at(int64_t id) const { return instructions_[id].get(); }
  // Must not be iterated while instructions are appended.
  auto instructions() const {
    return instructions_ | std::views::transform([](const auto& owned) { return owned.get(); });
  }
  // By number.
  const std::vector<Instruction*>& parameters() const { return parameters_; }
  std::vector<Shape> ParameterShapes() const;
  // The instructions that had callees when they were appended. A pass may swap those for others.
  const std::vector<Instruction*>& callers() const { return callers_; }
  bool has_side_effect() const { return has_side_effect_; }

  Instruction* Append(std::unique_ptr<Instruction> instruction);
  // Leaves the computation empty, for a sweep to append to.
  std::vector<std::unique_ptr<Instruction>> TakeInstructions();
  // For each instruction, the distinct instructions that read it, in order.
  std::vector<Operands> Users() const;
  // For each instruction, the last one that reads it. The root is read at size().
  std::vector<int64_t> LastUses() const;

  std::string name;
  Instruction* root = nullptr;
  std::vector<Annotation> annotations;

 private:
  Module& module_;
  std::vector<std::unique_ptr<Instruction>> instructions_;
  std::vector<Instruction*> parameters_;
  std::vector<Instruction*> callers_;
  bool has_side_effect_ = false;
};

// The attributes in a module's header that are more than text.
struct ModuleConfig {
  std::vector<Alias> aliases;
  std::vector<Donor> donors;
  int64_t replica_count = 1;
  int64_t partition_count = 1;
  // These two are not fields.
  bool is_spread = false;   // all that concerns several devices is inside Op::kOnDevices
  bool is_stacked = false;  // the entry's arrays have been given a leading dimension of devices

  int64_t device_count() const { return replica_count * partition_count; }
  void DropDonations() {
    aliases.clear();
    donors.clear();
  }
  static void Fields(auto& self, auto&& visit) {
    visit("input_output_alias", self.aliases);
    visit("buffer_donor", self.donors);
    visit("replica_count", self.replica_count);
    visit("num_partitions", self.partition_count);
  }
};

class Module {
 public:
  Computation* AddComputation(std::string computation_name);
  // Every computation, callees before their callers and the entry last.
  std::vector<Computation*> Computations() const;
  // The same, of only those that the entry reaches.
  std::vector<Computation*> CalledComputations() const;
  bool RemoveUncalledComputations();
  std::unique_ptr<Module> Clone() const;
  // Copies the computations of `other`, whose texts they still point into. Returns the
  // copy of its entry.
  Computation* Import(const Module& other);
  // For the text of an annotation that is not in the source. It lives as long as any clone does.
  std::string_view Keep(std::string text) { return *kept_texts_->insert(std::move(text)).first; }

  std::string name;
  Computation* entry = nullptr;
  ModuleConfig config;
  std::vector<Annotation> annotations;
  std::string_view stack_frame_tables;
  std::shared_ptr<const Source> source;

 private:
  std::vector<std::unique_ptr<Computation>> computations_;
  std::shared_ptr<std::set<std::string>> kept_texts_ = std::make_shared<std::set<std::string>>();
};

}  // namespace hlorun
