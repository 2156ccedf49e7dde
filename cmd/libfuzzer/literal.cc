// Literal text. Whatever is read must print as text that reads back to the same bits.
#include "formats/arrays/literal_parser.h"
#include "ir/printing/literal_printer.h"
#include "target.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace hlorun;
  fuzz::MustNotBreak([&] {
    for (const Literal& literal : ParseLiterals({"given", fuzz::TextOf(data, size)})) {
      const Source printed{"printed", ToString(literal)};
      Check(fuzz::Succeeds([&] { return ParseLiterals(printed)[0] == literal; }),
            "a printed literal reads back as itself");
    }
  });
  return 0;
}
