#include "codegen/gpu/schedules/fragments.h"

#include "codegen/gpu/schedules/thread_group.h"
#include "codegen/kernel/contraction.h"
#include "codegen/kernel/elements/narrow_float.h"
#include "codegen/kernel/index.h"

namespace hlorun::codegen::gpu {
namespace {

using enum TensorOp::Kind;

// The elements in 16 bytes. A line of a slab has this many to spare, so that the 8 lines which
// ldmatrix reads at once lie in different banks.
constexpr int64_t kRun = 8;

// The first element of `value`, if that is a run of an array which cp.async can take.
std::optional<TensorOp::Place> AsAlignedRun(Expr value) {
  if (!value->Is(Code::kLoad) || value->lanes != kRun) return std::nullopt;
  const Expr array = value->operands[0], index = value->operands[1];
  if (LaneStride(index) != 1 || !index->range.Within(0, array->element_count() - 1))
    return std::nullopt;
  const Expr first = index - index->pool->Lane(kRun);
  return Mod(first, kRun)->IsConstant(0) ? std::optional(TensorOp::Place{array, first})
                                         : std::nullopt;
}

}  // namespace

Expr HalfBits(Type type, Expr value) {
  for (Expr x = value; !x->operands.empty(); x = x->operands[0]) {
    if (x->rep == Rep::kU16 && DecodeNarrowFloat(type, x) == value) return x;
    if (x->rep == Rep::kF16 && DecodeNarrowFloat(type, Bitcast(x, Rep::kU16)) == value)
      return Bitcast(x, Rep::kU16);
  }
  return RoundToNarrowFloat(type, value).bits;
}

Expr ThreadBlock::lane() const { return Mod(thread, kWarpSize); }
Expr ThreadBlock::warp() const { return FloorDiv(thread, kWarpSize); }
Expr ThreadBlock::row() const { return FloorDiv(lane(), 4); }
Expr ThreadBlock::column() const { return Mod(thread, 4) * 2; }

Exprs LeftFragment(const std::array<Expr, 2>& bits, int64_t first) {
  Exprs registers;
  for (int64_t i = 0; i < 4; ++i) {
    const Expr row = bits[i % 2];
    registers.push_back(
        Bitcast(row->lanes == 1 ? Spread(row, 2) : Shuffle({row}, Sequence(2, first + i / 2 * 2)),
                Rep::kU32));
  }
  return registers;
}

Sums Sums::Zeros(Pool& pool, int64_t columns) {
  return {Exprs(columns / 2, pool.Number(Rep::kF32, 0))};
}

Expr Sums::Row(int64_t which) const {
  Exprs row;
  for (int64_t i = 0; i < columns() / 4; ++i)
    row.push_back(registers[i / 2 * 4 + which * 2 + i % 2]);
  return Vector(row);
}

Expr Sums::Columns(const ThreadBlock& block, int64_t columns) {
  const Expr lane = block.kernel.pool().Lane(columns / 4);
  return block.column() + FloorDiv(lane, 2) * 8 + Mod(lane, 2);
}

Slab::Slab(const ThreadBlock& block, Type type, Expr bits, const Side& across, const Side& depth)
    : block_(block),
      type_(type),
      bits_(bits),
      is_depth_inner_(BytesContiguousAlong({bits}, depth.axes) >=
                      BytesContiguousAlong({bits}, across.axes)),
      outer_(is_depth_inner_ ? across : depth),
      inner_(is_depth_inner_ ? depth : across),
      array_(block.kernel.Scratch(Rep::kU16, 2 * outer_.size * (inner_.size + kRun))) {}

Expr Slab::IndexOf(Expr tile, Expr outer, Expr inner) const {
  return (Mod(tile, 2) * outer_.size + outer) * (inner_.size + kRun) + inner;
}

std::vector<std::pair<Expr, Write>> Slab::StartFetching(Expr tile, Expr is_wanted) const {
  KernelBuilder& kernel = block_.kernel;
  const bool reads_bytes = std::ranges::any_of(NodesOf(Exprs{bits_}), [&](Expr x) {
    return x->Is(Code::kLoad) && ByteWidth(x->rep) == 1 && IsContiguousAlong({x}, inner_.axes);
  });
  const int64_t lanes = reads_bytes && inner_.extent() % (2 * kRun) == 0 ? 2 * kRun : kRun;
  const Dims vectors = {outer_.size, inner_.size / lanes};
  const Expr lane = kernel.pool().Lane(lanes);
  const auto start = [&](const Side& side) {
    return side.first + tile * (side.advances ? side.size : 0);
  };

  std::vector<std::pair<Expr, Write>> stores;
  for (int64_t first = 0; first < Product(vectors); first += block_.size) {
    const Expr vector = block_.thread + first, is_own = is_wanted & (vector < Product(vectors));
    const Exprs place = Unflatten(Min(vector, Product(vectors) - 1), vectors);
    const Expr outer = start(outer_) + place[0], inner = start(inner_) + place[1] * lanes;
    const bool is_whole = inner_.extent() % lanes == 0;
    const Expr nearest =
        is_whole ? Min(FloorDiv(inner, lanes), inner_.extent() / lanes - 1) * lanes : inner;
    const Expr value = Placed(Placed({}, outer_.axes, Min(outer, outer_.extent() - 1)), inner_.axes,
                              nearest + lane)(bits_);
    const Expr is_term = !is_depth_inner_ ? outer < outer_.extent()
                                          : (is_whole ? inner : inner + lane) < inner_.extent();
    const Expr index = IndexOf(tile, place[0], place[1] * lanes);
    if (const auto source = AsAlignedRun(value); source && is_term->lanes == 1) {
      kernel.If(is_own, [&] {
        kernel.If(
            is_term, [&] { kernel.Issue(kStartCopy, {{array_, index}, *source}); },
            [&] { kernel.Store(array_, index + lane, Like(value, 0)); });
      });
      continue;
    }
    for (const Expr x : NodesOf(Exprs{value})) {
      if (x->Is(Code::kLoad)) kernel.Compute(x);
    }
    stores.push_back({is_own, {array_, index + lane, Select(is_term, value, 0)}});
  }
  return stores;
}

// One barrier a tile is enough: whoever has passed it has finished with the tile before, whose room
// the next one takes.
Exprs Slab::Stream(const ThreadBlock& block, std::span<const Slab> slabs, Expr begin, Expr end,
                   const Exprs& initial, KernelBuilder::Step step) {
  KernelBuilder& kernel = block.kernel;
  const auto fetch = [&](Expr tile, KernelBuilder::Body meanwhile) {
    std::vector<std::pair<Expr, Write>> stores;
    for (const Slab& slab : slabs)
      stores =
          Join(std::move(stores), slab.StartFetching(Min(tile, end->range.max - 1), tile < end));
    meanwhile();
    for (const auto& store : stores)
      kernel.If(store.first, [&] { kernel.Store({store.second}, store.second.index->lanes); });
  };
  fetch(begin, [] {});
  return kernel.Fold(begin, end, initial, [&](Expr tile, const Exprs& state) {
    if (!slabs.empty()) {
      kernel.Issue(kAwaitCopies);
      kernel.Barrier();
    }
    Exprs next;
    fetch(tile + 1, [&] { next = step(tile, state); });
    return next;
  });
}

// Each thread names a line of the 8x8 matrix that starts at its own `across` and `depth`.
Exprs Slab::Load(Expr tile, Expr across, Expr depth) const {
  const Expr line = Mod(block_.thread, 8);
  return is_depth_inner_
             ? block_.kernel.Issue(kLoadMatrices, {{array_, IndexOf(tile, across + line, depth)}})
             : block_.kernel.Issue(kLoadTransposed,
                                   {{array_, IndexOf(tile, depth + line, across)}});
}

Exprs Slab::AsLeft(Expr tile, Expr across, Expr depth) const {
  const Expr matrix = FloorDiv(block_.lane(), 8);
  return Load(tile, across + Mod(matrix, 2) * 8, depth + FloorDiv(matrix, 2) * 8);
}

void Slab::Multiply(std::span<const Exprs> left, Expr tile, Expr across, Expr depth,
                    std::span<Sums> sums) const {
  const Expr matrix = FloorDiv(block_.lane(), 8);
  for (int64_t column = 0; column < sums[0].columns(); column += kFragmentSide) {
    const Exprs right =
        Load(tile, across + column + FloorDiv(matrix, 2) * 8, depth + Mod(matrix, 2) * 8);
    for (size_t i = 0; i < left.size(); ++i) {
      for (const int64_t half : {0, 1}) {
        const Dims own = Sequence(4, column / 2 + 4 * half);
        Place(sums[i].registers, own,
              block_.kernel.Issue(
                  type_ == Type::kBF16 ? kMultiplyBF16 : kMultiplyF16, {},
                  Join(left[i], Pick(right, Sequence(2, 2 * half)), Pick(sums[i].registers, own))));
      }
    }
  }
}

// The spare column spreads each column over all banks.
SumTile::SumTile(const ThreadBlock& block, int64_t rows, int64_t columns)
    : block_(block),
      columns_(columns),
      array_(block.kernel.Scratch(Rep::kF32, rows * (columns + 1))) {}

void SumTile::Put(const Sums& sums, Expr first_row, Expr first_column, Expr adds) const {
  const Expr now = block_.kernel.Now();
  for (int64_t i = 0; const Expr sum : sums.registers) {
    const Expr row = first_row + block_.row() + i / 2 % 2 * 8,
               column = first_column + block_.column() + i / 4 * 8 + i % 2;
    const Expr index = row * (columns_ + 1) + column;
    block_.kernel.Store(array_, index, Select(adds, LoadAfter(now, array_, index) + sum, sum));
    ++i;
  }
}

void SumTile::ForEach(int64_t rows, bool is_by_columns, Use use) const {
  KernelBuilder& kernel = block_.kernel;
  Share::Interleaved(rows * columns_, block_.size, block_.thread)
      .Fold(kernel, 1, {}, [&](Expr item, Expr is_own, const Exprs& none) {
        const Expr row = is_by_columns ? FloorDiv(item, columns_) : Mod(item, rows),
                   column = is_by_columns ? Mod(item, columns_) : FloorDiv(item, rows);
        kernel.If(is_own,
                  [&] { use(row, column, kernel.Read(array_, row * (columns_ + 1) + column)); });
        return none;
      });
}

}  // namespace hlorun::codegen::gpu
