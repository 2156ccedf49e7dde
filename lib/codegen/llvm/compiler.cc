#include "codegen/llvm/compiler.h"

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/CodeGen/Passes.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Pass.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/SubtargetFeature.h>
#include <llvm/Transforms/IPO/AlwaysInliner.h>
#include <llvm/Transforms/Scalar.h>

#include <map>
#include <mutex>

#include "support/error.h"

namespace hlorun::codegen {
namespace {

// A run pays only for the targets that it uses.
void InitializeTarget(const llvm::Triple& triple) {
#define HLORUN_INITIALIZE(name)                                        \
  (LLVMInitialize##name##TargetInfo(), LLVMInitialize##name##Target(), \
   LLVMInitialize##name##TargetMC(), LLVMInitialize##name##AsmPrinter())
  static std::once_flag options, x86, arm, nvptx;
  // Strength reduction takes a fifth of the time, and finds little in addresses that we have
  // hoisted. The next two take a tenth, to reorder what the processor reorders anyway.
  // With Blackwell's pairs of f32, ptxas has made wrong code of right PTX (llvm#126337).
  std::call_once(options, [] {
    const std::array words = {"hlorun", "-disable-lsr", "-disable-post-ra",
                              "-x86-machine-combiner=false", "-nvptx-no-f32x2"};
    llvm::cl::ParseCommandLineOptions(words.size(), words.data());
  });
  if (triple.isX86()) std::call_once(x86, [] { HLORUN_INITIALIZE(X86); });
  if (triple.isAArch64()) std::call_once(arm, [] { HLORUN_INITIALIZE(AArch64); });
  if (triple.isNVPTX()) std::call_once(nvptx, [] { HLORUN_INITIALIZE(NVPTX); });
#undef HLORUN_INITIALIZE
}

// One takes a millisecond to set up, which is half the time of a small kernel, and threads cannot
// share it.
llvm::TargetMachine& TargetMachineOfThisThread(const Machine& machine) {
  static thread_local std::map<std::string, std::unique_ptr<llvm::TargetMachine>> made;
  std::unique_ptr<llvm::TargetMachine>& own = made[machine.processor + machine.features];
  if (own) return *own;
  const llvm::Triple triple(machine.triple);
  InitializeTarget(triple);
  std::string error;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, error);
  if (target == nullptr) Bug(error);
  own.reset(target->createTargetMachine(triple, machine.processor, machine.features, {},
                                        llvm::Reloc::PIC_, llvm::CodeModel::Small));
  return *own;
}

// Without one of the target's passes. LLVM's own switches are for the whole process.
class PassList : public llvm::legacy::PassManager {
 public:
  explicit PassList(llvm::AnalysisID left_out) : left_out_(left_out) {}

  void add(llvm::Pass* pass) override {
    std::unique_ptr<llvm::Pass> owned(pass);
    if (pass->getPassID() != left_out_) PassManager::add(owned.release());
  }

 private:
  llvm::AnalysisID left_out_;
};

}  // namespace

const Machine& HostMachine() {
  static const Machine host = [] {
    llvm::SubtargetFeatures features;
    for (const auto& [name, is_present] : llvm::sys::getHostCPUFeatures())
      features.AddFeature(name, is_present);
    return Machine{llvm::sys::getProcessTriple(), llvm::sys::getHostCPUName().str(),
                   features.getString()};
  }();
  return host;
}

Machine MachineNamed(std::string_view name) {
  const std::string x86 = "x86_64-unknown-linux-gnu";
  if (name == "sse2") return {x86, "x86-64", "+sse2"};
  if (name == "avx2") return {x86, "x86-64-v3", "+avx2"};
  if (name == "avx512") return {x86, "x86-64-v4", "+avx2,+avx512vl"};
  if (name == "avx512vnni") return {x86, "x86-64-v4", "+avx2,+avx512vl,+avx512vnni"};
  if (name == "avx512bf16") return {x86, "x86-64-v4", "+avx2,+avx512vl,+avx512vnni,+avx512bf16"};
  Check(name == "neon", "the name is of a known instruction set");
  return {"aarch64-unknown-linux-gnu", "generic", "+neon"};
}

bool RunsHere(const Machine& machine) {
  using Features = llvm::SubtargetFeatures;
  return std::ranges::all_of(
      Features(machine.features).getFeatures(), [](const std::string& feature) {
        return !Features::isEnabled(feature) || HostMachine().Has(Features::StripFlag(feature));
      });
}

LlvmCompiler::LlvmCompiler(Machine machine, Effort effort)
    : machine_(std::move(machine)),
      effort_(effort),
      context_(std::make_unique<llvm::LLVMContext>()),
      module_(std::make_unique<llvm::Module>("hlorun", *context_)) {
  const llvm::TargetMachine& target = TargetMachineOfThisThread(machine_);
  module_->setTargetTriple(target.getTargetTriple());
  module_->setDataLayout(target.createDataLayout());
}

LlvmCompiler::~LlvmCompiler() = default;

std::string LlvmCompiler::IrText() const {
  std::string text;
  llvm::raw_string_ostream(text) << *module_;
  return text;
}

std::string LlvmCompiler::Compile(bool as_text) {
  std::string faults;
  if (llvm::raw_string_ostream stream(faults); llvm::verifyModule(*module_, &stream)) Bug(faults);

  llvm::TargetMachine& target = TargetMachineOfThisThread(machine_);
  const bool is_quick = effort_ == Effort::kLeast;
  target.setOptLevel(is_quick ? llvm::CodeGenOptLevel::None : llvm::CodeGenOptLevel::Default);
  target.setFastISel(is_quick);
  PassList passes(effort_ == Effort::kInOrder ? &llvm::MachineSchedulerID : nullptr);
  passes.add(llvm::createTargetTransformInfoWrapperPass(target.getTargetIRAnalysis()));
  if (effort_ == Effort::kCombined) {
    passes.add(llvm::createAlwaysInlinerLegacyPass());
    passes.add(llvm::createSROAPass());
    passes.add(llvm::createEarlyCSEPass());
    passes.add(llvm::createCFGSimplificationPass());
  }
  llvm::SmallString<0> output;
  llvm::raw_svector_ostream stream(output);
  const auto kind =
      as_text ? llvm::CodeGenFileType::AssemblyFile : llvm::CodeGenFileType::ObjectFile;
  Check(!target.addPassesToEmitFile(passes, stream, nullptr, kind),
        "the target can write this kind of file");
  passes.run(*module_);
  return std::string(output);
}

}  // namespace hlorun::codegen
