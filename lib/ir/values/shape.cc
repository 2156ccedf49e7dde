#include "ir/values/shape.h"

#include <fmt/format.h>

namespace hlorun {
namespace {

std::string ToString(const LayoutDetails& details) {
  std::string text = details.tiles.empty() ? ":" : ":T";
  for (const Dims& tile : details.tiles) {
    std::vector<std::string> sizes;
    for (const int64_t size : tile)
      sizes.push_back(size == LayoutDetails::kCombined ? "*" : fmt::to_string(size));
    text += fmt::format("({})", fmt::join(sizes, ","));
  }
  if (details.tail_alignment != 1) text += fmt::format("L({})", details.tail_alignment);
  if (details.element_bits != 0) text += fmt::format("E({})", details.element_bits);
  if (details.memory_space != 0) text += fmt::format("S({})", details.memory_space);
  return text + details.others;
}

void AppendShape(const Shape& shape, bool with_layout, std::string& text) {
  if (shape.is_tuple() || shape.type == Type::kBuffer) {
    text += shape.is_tuple() ? "(" : "b(";
    for (const Shape& element : shape.elements) {
      if (&element != shape.elements.data()) text += ", ";
      AppendShape(element, with_layout, text);
    }
    text += ')';
    return;
  }
  text += Name(shape.type);
  text += '[';
  for (int64_t d = 0; d < shape.rank(); ++d) {
    if (d > 0) text += ',';
    if ((shape.bounded_dims >> d & 1) != 0) text += "<=";
    text += shape.dims[d] == Shape::kUnbounded ? "?" : std::to_string(shape.dims[d]);
  }
  text += ']';
  if (with_layout && !(shape.minor_to_major.empty() && shape.layout_details.is_default())) {
    fmt::format_to(std::back_inserter(text), "{{{}{}}}", fmt::join(shape.minor_to_major, ","),
                   shape.layout_details.is_default() ? "" : ToString(*shape.layout_details));
  }
}

void AppendLeaves(const Shape& shape, std::vector<const Shape*>& leaves) {
  if (!shape.is_tuple()) return leaves.push_back(&shape);
  for (const Shape& element : shape.elements) AppendLeaves(element, leaves);
}

Dims MemoryStrides(const Shape& shape) {
  const Dims order = shape.MajorToMinor();
  Dims strides(shape.rank());
  Place(strides, order, RowMajorStrides(Pick(shape.dims, order)));
  return strides;
}

// The way from logical row-major order to memory, as (size, stride) runs merged where they can be.
std::vector<std::pair<int64_t, int64_t>> MemoryRuns(const Shape& shape) {
  const Dims strides = MemoryStrides(shape);
  std::vector<std::pair<int64_t, int64_t>> runs;
  for (int64_t d = 0; d < shape.rank(); ++d) {
    if (shape.dims[d] == 1) continue;
    if (!runs.empty() && runs.back().second == strides[d] * shape.dims[d]) {
      runs.back() = {runs.back().first * shape.dims[d], strides[d]};
    } else {
      runs.emplace_back(shape.dims[d], strides[d]);
    }
  }
  return runs;
}

// The sizes in memory order, with as many leading ones as a tile of this rank needs.
Dims SizesUnderTile(const Shape& shape, int64_t tile_rank) {
  return Join(Dims(std::max<int64_t>(tile_rank - shape.rank(), 0), 1),
              Pick(shape.dims, shape.MajorToMinor()));
}

// Tiles that only cut rows into pieces move nothing, unless one row is padded and another follows.
bool TilesKeepOrder(const Shape& shape) {
  const int64_t row = SizesUnderTile(shape, 1).back();
  int64_t piece = row;
  for (const Dims& tile : shape.layout_details->tiles) {
    const bool is_flat =
        std::all_of(tile.begin(), tile.end() - 1, [](int64_t n) { return n == 1; });
    const bool is_whole_array = &tile == shape.layout_details->tiles.data() && row == shape.size();
    if (!is_flat || tile.back() <= 0 || (piece % tile.back() != 0 && !is_whole_array)) return false;
    piece = tile.back();
  }
  return true;
}

}  // namespace

Shape Shape::Tuple(std::vector<Shape> elements) {
  Shape tuple;
  tuple.elements = std::move(elements);
  return tuple;
}

Shape Shape::TupleUnlessSingle(std::vector<Shape> elements) {
  return elements.size() == 1 ? elements[0] : Tuple(std::move(elements));
}

Shape Shape::WithType(Type element_type) const {
  Shape changed = *this;
  changed.type = element_type;
  if (element_type != type) changed.layout_details = {};  // they may give an element size
  return changed;
}

Dims Shape::MajorToMinor() const {
  if (minor_to_major.empty()) return Sequence(rank());
  return Dims(minor_to_major.rbegin(), minor_to_major.rend());
}

std::vector<const Shape*> Shape::Leaves() const {
  std::vector<const Shape*> leaves;
  AppendLeaves(*this, leaves);
  return leaves;
}

int64_t Shape::TotalBytes() const {
  int64_t total = 0;
  for (const Shape* leaf : Leaves()) total = CappedSum(total, leaf->bytes());
  return total;
}

int64_t Shape::LeafCount() const {
  if (!is_tuple()) return 1;
  int64_t count = 0;
  for (const Shape& element : elements) count += element.LeafCount();
  return count;
}

bool Shape::HasUnboundedDims() const {
  return AnyPart([](const Shape& part) { return Contains(part.dims, kUnbounded); });
}

bool Compatible(const Shape& a, const Shape& b) {
  return a.type == b.type && a.dims == b.dims &&
         std::ranges::equal(a.elements, b.elements, Compatible);
}

std::string ToString(const Shape& shape) {
  std::string text;
  AppendShape(shape, /*with_layout=*/false, text);
  return text;
}

std::string ToStringWithLayout(const Shape& shape) {
  std::string text;
  AppendShape(shape, /*with_layout=*/true, text);
  return text;
}

bool ReshapeIsBitcast(const Shape& from, const Shape& to) {
  return from.type == to.type && from.size() == to.size() &&
         (from.size() == 0 || MemoryRuns(from) == MemoryRuns(to));
}

bool TransposeIsBitcast(const Shape& from, const Shape& to, const Dims& permutation) {
  return from.type == to.type && Pick(permutation, to.MajorToMinor()) == from.MajorToMinor();
}

bool TilesAreImmaterial(const Shape& from, const Shape& to) {
  if (from.size() <= 1 || (TilesKeepOrder(from) && TilesKeepOrder(to))) return true;
  const std::vector<Dims>& tiles = from.layout_details->tiles;
  if (tiles != to.layout_details->tiles || BitWidth(from.type) != BitWidth(to.type)) return false;
  // Equal tiles move equal elements if they cut the same minor dimensions at the same places.
  const Dims& tile = tiles[0];
  const int64_t rank = std::ssize(tile);
  const Dims a = SizesUnderTile(from, rank), b = SizesUnderTile(to, rank);
  if (a == b) return true;
  const auto is_plain = [&](const Dims& other) {
    return std::ssize(other) <= rank && std::ranges::min(other) > 0;
  };
  if (!std::ranges::all_of(tiles, is_plain)) return false;
  const int64_t a_rows = a.end()[-rank], b_rows = b.end()[-rank];
  return std::equal(a.end() - rank + 1, a.end(), b.end() - rank + 1) &&
         (a_rows == b_rows || (a_rows % tile[0] == 0 && b_rows % tile[0] == 0));
}

std::vector<ReshapeGroup> ReshapeGroups(const Dims& from, const Dims& to) {
  std::vector<ReshapeGroup> groups;
  int64_t from_size = 1, to_size = 1;
  for (size_t f = 0, t = 0; f < from.size() || t < to.size();) {
    const bool take_from = f < from.size() && from_size <= to_size;
    const size_t d = take_from ? f++ : t++;
    const int64_t size = take_from ? from[d] : to[d];
    if (size == 1) continue;
    if (from_size == to_size) groups.emplace_back();
    (take_from ? groups.back().from : groups.back().to).push_back(static_cast<int64_t>(d));
    (take_from ? from_size : to_size) *= size;
  }
  return groups;
}

}  // namespace hlorun
