// A compiled module never changes, so any number of runs can share one, on any threads and devices.
// What a run changes belongs to that run:
//
//   const auto program = Compile(std::move(module), device, options);
//   const auto run = program->NewRun(device);
//   DeviceBuffers state = run->Upload(arguments);
//   for (int step = 0; step < 10; ++step) state = run->Execute(std::move(state), host);
//   const Literal result = run->Download(state);
#pragma once

#include "ir/host_state.h"
#include "runtime/device.h"
#include "runtime/plan.h"
#include "runtime/signature.h"

namespace hlorun {

class Program;
class Run;

// What each device runs, for one instruction of Op::kOnDevices.
struct DeviceProgram {
  const Instruction* call;
  std::shared_ptr<const Program> program;
};

// A module as a backend takes it, and the signature that the user's module had.
struct LoweredModule {
  std::unique_ptr<Module> module;
  Signature signature;
  std::vector<DeviceProgram> device_programs;
};

// A backend's machine code, as the way to make a run of it.
using RunFactory = std::function<std::unique_ptr<Run>(const Program&, Device&)>;

// A module as one backend has compiled it.
class Program {
 public:
  Program(LoweredModule lowered, std::optional<Plan> plan, RunFactory new_run)
      : lowered_(std::move(lowered)), plan_(std::move(plan)), new_run_(std::move(new_run)) {}
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  const Module& module() const { return *lowered_.module; }
  const Signature& signature() const { return lowered_.signature; }
  const std::vector<DeviceProgram>& device_programs() const { return lowered_.device_programs; }
  // Null if it has no steps of its own.
  const Plan* plan() const { return plan_ ? &*plan_ : nullptr; }

  // The device must be of the backend that this was compiled for. Both must outlive the run.
  std::unique_ptr<Run> NewRun(Device& device) const;

 private:
  LoweredModule lowered_;
  std::optional<Plan> plan_;
  RunFactory new_run_;
};

// A program's working memory on one device. It executes any number of times, for one thread at a
// time.
class Run {
 public:
  Run(const Program& program, Device& device) : program_(program), device_(device) {}
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  virtual ~Run() = default;

  // From the leaves of the parameters to those of the result, which keep their values for as long
  // as they are held. An argument that the module donates is written in place if nothing else holds
  // it, and is copied first otherwise. No other is written.
  DeviceBuffers Execute(DeviceBuffers arguments, HostState& host);
  // The same without the wait: the caller keeps what is left of `arguments` until it has
  // synchronized the device.
  virtual DeviceBuffers Enqueue(DeviceBuffers& arguments, HostState& host) = 0;
  // Makes the copies of donated arguments now, so that they are no part of an execution's time.
  virtual void CopyDonated(std::span<DeviceBuffer> /*arguments*/) {}

  // For values on the host, with the shapes that the user's module has.
  virtual DeviceBuffers Upload(std::span<const Literal> arguments);
  virtual Literal Download(const DeviceBuffers& results) const;
  Literal Evaluate(std::span<const Literal> arguments, HostState& host) {
    return Download(Execute(Upload(arguments), host));
  }

  // The names of the ways in which the work has been done, once for each use: see docs/testing.md.
  virtual std::vector<std::string_view> Schedules() const { return {}; }

  const Program& program() const { return program_; }
  Device& device() const { return device_; }

 private:
  const Program& program_;
  Device& device_;
  DeviceBuffers uploaded_;
};

}  // namespace hlorun
