#include "codegen/gpu/ptxas.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Program.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/gpu/toolkit.h"
#include "support/file.h"

namespace hlorun::codegen::gpu {
namespace {

// A file that child processes inherit. It is in no folder, so an interrupt cannot leave it behind.
class MemoryFile {
 public:
  MemoryFile() = default;
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  const std::string& path() const { return path_; }

 private:
  int descriptor_ = memfd_create("ptxas", 0);
  std::string path_ = fmt::format("/proc/self/fd/{}", descriptor_);
};

}  // namespace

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
  if (!ptxas) return std::nullopt;
  const MemoryFile input, output;
  WriteFile(input.path(), ptx);
  const int status = llvm::sys::ExecuteAndWait(
      *ptxas, {*ptxas, "-arch", architecture, input.path(), "-o", output.path()}, std::nullopt,
      {"", "", ""});
  return status == 0 ? std::optional(ReadFile(output.path()).text) : std::nullopt;
}

}  // namespace hlorun::codegen::gpu
