#include "harness/partitioning.h"

#include <cmath>

#include "formats/reading/shardings.h"
#include "harness/regrouping.h"
#include "ir/patterns.h"
#include "ir/values/magnitude.h"
#include "sharding/regions.h"
#include "sharding/spread.h"

namespace hlorun {
namespace {

struct Leaf {
  const Instruction* owner;
  size_t number;  // among its owner's
  const Shape* shape;
};

std::vector<Leaf> LeavesOf(const std::vector<Instruction*>& values) {
  std::vector<Leaf> leaves;
  for (const Instruction* x : values) {
    for (size_t i = 0; const Shape* shape : x->shape.Leaves()) leaves.push_back({x, i++, shape});
  }
  return leaves;
}

std::vector<Leaf> SignatureOf(const Module& module) {
  return LeavesOf(Join(module.entry->parameters(), std::vector{module.entry->root}));
}

// The sharding of one array, from what a module says at it or near it.
class Search {
 public:
  Search(const Module& module, const Shape& whole, const Shape& piece, int64_t count)
      : module_(module), whole_(whole), piece_(piece), count_(count) {}

  std::optional<Sharding> At(const Instruction& x, size_t leaf) const {
    std::array<std::vector<Sharding>, 2> hints = ShardingHintsOf(module_, x);
    if (EntersRegion(x) || LeavesRegion(x)) hints[0] = ShardingsAtMarker(x);
    for (const std::vector<Sharding>& stated : hints) {
      if (leaf < stated.size() && Fits(stated[leaf])) return stated[leaf];
    }
    return std::nullopt;
  }

  // At what a result is made from.
  std::optional<Sharding> Before(const Instruction& x, size_t leaf) const {
    if (std::optional<Sharding> own = At(x, leaf)) return own;
    if (x.Is(Op::kTuple)) {
      const Leaf element = LeavesOf({x.operands.begin(), x.operands.end()})[leaf];
      return Before(*element.owner, element.number);
    }
    if (x.Is(Op::kGetTupleElement)) {
      for (int64_t i = 0; i < x.tuple_index(); ++i)
        leaf += x.operand(0)->shape.elements[i].LeafCount();
      return Before(*x.operand(0), leaf);
    }
    const CustomCall* call = DefinitionOf(x);
    return call != nullptr && call->passes_through && x.operand_count() == 1
               ? Before(*x.operand(0), leaf)
               : std::nullopt;
  }

  // At what reads an input, or else the only one of the module's that fits.
  std::optional<Sharding> After(const Instruction& input) const {
    for (const Instruction* x : module_.entry->instructions()) {
      const auto leaf = std::ranges::find(x->operands, &input) - x->operands.begin();
      if (leaf == x->operand_count() || !x->Is(Op::kCustomCall)) continue;
      if (std::optional<Sharding> own = At(*x, leaf)) return own;
    }
    std::optional<Sharding> only;
    const bool is_ambiguous = AnyInstruction(module_, [&](const Instruction& x) {
      for (int64_t leaf = 0; leaf < x.shape.LeafCount(); ++leaf) {
        const std::optional<Sharding> own = At(x, leaf);
        if (own && only && own->Starts(piece_.dims, count_) != only->Starts(piece_.dims, count_))
          return true;
        if (own) only = own;
      }
      return false;
    });
    return is_ambiguous ? std::nullopt : only;
  }

 private:
  bool Fits(const Sharding& sharding) const {
    return sharding.Gives(whole_.dims, piece_.dims) &&
           (sharding.is_replicated() || sharding.device_count() == count_);
  }

