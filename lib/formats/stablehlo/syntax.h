// MLIR as a tree, in which an op's pretty form, its generic one and its bytecode look alike.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "formats/reading/text_forms.h"
#include "formats/stablehlo/attribute.h"
#include "formats/stablehlo/elements.h"
#include "formats/stablehlo/types.h"

namespace hlorun::stablehlo {

// Unique in its file. The results of an op have consecutive ones.
using ValueId = int64_t;

struct Operation;

struct Argument {
  ValueId id = 0;
  std::string_view name;
  ValueType type;
  Location location;
  std::optional<Location> origin;             // inside its `loc(...)`
  std::optional<Attribute> attributes;        // of a function's
  std::vector<std::string> size_expressions;  // of an exported function's: "2*b"
};

struct Region {
  // A return ends it.
  void Append(Operation op);

  std::vector<Argument> arguments;
  std::vector<Operation> operations;  // without the return
  std::vector<ValueId> results;
  std::vector<ValueId> captures;  // what it uses of the regions around it
  Location end;
  bool returns = false;
};

struct Operation {
  void AddResult(const ValueType& type);
  // Null for a result that is not quantized.
  const Quantization* QuantizationOf(size_t i) const {
    return i < result_quantizations.size() ? result_quantizations[i].get() : nullptr;
  }

  std::string_view dialect, name;
  Location location;
  std::optional<Location> origin;

  std::string_view result_name;
  ValueId first_result = 0;
  std::vector<Shape> result_shapes;
  std::vector<std::shared_ptr<const Quantization>> result_quantizations;  // empty if none is
  std::vector<std::optional<Attribute>> result_attributes;                // of a function

  std::vector<ValueId> operands;
  Dictionary attributes;
  std::vector<Attribute> keywords;  // of a pretty form: the `LT` of a compare
  std::vector<Region> regions;
};

using Aliases = absl::flat_hash_map<std::string_view, Location, std::hash<std::string_view>>;

struct File {
  // An attribute that is in no text of the user's. No scanner may be at an earlier one.
  Attribute Spell(std::string_view text);

  std::vector<Operation> operations;
  Aliases aliases;
  std::vector<SourceOrigin>
      origins;  // of bytecode, where an origin has no source and its offset is an index here
  Resources resources;
  ValueId value_count = 0;
  std::string version;  // of StableHLO, if it says
  std::unique_ptr<Source> spelled = std::make_unique<Source>();
};

}  // namespace hlorun::stablehlo
