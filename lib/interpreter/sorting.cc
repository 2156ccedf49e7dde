#include "interpreter/arrays.h"
#include "interpreter/ops.h"
#include "ir/custom_call.h"

namespace hlorun::interpreter {
namespace {

// A stable merge sort, bottom up. Unlike the standard library's, it is safe with a comparator
// that is no strict weak order, such as `<` among NaNs.
void MergeSort(std::vector<int64_t>& items, absl::FunctionRef<bool(int64_t, int64_t)> before) {
  const size_t count = items.size();
  std::vector<int64_t> merged(count);
  for (size_t width = 1; width < count; width *= 2, items.swap(merged)) {
    for (size_t start = 0; start < count; start += 2 * width) {
      const size_t middle = std::min(start + width, count), end = std::min(middle + width, count);
      for (size_t out = start, left = start, right = middle; out < end; ++out) {
        const bool take_right =
            left == middle || (right < end && before(items[right], items[left]));
        merged[out] = items[take_right ? right++ : left++];
      }
    }
  }
}

std::vector<int64_t> Positions(int64_t first, int64_t count, int64_t stride) {
  std::vector<int64_t> positions(count);
  for (int64_t i = 0; i < count; ++i) positions[i] = first + i * stride;
  return positions;
}

}  // namespace

Literal Sort(const Instruction& x, Values operands) {
  const Literal result(x.shape);
  if (operands[0].size() == 0) return result;
  std::vector<Literal> sorted = result.Leaves();
  const int64_t d = x.attrs<SortAttrs>().dimensions[0];
  const int64_t length = operands[0].dims()[d], stride = RowMajorStrides(operands[0].dims())[d];
  ParallelFor(operands[0].size() / length, 10 * length, [&](int64_t begin, int64_t end) {
    ScalarFunction comparator(*x.called[0]);
    std::vector<Scalar> pairs(2 * operands.size());
    for (int64_t line = begin; line < end; ++line) {
      const int64_t first = line / stride * stride * length + line % stride;
      std::vector<int64_t> order = Positions(first, length, stride);
      MergeSort(order, [&](int64_t a, int64_t b) {
        for (size_t k = 0; k < operands.size(); ++k) {
          pairs[2 * k] = operands[k].Get(a);
          pairs[2 * k + 1] = operands[k].Get(b);
        }
        return comparator(pairs)[0].bits != 0;
      });
      for (size_t k = 0; k < operands.size(); ++k) {
        for (int64_t i = 0; i < length; ++i)
          sorted[k].Set(first + i * stride, operands[k].Get(order[i]));
      }
    }
  });
  return result;
}

Literal TopK(const Instruction& x, const Literal& array) {
  const Literal result(x.shape);
  std::vector<Literal> top = result.Leaves();
  const int64_t length = array.dims().back(), k = top[0].dims().back();
  const bool largest = !x.Is(Op::kTopK) || x.attrs<TopKAttrs>().largest;
  const CompareAttrs order_by{largest ? Direction::kGt : Direction::kLt, Ordering::kTotal};
  std::optional<ScalarFunction> comparator;
  if (!x.called.empty()) comparator.emplace(*x.called[0]);
  for (int64_t row = 0; row * k < top[0].size(); ++row) {
    const auto index_of = [&](int64_t at) { return IntegerScalar(Type::kS32, at - row * length); };
    std::vector<int64_t> order = Positions(row * length, length, 1);
    MergeSort(order, [&](int64_t a, int64_t b) {
      if (!comparator) return Compare(order_by, array.type(), array.Get(a), array.Get(b));
      return (*comparator)(std::array{array.Get(a), array.Get(b), index_of(a), index_of(b)})[0]
                 .bits != 0;
    });
    for (int64_t i = 0; i < k; ++i) {
      top[0].Set(row * k + i, array.Get(order[i]));
      top[1].Set(row * k + i, index_of(order[i]));
    }
  }
  return result;
}

}  // namespace hlorun::interpreter
