#include "harness/regrouping.h"

namespace hlorun {
namespace {

struct Leaf {
  const Instruction* owner;
  const Shape* shape;
};

std::vector<Leaf> LeavesOf(const std::vector<Instruction*>& values) {
  std::vector<Leaf> leaves;
  for (const Instruction* x : values) {
    for (const Shape* leaf : x->shape.Leaves()) leaves.push_back({x, leaf});
  }
  return leaves;
}

void RequireSame(std::string_view noun, const std::vector<Leaf>& own,
                 const std::vector<Leaf>& others, const Module& other) {
  if (own.size() != others.size()) {
    BadInput(other.entry->root->location,
             "this module has {} {}s, and the one that it is compared with has {}", others.size(),
             noun, own.size());
  }
  for (size_t i = 0; i < own.size(); ++i) {
    if (Compatible(*own[i].shape, *others[i].shape)) continue;
    BadInput(others[i].owner->location,
             "{} {} is {} here, and {} in the module that it is compared with", noun, i,
             ToString(*others[i].shape), ToString(*own[i].shape));
  }
}

}  // namespace

void RequireSameArrays(const Module& module, const Module& other) {
  RequireSame("input", LeavesOf(module.entry->parameters()), LeavesOf(other.entry->parameters()),
              other);
  RequireSame("output", LeavesOf({module.entry->root}), LeavesOf({other.entry->root}), other);
}

Arguments Regrouped(const Arguments& arguments, const Module& other) {
  const std::vector<Literal> leaves = Literal::LeavesOf(arguments);
  std::span<const Literal> left = leaves;
  Arguments regrouped;
  for (const Instruction* parameter : other.entry->parameters())
    regrouped.push_back(Literal::TakeLeaves(parameter->shape, left));
  return regrouped;
}

Literal Regrouped(const Literal& result, const Shape& shape) {
  return result.shape().LeafCount() == shape.LeafCount()
             ? Literal::FromLeaves(shape, result.Leaves())
             : result;
}

}  // namespace hlorun
