// For readers of other formats: names and annotations as HLO text has them, so that every module
// prints and reads back.
#pragma once

#include <string>
#include <string_view>

#include "ir/module.h"

namespace hlorun {

// With '_' for each character that a name cannot hold.
std::string AsName(std::string_view name);
// With its escapes, and without its quotes.
std::string Escape(std::string_view bytes);
std::string Unescape(std::string_view escaped);
// The bytes of a value that Annotate has kept.
std::string BytesOfAnnotation(std::string_view value);

struct SourceOrigin {
  std::string op_name, file;
  int64_t line = 0;
};
void AnnotateWithOrigin(Module& module, Instruction& x, const SourceOrigin& origin);

// `value` is kept as it is if it is one bracketed value, and else in quotes.
void Annotate(Module& module, Instruction& x, std::string_view name, std::string value);

// Keeps the text to print and, if `x` is a custom call, the bytes for its target to read.
void SetBackendConfig(Module& module, Instruction& x, std::string bytes);

}  // namespace hlorun
