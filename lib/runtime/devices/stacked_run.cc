#include "runtime/devices/stacked_run.h"

#include "ir/on_devices.h"
#include "runtime/devices/team.h"

namespace hlorun {
namespace {

class StackedRun : public Run {
 public:
  StackedRun(const Program& program, Device& device)
      : Run(program, device), call_(*program.module().entry->root), team_(program, 0, device) {
    for (int64_t number = 0; number < team_.size(); ++number) runs_.push_back(team_.RunOf(number));
  }

  DeviceBuffers Upload(std::span<const Literal> arguments) override {
    const std::vector<Literal> leaves = Literal::LeavesOf(arguments);
    const std::vector<bool> is_stacked = WhichAreStacked(call_);
    const Shape parameters = Shape::Tuple(call_.called[0]->ParameterShapes());
    DeviceBuffers all;
    for (int64_t number = 0; Run* run : runs_) {
      std::vector<Literal> pieces;
      for (size_t i = 0; const Shape* shape : parameters.Leaves()) {
        const int64_t offset = is_stacked[i] ? number * shape->bytes() : 0;
        pieces.emplace_back(
            *shape, std::shared_ptr<std::byte>(leaves[i].shared_data(), leaves[i].data() + offset));
        ++i;
      }
      all = Join(std::move(all), run->Upload(Literal::FromLeaves(parameters, pieces).elements()));
      ++number;
    }
    return all;
  }

  void CopyDonated(std::span<DeviceBuffer> arguments) override {
    for (size_t i = 0; i < runs_.size(); ++i) runs_[i]->CopyDonated(PiecesOf(i, arguments));
  }

  DeviceBuffers Enqueue(DeviceBuffers& arguments, HostState& host) override {
    std::vector<DeviceBuffers> pieces(runs_.size());
    for (size_t i = 0; i < runs_.size(); ++i)
      std::ranges::move(PiecesOf(i, std::span(arguments)), std::back_inserter(pieces[i]));
    DeviceBuffers results;
    for (DeviceBuffers& own : team_.ExecuteOnPieces(std::move(pieces), host))
      std::ranges::move(own, std::back_inserter(results));
    return results;
  }

  Literal Download(const DeviceBuffers& results) const override {
    const Literal stacked(call_.shape);
    const std::vector<Literal> leaves = stacked.Leaves();
    for (int64_t number = 0; const Run* run : runs_) {
      for (size_t i = 0; const DeviceBuffer& piece : PiecesOf(number, std::span(results))) {
        const int64_t bytes = piece.shape.bytes();
        std::copy_n(run->device().Download(piece).data(), bytes,
                    leaves[i++].data() + number * bytes);
      }
      ++number;
    }
    return stacked;
  }

  std::vector<std::string_view> Schedules() const override { return team_.Schedules(); }

 private:
  template <typename Buffer>
  std::span<Buffer> PiecesOf(size_t device, std::span<Buffer> all) const {
    const size_t count = all.size() / runs_.size();
    return all.subspan(device * count, count);
  }

  const Instruction& call_;
  Team team_;
  std::vector<Run*> runs_;  // by device
};

}  // namespace

bool OnlyCallsDevices(const Module& module) {
  const Computation& entry = *module.entry;
  return entry.root->Is(Op::kOnDevices) && entry.size() == entry.root->operand_count() + 1 &&
         std::ranges::equal(entry.root->operands, entry.parameters());
}

std::unique_ptr<Run> NewStackedRun(const Program& program, Device& device) {
  return std::make_unique<StackedRun>(program, device);
}

}  // namespace hlorun
