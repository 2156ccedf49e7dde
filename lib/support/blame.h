// A plug-in runs in our process, so when that dies, only a note that outlives it can say whose
// fault it was.
#pragma once

#include <array>
#include <memory>
#include <string_view>

namespace hlorun {

struct BlameNote {
  // In memory that a child of fork shares.
  static std::shared_ptr<BlameNote> Shared();
  // Where this process writes, from now on.
  static void KeepIn(BlameNote& note);
  // Safe in a signal handler.
  static bool NamesAnyone();

  std::array<char, 512> plugin;   // the last that was entered, or empty
  std::array<char, 64> activity;  // empty once it has returned
};

class InsidePlugin {
 public:
  InsidePlugin(std::string_view plugin, std::string_view activity);
  InsidePlugin(const InsidePlugin&) = delete;
  InsidePlugin& operator=(const InsidePlugin&) = delete;
  ~InsidePlugin();
};

}  // namespace hlorun
