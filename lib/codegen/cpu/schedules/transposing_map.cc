#include "codegen/cpu/schedules/transposing_map.h"

#include "codegen/cpu/schedules/prefetch.h"
#include "codegen/cpu/schedules/uncached_stores.h"
#include "codegen/kernel/index.h"

namespace hlorun::codegen::cpu {
namespace {

// Swaps ever smaller blocks across the diagonal.
Exprs Transposed(Exprs rows) {
  const int64_t size = std::ssize(rows);
  for (int64_t block = size / 2; block > 0; block /= 2) {
    Dims upper, lower;
    for (int64_t lane = 0; lane < size; ++lane) {
      upper.push_back((lane & block) != 0 ? size + lane - block : lane);
      lower.push_back((lane & block) != 0 ? size + lane : lane + block);
    }
    for (int64_t row = 0; row < size; ++row) {
      if ((row & block) != 0) continue;
      const Exprs pair = {rows[row], rows[row + block]};
      rows[row] = Shuffle(pair, upper);
      rows[row + block] = Shuffle(pair, lower);
    }
  }
  return rows;
}

// Narrow lanes are slow to shuffle, so a load whose only use widens it is transposed after that.
Expr Widened(Expr load, const Exprs& roots) {
  if (BitWidth(load->rep) >= 32) return load;
  const std::vector<Expr> nodes = NodesOf(roots);
  const auto next = [&](Expr x) {
    Exprs users;
    std::ranges::copy_if(nodes, std::back_inserter(users),
                         [&](Expr node) { return std::ranges::count(node->operands, x) > 0; });
    if (users.size() != 1 || std::ranges::count(roots, x) > 0) return Expr();
    const Expr user = users[0];
    const bool decodes = user->Is(Code::kConvert) || user->Is(Code::kBitcast) ||
                         (user->Is(Code::kShiftLeft) && user->operands[1]->Is(Code::kConstant));
    return decodes && BitWidth(user->rep) == 32 ? user : Expr();
  };
  Expr x = load;
  while (const Expr wider = next(x)) x = wider;
  return x;
}

// The rows of a tile of `value`, from `corner` in the rows and the columns. It is one square or
// two.
Exprs RowsOf(Expr value, const VectorAxis& across, const Transposition& tile,
             const Substitution& at, const Exprs& corner) {
  const VectorAxis down{tile.rows, tile.size};
  const auto square = [&](Expr first_column) {
    Exprs columns;
    for (int64_t i = 0; i < tile.size; ++i)
      columns.push_back(Spread(
          down.From(at.With(across.axis.variable, first_column + i), corner[0])(value), tile.size));
    return Transposed(columns);
  };
  Exprs rows = square(corner[1]);
  if (across.lanes == tile.size) return rows;
  for (int64_t row = 0; const Expr right : square(corner[1] + tile.size)) {
    rows[row] = Shuffle({rows[row], right}, Sequence(across.lanes));
    ++row;
  }
  return rows;
}

void EmitTile(KernelBuilder& kernel, const Formula& formula, const VectorAxis& across,
              const Transposition& tile, const Substitution& at, const Exprs& corner) {
  std::vector<Exprs> loaded(tile.size);  // by row, then by value
  for (const Expr value : tile.values) {
    for (int64_t row = 0; const Expr vector : RowsOf(value, across, tile, at, corner))
      loaded[row++].push_back(vector);
  }
  for (int64_t row = 0; row < tile.size; ++row) {
    const Substitution point = across.From(at.With(tile.rows.variable, corner[0] + row), corner[1])
                                   .With(tile.values, loaded[row]);
    kernel.If(corner[0] + row < tile.rows.extent,
              [&] { across.Store(kernel, formula.WritesAt(point), corner[1]); });
  }
}

}  // namespace

std::optional<Transposition> FindTransposition(const Formula& formula, const VectorAxis& vectors,
                                               const Target& target) {
  constexpr int64_t kMostNodes = 1200, kSmallestTile = 4;
  const std::vector<Expr> nodes = NodesOf(formula.Outputs());
  for (const Axis& axis : formula.axes) {
    Transposition found{axis, {}, std::min(vectors.lanes, LanesOf(target, Rep::kF32))};
    std::ranges::copy_if(nodes, std::back_inserter(found.loads), [&](Expr x) {
      return x->Is(Code::kLoad) && StrideAlong(x->operands[1], axis.variable) == 1 &&
             std::abs(StrideAlong(x->operands[1], vectors.axis.variable).value_or(INT32_MAX)) >
                 kLargestShuffledStride;
    });
    while (found.size >= 2 * axis.extent || found.size * std::ssize(nodes) > kMostNodes)
      found.size /= 2;
    if (found.loads.empty() || found.size < kSmallestTile) continue;
    for (const Expr load : found.loads) found.values.push_back(Widened(load, formula.Outputs()));
    return found;
  }
  return std::nullopt;
}

void EmitTransposingMap(KernelBuilder& kernel, const Formula& formula, VectorAxis across,
                        const Transposition& tile, const Target& target) {
  const int64_t tasks = TaskCountFor(across.work);
  across.lanes = tile.size;
  across.bypasses_cache = !kernel.has_tasks() && OutgrowsCache(formula, across, target);
  if (!across.bypasses_cache) {
    return Nest(kernel, formula.axes, {{tile.rows, tile.size}, {across.axis, tile.size}}, tasks,
                [&](const Substitution& at, const Exprs& corner) {
                  EmitTile(kernel, formula, across, tile, at, corner);
                });
  }
  // Such stores cost the same in any order, if each is a whole line. So the order suits the loads:
  // down a narrow band of columns, while the next band arrives.
  constexpr int64_t kBand = 64;
  if (tile.size * ByteWidth(formula.writes[0].array->rep) < kLineBytes) across.lanes *= 2;
  Nest(kernel, formula.axes, {{across.axis, kBand}, {tile.rows, tile.size}}, tasks,
       [&](const Substitution& at, const Exprs& starts) {
         const Expr first = FloorDiv(starts[0], across.lanes);
         kernel.For(
             first, Min(first + kBand / across.lanes, across.vector_count()), [&](Expr vector) {
               for (int64_t i = 0; i < across.lanes; ++i) {
                 const Substitution ahead =
                     at.With(across.axis.variable, vector * across.lanes + kBand + i);
                 PrefetchUpcoming(kernel, tile.loads,
                                  VectorAxis{tile.rows, tile.size}.From(ahead, starts[1]));
               }
               EmitTile(kernel, formula, across, tile, at, {starts[1], vector * across.lanes});
             });
       });
}

}  // namespace hlorun::codegen::cpu
