// Modules, snapshots and literals as protos: binary, framed, and in the text format.
#include "formats/arrays/literal_file.h"
#include "reader_target.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace hlorun;
  const InputFile file(Source{"given", {data, data + size}});
  fuzz::ReadAndReprint(file);
  LiteralDetails details;
  fuzz::AllowingRefusal([&] { ReadLiterals(file, {}, Role::kArguments, details); });
  return 0;
}
