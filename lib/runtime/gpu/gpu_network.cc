// NCCL only moves bytes, from one stream to another. Our kernels do the sums, so their order is the
// same as on one card.
#include <list>

#include "runtime/devices/network.h"
#include "runtime/devices/ranks.h"
#include "runtime/gpu/gpu_device.h"

namespace hlorun {
namespace {

class GpuNetwork : public Network {
 public:
  GpuNetwork(GpuDevice& home, int64_t devices, Ranks* ranks, std::string& notes) : ranks_(ranks) {
    cards_.resize(ranks != nullptr ? ranks->count() : home.ShareOf(devices) == 1 ? devices : 1);
    cards_[ranks != nullptr ? ranks->own() : 0].device = &home;
    if (cards_.size() == 1) return;
    nccl_ = home.platform().nccl(ranks);
    bool are_alike = true;
    for (int card = 1; card < devices && ranks == nullptr && nccl_; ++card) {
      cards_[card].device =
          &others_.emplace_back(home.platform().of_card(home.platform().device_number + card));
      are_alike =
          are_alike && others_.back().context().Architecture() == home.context().Architecture();
    }
    const std::string obstacle = !HoldsEverywhere(nccl_.has_value()) ? "NCCL is missing"
                                 : !are_alike                        ? "the cards are not alike"
                                                                     : Join();
    if (obstacle.empty()) return;
    Leave();
    nccl_.reset();
    if (ranks == nullptr) cards_.resize(1);
    notes += fmt::format("note: {}, so {}\n", obstacle,
                         ranks != nullptr ? "arrays go between ranks through the host's memory"
                                          : "all devices share one card");
  }
  GpuNetwork(const GpuNetwork&) = delete;
  GpuNetwork& operator=(const GpuNetwork&) = delete;
  ~GpuNetwork() override { Leave(); }

  std::string_view name() const override {
    return nccl_ ? "nccl" : ranks_ != nullptr ? "mpi" : "devices";
  }
  int64_t places() const override { return std::ssize(cards_); }
  Device* At(int64_t place) override { return cards_[place].device; }
  bool takes_any_alignment() const override { return false; }

  void Move(std::span<const Transfer> transfers) override {
    std::vector<Transfer> between;
    for (const Transfer& transfer : transfers) {
      const auto& [from, to, source, target, bytes] = transfer;
      if (from != to && (At(from) != nullptr || At(to) != nullptr)) between.push_back(transfer);
      if (from != to || At(to) == nullptr) continue;
      source != nullptr ? ContextAt(to).Copy(AsAddress(source), AsAddress(target), bytes)
                        : ContextAt(to).Zero(AsAddress(target), bytes);
    }
    if (!between.empty()) nccl_ ? MoveByNccl(between) : MoveThroughHost(between);
  }

  // A fiber that stops holds on to its turns, so they all stay on this thread.
  void Work(std::span<const int64_t> places, absl::FunctionRef<void(int64_t)> work) override {
    for (int64_t number = 0; const int64_t place : places) {
      const CudaContext::Turn turn(ContextAt(place));
      work(number++);
    }
  }

 private:
  struct Card {
    GpuDevice* device = nullptr;
    NcclApi::Communicator communicator = nullptr;
  };

  const CudaContext& ContextAt(int64_t place) const { return cards_[place].device->context(); }

  bool HoldsEverywhere(bool holds) const {
    int64_t fails = holds ? 0 : 1;
    if (ranks_ != nullptr) ranks_->TakeLargest({&fails, 1});
    return fails == 0;
  }

  // Returns why it could not. NCCL refuses two ranks on one card, for instance.
  std::string Join() {
    NcclApi::Id id{};
    NcclApi::Status status = At(0) != nullptr ? nccl_->new_id(&id) : 0;
    if (HoldsEverywhere(status == 0)) {
      if (ranks_ != nullptr) ranks_->Broadcast(std::as_writable_bytes(std::span(id.bytes)));
      status = nccl_->start_group();
      for (int place = 0; place < places() && status == 0; ++place) {
        if (At(place) == nullptr) continue;
        const CudaContext::Turn turn(ContextAt(place));
        status = nccl_->join(&cards_[place].communicator, static_cast<int>(places()), id, place);
      }
      status = std::max(status, nccl_->end_group());
      if (HoldsEverywhere(status == 0)) return "";
    }
    // It has freed whatever it failed to make.
    for (Card& card : cards_) card.communicator = status == 0 ? card.communicator : nullptr;
    return fmt::format("NCCL does not start ({})",
                       status != 0 ? nccl_->describe(status) : "on another rank");
  }

  void Leave() {
    for (Card& card : cards_) {
      if (card.communicator != nullptr) nccl_->leave(std::exchange(card.communicator, nullptr));
    }
  }

  void MoveByNccl(std::span<const Transfer> transfers) const {
    NcclApi::Status status = nccl_->start_group();
    const auto post = [&](auto function, auto* address, int64_t bytes, int64_t own, int64_t peer) {
      if (cards_[own].device == nullptr || status != 0) return;
      const CudaContext::Turn turn(ContextAt(own));
      status = function(address, bytes, NcclApi::kBytes, static_cast<int>(peer),
                        cards_[own].communicator, ContextAt(own).stream());
    };
    for (const auto& [from, to, source, target, bytes] : transfers) {
      post(nccl_->send, source, bytes, from, to);
      post(nccl_->receive, target, bytes, to, from);
    }
    status = std::max(status, nccl_->end_group());
    if (status != 0)
      MachineFailure("NCCL cannot move arrays between cards: {}", nccl_->describe(status));
  }

  void MoveThroughHost(std::span<const Transfer> transfers) const {
    const CudaContext& context = ContextAt(ranks_->own());
    std::list<std::vector<std::byte>> staged;
    std::vector<Ranks::Message> messages;
    for (const auto& [from, to, source, target, bytes] : transfers) {
      const bool is_outgoing = from == ranks_->own();
      messages.push_back({is_outgoing ? to : from, is_outgoing, staged.emplace_back(bytes)});
      if (is_outgoing) context.Download(AsAddress(source), messages.back().bytes);
    }
    ranks_->Exchange(messages);
    for (size_t i = 0; i < messages.size(); ++i) {
      if (!messages[i].is_outgoing)
        context.Upload(messages[i].bytes, AsAddress(transfers[i].target));
    }
  }

  Ranks* ranks_;
  std::optional<NcclApi> nccl_;
  std::list<GpuDevice> others_;
  std::vector<Card> cards_;  // by place
};

}  // namespace

std::shared_ptr<Network> GpuDevice::Connect(int64_t devices, Ranks* ranks) {
  std::weak_ptr<Network>& kept = networks_[{devices, ranks}];
  std::shared_ptr<Network> network = kept.lock();
  if (!network) kept = network = std::make_shared<GpuNetwork>(*this, devices, ranks, notes_);
  return network;
}

}  // namespace hlorun
