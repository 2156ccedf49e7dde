// Runs one device's program as if it were the whole program that it was partitioned from.
#pragma once

#include "harness/experiment.h"

namespace hlorun {

// Both as they were read, with their counts of devices settled.
bool IsPartitionedFrom(const Module& partitioned, const Module& whole);

class Partitioning {
 public:
  struct Joined {
    // Where several devices hold an element, it has the one that is furthest from the expected.
    Literal value;
    std::string gaps;     // a line for each output that has elements which no device gives
    std::string devices;  // a line that names those with the largest differences
    std::string note;
  };

  // Fails with status 2 if nothing says how an input is cut.
  Partitioning(const Module& partitioned, const Module& whole, const CompileOptions& options);

  // The program of all devices, with a leading dimension of them in each array.
  const Module& stacked() const { return *stacked_; }
  // From the whole program's arguments to that one's, and from its result to the whole program's.
  Arguments Cut(const Arguments& arguments) const;
  Joined Join(const Literal& result, const Literal& expected) const;

 private:
  std::unique_ptr<Module> stacked_;
  int64_t count_;
  // By leaf. Where none is known for a result, its values have to tell.
  std::vector<Sharding> of_inputs_;
  std::vector<std::optional<Sharding>> of_results_;
};

}  // namespace hlorun
