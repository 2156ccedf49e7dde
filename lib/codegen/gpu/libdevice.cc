#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>

#include "codegen/gpu/kernels.h"

// The binary carries its own copy, so that it needs no CUDA Toolkit.
asm(".section .rodata\n"
    ".balign 16\n"
    "kLibdeviceStart: .incbin \"" HLORUN_LIBDEVICE
    "\"\n"
    "kLibdeviceEnd:\n"
    ".previous");
extern "C" const char kLibdeviceStart[], kLibdeviceEnd[];

namespace hlorun::codegen::gpu {

void LinkLibdevice(llvm::Module& module) {
  if (std::ranges::none_of(
          module, [](const llvm::Function& f) { return f.getName().starts_with("__nv_"); }))
    return;
  const llvm::StringRef bitcode(kLibdeviceStart, kLibdeviceEnd - kLibdeviceStart);
  std::unique_ptr<llvm::Module> library =
      llvm::cantFail(llvm::getLazyBitcodeModule({bitcode, "libdevice"}, module.getContext()));
  library->setTargetTriple(module.getTargetTriple());
  library->setDataLayout(module.getDataLayout());
  Check(!llvm::Linker::linkModules(module, std::move(library), llvm::Linker::LinkOnlyNeeded),
        "libdevice links");
  for (llvm::Function& function : module) {
    if (!function.isDeclaration() && function.getCallingConv() != llvm::CallingConv::PTX_Kernel) {
      function.setLinkage(llvm::Function::InternalLinkage);
    }
  }
}

}  // namespace hlorun::codegen::gpu