  const Module& module_;
  const Shape &whole_, &piece_;
  const int64_t count_;
};

// Calls `visit(position in the piece, position in the whole)`, but not for padding.
void ForEachElement(const Dims& whole, const Dims& piece, const Dims& start, const auto& visit) {
  Dims index(piece.size());
  for (int64_t position = 0, size = Product(piece); position < size;
       ++position, NextIndex(index, piece)) {
    int64_t at = 0;
    for (size_t d = 0; d < piece.size() && at >= 0; ++d)
      at = start[d] + index[d] < whole[d] ? at * whole[d] + start[d] + index[d] : -1;
    if (at >= 0) visit(position, at);
  }
}

Dims PieceOf(const Shape& stacked) { return {stacked.dims.begin() + 1, stacked.dims.end()}; }

double Distance(Type type, Scalar one, Scalar other) {
  const std::complex<double> a = ToComplex(type, one), b = ToComplex(type, other);
  if (a == b || (std::isnan(std::abs(a)) && std::isnan(std::abs(b)))) return 0;
  return std::isnan(std::abs(a - b)) ? INFINITY : std::abs(a - b);
}

// The closest pairs of a device and a tile go first, and each tile gets as many devices.
std::vector<Dims> StartsByValue(const Literal& stacked, const Dims& piece, const Literal& whole) {
  const int64_t count = stacked.dims()[0];
  Dims tiles;
  for (size_t d = 0; d < piece.size(); ++d) tiles.push_back(CeilDiv(whole.dims()[d], piece[d]));
  const auto start_of = [&](int64_t tile) {
    Dims start = Unflatten(tile, tiles);
    std::ranges::transform(start, piece, start.begin(), std::multiplies());
    return start;
  };
  std::vector<std::tuple<double, int64_t, int64_t>> pairs;
  for (int64_t device = 0; device < count; ++device) {
    for (int64_t tile = 0; tile < Product(tiles); ++tile) {
      double sum = 0;
      ForEachElement(whole.dims(), piece, start_of(tile), [&](int64_t own, int64_t at) {
        sum += Distance(whole.type(), stacked.Get(device * Product(piece) + own), whole.Get(at));
      });
      pairs.emplace_back(sum, device, tile);
    }
  }
  std::ranges::sort(pairs);
  std::vector<Dims> starts(count, whole.dims());  // all padding, until it is given a tile
  Dims room(Product(tiles), std::max<int64_t>(count / Product(tiles), 1));
  for (const auto& [distance, device, tile] : pairs) {
    if (starts[device] == whole.dims() && room[tile]-- > 0) starts[device] = start_of(tile);
  }
  return starts;
}

}  // namespace

bool IsPartitionedFrom(const Module& partitioned, const Module& whole) {
  const auto is_whole = [](const Module& module) {
    return !UsesSeveralDevices(module) || HasRegions(module);
  };
  const int64_t count = partitioned.config.device_count();
  const auto is_piece = [&](const Leaf& piece, const Leaf& all) {
    return piece.shape->type == all.shape->type &&
           piece.shape->size() * count >= all.shape->size() &&
           std::ranges::equal(piece.shape->dims, all.shape->dims, std::less_equal());
  };
  const auto is_same = [](const Leaf& one, const Leaf& other) {
    return Compatible(*one.shape, *other.shape);
  };
  return count > 1 && is_whole(whole) &&
         std::ranges::equal(SignatureOf(partitioned), SignatureOf(whole), is_piece) &&
         LeavesOf({partitioned.entry->root}).size() == LeavesOf({whole.entry->root}).size() &&
         (!is_whole(partitioned) ||
          (!UsesSeveralDevices(partitioned) &&
           !std::ranges::equal(SignatureOf(partitioned), SignatureOf(whole), is_same)));
}

Partitioning::Partitioning(const Module& partitioned, const Module& whole,
                           const CompileOptions& options)
    : stacked_(partitioned.Clone()), count_(partitioned.config.device_count()) {
  Spread(*stacked_, options, /*is_partitioned=*/true);
  const std::vector<Leaf> pieces = SignatureOf(partitioned);
  const size_t inputs = LeavesOf(whole.entry->parameters()).size();
  for (size_t i = 0; const auto& [owner, number, shape] : SignatureOf(whole)) {
    const Leaf& piece = pieces[i];
    const bool is_input = i++ < inputs;
    const Search search(whole, *shape, *piece.shape, count_);
    std::optional<Sharding> found =
        is_input ? search.At(*owner, number) : search.Before(*owner, number);
    if (!found)
      found = Search(partitioned, *shape, *piece.shape, count_).At(*piece.owner, piece.number);
    if (!found && (shape->dims == piece.shape->dims || shape->size() == 0)) found.emplace();
    if (is_input && !found) found = search.After(*owner);
    if (!is_input) {
      of_results_.push_back(found);
    } else if (found) {
      of_inputs_.push_back(*found);
    } else {
      BadInput(owner->location,
               "nothing says how this parameter is cut into pieces of {}; give jit its "
               "in_shardings, or use a dump from after XLA's sharding propagation",
               ToString(*piece.shape));
    }
  }
}

Arguments Partitioning::Cut(const Arguments& arguments) const {
  Arguments cut = Literal::LeavesOf(arguments);
  for (size_t i = 0; const Leaf& leaf : LeavesOf(stacked_->entry->parameters())) {
    if (leaf.shape->is_token()) {
      ++i;
      continue;
    }
    const Dims piece = PieceOf(*leaf.shape);
    Literal pieces = Literal::Filled(*leaf.shape, {});
    for (int64_t first = 0; const Dims& start : of_inputs_[i].Starts(piece, count_)) {
      ForEachElement(cut[i].dims(), piece, start,
                     [&](int64_t own, int64_t at) { pieces.Set(first + own, cut[i].Get(at)); });
      first += Product(piece);
    }
    cut[i++] = pieces;
  }
  return Regrouped(cut, *stacked_);
}

Partitioning::Joined Partitioning::Join(const Literal& result, const Literal& expected) const {
  const std::vector<Literal> results = result.Leaves(), wanted = expected.Leaves();
  Joined outcome{expected.Clone()};
  std::vector<double> largest(count_);
  Dims guessed;
  for (int64_t i = -1; Literal& joined : outcome.value.Leaves()) {
    if (!results[++i].shape().is_array()) continue;
    const Dims piece = PieceOf(results[i].shape());
    const Literal& whole = wanted[i];
    std::vector<bool> is_given(whole.size());
    if (!of_results_[i]) guessed.push_back(i);
    const double size = std::max(MagnitudesOf(whole).typical, std::numeric_limits<double>::min());
    for (int64_t device = 0; const Dims& start : of_results_[i]
                                                     ? of_results_[i]->Starts(piece, count_)
                                                     : StartsByValue(results[i], piece, whole)) {
      ForEachElement(whole.dims(), piece, start, [&](int64_t own, int64_t at) {
        const Scalar value = results[i].Get(device * Product(piece) + own);
        const double distance = Distance(whole.type(), value, whole.Get(at));
        if (!is_given[at] || (value != whole.Get(at) &&
                              distance >= Distance(whole.type(), joined.Get(at), whole.Get(at))))
          joined.Set(at, value);
        is_given[at] = true;
        largest[device] = std::max(largest[device], distance / size);
      });
      ++device;
    }
    if (const int64_t missing = std::count(is_given.begin(), is_given.end(), false); missing > 0) {
      outcome.gaps += fmt::format("output {}: no device gives {} of its {} elements\n", i, missing,
                                  whole.size());
    }
  }
  constexpr double kComparable = 0.01;
  Dims worst = Sequence(count_);
  const double most = std::ranges::max(largest);
  worst.erase(std::remove_if(worst.begin(), worst.end(),
                             [&](int64_t device) { return largest[device] < kComparable * most; }),
              worst.end());
  outcome.devices = fmt::format("the largest differences are on device{} {}\n",
                                worst.size() > 1 ? "s" : "", fmt::join(worst, ", "));
  if (!guessed.empty()) {
    outcome.note = fmt::format(
        "no sharding is stated for output {}, so pieces were matched by their "
        "values, and swapped ones would pass",
        fmt::join(guessed, ", "));
  }
  return outcome;
}

}  // namespace hlorun
