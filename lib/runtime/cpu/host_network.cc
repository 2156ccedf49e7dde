#include <cstring>

#include "runtime/cpu/host_device.h"
#include "runtime/devices/network.h"
#include "runtime/devices/ranks.h"

namespace hlorun {
namespace {

class HostNetwork : public Network {
 public:
  HostNetwork(HostDevice& device, Ranks* ranks)
      : device_(device), ranks_(ranks), own_(ranks != nullptr ? ranks->own() : 0) {}

  std::string_view name() const override { return ranks_ != nullptr ? "mpi" : "devices"; }
  int64_t places() const override { return ranks_ != nullptr ? ranks_->count() : 1; }
  Device* At(int64_t place) override { return place == own_ ? &device_ : nullptr; }
  bool takes_any_alignment() const override { return true; }

  void Move(std::span<const Transfer> transfers) override {
    constexpr int64_t kFewestBytesToShare = 128 << 10;
    std::vector<Ranks::Message> messages;
    int64_t total = 0;
    for (const auto& [from, to, source, target, bytes] : transfers) {
      total += bytes;
      if (from != to && from == own_)
        messages.push_back(
            {to, true, {const_cast<std::byte*>(source), static_cast<size_t>(bytes)}});
      if (from != to && to == own_)
        messages.push_back({from, false, {target, static_cast<size_t>(bytes)}});
    }
    const auto copy = [&](int64_t first, int64_t end, int64_t) {
      for (const auto& [from, to, source, target, bytes] : transfers.subspan(first, end - first)) {
        if (from != own_ || to != own_) continue;
        source != nullptr ? std::memcpy(target, source, bytes) : std::memset(target, 0, bytes);
      }
    };
    total < kFewestBytesToShare ? copy(0, std::ssize(transfers), 0)
                                : device_.threads().Run(std::ssize(transfers), copy);
    if (!messages.empty()) ranks_->Exchange(messages);
  }

  // With enough devices, a thread takes a whole one, which spares the waits after each kernel.
  void Work(std::span<const int64_t> places, absl::FunctionRef<void(int64_t)> work) override {
    const auto run = [&](int64_t first, int64_t end, int64_t) {
      for (int64_t number = first; number < end; ++number) work(number);
    };
    ThreadPool& threads = device_.threads();
    std::ssize(places) < threads.size() ? run(0, std::ssize(places), 0)
                                        : threads.Run(std::ssize(places), run);
  }

 private:
  HostDevice& device_;
  Ranks* ranks_;
  const int64_t own_;
};

}  // namespace

std::shared_ptr<Network> HostDevice::Connect(int64_t, Ranks* ranks) {
  return std::make_shared<HostNetwork>(*this, ranks);
}

}  // namespace hlorun
