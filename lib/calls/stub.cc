#include "calls/calls.h"
#include "calls/users_calls.h"
#include "ir/patterns.h"
#include "passes/support_check.h"

namespace hlorun {
namespace {

using Modules = std::vector<std::shared_ptr<const Module>>;

Shape ShapeOfAll(const auto& instructions) {
  std::vector<Shape> shapes;
  for (const Instruction* x : instructions) shapes.push_back(x->shape);
  return Shape::Tuple(std::move(shapes));
}

// JAX writes a function's one result bare and a call's perhaps in a tuple, so only leaves count.
bool HaveSameLeaves(const Shape& a, const Shape& b) {
  return std::ranges::equal(a.Leaves(), b.Leaves(),
                            [](auto* x, auto* y) { return Compatible(*x, *y); });
}

const Module* ModuleFor(const Instruction& x, const Modules& modules) {
  std::string offered;
  for (const std::shared_ptr<const Module>& module : modules) {
    if (module == nullptr) continue;
    const Shape parameters = ShapeOfAll(module->entry->parameters()),
                &result = module->entry->root->shape;
    if (Compatible(parameters, ShapeOfAll(x.operands)) && HaveSameLeaves(result, x.shape))
      return module.get();
    offered += fmt::format(", but the stub {} takes {} and gives {}", module->source->name,
                           parameters, result);
  }
  Require(std::ranges::count(modules, nullptr) > 0, x, "to {} takes {} and gives {}{}",
          x.attrs<CustomCallAttrs>().target, ShapeOfAll(x.operands), x.shape, offered);
  return nullptr;
}

}  // namespace

CustomCall Identity() {
  const auto give_operands = [](Builder& b, const Instruction& x) {
    Operands leaves = b.Leaves(b.Tuple(x.operands));
    leaves.resize(std::min<size_t>(leaves.size(), x.shape.LeafCount()));
    Require(HaveSameLeaves(ShapeOfAll(leaves), x.shape), x,
            "to {} cannot give its operands {} as {}", x.attrs<CustomCallAttrs>().target,
            ShapeOfAll(x.operands), x.shape);
    return b.FromLeaves(x.shape, leaves);
  };
  return calls::MeaningItsExpansion({.check = [](const Instruction&) {}, .expand = give_operands});
}

CustomCall Stub(const Modules& modules) {
  for (const std::shared_ptr<const Module>& module : modules) {
    if (module == nullptr) continue;
    RequireRunnable(*module);
    AnyInstruction(*module, [](const Instruction& x) {
      if (x.HasSideEffect() || x.shape.HasBoundedDims() || x.MixesPrecision())
        Unsupported(x.location,
                    "a side effect, a dynamic size or mixed precision is not supported in a stub");
      return false;
    });
  }
  return calls::MeaningItsExpansion(
      {.check = [](const Instruction&) {},
       .expand =
           [=](Builder& b, const Instruction& x) {
             const Module* module = ModuleFor(x, modules);
             if (module == nullptr) return b.Zeros(x.shape);
             Instruction* result = b.Inline(*b.module().Import(*module), x.operands, Op::kCall);
             return b.FromLeaves(x.shape, b.Leaves(result));
           },
       .caveat =
           [=](const Instruction& x) {
             const std::string& target = x.attrs<CustomCallAttrs>().target;
             return ModuleFor(x, modules) != nullptr
                        ? ""
                        : fmt::format(
                              "calls to {} give zeros, so the result is not the real program's",
                              target);
           }});
}

}  // namespace hlorun
