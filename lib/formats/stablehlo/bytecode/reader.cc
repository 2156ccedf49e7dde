#include "formats/stablehlo/bytecode/reader.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include "formats/stablehlo/bytecode/decoder.h"
#include "formats/stablehlo/versions.h"
#include "ir/limits.h"

namespace hlorun::stablehlo::bytecode {
namespace {

// Which parts an op has. They come in another order.
enum Part : uint8_t {
  kAttributes = 1,
  kResults = 2,
  kOperands = 4,
  kSuccessors = 8,
  kRegions = 16,
  kUseOrders = 32,
  kProperties = 64
};

class Reader {
 public:
  Reader(std::string_view bytes, const InputFile& input, Source& source)
      : container_(bytes),
        decoder_(container_, input),
        source_(source),
        steps_left_(kMaxSpelledBytes + kMaxSpelledBytesPerByte * bytes.size()) {
    const std::string producer = Escape(container_.producer.substr(0, 40));
    file_.version = std::string(absl::StripPrefix(producer, "StableHLO_v"));
    source_.places = {"the module"};
  }

  File Read() && {
    Region top;
    open_.push_back({});
    ReadBlock(container_.operations, top);
    file_.operations = std::move(top.operations);
    return std::move(file_);
  }

 private:
  struct Slot {
    ValueId id = -1;  // until it has been defined
    size_t depth = 0;
  };
  // Values are numbered from the nearest isolated op on, and a region's come before its inner
  // ones'.
  struct OpenRegion {
    Region* region = nullptr;  // null for one that sees nothing outside it
    size_t first_slot = 0, next_slot = 0, end_slot = 0;
    absl::flat_hash_set<ValueId> captured = {};
  };

  // For work that a few bytes can ask for again and again.
  void Spend(size_t steps) {
    if (steps > steps_left_) Damaged("it stands for far more than its size");
    steps_left_ -= steps;
  }

  ValueId Define() {
    OpenRegion& own = open_.back();
    if (own.next_slot == own.end_slot) Damaged("a region has more values than it says");
    slots_[own.next_slot++] = {file_.value_count, open_.size()};
    return file_.value_count++;
  }

  ValueId Use(uint64_t number) {
    const std::span visible = std::span(slots_).subspan(open_.back().first_slot);
    const auto [id, depth] = At(visible, number);
    if (id < 0) Damaged("a value is used before it is made");
    for (OpenRegion& inner : std::span(open_).subspan(depth)) {
      if (inner.region == nullptr) Damaged("a function uses a value from outside it");
      if (inner.captured.insert(id).second) inner.region->captures.push_back(id);
      Spend(1);
    }
    return id;
  }

  const ValueType& TypeAt(uint64_t index) {
    if (!types_.contains(index)) {
      const Source text{"a type", decoder_.TypeText(index)};
      Scanner scanner(text);
      types_[index] = ParseType(scanner);
    }
    const ValueType& type = types_[index];
    Spend(type.shape.is_tuple() ? sizeof(Shape) * ToString(type.shape).size() : 1);
    return type;
  }

  void AddAttribute(Operation& op, std::string_view name, uint64_t index) {
    Spend(sizeof(Attribute));
    if (name == "function_type") return;
    const bool is_constant = name == "value";
    auto known = attributes_.find(std::pair(index, is_constant));
    if (known == attributes_.end()) {
      const std::optional<Elements> elements =
          is_constant ? decoder_.ElementsAt(index) : std::nullopt;
      const std::string text =
          elements ? file_.resources.Add(*elements) : decoder_.AttributeText(index);
      known = attributes_.emplace(std::pair(index, is_constant), file_.Spell(text)).first;
    }
    op.attributes.Add(name, known->second);
  }

  Location OriginAt(uint64_t index) {
    size_t& known = At(origins_, index);
    if (known == SIZE_MAX) {
      known = file_.origins.size();
      const SourceOrigin& origin = file_.origins.emplace_back(decoder_.Origin(index));
      Spend(origin.file.size() + origin.op_name.size());
    }
    return {nullptr, known};
  }

  static std::string Described(const Container::OpName& op, const SourceOrigin& origin) {
    std::string text = fmt::format("{}.{}", op.dialect, op.name);
    if (!origin.file.empty())
      fmt::format_to(std::back_inserter(text), " at {}:{}", origin.file, origin.line);
    if (!origin.op_name.empty()) text.append(" (").append(origin.op_name).append(")");
    std::ranges::replace_if(text, absl::ascii_iscntrl, '?');
    return text;
  }

  Operation Start(uint64_t name_index, uint64_t location_index) {
    const auto [dialect, name] = At(container_.op_names, name_index);
    const Location origin = OriginAt(location_index), where{&source_, source_.places.size()};
    Spend(source_.places.emplace_back(Described({dialect, name}, file_.origins[origin.offset]))
              .size());
    if (dialect == "stablehlo" || dialect == "func")
      Unsupported(where,
                  "this bytecode is no portable artifact, which would be in VHLO; hlorun reads "
                  "those, and text");
    return {.dialect = dialect,
            .name = name,
            .location = where,
            .origin = origin,
            .attributes = Dictionary(where)};
  }

