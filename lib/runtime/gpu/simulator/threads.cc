// Runs a kernel's blocks on the host's threads. Where the threads of a block synchronize, each is a
// fiber, and one warp runs as far as it can before the next starts, which is the order most likely
// to show a missing barrier.
#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>

#include <mutex>
#include <ranges>

#include "runtime/gpu/simulator/machine.h"
#include "runtime/gpu/simulator/shared_memory.h"
#include "runtime/gpu/simulator/warp.h"

namespace hlorun::simulator {
namespace {

namespace context = boost::context;

constexpr int64_t kStackBytes = 128 << 10;

template <typename Items>
void InOrder(ThreadOrder order, Items&& items, const auto& visit) {
  if (order == ThreadOrder::kAscending) {
    std::ranges::for_each(items, visit);
  } else {
    std::ranges::for_each(items | std::views::reverse, visit);
  }
}

class BlockRunner {
 public:
  BlockRunner(const Kernel& kernel, int64_t shared_bytes, void* const* parameters,
              ThreadOrder order, int architecture)
      : kernel_(kernel),
        order_(order),
        architecture_(architecture),
        shared_(shared_bytes, kernel.block_size),
        fibers_(kernel.block_size) {
    for (int32_t i = 0; i < kernel.block_size; ++i) {
      threads_.push_back({.parameters = parameters,
                          .shared_memory = shared_.data(),
                          .shared_bytes = shared_bytes,
                          .thread = i,
                          .perform = Perform,
                          .runner = this});
    }
  }

  const char* fault() const {
    return std::ranges::any_of(threads_, &ThreadContext::leaves_shared_memory)
               ? "an access is outside the block's shared memory"
               : fault_;
  }
  bool is_misaligned() const { return std::ranges::any_of(threads_, &ThreadContext::misalignment); }

  void Run(int64_t block) {
    shared_.Poison();
    for (ThreadContext& thread : threads_) thread.block = static_cast<int32_t>(block);
    if (!kernel_.synchronizes)
      return InOrder(order_, threads_, [&](ThreadContext& thread) { kernel_.run(&thread); });
    for (ThreadContext& thread : threads_) Start(thread);
    while (std::ranges::any_of(fibers_, &Fiber::is_unfinished)) {
      InOrder(order_, std::views::iota(int64_t{0}, CeilDiv(kernel_.block_size, kWarpSize)),
              [&](int64_t warp) { RunWarp(warp * kWarpSize); });
      if (!StopTogether(fibers_)) Fail("the threads of a block do not all reach the same barrier");
    }
    Fail(shared_.CheckAtExit());
  }

 private:
  struct Fiber {
    bool is_unfinished() const { return static_cast<bool>(own); }
    bool waits_for_warp() const { return own && instruction != Primitive::kBarrier; }

    Primitive instruction{};  // that it is waiting at,
    int32_t site = 0;         // and which one in the code, or -1 at the end
    context::fiber own, scheduler;
  };

  // After a fault a thread stops waiting, and runs to its end: its stack cannot be unwound.
  static void Perform(ThreadContext* thread, int32_t number, int32_t site) {
    auto& self = *static_cast<BlockRunner*>(thread->runner);
    const auto instruction = static_cast<Primitive>(number);
    const auto [first, second] = thread->addresses;
    if (self.fault_ != nullptr) return;
    switch (instruction) {
      case Primitive::kStartCopy:
        return self.Fail(self.shared_.StartCopy(thread->thread, first, second));
      case Primitive::kAwaitCopies: return self.shared_.AwaitCopies(thread->thread);
      case Primitive::kLoadMatrices:
      case Primitive::kLoadTransposed: self.Fail(self.shared_.CheckRow(first)); [[fallthrough]];
      default:
        Fiber& fiber = self.fibers_[thread->thread];
        std::tie(fiber.instruction, fiber.site) = std::pair(instruction, site);
        fiber.scheduler = std::move(fiber.scheduler).resume();
    }
  }

  static bool StopTogether(std::span<const Fiber> fibers) {
    return std::ranges::all_of(fibers,
                               [&](const Fiber& fiber) { return fiber.site == fibers[0].site; });
  }

  void Start(ThreadContext& thread) {
    static thread_local context::pooled_fixedsize_stack stacks(kStackBytes);
    Fiber& fiber = fibers_[thread.thread];
    fiber.own = {std::allocator_arg, stacks, [&](context::fiber&& scheduler) {
                   fiber.scheduler = std::move(scheduler);
                   kernel_.run(&thread);
                   fiber.site = -1;
                   return std::move(fiber.scheduler);
                 }};
  }

  // Up to the next barrier, or the end.
  void RunWarp(int64_t first) {
    const auto warp =
        std::span(fibers_).subspan(first, std::min(kWarpSize, kernel_.block_size - first));
    while (true) {
      InOrder(order_, warp, [](Fiber& fiber) {
        if (fiber.own) fiber.own = std::move(fiber.own).resume();
      });
      if (std::ranges::none_of(warp, &Fiber::waits_for_warp)) return;
      if (!StopTogether(warp) || std::ssize(warp) < kWarpSize)
        Fail("the threads of a warp do not all reach the same shuffle or matrix instruction");
      if (fault_ == nullptr)
        PerformInWarp(warp[0].instruction, architecture_,
                      std::span(threads_).subspan(first).first<kWarpSize>());
    }
  }

  void Fail(const char* fault) {
    if (fault_ == nullptr) fault_ = fault;
  }

  const Kernel& kernel_;
  ThreadOrder order_;
  int architecture_;
  SharedMemory shared_;
  std::vector<ThreadContext> threads_;
  std::vector<Fiber> fibers_;
  const char* fault_ = nullptr;
};

}  // namespace

CUresult RunKernel(const Kernel& kernel, int64_t blocks, int64_t shared_bytes,
                   void* const* parameters) {
  Machine& machine = CurrentMachine();
  const ThreadOrder order = CurrentThreadOrder();
  std::atomic<const char*> fault = nullptr;
  std::atomic<bool> is_misaligned = false;
  machine.threads.Run(blocks, [&](int64_t first, int64_t end, int64_t) {
    BlockRunner runner(kernel, shared_bytes, parameters, order, machine.architecture);
    InOrder(order, std::views::iota(first, end), [&](int64_t block) { runner.Run(block); });
    if (runner.is_misaligned()) is_misaligned = true;
    if (runner.fault() != nullptr) fault = runner.fault();
  });
  if (fault != nullptr) return Refuse(CUDA_ERROR_LAUNCH_FAILED, fault.load());
  if (is_misaligned)
    return Refuse(CUDA_ERROR_MISALIGNED_ADDRESS, "an access is not aligned to its size");
  return CUDA_SUCCESS;
}

}  // namespace hlorun::simulator
