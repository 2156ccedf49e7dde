#include "sharding/regions.h"

#include <absl/container/flat_hash_map.h>

#include "ir/custom_call.h"
#include "ir/on_devices.h"
#include "ir/patterns.h"
#include "ir/rewrite.h"
#include "ir/shape_rules/shape_rules.h"
#include "sharding/collectives.h"

namespace hlorun {
namespace {

using Value = Builder::Value;

const RegionCall* RegionCallOf(const Instruction& x) {
  return x.Is(Op::kCustomCall) ? std::get_if<RegionCall>(&*x.attrs<CustomCallAttrs>().config)
                               : nullptr;
}

bool OnlyRegroups(const Instruction& x) {
  const CustomCall* call = DefinitionOf(x);
  return x.Is(Op::kTuple) || x.Is(Op::kGetTupleElement) ||
         (call != nullptr && call->passes_through && x.operand_count() == 1);
}

// One leaf of a marker.
struct Cut {
  Shape whole, piece;
  Sharding sharding;

  // [tile, piece...], and back.
  Value Split(Builder& b, Value array) const {
    return b.Reshape(b.Transpose(b.Reshape(array, Interleaved()), TilesFirst()),
                     Join(Dims{Product(sharding.tiles)}, piece.dims));
  }
  Value Merge(Builder& b, Value tiles) const {
    return b.Reshape(b.Transpose(b.Reshape(tiles, Pick(Interleaved(), TilesFirst())),
                                 InversePermutation(TilesFirst())),
                     whole.dims);
  }
  Dims TileOfEachDevice() const {
    Dims tile_of(sharding.device_count());
    for (const Dims& copy : sharding.copies) Place(tile_of, copy, Sequence(std::ssize(copy)));
    return tile_of;
  }

  Dims Interleaved() const {
    Dims dims;
    for (int64_t d = 0; d < piece.rank(); ++d)
      dims.insert(dims.end(), {sharding.tiles[d], piece.dims[d]});
    return dims;
  }
  Dims TilesFirst() const {
    Dims even;
    for (int64_t d = 0; d < piece.rank(); ++d) even.push_back(2 * d);
    return Join(even, OtherDims(2 * piece.rank(), even));
  }
};

std::vector<Cut> CutsOf(const Module& module, const Instruction& marker) {
  std::vector<Sharding> shardings = ShardingsAtMarker(marker);
  std::vector<const Shape*> wholes, pieces = marker.shape.Leaves();
  for (const Instruction* operand : marker.operands)
    wholes = Join(std::move(wholes), operand->shape.Leaves());
  if (LeavesRegion(marker)) std::swap(wholes, pieces);
  Require(wholes.size() == pieces.size(), marker, "has {} whole arrays and {} pieces",
          wholes.size(), pieces.size());
  shardings.resize(wholes.size());
  std::vector<Cut> cuts;
  for (size_t i = 0; i < wholes.size(); ++i) {
    const Shape &whole = *wholes[i], &piece = *pieces[i];
    Dims counts;
    for (int64_t d = 0; d < std::min(whole.rank(), piece.rank()); ++d)
      counts.push_back(piece.dims[d] == 0 ? 1
                                          : std::max<int64_t>(whole.dims[d] / piece.dims[d], 1));
    const std::optional<Sharding> sharding = shardings[i].Coarsened(counts);
    const bool fits =
        whole.type == piece.type && sharding && sharding->Gives(whole.dims, piece.dims) &&
        whole.size() == Product(counts) * piece.size() &&
        (sharding->is_replicated() || sharding->device_count() == module.config.device_count());
    Require(fits, marker, "has no sharding that cuts {} into pieces of {} on {} devices", whole,
            piece, module.config.device_count());
    cuts.push_back({whole, piece, *sharding});
  }
  return cuts;
}

Value Table(Builder& b, const Dims& numbers) {
  Literal table(Shape(Type::kS32, {std::ssize(numbers)}));
  for (int64_t i = 0; const int64_t number : numbers)
    table.Set(i++, {static_cast<uint64_t>(number)});
  return b.Constant(table);
}

Value Rows(Builder& b, Value array, const Dims& rows) {
  if (IsIdentity(rows)) return b.Slice(array, 0, 0, std::ssize(rows));
  GatherAttrs attrs{{Sequence(array->rank() - 1, 1), {0}, {0}, {}, {}, 1}, array->dims()};
  attrs.slice_sizes[0] = 1;
  return b.Make(Op::kGather, {array, Table(b, rows)}, attrs);
}

// In the copy that this makes of a computation, an array is stacked where devices may differ in it.
class Outliner {
 public:
  explicit Outliner(Module& module) : module_(module), count_(module.config.device_count()) {}

