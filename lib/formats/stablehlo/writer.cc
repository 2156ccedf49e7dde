// Few of StableHLO's ops take tuples, so each instruction stands for the list of its leaves. Only
// the entry's own signature has any.
#include "formats/stablehlo/writer.h"

#include "formats/stablehlo/spelling.h"
#include "ir/patterns.h"

namespace hlorun::stablehlo {
namespace {

struct Value {
  std::string name, type;
};
using Values = std::vector<Value>;

auto Names(const Values& values) {
  return fmt::to_string(fmt::join(values | std::views::transform(&Value::name), ", "));
}
auto Types(const Values& values) {
  return fmt::to_string(fmt::join(values | std::views::transform(&Value::type), ", "));
}
std::string Declared(const Values& values) {
  return fmt::to_string(fmt::join(
      values | std::views::transform([](const Value& x) { return x.name + ": " + x.type; }), ", "));
}

class Writer {
 public:
  explicit Writer(const Version& version) : version_(version) {}

  std::string Write(const Module& module) && {
    const ModuleConfig& config = module.config;
    Values parameters;
    for (const Instruction* x : module.entry->parameters()) parameters.push_back(New(x->shape));
    const std::string main = Function("@main", parameters, [&] {
      Values leaves;
      for (size_t i = 0; const Instruction* x : module.entry->parameters())
        leaves = Join(std::move(leaves), LeavesOf(parameters[i++], x->shape));
      leaves = Inline(*module.entry, leaves);
      // Several results are read back as a tuple.
      const Shape& result = module.entry->root->shape;
      Values results;
      std::span<const Value> rest = leaves;
      for (const Shape& part : result.elements.size() > 1 ? result.elements : std::vector{result})
        results.push_back(Packed(part, rest));
      return results;
    });
    return fmt::format(
        "module @\"{}\" attributes {{mhlo.num_partitions = {} : i32, mhlo.num_replicas = {} : "
        "i32}} {{\n{}{}}}\n",
        module.name, config.partition_count, config.replica_count, main, functions_);
  }

 private:
  Value New(const Shape& shape) { return {fmt::format("%v{}", next_number_++), TypeText(shape)}; }
  Values NewLeaves(const std::vector<Shape>& shapes) {
    Values values;
    for (const Shape whole = Shape::Tuple(shapes); const Shape* leaf : whole.Leaves())
      values.push_back(New(*leaf));
    return values;
  }

  void Emit(const Values& results, const SpelledOp& op, const Values& operands,
            const std::vector<std::string>& regions = {}) {
    text_ += fmt::format("{:{}}{}{}\"{}\"({})", "", 2 * depth_, Names(results),
                         results.empty() ? "" : " = ", op.name, Names(operands));
    if (!regions.empty()) text_ += fmt::format(" ({})", fmt::join(regions, ", "));
    if (!op.attributes.empty()) text_ += fmt::format(" {{{}}}", fmt::join(op.attributes, ", "));
    text_ += fmt::format(" : ({}) -> ({})\n", Types(operands), Types(results));
  }
  Value EmitOne(const Shape& shape, const SpelledOp& op, const Values& operands) {
    Value result = New(shape);
    Emit({result}, op, operands);
    return result;
  }

  Values LeavesOf(const Value& whole, const Shape& shape) {
    if (!shape.is_tuple()) return {whole};
    Values leaves;
    for (int i = 0; const Shape& element : shape.elements) {
      const Value part =
          EmitOne(element, {"stablehlo.get_tuple_element", {fmt::format("index = {} : i32", i++)}},
                  {whole});
      leaves = Join(std::move(leaves), LeavesOf(part, element));
    }
    return leaves;
  }
  Value Packed(const Shape& shape, std::span<const Value>& leaves) {
    if (!shape.is_tuple()) return std::exchange(leaves, leaves.subspan(1)).front();
    Values elements;
    for (const Shape& element : shape.elements) elements.push_back(Packed(element, leaves));
    return EmitOne(shape, {"stablehlo.tuple"}, elements);
  }

  // Returns the text of the ops that `body` emits and of the one that returns its values, and
  // those.
  std::pair<std::string, Values> Block(int depth, const char* terminator,
                                       absl::FunctionRef<Values()> body) {
    std::string outside = std::exchange(text_, {});
    std::swap(depth_, depth);
    const Values results = body();
    Emit({}, {terminator}, results);
    depth_ = depth;
    return {std::exchange(text_, std::move(outside)), results};
  }
  std::string Region(const Values& arguments, absl::FunctionRef<Values()> body) {
    const std::string label =
        arguments.empty() ? ""
                          : fmt::format("{:{}}^bb0({}):\n", "", 2 * depth_, Declared(arguments));
    return fmt::format("{{\n{}{}{:{}}}}", label, Block(depth_ + 1, "stablehlo.return", body).first,
                       "", 2 * depth_);
  }
  std::string Function(std::string_view name, const Values& parameters,
                       absl::FunctionRef<Values()> body) {
    const auto [text, results] = Block(2, "func.return", body);
    return fmt::format("  func.func {}({}) -> ({}) {{\n{}  }}\n", name, Declared(parameters),
                       Types(results), text);
  }

