// MLIR text as a tree, in which the pretty and the generic form of an op look alike.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "formats/stablehlo/attribute.h"
#include "formats/stablehlo/elements.h"

namespace hlorun::stablehlo {

// Unique in its file. The results of an op have consecutive ones.
using ValueId = int64_t;

struct Operation;

struct Argument {
  ValueId id = 0;
  std::string_view name;
  Shape shape;
  Location location;
  std::optional<Location> origin;       // inside its `loc(...)`
  std::optional<Attribute> attributes;  // in a function's pretty form
};

struct Region {
  std::vector<Argument> arguments;
  std::vector<Operation> operations;  // without the return
  std::vector<ValueId> results;
  std::vector<ValueId> captures;  // what it uses of the regions around it
  Location end;
  bool returns = false;
};

struct Operation {
  std::string_view dialect, name;
  Location location;
  std::optional<Location> origin;

  std::string_view result_name;
  ValueId first_result = 0;
  std::vector<Shape> result_shapes;
  std::vector<std::optional<Attribute>> result_attributes;  // in a function's pretty form

  std::vector<ValueId> operands;
  Dictionary attributes;
  std::vector<Attribute> keywords;  // of a pretty form: the `LT` of a compare
  std::vector<Region> regions;
};

using Aliases = absl::flat_hash_map<std::string_view, Location, std::hash<std::string_view>>;

struct File {
  std::vector<Operation> operations;
  Aliases aliases;
  Resources resources;
};

// Fails with status 2 at the first thing that is wrong, or with 3 at an op of another dialect.
File ParseFile(const Source& source);

}  // namespace hlorun::stablehlo
