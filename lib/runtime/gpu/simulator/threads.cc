// Runs a kernel's blocks on the host's threads. Where the threads of a block synchronize, each is a
// fiber, and one warp runs as far as it can before the next starts, which is the order most likely
// to show a missing barrier.
#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>

#include <mutex>
#include <ranges>

#include "runtime/gpu/simulator/machine.h"

namespace hlorun::simulator {
namespace {

namespace context = boost::context;

constexpr int64_t kWarpSize = 32;
constexpr int64_t kStackBytes = 128 << 10;

struct Thread : ThreadContext {
  enum class State : uint8_t { kRunning, kAtBarrier, kAtExchange, kFinished };

  void Wait(State at, int32_t where) {
    stop = {at, where};
    scheduler = std::move(scheduler).resume();
  }

  std::pair<State, int32_t> stop;  // why it is waiting, and at which call
  int32_t offered = 0, source_lane = 0, received = 0;
  bool is_abandoned = false;
  context::fiber own, scheduler;
};

// After a fault a thread stops waiting, and runs to its end: its stack cannot be unwound.
void WaitAtBarrier(ThreadContext* context, int32_t site) {
  auto& thread = *static_cast<Thread*>(context);
  if (!thread.is_abandoned) thread.Wait(Thread::State::kAtBarrier, site);
}

int32_t Exchange(ThreadContext* context, int32_t site, int32_t value, int32_t source_lane) {
  auto& thread = *static_cast<Thread*>(context);
  std::tie(thread.offered, thread.source_lane, thread.received) =
      std::tuple(value, source_lane, value);
  if (!thread.is_abandoned) thread.Wait(Thread::State::kAtExchange, site);
  return thread.received;
}

template <typename Items>
void InOrder(ThreadOrder order, Items&& items, const auto& visit) {
  order == ThreadOrder::kAscending
      ? void(std::ranges::for_each(items, visit))
      : void(std::ranges::for_each(items | std::views::reverse, visit));
}

class BlockRunner {
 public:
  BlockRunner(const Kernel& kernel, void* const* parameters, ThreadOrder order)
      : kernel_(kernel), order_(order), shared_(kernel.shared_bytes), threads_(kernel.block_size) {
    for (int32_t i = 0; i < kernel.block_size; ++i) {
      static_cast<ThreadContext&>(threads_[i]) = {parameters,    shared_.data(), 0, i,
                                                  WaitAtBarrier, Exchange,       0};
    }
  }

  const char* fault() const { return fault_; }
  bool is_misaligned() const {
    return std::ranges::any_of(threads_,
                               [](const Thread& thread) { return thread.misalignment != 0; });
  }

  void Run(int64_t block) {
    std::ranges::fill(shared_, std::byte{0xff});
    for (Thread& thread : threads_) thread.block = static_cast<int32_t>(block);
    if (!kernel_.synchronizes)
      return InOrder(order_, threads_, [&](Thread& thread) { kernel_.run(&thread); });
    for (Thread& thread : threads_) Start(thread);
    while (threads_[0].own) {
      InOrder(order_, std::views::iota(int64_t{0}, CeilDiv(kernel_.block_size, kWarpSize)),
              [&](int64_t warp) {
                RunWarp(std::span(threads_).subspan(
                    warp * kWarpSize, std::min(kWarpSize, kernel_.block_size - warp * kWarpSize)));
              });
      if (!StopTogether(threads_))
        Abandon("the threads of a block do not all reach the same barrier");
    }
  }

 private:
  static bool StopTogether(std::span<const Thread> threads) {
    return std::ranges::all_of(
        threads, [&](const Thread& thread) { return thread.stop == threads[0].stop; });
  }

  void Start(Thread& thread) {
    static thread_local context::pooled_fixedsize_stack stacks(kStackBytes);
    thread.own = {std::allocator_arg, stacks, [&](context::fiber&& scheduler) {
                    thread.scheduler = std::move(scheduler);
                    kernel_.run(&thread);
                    thread.stop = {Thread::State::kFinished, 0};
                    return std::move(thread.scheduler);
                  }};
  }

  static void Resume(Thread& thread) {
    if (thread.own) thread.own = std::move(thread.own).resume();
  }

  // Up to the next barrier, or the end.
  void RunWarp(std::span<Thread> warp) {
    while (true) {
      InOrder(order_, warp, Resume);
      if (std::ranges::none_of(warp, [](const Thread& thread) {
            return thread.stop.first == Thread::State::kAtExchange;
          }))
        return;
      if (!StopTogether(warp) || std::ssize(warp) < kWarpSize)
        return Abandon("the threads of a warp do not all reach the same shuffle");
      for (Thread& thread : warp)
        thread.received = warp[thread.source_lane & (kWarpSize - 1)].offered;
    }
  }

  void Abandon(const char* fault) {
    fault_ = fault;
    for (Thread& thread : threads_) {
      thread.is_abandoned = true;
      Resume(thread);
    }
  }

  const Kernel& kernel_;
  ThreadOrder order_;
  std::vector<std::byte> shared_;
  std::vector<Thread> threads_;
  const char* fault_ = nullptr;
};

}  // namespace

CUresult RunKernel(const Kernel& kernel, int64_t blocks, void* const* parameters) {
  Machine& machine = CurrentMachine();
  std::atomic<const char*> fault = nullptr;
  std::atomic<bool> is_misaligned = false;
  machine.threads.Run(blocks, [&](int64_t first, int64_t end, int64_t) {
    BlockRunner runner(kernel, parameters, machine.order);
    InOrder(machine.order, std::views::iota(first, end), [&](int64_t block) { runner.Run(block); });
    if (runner.is_misaligned()) is_misaligned = true;
    if (runner.fault() != nullptr) fault = runner.fault();
  });
  if (fault != nullptr) return Refuse(CUDA_ERROR_LAUNCH_FAILED, fault.load());
  if (is_misaligned)
    return Refuse(CUDA_ERROR_MISALIGNED_ADDRESS, "an access is less aligned than it claims");
  return CUDA_SUCCESS;
}

}  // namespace hlorun::simulator
