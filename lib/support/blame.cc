#include "support/blame.h"

#include <sys/mman.h>

#include "support/error.h"

namespace hlorun {
namespace {

BlameNote unshared{};
BlameNote* current = &unshared;

void Write(std::string_view text, auto& field) {
  field[text.copy(field.data(), field.size() - 1)] = 0;
}

}  // namespace

std::shared_ptr<BlameNote> BlameNote::Shared() {
  void* page =
      mmap(nullptr, sizeof(BlameNote), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) MachineFailure("not enough memory to start a process");
  return {static_cast<BlameNote*>(page), [](BlameNote* note) { munmap(note, sizeof(*note)); }};
}

void BlameNote::KeepIn(BlameNote& note) { current = &note; }
bool BlameNote::NamesAnyone() { return current->plugin[0] != 0; }

InsidePlugin::InsidePlugin(std::string_view plugin, std::string_view activity) {
  Write(plugin, current->plugin);
  Write(activity, current->activity);
}

InsidePlugin::~InsidePlugin() { current->activity[0] = 0; }

}  // namespace hlorun
