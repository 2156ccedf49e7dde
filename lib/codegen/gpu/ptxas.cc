#include "codegen/gpu/ptxas.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/VersionTuple.h>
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

std::optional<Ptxas> Ptxas::Find(const std::string& cuda_dir) {
  for (const std::string& folder : ToolkitFolders(cuda_dir)) {
    if (std::string path = folder + "/bin/ptxas"; llvm::sys::fs::can_execute(path))
      return Ptxas{path};
  }
  const llvm::ErrorOr<std::string> on_path = llvm::sys::findProgramByName("ptxas");
  return on_path ? std::optional(Ptxas{*on_path}) : std::nullopt;
}

// It prints "Cuda compilation tools, release 13.0, V13.0.88".
PtxasVersion Ptxas::Version() const {
  const MemoryFile output;
  llvm::sys::ExecuteAndWait(path, {path, "--version"}, std::nullopt, {"", output.path(), ""});
  const std::string text = ReadFile(output.path()).text;
  llvm::VersionTuple version;
  if (version.tryParse(llvm::StringRef(text).split(", V").second.split('\n').first)) return {};
  return {static_cast<int>(version.getMajor()), static_cast<int>(version.getMinor().value_or(0)),
          static_cast<int>(version.getSubminor().value_or(0))};
}

std::optional<std::string> Ptxas::Assemble(const std::string& ptx,
                                           const std::string& architecture) const {
  const MemoryFile input, output;
  WriteFile(input.path(), ptx);
  const int status = llvm::sys::ExecuteAndWait(
      path, {path, "-arch", architecture, input.path(), "-o", output.path()}, std::nullopt,
      {"", "", ""});
  return status == 0 ? std::optional(ReadFile(output.path()).text) : std::nullopt;
}

// Before CUDA 12.6.3 it gets some clamps wrong (xla#19927), and before 12.4's updates some logic
// that also sets a predicate (triton#2941). Neither report gives a pattern that could be avoided.
std::string WhyDistrusted(const PtxasVersion& version) {
  constexpr PtxasVersion kFirstTrusted = {12, 6, 85};
  if (version >= kFirstTrusted) return "";
  return fmt::format(
      "is passed over, and the driver assembles the kernels: versions before {} are known to "
      "miscompile",
      fmt::join(kFirstTrusted, "."));
}

}  // namespace hlorun::codegen::gpu
