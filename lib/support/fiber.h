#pragma once

#include <exception>
#include <functional>
#include <memory>

namespace hlorun {

// Work with a stack of its own, which stops in the middle and goes on later, on any thread.
class Fiber {
 public:
  explicit Fiber(std::function<void()> work);
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  // Runs it until it suspends itself or ends.
  void Resume();
  // From inside it.
  void Suspend();
  // Ends it, by an exception from Suspend.
  void Abandon();

  bool has_ended() const { return work_ == nullptr; }
  // What the work threw, if anything.
  const std::exception_ptr& failure() const { return failure_; }

 private:
  struct Contexts;

  std::function<void()> work_;
  std::unique_ptr<Contexts> contexts_;
  std::exception_ptr failure_;
  bool is_abandoned_ = false;
};

}  // namespace hlorun
