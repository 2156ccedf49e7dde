#include <cstring>

#include "runtime/cpu/host_device.h"
#include "runtime/devices/network.h"

namespace hlorun {
namespace {

class HostNetwork : public Network {
 public:
  explicit HostNetwork(HostDevice& device)
      : device_(device), processes_(device.processes()), own_(processes_.rank()) {}

  std::string_view name() const override { return node_count() > 1 ? "mpi" : "devices"; }
  int64_t node_count() const override { return processes_.size(); }
  Device* At(int64_t node) override { return node == own_ ? &device_ : nullptr; }
  bool takes_any_alignment() const override { return true; }

  void Move(std::span<const Transfer> transfers) override {
    constexpr int64_t kFewestBytesToShare = 128 << 10;
    std::vector<ProcessGroup::Message> messages;
    int64_t total = 0;
    for (const auto& [from, to, source, target, bytes] : transfers) {
      total += bytes;
      if (from != to && from == own_)
        messages.push_back(
            {to, true, {const_cast<std::byte*>(source), static_cast<size_t>(bytes)}});
      if (from != to && to == own_)
        messages.push_back({from, false, {target, static_cast<size_t>(bytes)}});
    }
    ForEach(std::ssize(transfers), total >= kFewestBytesToShare, [&](int64_t i) {
      const auto& [from, to, source, target, bytes] = transfers[i];
      if (from != own_ || to != own_) return;
      if (source != nullptr) {
        std::memcpy(target, source, bytes);
      } else {
        std::memset(target, 0, bytes);
      }
    });
    if (!messages.empty()) processes_.Exchange(messages);
  }

  // With enough devices, a thread takes a whole one, which spares the waits after each kernel.
  void Work(std::span<const int64_t> nodes, absl::FunctionRef<void(int64_t)> work) override {
    ForEach(std::ssize(nodes), std::ssize(nodes) >= device_.threads().size(), work);
  }

 private:
  void ForEach(int64_t count, bool is_parallel, absl::FunctionRef<void(int64_t)> work) {
    const auto run = [&](int64_t first, int64_t end, int64_t) {
      for (int64_t number = first; number < end; ++number) work(number);
    };
    if (!is_parallel) return run(0, count, 0);
    device_.threads().Run(count, run);
  }

  HostDevice& device_;
  ProcessGroup& processes_;
  const int64_t own_;
};

}  // namespace

std::shared_ptr<Network> HostDevice::Connect(int64_t) {
  return std::make_shared<HostNetwork>(*this);
}

}  // namespace hlorun
