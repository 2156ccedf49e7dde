#include "codegen/sorting.h"

#include <bit>

#include "codegen/index.h"

namespace hlorun::codegen {
namespace {

// Room for two copies of each line, between which the merges go back and forth.
class MergeSpace {
 public:
  MergeSpace(KernelBuilder& kernel, Routine& routine, const Computation& fused) : kernel_(kernel) {
    int64_t slot = std::ssize(fused.parameters()) + fused.root->operand_count();
    for (const Instruction* operand : fused.root->operands) {
      types_.push_back(operand->type());
      arrays_.push_back(ArrayOf(kernel.pool(), slot++, operand->type(), 2 * operand->shape.size()));
      routine.workspace_bytes.push_back(2 * operand->shape.bytes());
    }
  }

  Elements Read(Expr position) {
    Elements values;
    for (size_t i = 0; i < types_.size(); ++i) {
      Exprs parts;
      for (int64_t part = 0; part < PartCount(types_[i]); ++part) {
        parts.push_back(kernel_.Read(arrays_[i], PartIndex(types_[i], position, part)));
      }
      values.push_back(FromStored(types_[i], parts));
    }
    return values;
  }

  void Store(Expr position, const Elements& values) {
    for (size_t i = 0; i < types_.size(); ++i) {
      for (int64_t part = 0; const Expr stored : StoredParts(values[i])) {
        kernel_.Store(arrays_[i], PartIndex(types_[i], position, part++), stored);
      }
    }
  }

 private:
  KernelBuilder& kernel_;
  std::vector<Type> types_;
  Exprs arrays_;
};

// Merges [start, middle) and [middle, end) of the copy at `from` into the copy at `to`.
void Merge(KernelBuilder& kernel, MergeSpace& space, const Computation& comparator, Expr from,
           Expr to, Expr start, Expr middle, Expr end) {
  kernel.Fold(start, end, {start, middle}, [&](Expr out, const Exprs& next) {
    const Expr left = next[0], right = next[1];
    const Elements a = space.Read(from + Min(left, end - 1)),
                   b = space.Read(from + Min(right, end - 1));
    Elements pairs, taken;
    for (size_t i = 0; i < a.size(); ++i) pairs.insert(pairs.end(), {b[i], a[i]});
    const Expr takes_right =
        (left >= middle) | ((right < end) & Apply(kernel.pool(), comparator, pairs)[0].value);
    for (size_t i = 0; i < a.size(); ++i) taken.push_back(Select(takes_right, b[i], a[i]));
    space.Store(to + out, taken);
    const Expr step = Convert(takes_right, Rep::kIndex);
    return Exprs{left + 1 - step, right + step};
  });
}

}  // namespace

SortedLine::SortedLine(KernelBuilder& kernel, const Computation& fused)
    : kernel_(kernel),
      evaluator_(kernel.pool()),
      sort_(*fused.root),
      first_result_(std::ssize(fused.parameters())),
      dimension_(sort_.Is(Op::kSort) ? sort_.attrs<SortAttrs>().dimensions[0]
                                     : sort_.operand(0)->rank() - 1),
      number_(kernel.Tasks(line_count())) {}

Exprs SortedLine::IndexAt(Expr position) const {
  Dims lines = sort_.operand(0)->dims();
  lines[dimension_] = 1;
  Exprs index = Unflatten(number_, lines);
  index[dimension_] = position;
  return index;
}

Elements SortedLine::Input(Expr position) {
  Elements values;
  for (const Instruction* operand : sort_.operands)
    values.push_back(evaluator_.At(*operand, IndexAt(position)));
  return values;
}

std::pair<Expr, Expr> SortedLine::PlaceOfOutput(int64_t result, Expr position) const {
  const Shape& shape = *sort_.shape.Leaves()[result];
  return {ArrayOf(kernel_.pool(), first_result_ + result, shape.type, shape.size()),
          Flatten(kernel_.pool(), IndexAt(position), shape.dims)};
}

void SortedLine::StoreOutput(Expr position, const Elements& values) {
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const auto [array, place] = PlaceOfOutput(i, position);
    for (int64_t part = 0; const Expr stored : StoredParts(values[i])) {
      kernel_.Store(array, PartIndex(values[i].type, place, part++), stored);
    }
  }
}

