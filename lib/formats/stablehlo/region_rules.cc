// The rules of ops with regions: loops, branches, and the ops that apply a function of scalars.
#include "formats/stablehlo/quantization.h"

namespace hlorun::stablehlo {
namespace {

Operands ValuesOf(const Site& s, const std::vector<ValueId>& ids) {
  Operands values;
  for (const ValueId id : ids) values.push_back(s.frame.values.at(id));
  return values;
}

Operands While(Site& s) {
  const std::vector<ValueId> captures = s.translator.CapturesToPass(s.op.regions, s.frame);
  std::vector<Shape> state;
  for (const Argument& argument : s.RegionAt(0).arguments) {
    const bool is_sized =
        !argument.type.shape.HasUnboundedDims() || state.size() >= s.operands.size();
    state.push_back(is_sized ? argument.type.shape : s.operands[state.size()]->shape);
  }
  if (state.size() != s.operands.size())
    BadInput(s.op.location, "while has {} values, but its condition takes {}", s.operands.size(),
             state.size());
  Computation* condition = s.translator.Subcomputation(s.RegionAt(0), "while_condition", s.frame,
                                                       {true, false, captures, state});
  Computation* body = s.translator.Subcomputation(s.RegionAt(1), "while_body", s.frame,
                                                  {true, true, captures, state});
  Instruction* loop = s.b.Make(Op::kWhile, {s.b.Tuple(Join(s.operands, ValuesOf(s, captures)))},
                               NoAttrs(), {}, {condition, body});
  Operands results;
  for (int64_t i = 0; i < std::ssize(s.operands); ++i) results.push_back(s.b.Element(loop, i));
  return results;
}

Operands Conditional(Site& s) {
  Operands operands = {s.Array(0)};
  if (const auto known = s.translator.specializes() && operands[0]->rank() == 0
                             ? s.translator.Known(*operands[0])
                             : std::nullopt) {
    const uint64_t index =
        known->type() == Type::kPred ? 1 - known->Get(0).bits : known->Get(0).bits;
    return s.translator.Inline(s.RegionAt(std::min<uint64_t>(index, s.op.regions.size() - 1)),
                               s.frame, {});
  }
  std::vector<Computation*> branches;
  for (const Region& region : s.op.regions) {
    const std::vector<ValueId> captures = s.translator.CapturesToPass({&region, 1}, s.frame);
    branches.push_back(
        s.translator.Subcomputation(region, "branch", s.frame, {true, false, captures}));
    operands.push_back(s.b.Tuple(ValuesOf(s, captures)));
  }
  return s.ResultsOf(s.b.Make(Op::kConditional, operands, NoAttrs(), {}, branches));
}

// A combiner may be of wider types than the operands, which are then converted first. Operand
// `first + i` is combined as the region's argument i.
void Promote(Site& s, size_t first, size_t count) {
  for (size_t i = 0; i < count; ++i) s.Promote(first + i, i);
}

void PromoteInputsAndInitialValues(Site& s) {
  const size_t count = s.operands.size() / 2;
  Promote(s, 0, count);
  Promote(s, count, count);
}

// `applies stablehlo.add`, in place of a region.
Computation* NamedCombiner(Site& s) {
  if (s.op.keywords.size() < 2) s.RegionAt(0);
  const Attribute& keyword = s.op.keywords[1];
  const std::optional<Op> op = OpNamed(keyword.Keyword().substr(keyword.Keyword().find('.') + 1));
  if (!op || !Has(*op, kCommutative)) s.RefuseKeyword(keyword);
  const Type type = s.ResultType();
  const Quantization* q = s.op.QuantizationOf(0);
  for (size_t i = 0; i < s.operands.size(); ++i)
    s.operands[i] = Requantized(s.b, s.Array(i), s.QuantizationOf(i), q, type);
  if (q == nullptr) return s.translator.Counted(s.b.Combiner(*op, type));
  return s.translator.Counted(s.b.Subcomputation(
      "combiner", {Shape(type), Shape(type)}, [&](Builder& b, const Operands& p) {
        const auto real = [&](Instruction* x) {
          return Requantized(b, x, q, nullptr, q->expressed);
        };
        Instruction* first = real(p[0]);
        return Requantized(b, b.Binary(*op, first, real(p[1])), nullptr, q, type);
      }));
}

Operands Reduce(Site& s) {
  const DimsAttrs attrs{s.attributes.Need({"dimensions"}).Integers()};
  if (s.op.regions.empty()) return s.Make(Op::kReduce, attrs, {NamedCombiner(s)});
  PromoteInputsAndInitialValues(s);
  return s.Make(Op::kReduce, attrs, {s.Body()});
}

WindowAttrs WindowAttrsOf(const Site& s) {
  const std::optional<Attribute> sizes = s.attributes.Find({"window_dimensions"});
  return {WindowOf(s.attributes, sizes ? sizes->Integers() : Dims(s.Array(0)->rank(), 1),
                   s.op.location)};
}

Operands ReduceWindow(Site& s) {
  PromoteInputsAndInitialValues(s);
  return s.Make(Op::kReduceWindow, WindowAttrsOf(s), {s.Body()});
}

Operands Scatter(Site& s) {
  const size_t count = s.operands.size() / 2;
  Promote(s, 0, count);
  Promote(s, count + 1, count);
  const Dictionary dims = s.attributes.Group({"scatter_dimension_numbers"});
  return s.Make(
      Op::kScatter,
      ScatterAttrs{
          {dims.Integers({"update_window_dims"}), dims.Integers({"inserted_window_dims"}),
           dims.Integers({"scatter_dims_to_operand_dims"}), dims.Integers({"input_batching_dims"}),
           dims.Integers({"scatter_indices_batching_dims"}), dims.Integer({"index_vector_dim"})},
          s.attributes.Bool({"indices_are_sorted"}),
          s.attributes.Bool({"unique_indices"})},
      {s.Body()});
}

// Its selection still sees the operand as it is, which HLO then has to give it from a wider one.
Operands SelectAndScatter(Site& s) {
  const Type narrow = s.Array(0)->type();
  for (size_t i = 1; i < s.operands.size(); ++i) s.Promote(i, 0, 1);
  const Shape wide(s.Array(1)->type());
  Computation* select = s.Body(0);
  if (wide.type != narrow && select->ParameterShapes() == std::vector(2, Shape(narrow))) {
    s.operands[0] = s.b.Convert(s.Array(0), wide.type);
    select = s.translator.Counted(
        s.b.Subcomputation("select", {wide, wide}, [&](Builder& b, const Operands& p) {
          return b.Inline(*select, {b.Convert(p[0], narrow), b.Convert(p[1], narrow)});
        }));
  }
  return s.Make(Op::kSelectAndScatter, WindowAttrsOf(s), {select, s.Body(1)});
}

Operands Sort(Site& s) {
  const int64_t d = s.attributes.Find({"dimension"}) ? s.attributes.Integer({"dimension"}) : -1;
  return s.Make(Op::kSort,
                SortAttrs{{d < 0 ? d + s.Array(0)->rank() : d}, s.attributes.Bool({"is_stable"})},
                {s.Body()});
}

// A carry is an operand that its region takes whole.
Operands Scan(Site& s) {
  const std::vector<Argument>& arguments = s.RegionAt(0).arguments;
  int64_t carries = 0;
  for (size_t i = 0; i < arguments.size(); ++i)
    carries += s.Array(i)->rank() == arguments[i].type.shape.rank() ? 1 : 0;
  return s.Make(
      Op::kScan,
      ScanAttrs{
          {s.attributes.Need({"dimension"}).Integer()}, carries, s.attributes.Bool({"is_reverse"})},
      {s.Body()});
}

}  // namespace

std::span<const NamedRule> RegionRules() {
  static constexpr auto kRules = std::to_array<NamedRule>({
      {"while", While},
      {"if", Conditional},
      {"case", Conditional},
      {"map",
       [](Site& s) {
         return s.Make(Op::kMap, OptionalDimsAttrs{s.attributes.Integers({"dimensions"})},
                       {s.Body()});
       }},
      {"reduce", Reduce},
      {"reduce_window", ReduceWindow},
      {"select_and_scatter", SelectAndScatter},
      {"scatter", Scatter},
      {"sort", Sort},
      {"scan", Scan},
  });
  return kRules;
}

}  // namespace hlorun::stablehlo
