#include <gtest/gtest.h>

#include <set>

#include "compiler/compiler.h"
#include "formats/hlo_text/parser.h"
#include "harness/experiment.h"
#include "harness/inputs/generated.h"
#include "runtime/cpu/host_device.h"

#if HLORUN_GPU
#include "runtime/gpu/gpu_device.h"
#include "runtime/gpu/simulator/simulator.h"
#endif

namespace hlorun {
namespace {

// A step of descent with momentum, a cache that gains a row, and a value that is no state. The sums
// are of small integers, and so are exact in any order.
constexpr const char* kStep = R"(
ENTRY main {
  weights = f32[64,64] parameter(0)
  momentum = f32[64,64] parameter(1)
  cache = f32[16,64] parameter(2)
  position = s32[] parameter(3)
  inputs = f32[64,64] sign(weights)
  gradient = dot(inputs, inputs), lhs_contracting_dims={0}, rhs_contracting_dims={0}
  faster = add(momentum, gradient)
  moved = subtract(weights, faster)
  row = f32[1,64] slice(moved), slice={[3:4], [0:64]}
  longer = dynamic-update-slice(cache, row, position, s32[] constant(0))
  next = add(position, s32[] constant(1))
  ROOT r = tuple(moved, faster, longer, next, f32[1,64] negate(row))
})";
constexpr const char* kDonating =
    "HloModule m, input_output_alias={{0}: (0, {}), {1}: (1, {}), {2}: (2, {}), {3}: (3, {})}";
constexpr size_t kStateLeaves = 4;

struct Counts {
  int64_t allocations = 0, copies = 0;
  bool operator==(const Counts&) const = default;
};

template <typename Base>
class Counting : public Base {
 public:
  using Base::Base;

  std::shared_ptr<std::byte> Allocate(int64_t bytes) override {
    ++counts.allocations;
    return Base::Allocate(bytes);
  }
  void Copy(const std::byte* from, std::byte* to, int64_t bytes) override {
    ++counts.copies;
    Base::Copy(from, to, bytes);
  }

  Counts counts;
};

struct Training {
  Counts after_second_step, after_last_step;
  std::set<const std::byte*> homes_of_weights;
  std::vector<std::string_view> schedules;
};

template <typename Base>
Training TenSteps(Counting<Base>& device, const std::string& header) {
  const auto module = ParseModule({"step", header + kStep});
  const auto program =
      Compile(module->Clone(), device, {DefaultPasses(device.backend()), {.uses_cache = false}});
  const auto run = program->NewRun(device);
  const Arguments first = GenerateArguments(*module, 0);

  Training training;
  HostState host;
  Arguments expected = GenerateArguments(*module, 0);
  DeviceBuffers state = run->Upload(first);
  for (int step = 1; step <= 10; ++step) {
    state.resize(kStateLeaves);
    state = run->Execute(std::move(state), host);
    expected.resize(kStateLeaves);
    expected = Experiment{Backend::kInterpreter}.Run(*module, expected).Leaves();
    training.homes_of_weights.insert(state[0].memory.get());
    if (step == 2) training.after_second_step = device.counts;
  }
  EXPECT_TRUE(run->Download(state).Leaves() == expected);
  EXPECT_TRUE(first == GenerateArguments(*module, 0)) << "the caller's own arrays were written";
  training.after_last_step = device.counts;
  training.schedules = run->Schedules();
  return training;
}

TEST(Donation, TheStateStaysWhereItIsOnTheCpu) {
  Counting<HostDevice> device(Backend::kCpu, 2);
  const Training training = TenSteps(device, kDonating);
  EXPECT_EQ(training.after_last_step, training.after_second_step);
  EXPECT_EQ(training.homes_of_weights.size(), 1U);
}

TEST(Donation, WithoutItTheStateGoesBetweenTwoBuffers) {
  Counting<HostDevice> device(Backend::kCpu, 2);
  const Training training = TenSteps(device, "HloModule m");
  EXPECT_EQ(training.after_last_step.allocations, training.after_second_step.allocations);
  EXPECT_EQ(training.homes_of_weights.size(), 2U);
}

TEST(Donation, AStateThatIsStillHeldIsNotWritten) {
  HostDevice device(Backend::kCpu, 1);
  const auto program = Compile(ParseModule({"step", std::string(kDonating) + kStep}), device, {});
  const auto run = program->NewRun(device);
  HostState host;
  const DeviceBuffers held =
      run->Execute(run->Upload(GenerateArguments(program->module(), 0)), host);
  const Literal before = run->Download(held).Clone();
  run->Execute({held.begin(), held.begin() + kStateLeaves}, host);
  EXPECT_TRUE(run->Download(held) == before);
}

#if HLORUN_GPU
TEST(Donation, AGraphIsReplayedWithOrWithoutIt) {
  for (const bool donates : {true, false}) {
    Counting<GpuDevice> device(Backend::kGpuSim, simulator::Start({}, 2, ""));
    const Training training = TenSteps(device, donates ? kDonating : "HloModule m");
    EXPECT_EQ(std::ranges::count(training.schedules, "graph"), 1);
    EXPECT_EQ(training.after_last_step.allocations, training.after_second_step.allocations);
    if (donates) {
      EXPECT_EQ(training.after_last_step.copies, training.after_second_step.copies);
      EXPECT_EQ(training.homes_of_weights.size(), 1U);
    }
  }
}

TEST(SeveralCards, EachPieceGoesStraightToItsOwn) {
  Counting<GpuDevice> home(Backend::kGpuSim, simulator::Start({.cards = 4}, 2, ""));
  const auto module = ParseModule({"ids", R"(HloModule m, replica_count=4
    ENTRY main { ROOT r = add(u32[] parameter(0), u32[] replica-id()) })"});
  const auto program = Compile(module->Clone(), home, {});
  auto run = program->NewRun(home);
  const Arguments arguments = {Literal::Filled(Shape(Type::kU32, {4}), {7})};
  const DeviceBuffers pieces = run->Upload(arguments);
  ASSERT_EQ(pieces.size(), 4U);
  EXPECT_NO_THROW(home.Download(pieces[0]));
  EXPECT_THROW(home.Download(pieces[3]), Error);  // the simulator knows whose memory it is
  HostState host;
  EXPECT_EQ(run->Download(run->Execute(pieces, host)).Get(3).bits, 10U);
  run.reset();  // the pieces outlive it
}
#endif

}  // namespace
}  // namespace hlorun
