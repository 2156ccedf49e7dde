#include "harness/triage/other_arithmetic.h"

#include <cmath>

#include "harness/compare/perturbation.h"
#include "ir/patterns.h"
#include "ir/rewrite.h"

namespace hlorun {
namespace {

// Those of f16 and narrower types are ordinary numbers of the f32 that they are computed in.
Instruction* Flushed(Builder& b, Instruction* x) {
  if (IsComplex(x->type())) {
    return b.Binary(Op::kComplex, Flushed(b, b.Unary(Op::kReal, x)),
                    Flushed(b, b.Unary(Op::kImag, x)));
  }
  if (x->type() != Type::kF32 && x->type() != Type::kF64 && x->type() != Type::kBF16) return x;
  Instruction* least = b.Like(x, std::ldexp(1, 1 - FormatOf(x->type()).bias));
  return b.Select(b.Compare(Direction::kLt, b.Unary(Op::kAbs, x), least),
                  b.Multiply(x, b.Like(x, 0)), x);
}

bool IsArithmetic(const Instruction& x) {
  const bool only_moves_bits = x.Is(Op::kSelect) || x.Is(Op::kBitcastConvert) || x.Is(Op::kAbs) ||
                               x.Is(Op::kNegate) || x.Is(Op::kReal) || x.Is(Op::kImag) ||
                               x.Is(Op::kComplex);
  return (x.Has(kElementwise) && !only_moves_bits) || x.Has(kReduces);
}

// Combiners and comparators keep their form, by which a backend knows them.
void FlushDenormals(Computation& computation) {
  Rewrite(computation, [](Builder& b, Instruction& x) -> Instruction* {
    if (!x.Has(kApplies)) {
      for (Computation* callee : x.called) FlushDenormals(*callee);
    }
    if (!IsArithmetic(x)) return nullptr;
    Operands operands;
    for (Instruction* operand : x.operands) operands.push_back(Flushed(b, operand));
    return Flushed(b, b.Clone(x, operands));
  });
}

}  // namespace

std::string HintAtOtherArithmetic(const Tolerance::Request& request, const Experiment& experiment,
                                  const Module& module, const Arguments& arguments,
                                  const Literal& actual, const Literal& expected,
                                  std::span<const WrittenDigits> digits) try {
  Experiment cpu = Noise::OnCpu(experiment);
  cpu.host = experiment.host;
  const std::unique_ptr<Module> plain = InCommonOps(module, cpu.pass_context());
  const auto agrees = [&](const Tolerance::Request& tolerance, const Literal& result) {
    return Judge(tolerance, cpu, module, arguments)
        .Compare(result, expected, digits)
        .mismatch.empty();
  };
  Tolerance::Request with_tf32 = request;
  with_tf32.allows_tf32 = true;
  const auto gains = [&](const Instruction& x) {
    return FactorBitsOf(x, true) != FactorBitsOf(x, request.allows_tf32);
  };
  if (AnyInstruction(*plain, gains) && agrees(with_tf32, actual))
    return "TF32, which XLA uses on a GPU by default, would explain this; --tf32 allows for it\n";

  if (AnyInstruction(module, [](const Instruction& x) { return x.shape.HasBoundedDims(); }))
    return "";
  const Literal kept = cpu.Run(*plain, arguments);
  FlushDenormals(*plain->entry);
  const Literal flushed = cpu.Run(*plain, arguments);
  if (flushed == kept) return "";
  // Of our own backends none flushes, so then it would be the other side that does.
  if (experiment.backend.is_plugin()
          ? !Judge(request, cpu, module, arguments).Agree(actual, flushed)
          : !agrees(request, flushed))
    return "";
  return "flushing denormals to zero, as XLA does and hlorun does not, would explain this\n";
} catch (const Error& error) {
  if (error.status() == ExitStatus::kBug) throw;
  return "";
}

}  // namespace hlorun
