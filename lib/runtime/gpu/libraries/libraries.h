#pragma once

#include <map>
#include <set>

#include "runtime/gpu/libraries/cub.h"
#include "runtime/gpu/libraries/library_table.h"

namespace hlorun {

// NVIDIA's libraries on one context, each opened by the first call that needs it, and the plans
// that they have made. Equal calls share their plans. The caller must hold a ScopedContext.
class Libraries {
 public:
  Libraries(const Platform& platform, const CudaContext& context)
      : platform_(platform), context_(context) {}

  // The ways to run a call of which IsLibraryCall holds, best first: `count` of them, if there are
  // as many. Empty if its library refuses it or is not installed or does not start.
  std::vector<Engine> EnginesFor(const Instruction& call, bool allows_tf32, size_t count);

  struct Started {
    std::unique_ptr<Library> library;  // null if it is not installed, or does not start
    int64_t version = 0;
  };
  const Started& For(const Instruction& call);

  // Null if this build lacks it, or it does not start.
  const Cub* OpenedCub();
  // Why libraries that are installed did not start, since the last call.
  std::vector<std::string> TakeFailures() { return std::exchange(failures_, {}); }

 private:
  struct Plans {
    size_t count_asked = 0;
    std::vector<Engine> engines;
  };

  // Calls `start` unless it has failed before.
  void TryToStart(std::string_view library, const std::function<void()>& start);

  const Platform& platform_;
  const CudaContext& context_;
  std::map<LibraryRoutine, Started> started_;
  std::optional<Cub> cub_;
  std::set<std::string_view> failed_;
  std::vector<std::string> failures_;
  std::map<std::pair<std::string, bool>, Plans> plans_;  // by problem, and whether TF32 is allowed
};

// All of a call that its plans depend on.
std::string ProblemOf(const Instruction& call);

}  // namespace hlorun
