#include "compiler/compiler.h"

#include <gtest/gtest.h>

#include <latch>
#include <list>

#include "compiler/devices.h"
#include "formats/hlo_text/parser.h"
#include "fuzz/targets.h"
#include "harness/experiment.h"
#include "harness/inputs/generated.h"

namespace hlorun {
namespace {

// It has a constant, a matrix product, a reduction, a loop whose count is an input, and random
// state. The sums are of small integers, and so are exact in any order.
constexpr const char* kBusyModule = R"(
sum {
  a = f32[] parameter(0)
  b = f32[] parameter(1)
  ROOT r = f32[] add(a, b)
}
is_unfinished {
  state = (s32[], f32[96,96]) parameter(0)
  left = s32[] get-tuple-element(state), index=0
  zero = s32[] constant(0)
  ROOT r = pred[] compare(left, zero), direction=GT
}
square {
  state = (s32[], f32[96,96]) parameter(0)
  left = s32[] get-tuple-element(state), index=0
  one = s32[] constant(1)
  fewer = s32[] subtract(left, one)
  x = f32[96,96] get-tuple-element(state), index=1
  product = f32[96,96] dot(x, x), lhs_contracting_dims={1}, rhs_contracting_dims={0}
  seven = f32[] constant(7)
  sevens = f32[96,96] broadcast(seven), dimensions={}
  small = f32[96,96] remainder(product, sevens)
  ROOT r = (s32[], f32[96,96]) tuple(fewer, small)
}
ENTRY main {
  choice = u8[] parameter(0)
  digits = s4[96,96] parameter(1)
  table = s32[4] constant({3, 5, 4, 6})
  picked = s32[1] dynamic-slice(table, choice), dynamic_slice_sizes={1}
  trips = s32[] reshape(picked)
  x = f32[96,96] convert(digits)
  start = (s32[], f32[96,96]) tuple(trips, x)
  end = (s32[], f32[96,96]) while(start), condition=is_unfinished, body=square
  y = f32[96,96] get-tuple-element(end), index=1
  zero = f32[] constant(0)
  rows = f32[96] reduce(y, zero), dimensions={1}, to_apply=sum
  random = u64[2] rng-get-and-update-state(), delta=4
  ROOT r = (f32[96], u64[2]) tuple(rows, random)
})";

std::unique_ptr<Module> Parsed(const char* text) { return ParseModule({"test", text}); }

CompileOptions OptionsFor(const Backend& backend) {
  return {DefaultPasses(backend), {.uses_cache = false}};
}

struct Trial {
  Arguments arguments;
  uint64_t seed;
  Literal expected;
};

// With the extremes of each type, and a depth and a width that fill no last group or tile.
TEST(Compiler, MultipliesSmallIntegersAsEveryInstructionSetWould) {
  for (const auto& [a, b] :
       {std::pair("s8", "s8"), {"u8", "s8"}, {"s8", "u8"}, {"u8", "u8"}, {"s16", "s8"}}) {
    const auto module = Parsed(fmt::format(R"(ENTRY main {{
      a = {}[45,2803] parameter(0)
      b = {}[2803,83] parameter(1)
      ROOT r = s32[45,83] dot(a, b), lhs_contracting_dims={{1}}, rhs_contracting_dims={{0}}
    }})",
                                           a, b)
                                   .c_str());
    const Arguments arguments = GenerateArguments(*module, 1, InputMode::kEdge);
    const Literal expected = Experiment{Backend::kInterpreter}.Run(*module, arguments);
    for (const char* model : {"avx2", "avx512", "avx512vnni", "neon"}) {
      CompileOptions options = OptionsFor(Backend::kCpu);
      options.adjust_target = std::bind_front(fuzz::ScheduleAs, model);
      EXPECT_EQ((Experiment{Backend::kCpu, options}.Run(*module, arguments)), expected)
          << a << " " << b << " " << model;
    }
  }
}

std::vector<Trial> TrialsOf(const Module& module, uint64_t first_seed, uint64_t count) {
  std::vector<Trial> trials;
  for (uint64_t seed = first_seed; seed < first_seed + count; ++seed) {
    const Arguments arguments = GenerateArguments(module, seed);
    const Experiment reference{.backend = Backend::kInterpreter, .host = {.rng_seed = seed}};
    trials.push_back({arguments, seed, reference.Run(module, arguments)});
  }
  return trials;
}

Literal ResultOf(Run& run, const Trial& trial) {
  HostState host{.rng_seed = trial.seed};
  return run.Evaluate(trial.arguments, host);
}

class OnEachBackend : public testing::TestWithParam<Backend> {
 protected:
  void SetUp() override {
    if (!IsBuiltIn(GetParam())) GTEST_SKIP();
    device_ = OpenDevice(GetParam(), {.threads = 3});
  }

