// A compiled module never changes, so any number of runs can share one, on any threads and devices.
// What a run changes belongs to that run:
//
//   const auto program = Compile(std::move(module), device, options);
//   const auto run = program->NewRun(device);
//   run->Upload(arguments);
//   const Literal result = run->Download(run->Execute(host));
#pragma once

#include "ir/host_state.h"
#include "runtime/device.h"
#include "runtime/plan.h"
#include "runtime/signature.h"

namespace hlorun {

class Program;

// What each device runs, for the calls of ir/on_devices.h to one computation.
struct DeviceProgram {
  const Computation* computation;
  std::shared_ptr<const Program> program;
  int64_t device_count;
  std::vector<bool> is_stacked;  // for each leaf of the operands
};

// A module as a backend takes it, and the signature that the user's module had.
struct LoweredModule {
  std::unique_ptr<Module> module;
  Signature signature;
  std::vector<DeviceProgram> device_programs;
  Ranks* ranks = nullptr;  // that share those devices. They must outlive the program's runs
  // For the check of memory: how many runs there will be at once, and what else they need.
  int64_t copies = 1;
  double other_bytes = 0;
};

// One execution of one kernel.
struct KernelRun {
  const Instruction* instruction;  // a fusion, or a loop's own steps
  double start_ms, duration_ms;
  std::optional<int64_t> device;
};

class Run;

class Program {
 public:
  explicit Program(LoweredModule lowered) : lowered_(std::move(lowered)) {}
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  virtual ~Program() = default;

  const Module& module() const { return *lowered_.module; }
  const Signature& signature() const { return lowered_.signature; }
  const std::vector<DeviceProgram>& device_programs() const { return lowered_.device_programs; }
  Ranks* ranks() const { return lowered_.ranks; }
  // Null for the interpreter.
  virtual const Plan* plan() const { return nullptr; }

  // The device must be of the backend that this was compiled for. Both must outlive the run.
  virtual std::unique_ptr<Run> NewRun(Device& device) const = 0;

 private:
  LoweredModule lowered_;
};

// A program's working memory on one device. It executes any number of times, for one thread at a
// time.
class Run {
 public:
  Run(const Program& program, Device& device) : program_(program), device_(device) {}
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  virtual ~Run() = default;

  // The leaves of the lowered module's parameters, which are never written.
  void SetArguments(DeviceBuffers arguments) { arguments_ = std::move(arguments); }
  // Returns the leaves of the result, once they are complete. They keep their values for as long as
  // they are held, except that one which is just an argument lasts as that argument does.
  virtual DeviceBuffers Execute(HostState& host) = 0;

  // For values on the host, with the shapes that the user's module has.
  void Upload(std::span<const Literal> arguments);
  Literal Download(const DeviceBuffers& results) const;

  // Executes once more, timing each kernel. Empty if the backend cannot. `results` may be null.
  virtual std::vector<KernelRun> Profile(HostState&, DeviceBuffers* /*results*/) { return {}; }
  // The names of the ways in which the work has been done, once for each use: see docs/testing.md.
  virtual std::vector<std::string_view> Schedules() const { return {}; }

 protected:
  const Program& program() const { return program_; }
  Device& device() const { return device_; }
  const DeviceBuffers& arguments() const { return arguments_; }

 private:
  const Program& program_;
  Device& device_;
  DeviceBuffers arguments_, uploaded_;
};

}  // namespace hlorun
