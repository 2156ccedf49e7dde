#include "support/fiber.h"

#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>

namespace hlorun {
namespace {

// As a thread has. Only the pages that are touched count.
constexpr size_t kStackBytes = 8 << 20;

struct Abandoned {};

}  // namespace

struct Fiber::Contexts {
  boost::context::fiber inner, outer;
};

Fiber::Fiber(std::function<void()> work)
    : work_(std::move(work)), contexts_(std::make_unique<Contexts>()) {
  contexts_->inner = {std::allocator_arg, boost::context::protected_fixedsize_stack(kStackBytes),
                      [this](boost::context::fiber&& outer) {
                        contexts_->outer = std::move(outer);
                        try {
                          if (!is_abandoned_) work_();
                        } catch (...) {
                          failure_ = std::current_exception();
                        }
                        work_ = nullptr;
                        return std::move(contexts_->outer);
                      }};
}

Fiber::~Fiber() { Abandon(); }

void Fiber::Resume() { contexts_->inner = std::move(contexts_->inner).resume(); }

void Fiber::Suspend() {
  contexts_->outer = std::move(contexts_->outer).resume();
  if (is_abandoned_) throw Abandoned();
}

void Fiber::Abandon() {
  is_abandoned_ = true;
  if (!has_ended()) Resume();
}

}  // namespace hlorun
