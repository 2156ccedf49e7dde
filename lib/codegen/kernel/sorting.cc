#include "codegen/kernel/sorting.h"

#include <bit>

#include "codegen/kernel/formula.h"
#include "codegen/kernel/index.h"

namespace hlorun::codegen {
namespace {

Expr IsBefore(const Instruction& sort, const Elements& a, const Elements& b) {
  if (sort.Is(Op::kTopK))
    return Compare(
        {sort.attrs<TopKAttrs>().largest ? Direction::kGt : Direction::kLt, Ordering::kTotal}, a[0],
        b[0]);
  Elements pairs;
  for (size_t i = 0; i < a.size(); ++i) pairs.insert(pairs.end(), {a[i], b[i]});
  return Apply(*a[0].value->pool, *sort.called[0], pairs)[0].value;
}

// Room for two copies of each line, between which the merges go back and forth.
struct MergeSpace {
  KernelBuilder& kernel;
  std::vector<Storage> operands;

  Elements Read(Expr position) const {
    Elements values;
    for (const Storage& operand : operands) values.push_back(operand.Read(kernel, position));
    return values;
  }

  void Store(Expr position, const Elements& values) const {
    for (size_t i = 0; i < operands.size(); ++i) operands[i].Store(kernel, position, values[i]);
  }

  // Merges [start, middle) and [middle, end) of the copy at `from` into the copy at `to`.
  void Merge(const Instruction& sort, Expr from, Expr to, Expr start, Expr middle, Expr end) const {
    kernel.Fold(start, end, {start, middle}, [&](Expr out, const Exprs& next) {
      const Expr left = next[0], right = next[1];
      const Elements a = Read(from + Min(left, end - 1)), b = Read(from + Min(right, end - 1));
      const Expr takes_right = (left >= middle) | ((right < end) & IsBefore(sort, b, a));
      Elements taken;
      for (size_t i = 0; i < a.size(); ++i) taken.push_back(Select(takes_right, b[i], a[i]));
      Store(to + out, taken);
      const Expr step = Convert(takes_right, Rep::kIndex);
      return Exprs{left + 1 - step, right + step};
    });
  }
};

}  // namespace

SortedLines::SortedLines(Pool& pool, const Computation& fused)
    : pool_(pool),
      evaluator_(pool),
      sort_(*fused.root),
      first_result_(std::ssize(fused.parameters())),
      dimension_(sort_.Is(Op::kSort) ? sort_.attrs<SortAttrs>().dimensions[0]
                                     : sort_.operand(0)->rank() - 1) {}

Exprs SortedLines::IndexAt(Expr line, Expr position) const {
  Dims lines = sort_.operand(0)->dims();
  lines[dimension_] = 1;
  Exprs index = Unflatten(line, lines);
  index[dimension_] = position;
  return index;
}

Elements SortedLines::Input(Expr line, Expr position) {
  Elements values;
  for (const Instruction* operand : sort_.operands)
    values.push_back(evaluator_.At(*operand, IndexAt(line, position)));
  return values;
}

std::pair<Storage, Expr> SortedLines::Output(int64_t result, Expr line, Expr position) const {
  const Shape& shape = *sort_.shape.Leaves()[result];
  return {Storage::InSlot(pool_, first_result_ + result, shape),
          Flatten(pool_, IndexAt(line, position), shape.dims)};
}

void SortedLines::StoreOutput(KernelBuilder& kernel, Expr line, Expr position,
                              const Elements& values) const {
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const auto [storage, place] = Output(i, line, position);
    storage.Store(kernel, place, values[i]);
  }
}

Element SortedLines::ReadOutput(KernelBuilder& kernel, int64_t result, Expr line,
                                Expr position) const {
  const auto [storage, place] = Output(result, line, position);
  return storage.Read(kernel, place);
}

Expr SortedLines::Key(Expr line, Expr position) {
  const Expr a = Axis::Make(pool_, length() + 1).variable,
             b = Axis::Make(pool_, length() + 1).variable;
  const Expr is_before = IsBefore(sort_, Input(line, a), Input(line, b));
  if (!is_before->Is(Code::kLess) || IsFloat(is_before->operands[0]->rep)) return {};
  const bool descends = DependsOn(is_before->operands[0], b);
  const Expr key_of_a = is_before->operands[descends ? 1 : 0],
             key_of_b = is_before->operands[descends ? 0 : 1];
  if (DependsOn(key_of_a, b) || Substitution().With(a, b)(key_of_a) != key_of_b) return {};

  const int bits = BitWidth(key_of_a->rep);
  Expr key = Bitcast(Substitution().With(a, position)(key_of_a), IntegerRep(bits, false));
  if (IsSigned(key_of_a->rep)) key = key ^ (uint64_t{1} << (bits - 1));
  return descends ? ~key : key;
}

void AddMergeSort(Routine& routine, const Computation& fused) {
  Pool& pool = *routine.pool;
  KernelBuilder kernel(pool);
  SortedLines lines(pool, fused);
  MergeSpace space{kernel};
  for (const Instruction* operand : fused.root->operands) {
    space.operands.push_back(
        Storage::InWorkspace(routine, Shape(operand->type(), {2, operand->shape.size()})));
  }
  const Expr line = kernel.Tasks(lines.count());
  const int64_t length = lines.length(), passes = std::bit_width(static_cast<uint64_t>(length - 1));
  const auto copy = [&](Expr pass) { return (line * 2 + Mod(pass, 2)) * length; };

  kernel.For(length, [&](Expr i) { space.Store(copy(pool.Index(0)) + i, lines.Input(line, i)); });
  kernel.Fold(passes, {pool.Index(1)}, [&](Expr pass, const Exprs& run) {
    const Expr width = run[0];
    kernel.While(
        CeilDiv(length, 2), {pool.Index(0)}, [&](const Exprs& start) { return start[0] < length; },
        [&](const Exprs& start) {
          const Expr middle = Min(start[0] + width, length), end = Min(middle + width, length);
          space.Merge(*fused.root, copy(pass), copy(pass + 1), start[0], middle, end);
          return Exprs{end};
        });
    return Exprs{width * 2};
  });
  kernel.For(length, [&](Expr i) {
    lines.StoreOutput(kernel, line, i, space.Read(copy(pool.Index(passes)) + i));
  });
  kernel.NameSchedule("merge-sort");
  routine.kernels.push_back(
      std::move(kernel).Finish(15.0 * static_cast<double>(lines.count() * length * (passes + 1))));
}

}  // namespace hlorun::codegen
