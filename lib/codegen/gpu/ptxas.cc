#include "codegen/gpu/ptxas.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FileUtilities.h>
#include <llvm/Support/Program.h>

#include "runtime/gpu/toolkit.h"
#include "support/file.h"

namespace hlorun::codegen::gpu {

std::optional<std::string> FindPtxas(const std::string& cuda_dir) {
  for (const std::string& folder : ToolkitFolders(cuda_dir)) {
    if (std::string path = folder + "/bin/ptxas"; llvm::sys::fs::can_execute(path)) return path;
  }
  const llvm::ErrorOr<std::string> on_path = llvm::sys::findProgramByName("ptxas");
  return on_path ? std::optional(*on_path) : std::nullopt;
}

std::optional<std::string> Assemble(const std::string& ptx, const std::string& architecture,
                                    const std::string& cuda_dir) {
  const std::optional<std::string> ptxas = FindPtxas(cuda_dir);
  llvm::SmallString<0> input, output;
  if (!ptxas || llvm::sys::fs::createTemporaryFile("hlorun", "ptx", input)) return std::nullopt;
  const llvm::FileRemover remove_input(input);
  if (llvm::sys::fs::createTemporaryFile("hlorun", "cubin", output)) return std::nullopt;
  const llvm::FileRemover remove_output(output);
  WriteFile(std::string(input), ptx);
  const int status = llvm::sys::ExecuteAndWait(
      *ptxas, {*ptxas, "-arch", architecture, input, "-o", output}, std::nullopt, {"", "", ""});
  return status == 0 ? std::optional(ReadFile(std::string(output)).text) : std::nullopt;
}

}  // namespace hlorun::codegen::gpu
