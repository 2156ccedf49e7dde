// StableHLO text, and the search for a module in pasted text that any failure leads to.
#include "reader_target.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace hlorun;
  fuzz::ReadAndReprint(InputFile(Source{"given", {data, data + size}}));
  return 0;
}
