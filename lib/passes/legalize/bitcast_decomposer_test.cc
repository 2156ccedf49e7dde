#include <gtest/gtest.h>

#include <random>

#include "formats/hlo_text/parser.h"
#include "harness/experiment.h"
#include "harness/inputs/generated.h"

namespace hlorun {
namespace {

std::vector<Dims> Permutations(Dims list) {
  std::vector<Dims> all;
  std::ranges::sort(list);
  do {
    all.push_back(list);
  } while (std::ranges::next_permutation(list).found);
  return all;
}

// Every order and layout of each list of sizes.
std::vector<std::string> Targets() {
  const std::vector<Dims> all_sizes = {
      {4, 10, 100},    {1, 4, 10, 100}, {2, 20, 100}, {40, 10, 10}, {1, 40, 10, 10},
      {40, 100},       {400, 10},       {4000},       {1, 4000},    {20, 200},
      {2, 2, 10, 100}, {4, 2, 5, 100},  {2, 5, 5, 80}};
  std::vector<std::string> targets;
  for (const Dims& sizes : all_sizes) {
    const std::vector<Dims> orders = Permutations(Sequence(std::ssize(sizes)));
    for (const Dims& order : orders) {
      for (const Dims& layout : orders)
        targets.push_back(ToString(Shape(Type::kF32, Pick(sizes, order))) + ToString(layout));
    }
  }
  return targets;
}

std::unique_ptr<Module> FusedBitcast(const std::string& from, const std::string& to) {
  return ParseModule(
      {"test",
       fmt::format("fused {{ ROOT b = {1} bitcast({0} parameter(0)) }}\n"
                   "ENTRY e {{ ROOT f = {1} fusion({0} parameter(0)), kind=kLoop, calls=fused }}",
                   from, to)});
}

// Steps from `x` to its operand if it is an `op`, which must then move no element in memory.
void SkipOver(Op op, const Instruction*& x) {
  if (!x->Is(op)) return;
  const Shape &from = x->operand(0)->shape, &to = x->shape;
  EXPECT_TRUE(op == Op::kTranspose ? TransposeIsBitcast(from, to, x->dimensions())
                                   : ReshapeIsBitcast(from, to));
  EXPECT_FALSE(op == Op::kTranspose && IsIdentity(x->dimensions()));
  x = x->operand(0);
}

Literal Result(const Module& module, const Backend& backend) {
  return Experiment{backend}.Run(module, GenerateArguments(module, 0));
}

TEST(BitcastDecomposer, LeavesOnlyStepsThatAreBitcasts) {
  std::mt19937 random(1);  // NOLINT(*-random-generator-seed): the same sample on every run
  int64_t pairs = 0;
  for (const std::string from :
       {"f32[4,10,100]{2,1,0}", "f32[4,1,10,100]{3,2,1,0}", "f32[4,10,100]{0,2,1}"}) {
    for (const std::string& to : Targets()) {
      SCOPED_TRACE(fmt::format("{} to {}", from, to));
      const std::unique_ptr<Module> module = FusedBitcast(from, to);
      RunPasses(PassesNamed({"bitcast-decomposer"}), *module, PassContextFor(Backend::kCpu));
      const Instruction* x = module->entry->root->called[0]->root;
      EXPECT_EQ(ToStringWithLayout(x->shape), to);
      for (const Op op : {Op::kTranspose, Op::kBitcast, Op::kTranspose}) SkipOver(op, x);
      ASSERT_TRUE(x->Is(Op::kParameter));
      ++pairs;
      if (random() % 100 == 0)
        EXPECT_TRUE(Result(*module, Backend::kCpu) ==
                    Result(*FusedBitcast(from, to), Backend::kInterpreter));
    }
  }
  EXPECT_GT(pairs, 9000);
}

}  // namespace
}  // namespace hlorun