  Computation* Outlined(Computation* source) {
    if (const auto found = outlined_.find(source); found != outlined_.end()) return found->second;
    Computation* copy = module_.AddComputation(source->name);
    const std::vector<bool> is_joined = WhichAreJoined(*source);
    Operands copies;
    std::vector<bool> is_local;
    for (const Instruction* x : source->instructions()) {
      Builder b(*copy, *x);
      Operands operands;
      for (const Instruction* operand : x->operands) operands.push_back(copies[operand->id]);
      const bool reads_pieces =
          std::ranges::any_of(x->operands, [&](auto* operand) { return is_local[operand->id]; });
      if (EntersRegion(*x) && reads_pieces)
        Unsupported(x->location,
                    "a region inside another is supported only where the outer one is a call");
      is_local.push_back(EntersRegion(*x) ||
                         (!LeavesRegion(*x) && (reads_pieces || x->Has(kCollective) ||
                                                (is_joined[x->id] && !x->called.empty()))));
      copies.push_back(EntersRegion(*x) || LeavesRegion(*x) ? Marker(b, *x, operands)
                       : is_local.back()                    ? Local(b, *x, operands)
                                                            : Whole(b, *x, operands));
    }
    if (is_local[source->root->id])
      Unsupported(source->root->location,
                  "this result is one device's, in a program whose arrays are whole");
    copy->root = copies[source->root->id];
    return outlined_[source] = copy;
  }

 private:
  // A region may have no operands, and is then known only by its end.
  static std::vector<bool> WhichAreJoined(const Computation& computation) {
    std::vector<bool> is_joined(computation.size());
    for (const Instruction* x : computation.instructions() | std::views::reverse) {
      if (!LeavesRegion(*x) && !(is_joined[x->id] && OnlyRegroups(*x))) continue;
      for (const Instruction* operand : x->operands) is_joined[operand->id] = true;
    }
    return is_joined;
  }

  Value Marker(Builder& b, const Instruction& x, const Operands& operands) const {
    Operands arrays = b.Leaves(b.Tuple(operands));
    for (size_t i = 0; const Cut& cut : CutsOf(module_, x)) {
      Value& array = arrays[i++];
      const bool is_cut = !cut.sharding.is_replicated();
      if (EntersRegion(x)) {
        if (is_cut) array = Rows(b, cut.Split(b, array), cut.TileOfEachDevice());
      } else if (array->rank() > cut.piece.rank()) {
        array = cut.Merge(b, Rows(b, array, is_cut ? cut.sharding.copies[0] : Dims{0}));
      } else if (is_cut) {
        array =
            cut.Merge(b, b.Broadcast(array, Join(Dims{Product(cut.sharding.tiles)}, cut.piece.dims),
                                     Sequence(array->rank(), 1)));
      }
    }
    return b.FromLeaves(x.shape, arrays);
  }

  Value Local(Builder& b, const Instruction& x, const Operands& operands) const {
    if (x.Is(Op::kTuple)) return b.Tuple(operands);
    if (OnlyRegroups(x))
      return x.Is(Op::kGetTupleElement) ? b.Element(operands[0], x.tuple_index()) : operands[0];
    std::vector<Shape> parameters;
    for (const Instruction* operand : x.operands) parameters.push_back(operand->shape);
    Computation* program = b.Subcomputation(
        x.name, parameters, [&](Builder& inner, const Operands& p) { return inner.Clone(x, p); });
    return CallOnDevices(b, program, operands, count_);
  }

  Value Whole(Builder& b, const Instruction& x, const Operands& operands) {
    Instruction pattern(x);
    for (Computation*& callee : pattern.called) callee = Outlined(callee);
    return b.Clone(pattern, operands);
  }

  Module& module_;
  const int64_t count_;
  absl::flat_hash_map<const Computation*, Computation*> outlined_;
};

}  // namespace

bool EntersRegion(const Instruction& x) {
  return RegionCallOf(x) != nullptr && RegionCallOf(x)->enters;
}
bool LeavesRegion(const Instruction& x) { return RegionCallOf(x) != nullptr && !EntersRegion(x); }

const std::vector<Sharding>& ShardingsAtMarker(const Instruction& marker) {
  const RegionCall& region = ConfigOf<RegionCall>(marker);
  if (region.refusal) throw Error(region.refusal->status, marker.location, region.refusal->cause);
  return region.shardings;
}

void OutlineRegions(Module& module) {
  module.entry = Outliner(module).Outlined(module.entry);
  module.RemoveUncalledComputations();
}

Value InnerMarker(Builder& b, const Instruction& x) {
  Operands arrays = b.Leaves(b.Tuple(x.operands));
  for (size_t i = 0; const Cut& cut : CutsOf(b.module(), x)) {
    Value& array = arrays[i++];
    if (cut.sharding.is_replicated()) continue;
    if (EntersRegion(x)) {
      Value tile =
          b.Reshape(b.DynamicSlice(Table(b, cut.TileOfEachDevice()), 0, DeviceId(b), 1), {});
      array = b.Reshape(b.DynamicSlice(cut.Split(b, array), 0, tile, 1), cut.piece.dims);
    } else {
      const CollectiveAttrs among_copies{.groups = ReplicaGroups{cut.sharding.copies},
                                         .dimensions = {0},
                                         .mode = GroupMode::kFlattened,
                                         .form = CollectiveForm::kResolved};
      array = cut.Merge(b, b.Make(Op::kAllGather, {b.Reshape(array, Join(Dims{1}, array->dims()))},
                                  among_copies, array->shape));
    }
  }
  return b.FromLeaves(x.shape, arrays);
}

Value CallOnDevices(Builder& b, Computation* program, const Operands& operands, int64_t count) {
  return b.Make(Op::kOnDevices, operands, OnDevicesAttrs{count}, {}, {program});
}

}  // namespace hlorun