  // Each of eight threads makes a run, on a device that `open` gives it or else on the shared one.
  void RunFromEightThreads(const std::function<std::unique_ptr<Device>()>& open) {
    constexpr uint64_t kThreads = 8, kTrialsEach = 4;
    const auto program = Compile(Parsed(kBusyModule), *device_, OptionsFor(GetParam()));
    std::vector<std::vector<Trial>> trials;
    for (uint64_t i = 0; i < kThreads; ++i)
      trials.push_back(TrialsOf(*Parsed(kBusyModule), i * kTrialsEach, kTrialsEach));
    ASSERT_TRUE(trials[0][0].expected.elements()[0] != trials[1][0].expected.elements()[0]);

    std::latch start(kThreads);
    std::list<HelperThread> threads;
    for (const std::vector<Trial>& own : trials) {
      threads.emplace_back([&] {
        start.arrive_and_wait();
        const std::unique_ptr<Device> opened = open();
        const auto run = program->NewRun(opened ? *opened : *device_);
        for (const Trial& trial : own)
          EXPECT_TRUE(ResultOf(*run, trial) == trial.expected) << "seed " << trial.seed;
      });
    }
    for (HelperThread& thread : threads) thread.Wait();
  }

  std::unique_ptr<Device> device_;
};

TEST_P(OnEachBackend, OneProgramRunsFromEightThreadsOnOneDevice) {
  RunFromEightThreads([] { return nullptr; });
}

TEST_P(OnEachBackend, OneProgramRunsOnEightDevices) {
  RunFromEightThreads([backend = GetParam()] { return OpenDevice(backend, {.threads = 2}); });
}

TEST_P(OnEachBackend, ResultsOutliveLaterExecutionsAndCanBeArguments) {
  const auto program = Compile(Parsed("e { x = s32[2] parameter(0)  ROOT y = s32[2] add(x, x) }"),
                               *device_, OptionsFor(GetParam()));
  const auto run = program->NewRun(*device_);
  const auto filled = [](uint64_t value) {
    return Literal::Filled(Shape(Type::kS32, {2}), {value});
  };
  HostState host;
  const DeviceBuffers first = run->Execute(run->Upload(std::array{filled(3)}), host);
  const DeviceBuffers second = run->Execute(first, host);
  run->Evaluate(std::array{filled(5)}, host);
  EXPECT_TRUE(run->Download(first) == filled(6));
  EXPECT_TRUE(run->Download(second) == filled(12));
}

// The quotients and the remainders of an array by 10.
void Divide(const Instruction&, std::span<const Literal> operands, std::span<Literal> results,
            const LogicalDevice&) {
  for (int64_t i = 0; i < operands[0].size(); ++i) {
    results[0].Set(i, {operands[0].Get(i).bits / 10});
    results[1].Set(i, {operands[0].Get(i).bits % 10});
  }
}

constexpr const char* kDigitSum = R"(
is_unfinished {
  state = (u32[], u32[]) parameter(0)
  rest = u32[] get-tuple-element(state), index=0
  zero = u32[] constant(0)
  ROOT r = pred[] compare(rest, zero), direction=GT
}
take_digit {
  state = (u32[], u32[]) parameter(0)
  rest = u32[] get-tuple-element(state), index=0
  total = u32[] get-tuple-element(state), index=1
  parts = (u32[], u32[]) custom-call(rest), custom_call_target="divide"
  quotient = u32[] get-tuple-element(parts), index=0
  digit = u32[] get-tuple-element(parts), index=1
  more = u32[] add(total, digit)
  ROOT r = (u32[], u32[]) tuple(quotient, more)
}
ENTRY main {
  x = u32[] parameter(0)
  zero = u32[] constant(0)
  start = (u32[], u32[]) tuple(x, zero)
  end = (u32[], u32[]) while(start), condition=is_unfinished, body=take_digit
  ROOT total = u32[] get-tuple-element(end), index=1
})";

Literal DigitSumOf(uint64_t number, const Backend& backend, const CustomCall& divide) {
  CallRegistry calls = BuiltInCalls();
  calls.Add("divide", divide);
  Experiment experiment{backend, OptionsFor(backend)};
  experiment.options.calls = &calls;
  return experiment.Run(*Parsed(kDigitSum), {Literal::Filled(Shape(Type::kU32), {number})});
}

TEST_P(OnEachBackend, ACustomCallOnTheHostGivesSeveralResults) {
  const CustomCall divide{.check = [](const Instruction&) {}, .call_on_host = Divide};
  EXPECT_EQ(DigitSumOf(90817, GetParam(), divide).Get(0).bits, 25U);
}

TEST_P(OnEachBackend, ACustomCallWithOnlyAReferenceIsRefused) {
  try {
    DigitSumOf(1, GetParam(), {.check = [](const Instruction&) {}});
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(error.status(), ExitStatus::kUnsupported);
  }
}

INSTANTIATE_TEST_SUITE_P(Compiler, OnEachBackend, testing::Values(Backend::kCpu, Backend::kGpuSim));

}  // namespace
}  // namespace hlorun
