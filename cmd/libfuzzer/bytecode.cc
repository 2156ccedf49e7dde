// MLIR's bytecode, and the files of jax.export.
#include "formats/stablehlo/reader.h"
#include "reader_target.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace hlorun;
  const InputFile file(Source{"given", {data, data + size}});
  if (!stablehlo::IsBinary(file.contents())) return -1;
  fuzz::ReadAndReprint(file, {.sizes = {{"b", 2}, {"n", 3}}});
  return 0;
}
