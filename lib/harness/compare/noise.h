// Runs of the perturbed module, made as they are needed.
#pragma once

#include <map>

#include "harness/compare/array_noise.h"
#include "harness/compare/lineage.h"
#include "harness/experiment.h"

namespace hlorun {

// It compiles once, for the CPU whatever the experiment's backend. The same arguments give the same
// samples. Arrays are numbered by leaf, with those of the outfeed after those of the result. Any
// method may fail with the status that a run would.
class Noise {
 public:
  // All must outlive it.
  Noise(const Experiment& experiment, const Module& module, const Arguments& arguments,
        bool allows_tf32);

  // The CPU with its usual passes, and otherwise as the experiment is. It has no host state.
  static Experiment OnCpu(const Experiment& experiment);

  Lineage LineageOf(int64_t array) const;
  // Makes the runs that these arrays lack, so that each has at least so many of each kind.
  void Measure(const Dims& arrays, Effort effort);
  // Runs in which the array had another shape, or was not sent, are left out.
  Samples SamplesOf(int64_t array, const Dims& dims, Effort effort) const;
  // Once the arguments or the experiment's host state have changed.
  void Forget() { samples_.clear(); }

 private:
  std::vector<Literal> RunOnce(int64_t number, bool is_loud);

  const Experiment& experiment_;
  const Module& module_;
  const Arguments& arguments_;
  bool allows_tf32_;
  Experiment cpu_;
  std::unique_ptr<Module> plain_;
  std::vector<Lineage> lineages_;
  std::unique_ptr<const Program> program_;
  std::unique_ptr<Run> run_;
  std::map<int64_t, Samples> samples_;
};

}  // namespace hlorun
