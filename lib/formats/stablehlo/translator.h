// From the tree of syntax.h to HLO: functions, regions, and the values that flow between ops.
#pragma once

#include <map>

#include "formats/reading/growth_guard.h"
#include "formats/stablehlo/known_values.h"
#include "formats/stablehlo/syntax.h"
#include "ir/builder.h"

namespace hlorun::stablehlo {

// A computation that is being made, and what stands in it for each of MLIR's values.
struct Frame {
  Computation& computation;
  absl::flat_hash_map<ValueId, Instruction*> values = {};
};

// How a region's computation takes its arguments and gives its results.
struct Signature {
  // In a tuple, with `captures` after them. HLO's computations cannot see out of themselves.
  bool takes_tuple = false;
  bool returns_captures = false;  // after its results, in a tuple, as a loop's body does
  std::vector<ValueId> captures = {};
  std::vector<Shape> arguments = {};  // those in the tuple, with all their sizes
};

class Translator {
 public:
  Translator(Module& module, File& file);

  Module& module() const { return module_; }
  const Resources& resources() const { return file_.resources; }

  // `name` is empty for the file's own. It may be changed until it is translated.
  Operation& EntryFunction(const std::string& name);
  const Operation* Find(const std::string& name) const {
    return functions_.contains(name) ? functions_.at(name).op : nullptr;
  }
  // With `specializes`, calls and the branches that are known to be taken are inlined, so that
  // every size is a constant where it is used.
  void TranslateModule(const Operation& entry, bool specializes, bool runs_every_check);
  bool specializes() const { return specializes_; }
  std::optional<Literal> Known(const Instruction& x) { return known_.Of(x); }
  const Quantization* QuantizationOf(ValueId id) const;
  const Region& BodyOf(const Attribute& symbol);
  // What `sdy.mesh` gave this name.
  Attribute MeshNamed(const Attribute& symbol) const;
  // Translates it on first use.
  Computation* Function(const Attribute& symbol);
  // Constants that the region captures are copied into it. Any other must be in the signature.
  Computation* Subcomputation(const Region& region, std::string name, const Frame& outer,
                              const Signature& signature = {});
  // The region's ops, in the frame itself.
  Operands Inline(const Region& region, Frame& frame, const Operands& arguments);
  // Holds a computation that a rule has made by itself to the limits.
  Computation* Counted(Computation* computation);

  // What these regions capture, but for constants.
  std::vector<ValueId> CapturesToPass(std::span<const Region> regions, const Frame& outer);

 private:
  struct FunctionEntry {
    Operation* op;
    Computation* computation = nullptr;
    bool is_started = false;
  };

  void CollectFunctions(std::vector<Operation>& operations);
  FunctionEntry& FunctionNamed(const Attribute& symbol);
  void AppendOtherChecks();
  void KeepMeshes();
  bool IsCopied(const Instruction& captured);
  Computation* Translate(FunctionEntry& function, Location where);
  void TranslateOp(const Operation& op, Frame& frame);
  // For a Builder, which takes names, places and metadata from an instruction.
  Instruction Origin(std::string_view name, Location where, std::optional<Location> origin);

  Module& module_;
  const File& file_;
  std::map<std::string, FunctionEntry> functions_;
  std::map<std::string, Attribute> meshes_;
  GrowthGuard growth_;
  KnownValues known_;
  absl::flat_hash_map<ValueId, const Quantization*> quantizations_;
  bool specializes_ = false;
  int depth_ = 0;
  int64_t ops_left_ = 0;
};

}  // namespace hlorun::stablehlo
