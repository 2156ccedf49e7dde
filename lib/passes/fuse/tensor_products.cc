#include "passes/fuse/tensor_products.h"

#include "passes/fuse/kernel_shape.h"

namespace hlorun {

std::optional<Type> TensorCoreType(const Instruction& product) {
  if (!IsHeroOp(product) || !IsFloat(product.type()) || product.type() == Type::kF64)
    return std::nullopt;
  for (const Type half : {Type::kBF16, Type::kF16}) {
    const auto fits = [&](const Instruction* factor) {
      const Type type = factor->type();
      return type == half || (BitWidth(type) <= 8 && (half == Type::kBF16 || !IsFloat(type)));
    };
    if (std::ranges::all_of(product.operands, fits)) return half;
  }
  return std::nullopt;
}

std::optional<int64_t> WideFactorOf(const Instruction& x) {
  if (!x.Is(Op::kDot) || !TensorCoreType(x)) return std::nullopt;
  const DotSide lhs(x, 0), rhs(x, 1);
  const int64_t rows = lhs.SizeOf(lhs.free), columns = rhs.SizeOf(rhs.free);
  const auto [thin, wide] = std::minmax(rows, columns);
  if (thin > kMostThinRows || !FillsTensorCores(thin, wide, lhs.SizeOf(lhs.contracted)))
    return std::nullopt;
  return rows <= columns ? 1 : 0;
}

DotSide::DotSide(const Instruction& dot, int64_t operand) : array(dot.operand(operand)) {
  const DotAttrs attrs =
      operand == 0 ? dot.attrs<DotAttrs>() : dot.attrs<DotAttrs>().WithSidesSwapped();
  batch = attrs.lhs_batch;
  contracted = attrs.lhs_contracting;
  free = attrs.LhsFree(array->rank());
  free_in_result =
      Sequence(std::ssize(free), operand == 0 ? std::ssize(batch) : dot.rank() - std::ssize(free));
}

}  // namespace hlorun
