// Makes a cuBLASLt call of each dot that is a real matrix product. Thin and small ones do better as
// our own reductions, which take their producers and epilogues with them.
#include <absl/container/flat_hash_set.h>

#include "ir/custom_call.h"
#include "ir/rewrite.h"
#include "passes/fuse/kernel_shape.h"
#include "passes/fuse/tensor_products.h"
#include "passes/legalize/library_calls.h"
#include "passes/passes.h"

namespace hlorun {
namespace {

using Value = Instruction*;

// One side of a product.
struct Factor : DotSide {
  Factor(const Instruction& dot, int64_t operand, Type type) : DotSide(dot, operand), type(type) {}

  // Which of its two forms below is nearer to how it lies in memory, before any transposes. Bytes
  // are fast in just one.
  bool contracts_last() const {
    Dims ends = {contracted.back(), free.back()};
    for (const Instruction* x = array; x->Is(Op::kTranspose) || x->Is(Op::kConvert);
         x = x->operand(0)) {
      if (x->Is(Op::kTranspose)) ends = Pick(x->dimensions(), ends);
    }
    return ByteWidth(type) == 1 || ends[0] > ends[1];
  }

  // As [batch, free, contracted] or [batch, contracted, free], padded with zeros to these sizes.
  Value AsMatrices(Builder& b, int64_t free_size, int64_t depth) const {
    const Dims &first = contracts_last() ? free : contracted,
               &second = contracts_last() ? contracted : free;
    Value matrices = b.Reshape(b.Transpose(b.Convert(array, type), Join(batch, first, second)),
                               {SizeOf(batch), SizeOf(first), SizeOf(second)});
    for (const auto& [d, size] :
         {std::pair(contracted_dimension(), depth), {3 - contracted_dimension(), free_size}}) {
      if (size > matrices->dims()[d])
        matrices = b.Pad(matrices, b.Zeros(Shape(type)), d, {.high = size - matrices->dims()[d]});
    }
    return matrices;
  }
  int64_t contracted_dimension() const { return contracts_last() ? 2 : 1; }

