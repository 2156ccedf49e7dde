// LLVM IR to machine code. A compiler and its module belong to one thread at a time.
#pragma once

#include <memory>
#include <string>

namespace llvm {
class LLVMContext;
class Module;

}  // namespace llvm

namespace hlorun::codegen {

struct Machine {
  std::string triple, processor, features;

  static const Machine& Host();
  // A typical processor with an instruction set that --cpu-arch names.
  static Machine Named(std::string_view name);
  bool RunsHere() const;
  bool Has(std::string_view feature) const;
  int64_t vector_bytes() const { return Has("avx512vl") ? 64 : Has("avx2") ? 32 : 16; }
  // At its full vector width.
  bool has_vnni() const { return Has(Has("avx512vl") ? "avx512vnni" : "avxvnni"); }
  bool has_bf16_products() const { return Has("avx512vl") && Has("avx512bf16"); }
};

enum class Effort : uint8_t {
  kLeast,     // for code that runs for less time than it takes to compile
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
