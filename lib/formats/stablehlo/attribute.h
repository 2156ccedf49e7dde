// An attribute is only a place in the text until an op's rule asks for it as a number, a list or
// the like. Each of those takes every spelling, pretty or generic, and fails with status 2 at that
// place.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/reading/scanner.h"
#include "ir/attributes/fields.h"
#include "ir/attributes/products.h"

namespace hlorun::stablehlo {

class Dictionary;

class Attribute {
 public:
  // `is_unit` is for a name with no value, which stands for true.
  explicit Attribute(Location where, bool is_unit = false) : where_(where), is_unit_(is_unit) {}

  Location location() const { return where_; }
  // A scanner that stands at the value.
  Scanner Open() const;
  std::string_view Text() const;

  int64_t Integer() const;
  float Float() const;
  bool Bool() const;
  // `[1, 2]`, `array<i64: 1, 2>` or `dense<[1, 2]> : tensor<2xi64>`, flattened. True is 1.
  Dims Integers() const;
  // `[1] x [0]`
  std::pair<Dims, Dims> IntegersOfBothSides() const;
  // Without its escapes. A symbol gives its name.
  std::string String() const;
  // `LT` or `#stablehlo<comparison_direction LT>`
  std::string_view Keyword() const;
  // `{a = 1}`, `<a = 1>` or `#stablehlo.dot<a = 1>`
  Dictionary Fields() const;
  std::vector<Attribute> Items() const;
  // `[b, 0, f]x[0, i, o]->[b, 0, f]`, or `raw` and the fields that Dictionary::Labels reads.
  ConvolutionLabels Labels() const;

 private:
  Location where_;
  bool is_unit_;
};

class Dictionary {
 public:
  using Names = std::initializer_list<std::string_view>;

  Dictionary() = default;
  // `owner` is where a missing entry is reported.
  explicit Dictionary(Location owner) : owner_(owner) {}

  void Add(std::string_view name, Attribute value) { entries_.emplace_back(name, value); }
  void EraseIf(bool (*holds)(const Attribute&)) {
    std::erase_if(entries_, [&](const auto& entry) { return holds(entry.second); });
  }
  // Reads `a = 1, b` and the bracket that ends it.
  void ParseUntil(Scanner& scanner, char close);

  // The generic form and the pretty one often have names of their own for the same entry. The first
  // name that is there wins.
  std::optional<Attribute> Find(Names names) const;
  Attribute Need(Names names) const;
  // Fails with status 3 at an entry of any other name.
  void RequireOnly(Names names) const;
  // These give nothing, 0 and false for an entry that is left out.
  Dims Integers(Names names) const;
  int64_t Integer(Names names) const;
  bool Bool(Names names) const;
  std::vector<Attribute> Items(Names names) const;
  // The fields of such an entry. VHLO has no such groups, and has their fields right here.
  Dictionary Group(Names names) const;
  // From `input_batch_dimension` and the like.
  ConvolutionLabels Labels() const;

 private:
  Location owner_;
  std::vector<std::pair<std::string_view, Attribute>> entries_;
};

// A value without any `: type` after it.
void SkipValue(Scanner& scanner);

}  // namespace hlorun::stablehlo
