#pragma once

#include <map>

#include "runtime/gpu/libraries/cublas.h"
#include "runtime/gpu/libraries/cudnn.h"

namespace hlorun {

// NVIDIA's libraries on one context, each opened by the first call that needs it, and the plans
// that they have made. Equal calls share their plans. The caller must hold a turn of the context.
class Libraries {
 public:
  Libraries(const Platform& platform, const CudaContext& context)
      : platform_(platform), context_(context) {}

  // The ways to run a call of which IsLibraryCall holds, best first: `count` of them, if there are
  // as many. Empty if its library refuses it or is not installed.
  std::vector<Engine> EnginesFor(const Instruction& call, bool allows_tf32, size_t count);

  // Null until a convolution has been asked for, or if it is not installed.
  const Cudnn* cudnn() const { return cudnn_ ? &*cudnn_ : nullptr; }

 private:
  struct Plans {
    size_t count_asked = 0;
    std::vector<Engine> engines;
  };

  std::vector<Engine> MakePlans(const Instruction& call, bool allows_tf32, size_t count);

  const Platform& platform_;
  const CudaContext& context_;
  std::optional<Cudnn> cudnn_;
  std::optional<Cublas> cublas_;
  std::map<std::pair<std::string, bool>, Plans> plans_;  // by problem, and whether TF32 is allowed
};

// All of a call that its plans depend on.
std::string ProblemOf(const Instruction& call);

}  // namespace hlorun
