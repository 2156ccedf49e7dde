// LLVM IR to machine code. A compiler and its module belong to one thread at a time.
#pragma once

#include <memory>
#include <string>

#include "target/target.h"

namespace llvm {
class LLVMContext;
class Module;

}  // namespace llvm

namespace hlorun::codegen {

const Machine& HostMachine();
// A typical processor with an instruction set that --cpu-arch names.
Machine MachineNamed(std::string_view name);
bool RunsHere(const Machine& machine);

enum class Effort : uint8_t {
  kLeast,     // for code that runs for less time than it takes to compile
  kInOrder,   // good machine code, with no instructions moved to save registers
  kKernels,   // good machine code, from IR that needs no cleaning up
  kCombined,  // kernels inlined together, or with a library
};

class LlvmCompiler {
 public:
  LlvmCompiler(Machine machine, Effort effort);
  LlvmCompiler(const LlvmCompiler&) = delete;
  LlvmCompiler& operator=(const LlvmCompiler&) = delete;
  ~LlvmCompiler();

  llvm::Module& module() const { return *module_; }
  std::string IrText() const;
  // Either of these uses the module up.
  std::string Assembly() { return Compile(true); }
  std::string Object() { return Compile(false); }

 private:
  std::string Compile(bool as_text);

  Machine machine_;
  Effort effort_;
  std::unique_ptr<llvm::LLVMContext> context_;
  std::unique_ptr<llvm::Module> module_;
};

}  // namespace hlorun::codegen
