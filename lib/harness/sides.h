// A side is a module on a backend, or stored values. Goldens, references, other modules and the
// stages of a bisection are all sides, and so are all compared by the same code.
#pragma once

#include "harness/compare/judge.h"
#include "harness/inputs/inputs.h"
#include "harness/partitioning.h"

namespace hlorun {

struct Outcome {
  Literal value;
  std::optional<std::vector<Literal>> outfeed;  // nothing where none is known
  std::span<const WrittenDigits> digits;        // of each array of a value that was given as text
  // Set while `value` is still in the pieces of a partitioned program's devices.
  const Partitioning* partitioning = nullptr;
  double run_ms = 0;
};

// What gives a result for each iteration.
class Side {
 public:
  explicit Side(std::string name) : name_(std::move(name)) {}
  virtual ~Side() = default;

  const std::string& name() const { return name_; }
  // The module that gives its values. Null for stored ones.
  virtual const Module* module() const { return nullptr; }
  // How it is run. Null for stored values.
  virtual const Experiment* experiment() const { return nullptr; }
  virtual Outcome Run(const Iteration& iteration) = 0;

 private:
  std::string name_;
};

// The iteration's golden.
class StoredSide : public Side {
 public:
  using Side::Side;
  Outcome Run(const Iteration& iteration) override {
    return {.value = iteration.golden, .digits = iteration.golden_details.digits};
  }
};

// A module on a backend.
class CompiledSide : public Side {
 public:
  // It takes and gives the arrays of `whole`. So `subject` must have the same, or be partitioned
  // from it; otherwise this fails with status 2. Both must outlive it.
  CompiledSide(std::string name, Experiment experiment, const Subject& subject,
               const Subject& whole, bool hides_constants = false);

  const Module* module() const override { return &module_; }
  const Experiment* experiment() const override { return &experiment_; }
  Outcome Run(const Iteration& iteration) override;

  bool is_partitioned() const { return partitioning_.has_value(); }
  Device& device() const { return experiment_.device(); }
  // Each is made on first use.
  const Program& Compiled();
  hlorun::Run& Loaded();
  DeviceBuffers Upload(const Arguments& arguments);

 private:
  const Experiment experiment_;
  const Module& module_;
  const Shape& result_shape_;
  const bool hides_constants_;
  std::optional<Partitioning> partitioning_;
  Arguments constants_;  // that have become parameters
  std::unique_ptr<const Program> program_;
  std::unique_ptr<hlorun::Run> run_;
};

// If `actual` is in pieces, they are joined first.
Comparison Compare(Judge& judge, Outcome& actual, const Outcome& expected);

}  // namespace hlorun
