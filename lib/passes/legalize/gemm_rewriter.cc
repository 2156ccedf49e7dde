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
  using DotSide::DotSide;

  // Which of its two forms below is nearer to how it is. Integers are fast in just one.
  bool contracts_last() const {
    return array->type() == Type::kS8 || contracted.back() > free.back();
  }

  // As [batch, free, contracted] or [batch, contracted, free], padded with zeros to these sizes.
  Value AsMatrices(Builder& b, Type type, int64_t free_size, int64_t depth) const {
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
};

// The types of the call's operands and result. bf16 holds every value of the floats below 16 bits.
std::optional<std::pair<Type, Type>> LibraryTypes(Type lhs, Type rhs, Type result) {
  if (lhs == rhs && IsMatmulType(lhs, result)) return {{lhs, result}};
  const auto fits_bf16 = [](Type type) {
    return type == Type::kBF16 || (IsFloat(type) && BitWidth(type) <= 8);
  };
  if (!fits_bf16(lhs) || !fits_bf16(rhs) || !IsFloat(result) || result == Type::kF64)
    return std::nullopt;
  return {{Type::kBF16, result == Type::kBF16 ? result : Type::kF32}};
}

Value ToLibraryCall(Builder& b, const CallRegistry& calls, const Instruction& x) {
  constexpr int64_t kLeastSide = 8, kLeastProducts = 1 << 16, kLeastProductsToPad = 1 << 24;
  if (!x.Is(Op::kDot) || !IsHeroOp(x)) return nullptr;
  const DotAttrs& dot = x.attrs<DotAttrs>();
  const Factor lhs(x, 0), rhs(x, 1);
  const int64_t rows = lhs.SizeOf(lhs.free), columns = rhs.SizeOf(rhs.free),
                depth = lhs.SizeOf(lhs.contracted);
  const auto types = LibraryTypes(lhs.array->type(), rhs.array->type(), x.type());
  if (!types || std::min({rows, columns, depth}) < kLeastSide ||
      x.shape.size() < kLeastProducts / depth)
    return nullptr;
  const auto [type, result_type] = *types;
  if (type == Type::kS8 && depth > kLongestIntegerSum) return nullptr;

  // Whichever dimension is last in some matrix is padded, if that lets the tensor cores at it.
  const bool pads =
      type == Type::kS8 || (BitWidth(type) == 16 && x.shape.size() >= kLeastProductsToPad / depth);
  const auto padded = [&](int64_t size, bool is_last) {
    return pads && is_last ? RoundUp(size, kMatmulAlignmentBytes / ByteWidth(type)) : size;
  };
  const int64_t height = padded(rows, !lhs.contracts_last()), width = padded(columns, true),
                length = padded(depth, lhs.contracts_last() || rhs.contracts_last());
  const GemmCall product{
      .dot = {{0}, {lhs.contracted_dimension()}, {0}, {rhs.contracted_dimension()}, dot.precision}};
  const std::string target = "__cublas$lt$matmul";
  Value call =
      b.Make(Op::kCustomCall,
             {lhs.AsMatrices(b, type, height, length), rhs.AsMatrices(b, type, width, length)},
             CustomCallAttrs{
                 .target = target, .config = CallConfig(product), .definition = calls.Find(target)},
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

}  // namespace

bool RewriteDots(Module& module, const PassContext& context) {
  bool changed = false;
  for (Computation* computation : SequentialComputations(module)) {
    const auto ours = context.target.has_tensor_cores ? ThinProductsOfExpressions(*computation)
                                                      : absl::flat_hash_set<const Instruction*>();
    changed |= Rewrite(*computation, [&](Builder& b, Instruction& x) {
      return ours.contains(&x) ? nullptr : ToLibraryCall(b, context.calls, x);
    });
  }
  return changed;
}

}  // namespace hlorun
