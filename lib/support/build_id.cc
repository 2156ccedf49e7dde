#include "support/build_id.h"

#include <link.h>

#include <bit>
#include <span>

#include "support/arithmetic.h"

namespace hlorun {
namespace {

// A note is its header, its owner's name and its contents, each padded to four bytes.
std::string_view BuildIdAmong(std::string_view notes) {
  constexpr int64_t kNoteAlignment = 4;
  while (notes.size() >= sizeof(ElfW(Nhdr))) {
    const auto& header = *reinterpret_cast<const ElfW(Nhdr)*>(notes.data());
    const size_t contents = sizeof(header) + RoundUp(header.n_namesz, kNoteAlignment);
    if (header.n_type == NT_GNU_BUILD_ID) return notes.substr(contents, header.n_descsz);
    notes.remove_prefix(contents + RoundUp(header.n_descsz, kNoteAlignment));
  }
  return {};
}

}  // namespace

std::string_view BuildId() {
  std::string_view id;
  // The program itself is visited first, and returning 1 skips its libraries.
  const auto visit = [](dl_phdr_info* program, size_t, void* result) {
    auto& found = *static_cast<std::string_view*>(result);
    for (const auto& segment : std::span(program->dlpi_phdr, program->dlpi_phnum)) {
      if (segment.p_type != PT_NOTE || !found.empty()) continue;
      found = BuildIdAmong(
          {std::bit_cast<const char*>(program->dlpi_addr + segment.p_vaddr), segment.p_memsz});
    }
    return 1;
  };
  dl_iterate_phdr(visit, &id);
  return id;
}

}  // namespace hlorun