void AddMergeSort(Routine& routine, const Computation& fused) {
  Pool& pool = *routine.pool;
  KernelBuilder kernel(pool);
  SortedLine line(kernel, fused);
  MergeSpace space(kernel, routine, fused);
  const int64_t length = line.length(), passes = std::bit_width(static_cast<uint64_t>(length - 1));
  const auto copy = [&](Expr pass) { return (line.number() * 2 + Mod(pass, 2)) * length; };

  kernel.For(length, [&](Expr i) { space.Store(copy(pool.Index(0)) + i, line.Input(i)); });
  kernel.Fold(passes, {pool.Index(1)}, [&](Expr pass, const Exprs& run) {
    const Expr width = run[0];
    kernel.While(
        {pool.Index(0)}, [&](const Exprs& start) { return start[0] < length; },
        [&](const Exprs& start) {
          const Expr middle = Min(start[0] + width, length), end = Min(middle + width, length);
          Merge(kernel, space, *fused.root->called[0], copy(pass), copy(pass + 1), start[0], middle,
                end);
          return Exprs{end};
        });
    return Exprs{width * 2};
  });
  kernel.For(length,
             [&](Expr i) { line.StoreOutput(i, space.Read(copy(pool.Index(passes)) + i)); });
  routine.kernels.push_back(std::move(kernel).Finish(
      15.0 * static_cast<double>(line.line_count() * length * (passes + 1))));
}

void AddTopK(Routine& routine, const Computation& fused, int64_t lanes) {
  Pool& pool = *routine.pool;
  KernelBuilder kernel(pool);
  SortedLine line(kernel, fused);
  const TopKAttrs& attrs = fused.root->attrs<TopKAttrs>();
  const int64_t k = attrs.k, length = line.length();
  const auto beats = [&](const Element& a, const Element& b) {
    return Compare({attrs.largest ? Direction::kGt : Direction::kLt, Ordering::kTotal}, a, b);
  };
  const auto kept = [&](int64_t result, Expr rank) {
    const Type type = fused.root->shape.elements[result].type;
    const auto [array, place] = line.PlaceOfOutput(result, rank);
    Exprs parts;
    for (int64_t part = 0; part < PartCount(type); ++part)
      parts.push_back(kernel.Read(array, PartIndex(type, place, part)));
    return FromStored(type, parts);
  };
  // Puts element i at `rank` or above, moving down those that it beats.
  const auto insert = [&](Expr i, Expr rank) {
    const Element value = line.Input(i)[0];
    const auto rises_from = [&](Expr from) {
      return (from > 0) & beats(value, kept(0, Max(from - 1, 0)));
    };
    const Exprs found = kernel.While(
        {rank, rises_from(rank)}, [](const Exprs& state) { return state[1]; },
        [&](const Exprs& state) {
          const Expr above = state[0] - 1;
          line.StoreOutput(state[0], {kept(0, above), kept(1, above)});
          return Exprs{above, rises_from(above)};
        });
    line.StoreOutput(found[0], {value, {Type::kS32, Convert(i, Rep::kS32)}});
  };

  const Expr last = pool.Index(k - 1);
  kernel.For(k, [&](Expr i) { insert(i, i); });
  kernel.For(CeilDiv(length - k, lanes), [&](Expr block) {
    const Expr first = block * lanes + k;
    kernel.If(AnyLane(beats(line.Input(first + pool.Lane(lanes))[0], kept(0, last))), [&] {
      kernel.For(first, Min(first + lanes, length), [&](Expr i) {
        kernel.If(beats(line.Input(i)[0], kept(0, last)), [&] { insert(i, last); });
      });
    });
  });
  routine.kernels.push_back(
      std::move(kernel).Finish(static_cast<double>(line.line_count() * (length + 100 * k))));
}

}  // namespace hlorun::codegen
