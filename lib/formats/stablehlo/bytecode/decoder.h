// Spells the attributes and types of bytecode as MLIR's text does, so that rules read both alike.
#pragma once

#include "formats/reading/text_forms.h"
#include "formats/stablehlo/bytecode/container.h"
#include "formats/stablehlo/elements.h"
#include "support/input_file.h"

namespace hlorun::stablehlo::bytecode {

// Each takes an index into its table. A code that is not known fails with status 3.
class Decoder {
 public:
  Decoder(const Container& container, const InputFile& file) : container_(container), file_(file) {}

  std::string AttributeText(uint64_t index);
  std::string TypeText(uint64_t index);
  // The names in a dictionary, with the indices of their values.
  std::vector<std::pair<std::string_view, uint64_t>> Entries(uint64_t index);
  // Nothing for an attribute that is no dense array. A large one stays in the file.
  std::optional<Elements> ElementsAt(uint64_t index);
  SourceOrigin Origin(uint64_t index);

 private:
  // Entries may refer to themselves, or twice each to the one before.
  std::string Guarded(const Container::Entry& entry,
                      std::string (Decoder::*decode)(std::string_view, Cursor&));
  std::string DecodeAttribute(std::string_view dialect, Cursor& in);
  std::string DecodeType(std::string_view dialect, Cursor& in);
  std::string BuiltinAttribute(uint64_t code, Cursor& in);
  std::string VhloAttribute(uint64_t code, Cursor& in);
  std::string ShardyAttribute(uint64_t code, Cursor& in);
  std::string BuiltinType(uint64_t code, Cursor& in);
  std::string VhloType(uint64_t code, Cursor& in);

  // These read what they spell.
  std::string NextAttribute(Cursor& in) { return AttributeText(in.Number()); }
  std::string NextType(Cursor& in) { return TypeText(in.Number()); }
  std::string NextString(Cursor& in);
  std::string Optional(Cursor& in, std::string_view prefix);
  std::string List(Cursor& in, std::string (Decoder::*item)(Cursor&) = &Decoder::NextAttribute);
  std::string NextEntry(Cursor& in);
  std::string NextSharding(Cursor& in);
  std::string Number(Cursor& in);
  std::string Tensor(Cursor& in, bool has_encoding);
  std::string Quantized(Cursor& in, bool is_per_axis);
  Elements NextElements(Cursor& in);
  std::string_view StringAt(uint64_t index);

  const Container& container_;
  const InputFile& file_;
  int depth_ = 0;
  size_t spelled_bytes_ = 0;
};

}  // namespace hlorun::stablehlo::bytecode