  Type type;  // that the library takes it in
};

// The types of the call's operands and result. bf16 holds every value of the floats below 16 bits.
std::optional<std::array<Type, 3>> LibraryTypes(const Instruction& dot, const Target& target) {
  const Type lhs = dot.operand(0)->type(), rhs = dot.operand(1)->type(), result = dot.type(),
             sum = result == Type::kBF16 ? result : Type::kF32;
  if (lhs == rhs && IsMatmulType(lhs, result)) return {{lhs, rhs, result}};
  const auto fits_bf16 = [](Type type) {
    return type == Type::kBF16 || (IsFloat(type) && BitWidth(type) <= 8);
  };
  if (!fits_bf16(lhs) || !fits_bf16(rhs) || !IsFloat(result) || result == Type::kF64)
    return std::nullopt;
  const PrecisionConfig& precision = dot.attrs<DotAttrs>().precision;
  const bool allows_fp8 = (target.has_fp8_units && precision.AsksForFp8()) ||
                          (target.prefers_fp8_units && precision.AllowsTf32());
  if (allows_fp8 && IsFp8MatmulType(lhs, rhs, sum)) return {{lhs, rhs, sum}};
  return {{Type::kBF16, Type::kBF16, sum}};
}

// `kept` is the type that the only user rounds the result to, or else its own.
Value ToLibraryCall(Builder& b, const PassContext& context, const Instruction& x, Type kept) {
  constexpr int64_t kLeastSide = 8, kLeastProducts = 1 << 16, kLeastProductsToPad = 1 << 24;
  if (!IsHeroOp(x)) return nullptr;
  const auto types = LibraryTypes(x, context.target);
  if (!types) return nullptr;
  const auto [type, rhs_type, sum_type] = *types;
  const bool rounds = sum_type == Type::kF32 && x.type() == Type::kF32 &&
                      (IsMatmulType(type, kept) || IsFp8MatmulType(type, rhs_type, kept));
  const Type result_type = rounds ? kept : sum_type;
  const Factor lhs(x, 0, type), rhs(x, 1, rhs_type);
  const int64_t rows = lhs.SizeOf(lhs.free), columns = rhs.SizeOf(rhs.free),
                depth = lhs.SizeOf(lhs.contracted);
  if (std::min({rows, columns, depth}) < kLeastSide || x.shape.size() < kLeastProducts / depth)
    return nullptr;
  if (type == Type::kS8 && depth > kLongestIntegerSum) return nullptr;

  // Whichever dimension is last in some matrix is padded, if that lets the tensor cores at it.
  const bool pads = ByteWidth(type) == 1 ||
                    (BitWidth(type) == 16 && x.shape.size() >= kLeastProductsToPad / depth);
  const auto padded = [&](int64_t size, bool is_last) {
    return pads && is_last ? RoundUp(size, kMatmulAlignmentBytes / ByteWidth(type)) : size;
  };
  const int64_t height = padded(rows, !lhs.contracts_last()), width = padded(columns, true),
                length = padded(depth, lhs.contracts_last() || rhs.contracts_last());
  PrecisionConfig precision = x.attrs<DotAttrs>().precision;
  if (IsFp8MatmulType(type, rhs_type, result_type)) precision.algorithm = DotAlgorithm::kF8;
  const GemmCall product{
      .dot = {{0}, {lhs.contracted_dimension()}, {0}, {rhs.contracted_dimension()}, precision}};
  const std::string target = "__cublas$lt$matmul";
  Value call =
      b.Make(Op::kCustomCall, {lhs.AsMatrices(b, height, length), rhs.AsMatrices(b, width, length)},
             CustomCallAttrs{.target = target,
                             .config = CallConfig(product),
                             .definition = context.calls.Find(target)},
             Shape(result_type, {lhs.SizeOf(lhs.batch), height, width}));
  return b.Convert(b.Reshape(b.Slice(b.Slice(call, 1, 0, rows), 2, 0, columns), x.dims()),
                   x.type());
}

// Those whose wide factor would have to be stored just for the library, as quantized weights would.
absl::flat_hash_set<const Instruction*> ThinProductsOfExpressions(const Computation& computation) {
  const std::vector<Operands> users = computation.Users();
  absl::flat_hash_set<const Instruction*> products;
  for (const Instruction* x : computation.instructions()) {
    const std::optional<int64_t> wide = WideFactorOf(*x);
    if (!wide) continue;
    const Instruction* factor = x->operand(*wide);
    while (factor->Has(kView) && users[factor->id].size() == 1) factor = factor->operand(0);
    const bool is_widened = BitWidth(factor->type()) < 16 ||
                            (factor->Is(Op::kConvert) && BitWidth(factor->operand(0)->type()) < 16);
    if (is_widened || (factor->Has(kElementwise) && users[factor->id].size() == 1))
      products.insert(x);
  }
  return products;
}

// The dots that only a convert reads, with its type. The library can round as it stores.
absl::flat_hash_map<const Instruction*, Type> RoundedProducts(const Computation& computation) {
  const std::vector<Operands> users = computation.Users();
  absl::flat_hash_map<const Instruction*, Type> types;
  for (const Instruction* x : computation.instructions()) {
    if (x->Is(Op::kDot) && x != computation.root && users[x->id].size() == 1 &&
        users[x->id][0]->Is(Op::kConvert))
      types[x] = users[x->id][0]->type();
  }
  return types;
}

}  // namespace

bool RewriteDots(Module& module, const PassContext& context) {
  bool changed = false;
  for (Computation* computation : SequentialComputations(module)) {
    const auto ours = context.target.has_tensor_cores ? ThinProductsOfExpressions(*computation)
                                                      : absl::flat_hash_set<const Instruction*>();
    const auto rounded = RoundedProducts(*computation);
    changed |= Rewrite(*computation, [&](Builder& b, Instruction& x) -> Value {
      if (!x.Is(Op::kDot) || ours.contains(&x)) return nullptr;
      return ToLibraryCall(b, context, x, rounded.contains(&x) ? rounded.at(&x) : x.type());
    });
  }
  return changed;
}

}  // namespace hlorun
