// .npy files, and the .npz archives around them. An array must survive being written and read
// again.
#include "formats/arrays/npy.h"

#include "formats/arrays/zip.h"
#include "target.h"

namespace hlorun {
namespace {

void ReadTwice(std::string_view file, Type expected) {
  const Literal array = ReadNpy("given", file, expected);
  const Npy npy(array);
  const std::string written = std::string(npy.pieces()[0]).append(npy.pieces()[1]);
  Check(fuzz::Succeeds([&] { return ReadNpy("written", written, array.type()) == array; }),
        "a written array reads back as itself");
}

}  // namespace
}  // namespace hlorun

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace hlorun;
  const std::string file = fuzz::TextOf(data, size);
  // The type that is asked for decides what raw bytes are.
  for (const Type expected : {Type::kOpaque, Type::kS4, Type::kF4E2M1FN, Type::kF8E4M3FN}) {
    fuzz::MustNotBreak([&] {
      if (!file.starts_with("PK")) return ReadTwice(file, expected);
      for (const ZipEntry& entry : ReadZip("given", file)) ReadTwice(entry.contents, expected);
    });
  }
  return 0;
}
