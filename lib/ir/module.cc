#include "ir/module.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

namespace hlorun {
namespace {

void AppendPostOrder(Computation* computation, absl::flat_hash_set<Computation*>& seen,
                     std::vector<Computation*>& order) {
  if (!seen.insert(computation).second) return;
  for (const Instruction* caller : computation->callers()) {
    for (Computation* callee : caller->called) AppendPostOrder(callee, seen, order);
  }
  order.push_back(computation);
}

}  // namespace

Attributes DefaultAttributes(Op op) {
  switch (op) {
#define HLO_OP(enumerator, name, operands, Attrs, ...) \
  case Op::enumerator: return Attrs();
#include "ir/ops.def"
#undef HLO_OP
  }
  Bug("an op is missing from the table");
}

Instruction::Instruction(Op op, Shape shape, Operands operands, Attributes attributes)
    : op(op),
      operands(std::move(operands)),
      shape(std::move(shape)),
      attributes(std::move(attributes)) {}
Instruction::Instruction(const Instruction&) = default;
Instruction::~Instruction() = default;

const Dims& Instruction::dimensions() const {
  if (const auto* optional = std::get_if<OptionalDimsAttrs>(&attributes)) {
    return optional->dimensions;
  }
  return attrs<DimsAttrs>().dimensions;
}

std::string_view Instruction::annotation(std::string_view annotation_name) const {
  const auto* found = std::ranges::find(annotations, annotation_name, &Annotation::name);
  return found == annotations.end() ? "" : found->value;
}

bool Instruction::HasSideEffect() const {
  return Has(kSideEffect) || IsResolvedCollective() ||
         (Is(Op::kCustomCall) && attrs<CustomCallAttrs>().has_side_effect) ||
         std::ranges::any_of(called, &Computation::has_side_effect);
}

bool Instruction::MixesPrecision() const {
  const bool wants_one_type =
      (Has(kElemental) && !Is(Op::kConvert) && !Is(Op::kBitcastConvert) && !Is(Op::kMap)) ||
      Has(kUpdatesInPlace) || Is(Op::kConcatenate) || Is(Op::kReduce) || Is(Op::kReduceWindow) ||
      Is(Op::kSelectAndScatter);
  if (!wants_one_type || !shape.is_array()) return false;
  const auto uses = [&](Type wanted) {
    return type() == wanted ||
           std::ranges::any_of(operands, [&](const Instruction* x) { return x->type() == wanted; });
  };
  return uses(Type::kBF16) && uses(Type::kF32);
}

Instruction* Computation::Append(std::unique_ptr<Instruction> instruction) {
  instruction->id = size();
  if (instruction->Is(Op::kParameter)) {
    const size_t number = instruction->parameter_number();
    parameters_.resize(std::max(parameters_.size(), number + 1));
    parameters_[number] = instruction.get();
  }
  if (!instruction->called.empty()) callers_.push_back(instruction.get());
  has_side_effect_ = has_side_effect_ || instruction->HasSideEffect();
  return instructions_.emplace_back(std::move(instruction)).get();
}

std::vector<std::unique_ptr<Instruction>> Computation::TakeInstructions() {
  has_side_effect_ = false;
  callers_.clear();
  return std::exchange(instructions_, {});
}

std::vector<Shape> Computation::ParameterShapes() const {
  std::vector<Shape> shapes;
  for (const Instruction* parameter : parameters_) shapes.push_back(parameter->shape);
  return shapes;
}

std::vector<Operands> Computation::Users() const {
  std::vector<Operands> users(size());
  for (Instruction* user : instructions()) {
    for (const Instruction* operand : user->operands) {
      Operands& list = users[operand->id];
      if (list.empty() || list.back() != user) list.push_back(user);
    }
  }
  return users;
}

std::vector<int64_t> Computation::LastUses() const {
  std::vector<int64_t> last(size());
  for (const Instruction* x : instructions()) {
    for (const Instruction* operand : x->operands) last[operand->id] = x->id;
  }
  last[root->id] = size();
  return last;
}

Computation* Module::AddComputation(std::string computation_name) {
  return computations_
      .emplace_back(std::make_unique<Computation>(*this, std::move(computation_name)))
      .get();
}

std::vector<Computation*> Module::Computations() const {
  absl::flat_hash_set<Computation*> seen;
  std::vector<Computation*> order;
  for (const auto& computation : computations_) {
    if (computation.get() != entry) AppendPostOrder(computation.get(), seen, order);
  }
  AppendPostOrder(entry, seen, order);
  return order;
}

std::vector<Computation*> Module::CalledComputations() const {
  absl::flat_hash_set<Computation*> seen;
  std::vector<Computation*> order;
  AppendPostOrder(entry, seen, order);
  return order;
}

bool Module::RemoveUncalledComputations() {
  const std::vector<Computation*> order = CalledComputations();
  const absl::flat_hash_set<Computation*> called(order.begin(), order.end());
  return std::erase_if(computations_, [&](const auto& c) { return !called.contains(c.get()); }) > 0;
}

std::unique_ptr<Module> Module::Clone() const {
  auto clone = std::make_unique<Module>();
  clone->name = name;
  clone->config = config;
  clone->annotations = annotations;
  clone->stack_frame_tables = stack_frame_tables;
  clone->source = source;
  clone->kept_texts_ = kept_texts_;
  clone->entry = clone->Import(*this);
  return clone;
}

Computation* Module::Import(const Module& other) {
  absl::flat_hash_map<const Computation*, Computation*> imported;
  for (const Computation* original : other.Computations()) {
    Computation* own = imported[original] = AddComputation(original->name);
    own->annotations = original->annotations;
    for (const Instruction* instruction : original->instructions()) {
      auto copy = std::make_unique<Instruction>(*instruction);
      for (Instruction*& operand : copy->operands) operand = own->at(operand->id);
      for (Instruction*& earlier : copy->control_predecessors) earlier = own->at(earlier->id);
      for (Computation*& callee : copy->called) callee = imported.at(callee);
      own->Append(std::move(copy));
    }
    own->root = own->at(original->root->id);
  }
  return imported.at(other.entry);
}

}  // namespace hlorun