  void ReadProperties(Operation& op, Cursor in) {
    for (std::string_view name : PropertiesOf(op, file_)) {
      const bool is_optional = name.ends_with('?');
      if (is_optional) name.remove_suffix(1);
      const auto [index, is_there] = is_optional ? in.Flagged() : std::pair(in.Number(), true);
      if (is_there) AddAttribute(op, name, index);
    }
  }

  static void SkipUseOrders(Cursor& in, size_t value_count) {
    for (uint64_t left = value_count > 1 ? in.Count() : 1; left > 0; --left) {
      if (value_count > 1) in.Number();
      for (uint64_t uses = in.Flagged().first; uses > 0; --uses) in.Number();
    }
  }

  void ReadParts(Cursor& in, uint8_t parts, Operation& op) {
    if ((parts & kAttributes) != 0) {
      for (const auto& [name, index] : decoder_.Entries(in.Number())) AddAttribute(op, name, index);
    }
    if ((parts & kProperties) != 0)
      ReadProperties(op, Cursor(At(container_.properties, in.Number())));
    for (uint64_t left = (parts & kResults) != 0 ? in.Count() : 0; left > 0; --left)
      op.AddResult(TypeAt(in.Number()));
    for (uint64_t left = (parts & kOperands) != 0 ? in.Count() : 0; left > 0; --left)
      op.operands.push_back(Use(in.Number()));
    if ((parts & kSuccessors) != 0) Unsupported({}, "a jump to another block is not supported");
    if ((parts & kUseOrders) != 0) SkipUseOrders(in, op.result_shapes.size());
    if ((parts & kRegions) == 0) return;
    const auto [count, is_isolated] = in.Flagged();
    const bool is_apart = is_isolated && container_.format >= kWithNestedSections;
    Cursor apart = is_apart ? in.Section().second : Cursor();
    for (uint64_t i = 0; i < count; ++i) ReadRegion(is_apart ? apart : in, op, is_isolated);
  }

  Operation ReadOperation(Cursor& in) {
    const uint64_t name = in.Number();
    const uint8_t parts = in.Byte();
    Operation op = Start(name, in.Number());
    try {
      ReadParts(in, parts, op);
    } catch (const Error& error) {
      if (error.where().source == &source_) throw;
      throw Error(error.status(), op.location,
                  error.status() == ExitStatus::kUnsupported ? error.cause() + BothVersions(file_)
                                                             : error.cause());
    }
    op.first_result = file_.value_count;
    for (size_t i = 0; i < op.result_shapes.size(); ++i) Define();
    Settle(op, file_);
    return op;
  }

  void ReadRegion(Cursor& in, Operation& op, bool is_isolated) {
    Region region{.end = op.location};
    const uint64_t block_count = in.Number();
    Spend(sizeof(Region));
    if (block_count > 1) Unsupported({}, "a region of several blocks is not supported");
    if (open_.size() > kMaxNesting) Damaged("its regions nest too deeply");
    if (block_count == 1) {
      const size_t first = slots_.size(), count = in.Count();
      Spend(count * sizeof(Slot));
      slots_.resize(first + count);
      const bool is_symbol = op.name.starts_with("func") || op.name == "module";
      open_.push_back({is_symbol ? nullptr : &region, is_isolated ? first : open_.back().first_slot,
                       first, slots_.size()});
      ReadBlock(in, region);
      open_.pop_back();
      slots_.resize(first);
    }
    op.regions.push_back(std::move(region));
  }

  void ReadBlock(Cursor& in, Region& region) {
    const auto [op_count, has_arguments] = in.Flagged();
    for (uint64_t left = has_arguments ? in.Count() : 0; left > 0; --left) {
      const auto [type_index, has_origin] = container_.format < kWithoutUnknownLocations
                                                ? std::pair(in.Number(), true)
                                                : in.Flagged();
      Argument& argument = region.arguments.emplace_back(
          Argument{.id = Define(), .type = TypeAt(type_index), .location = region.end});
      if (has_origin) argument.origin = OriginAt(in.Number());
    }
    if (has_arguments && container_.format >= kWithUseOrders && in.Byte() != 0)
      SkipUseOrders(in, region.arguments.size());
    Spend(std::min<uint64_t>(op_count, UINT32_MAX) * sizeof(Operation));
    region.operations.reserve(op_count);
    for (uint64_t i = 0; i < op_count; ++i) {
      if (region.returns) Damaged("an op follows a return");
      region.Append(ReadOperation(in));
    }
  }

  Container container_;
  Decoder decoder_;
  Source& source_;
  size_t steps_left_;
  File file_;
  std::vector<Slot> slots_;
  std::vector<OpenRegion> open_;
  absl::flat_hash_map<uint64_t, ValueType> types_;
  absl::flat_hash_map<std::pair<uint64_t, bool>, Attribute> attributes_;
  std::vector<size_t> origins_ = std::vector(container_.attributes.size(), SIZE_MAX);
};

}  // namespace

File ReadFile(std::string_view bytes, const InputFile& input, Source& source) {
  return Reader(bytes, input, source).Read();
}

}  // namespace hlorun::stablehlo::bytecode