  // It is written on first use.
  std::string SymbolOf(const Computation& callee) {
    const auto [entry, is_new] =
        symbols_.try_emplace(&callee, fmt::format("@\"{}.{}\"", callee.name, symbols_.size()));
    std::string symbol = entry->second;
    if (!is_new) return symbol;
    const Values parameters = NewLeaves(callee.ParameterShapes());
    const std::string text =
        Function("private " + symbol, parameters, [&] { return Inline(callee, parameters); });
    functions_ += text;
    return symbol;
  }
  Values Call(const Computation& callee, const Values& arguments) {
    const Values results = NewLeaves({callee.root->shape});
    Emit(results, {"func.call", {"callee = " + SymbolOf(callee)}}, arguments);
    return results;
  }

  Values Inline(const Computation& computation, std::span<const Value> arguments) {
    std::vector<Values> values(computation.size());
    for (const Instruction* x : computation.parameters()) {
      values[x->id].assign(arguments.begin(), arguments.begin() + x->shape.LeafCount());
      arguments = arguments.subspan(x->shape.LeafCount());
    }
    for (const Instruction* x : computation.instructions()) {
      Values operands;
      for (const Instruction* operand : x->operands)
        operands = Join(std::move(operands), values[operand->id]);
      if (!x->Is(Op::kParameter)) values[x->id] = Translate(*x, std::move(operands));
    }
    return values[computation.root->id];
  }

  Values Translate(const Instruction& x, Values operands) {
    const auto leaves_from = [&](int64_t first) {
      return Values(operands.begin() + first, operands.begin() + first + x.shape.LeafCount());
    };
    switch (x.op) {
      case Op::kTuple:
      case Op::kCopy:
      case Op::kDomain:
      case Op::kAddDependency: return leaves_from(0);
      case Op::kGetTupleElement: {
        const auto before = x.operand(0)->shape.elements.begin();
        return leaves_from(Shape::Tuple({before, before + x.tuple_index()}).LeafCount());
      }
      case Op::kConstant: {
        Values constants;
        for (const Literal& leaf : ValueOfConstant(x).Leaves()) constants.push_back(Constant(leaf));
        return constants;
      }
      case Op::kCall:
      case Op::kFusion: return Call(*x.called[0], operands);
      case Op::kConditional: return Conditional(x, operands);
      default: return Operation(x, std::move(operands));
    }
  }

  Value Constant(const Literal& array) {
    return EmitOne(array.shape(),
                   {"stablehlo.constant", {"value = " + ConstantText({array.shape(), array})}}, {});
  }

  Values Conditional(const Instruction& x, const Values& operands) {
    std::vector<std::string> branches;
    for (auto next = operands.begin() + 1; const Computation* branch : x.called) {
      const auto first = std::exchange(next, next + branch->parameters()[0]->shape.LeafCount());
      branches.push_back(Region({}, [&] { return Call(*branch, {first, next}); }));
    }
    const Values results = NewLeaves({x.shape});
    Emit(results, {x.operand(0)->type() == Type::kPred ? "stablehlo.if" : "stablehlo.case"},
         {operands[0]}, branches);
    return results;
  }

  Values Operation(const Instruction& x, Values operands) {
    SpelledOp op = Spell(x);
    if (op.since > version_)
      Unsupported(x.location, "this {} needs StableHLO {}, and the plug-in has {}", Name(x.op),
                  fmt::join(op.since, "."), fmt::join(version_, "."));
    if (x.Is(Op::kRng)) {
      Literal sizes(Shape(Type::kS64, {x.rank()}));
      std::ranges::copy(x.dims(), reinterpret_cast<int64_t*>(sizes.data()));
      operands.push_back(Constant(sizes));
    }
    std::vector<std::string> bodies;
    for (const Computation* callee : x.called) {
      const Values arguments =
          x.Is(Op::kCustomCall) ? Values() : NewLeaves(callee->ParameterShapes());
      bodies.push_back(x.Is(Op::kCustomCall) ? SymbolOf(*callee) : Region(arguments, [&] {
        return x.Is(Op::kWhile) ? Call(*callee, arguments) : Inline(*callee, arguments);
      }));
    }
    if (x.Is(Op::kCustomCall) && !bodies.empty())
      op.attributes.push_back(
          fmt::format("called_computations = [{}]", fmt::join(std::exchange(bodies, {}), ", ")));
    const Values results = NewLeaves({x.shape});
    Emit(results, op, operands, bodies);
    return results;
  }

  const Version version_;
  std::string text_, functions_;
  std::map<const Computation*, std::string> symbols_;
  int64_t next_number_ = 0;
  int depth_ = 0;
};

}  // namespace

std::string WriteModule(const Module& module, const Version& version) {
  return Writer(version).Write(module);
}

}  // namespace hlorun::stablehlo
