// The host walks the steps, and waits for the device only to read a predicate or an outfeed.
#include "codegen/gpu/executable.h"

#include "codegen/gpu/kernels.h"

namespace hlorun::codegen::gpu {
namespace {

class GpuExecutable : public Executable {
 public:
  GpuExecutable(Shape result, Program program, std::unique_ptr<Device> device,
                std::shared_ptr<const void> image)
      : result_(std::move(result)),
        program_(std::move(program)),
        image_(std::move(image)),
        device_(std::move(device)) {
    device_->LoadModule(image_.get());
    for (const Routine& routine : program_.routines) {
      std::vector<Entry> entries;
      for (const Kernel& kernel : routine.kernels) {
        entries.push_back(
            {device_->FindKernel(KernelName(std::ssize(entries_), std::ssize(entries))),
             CeilDiv(kernel.task_count, BlockSizeOf(kernel)), BlockSizeOf(kernel),
             SlotsOf(kernel)});
      }
      entries_.push_back(std::move(entries));
    }
  }

  void Load(std::span<const Literal> arguments) override {
    const std::vector<Literal> leaves =
        Literal::Tuple({arguments.begin(), arguments.end()}).Leaves();
    int64_t given_bytes = 0;
    for (const Buffer& buffer : program_.buffers) {
      if (buffer.kind != Buffer::Kind::kArena)
        given_bytes += RoundUp(buffer.bytes(), kDeviceAlignment);
    }
    arena_ = device_->Allocate(program_.arena_bytes);
    given_ = device_->Allocate(given_bytes);
    addresses_.clear();
    for (CUdeviceptr next = *given_; const Buffer& buffer : program_.buffers) {
      if (buffer.kind == Buffer::Kind::kArena) {
        addresses_.push_back(*arena_ + buffer.place);
        continue;
      }
      addresses_.push_back(next);
      Upload(buffer.kind == Buffer::Kind::kArgument ? leaves[buffer.place] : buffer.constant, next);
      next += RoundUp(buffer.bytes(), kDeviceAlignment);
    }
  }

  void Run(HostState& host) override {
    host_ = &host;
    Perform(program_.steps);
    device_->Synchronize();
  }

  Literal Result() override { return Download(result_, program_.results); }

 private:
  struct Entry {
    CUfunction function;
    int64_t blocks, threads;
    Dims slots;
  };

  void Upload(const Literal& leaf, CUdeviceptr to) {
    device_->Upload({leaf.data(), static_cast<size_t>(leaf.shape().bytes())}, to);
  }

  Literal Download(const Shape& shape, const Dims& buffers) {
    const Literal value(shape);
    for (size_t i = 0; const Literal& leaf : value.Leaves()) {
      device_->Download(addresses_[buffers[i++]],
                        {leaf.data(), static_cast<size_t>(leaf.shape().bytes())});
    }
    return value;
  }

  uint64_t ReadScalar(Type type, int64_t buffer) {
    return Download(Shape(type), {buffer}).Get(0).bits;
  }

  void Perform(const Steps& steps) {
    for (const Step& step : steps) std::visit([&](const auto& form) { Perform(form); }, step.form);
  }

  void Perform(const Launch& launch) {
    for (const Entry& entry : entries_[launch.routine]) {
      std::vector<CUdeviceptr> arguments;
      for (const int64_t slot : entry.slots) arguments.push_back(addresses_[launch.buffers[slot]]);
      device_->Launch(entry.function, entry.blocks, entry.threads, arguments, launch.fusion->name);
    }
  }

  void Perform(const Copy& copy) {
    device_->Copy(addresses_[copy.from], addresses_[copy.to], program_.buffers[copy.to].bytes());
  }

  void Perform(const HostCall& call) {
    const Instruction& effect = *call.effect;
    const Literal data =
        effect.Is(Op::kOutfeed) ? Download(effect.operand(0)->shape, call.inputs) : Literal();
    for (size_t i = 0; const Literal& leaf : host_->Perform(effect, data).Leaves())
      Upload(leaf, addresses_[call.outputs[i++]]);
  }

  void Perform(const Repeat& repeat) {
    for (Perform(repeat.condition); ReadScalar(Type::kPred, repeat.predicate) != 0;
         Perform(repeat.condition))
      Perform(repeat.body);
  }

  void Perform(const Choice& choice) {
    const uint64_t branch = choice.is_by_predicate ? 1 - ReadScalar(Type::kPred, choice.selector)
                                                   : ReadScalar(Type::kU32, choice.selector);
    Perform(choice.branches[std::min<uint64_t>(branch, choice.branches.size() - 1)]);
  }

  Shape result_;
  Program program_;
  std::shared_ptr<const void> image_;
  std::unique_ptr<Device> device_;
  std::vector<std::vector<Entry>> entries_;  // by routine
  Device::Memory arena_, given_;             // the second holds arguments and constants
  std::vector<CUdeviceptr> addresses_;       // by buffer
  HostState* host_ = nullptr;
};

}  // namespace

std::unique_ptr<Executable> MakeExecutable(const Shape& result, Program program,
                                           std::unique_ptr<Device> device,
                                           std::shared_ptr<const void> image) {
  return std::make_unique<GpuExecutable>(result, std::move(program), std::move(device),
                                         std::move(image));
}

}  // namespace hlorun::codegen::gpu
