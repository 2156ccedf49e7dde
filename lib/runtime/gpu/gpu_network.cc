// NCCL only moves bytes, from one stream to another. Our kernels do the sums, so their order is the
// same as on one card.
#include <list>

#include "runtime/devices/network.h"
#include "runtime/gpu/gpu_device.h"

namespace hlorun {
namespace {

class GpuNetwork : public Network {
 public:
  GpuNetwork(GpuDevice& home, int64_t devices, std::string& notes)
      : processes_(home.processes()), spans_processes_(processes_.size() > 1) {
    cards_.resize(spans_processes_ ? processes_.size() : home.ShareOf(devices) == 1 ? devices : 1);
    cards_[processes_.rank()].device = &home;
    if (cards_.size() == 1) return;
    nccl_ = home.platform().nccl(processes_);
    bool are_alike = true;
    for (int card = 1; card < devices && !spans_processes_ && nccl_; ++card) {
      cards_[card].device = &home.OtherCard(card);
      are_alike = are_alike && ContextAt(card).Architecture() == home.context().Architecture();
    }
    const std::string obstacle = !HoldsEverywhere(nccl_.has_value()) ? "NCCL is missing"
                                 : !are_alike                        ? "the cards are not alike"
                                                                     : Join();
    if (obstacle.empty()) return;
    Leave();
    nccl_.reset();
    if (!spans_processes_) cards_.resize(1);
    notes += fmt::format("note: {}, so {}\n", obstacle,
                         spans_processes_ ? "arrays go between ranks through the host's memory"
                                          : "all devices share one card");
  }
  GpuNetwork(const GpuNetwork&) = delete;
  GpuNetwork& operator=(const GpuNetwork&) = delete;
  ~GpuNetwork() override { Leave(); }

  std::string_view name() const override {
    return nccl_ ? "nccl" : spans_processes_ ? "mpi" : "devices";
  }
  int64_t node_count() const override { return std::ssize(cards_); }
  Device* At(int64_t node) override { return cards_[node].device; }
  bool takes_any_alignment() const override { return false; }

  void Move(std::span<const Transfer> transfers) override {
    std::vector<Transfer> between;
    for (const Transfer& transfer : transfers) {
      const auto& [from, to, source, target, bytes] = transfer;
      if (from != to && (At(from) != nullptr || At(to) != nullptr)) between.push_back(transfer);
      if (from != to || At(to) == nullptr) continue;
      if (source != nullptr) {
        At(to)->Copy(source, target, bytes);
      } else {
        ContextAt(to).Zero(AsAddress(target), bytes);
      }
    }
    if (between.empty()) return;
    if (!nccl_) return MoveThroughHost(between);
    MoveByNccl(between);
  }

  // A fiber that stops holds on to its context, so they all stay on this thread.
  void Work(std::span<const int64_t> nodes, absl::FunctionRef<void(int64_t)> work) override {
    for (int64_t number = 0; const int64_t node : nodes) {
      const ScopedContext scope(ContextAt(node));
      work(number++);
    }
  }

 private:
  struct Card {
    GpuDevice* device = nullptr;
    ncclComm_t communicator = nullptr;
  };

  const CudaContext& ContextAt(int64_t node) const { return cards_[node].device->context(); }

  bool HoldsEverywhere(bool holds) const {
    int64_t fails = holds ? 0 : 1;
    processes_.AllReduceMax({&fails, 1});
    return fails == 0;
  }

  // Returns why it could not. NCCL refuses two ranks on one card, for instance.
  std::string Join() {
    const ScopedContext home(ContextAt(processes_.rank()));  // or NCCL would open one on card 0
    ncclUniqueId id{};
    ncclResult_t status = At(0) != nullptr ? nccl_->ncclGetUniqueId(&id) : ncclSuccess;
    if (HoldsEverywhere(status == ncclSuccess)) {
      processes_.Broadcast(std::as_writable_bytes(std::span(id.internal)), 0);
      status = nccl_->ncclGroupStart();
      for (int node = 0; node < node_count() && status == ncclSuccess; ++node) {
        if (At(node) == nullptr) continue;
        const ScopedContext scope(ContextAt(node));
        status = nccl_->ncclCommInitRank(&cards_[node].communicator, static_cast<int>(node_count()),
                                         id, node);
      }
      status = std::max(status, nccl_->ncclGroupEnd());
      if (HoldsEverywhere(status == ncclSuccess)) return "";
    }
    if (status == ncclSuccess) return "NCCL does not start (on another rank)";
    for (Card& card : cards_) card.communicator = nullptr;  // it has freed what it failed to make
    return fmt::format("NCCL does not start ({})", nccl_->ncclGetErrorString(status));
  }

  void Leave() {
    for (Card& card : cards_) {
      if (card.communicator == nullptr) continue;
      const ScopedContext scope(card.device->context());
      nccl_->ncclCommDestroy(std::exchange(card.communicator, nullptr));
    }
  }

  void MoveByNccl(std::span<const Transfer> transfers) const {
    const ScopedContext home(ContextAt(processes_.rank()));
    ncclResult_t status = nccl_->ncclGroupStart();
    const auto post = [&](auto function, auto* address, int64_t bytes, int64_t own, int64_t peer) {
      if (cards_[own].device == nullptr || status != ncclSuccess) return;
      const ScopedContext scope(ContextAt(own));
      status = function(address, bytes, ncclUint8, static_cast<int>(peer), cards_[own].communicator,
                        ContextAt(own).stream());
    };
    for (const auto& [from, to, source, target, bytes] : transfers) {
      post(nccl_->ncclSend, source, bytes, from, to);
      post(nccl_->ncclRecv, target, bytes, to, from);
    }
    status = std::max(status, nccl_->ncclGroupEnd());
    if (status != ncclSuccess)
      MachineFailure("NCCL cannot move arrays between cards: {}",
                     nccl_->ncclGetErrorString(status));
  }

  void MoveThroughHost(std::span<const Transfer> transfers) const {
    const CudaContext& context = ContextAt(processes_.rank());
    std::list<std::vector<std::byte>> staged;
    std::vector<ProcessGroup::Message> messages;
    for (const auto& [from, to, source, target, bytes] : transfers) {
      const bool is_outgoing = from == processes_.rank();
      messages.push_back({is_outgoing ? to : from, is_outgoing, staged.emplace_back(bytes)});
      if (is_outgoing) context.Download(AsAddress(source), messages.back().bytes);
    }
    processes_.Exchange(messages);
    for (size_t i = 0; i < messages.size(); ++i) {
      if (!messages[i].is_outgoing)
        context.Upload(messages[i].bytes, AsAddress(transfers[i].target));
    }
  }

  ProcessGroup& processes_;
  const bool spans_processes_;
  std::optional<NcclApi> nccl_;
  std::vector<Card> cards_;  // by node
};

}  // namespace

std::shared_ptr<Network> GpuDevice::Connect(int64_t devices) {
  const ScopedContext scope(context_);
  std::weak_ptr<Network>& kept = networks_[devices];
  std::shared_ptr<Network> network = kept.lock();
  if (!network) kept = network = std::make_shared<GpuNetwork>(*this, devices, notes_);
  return network;
}

}  // namespace hlorun
