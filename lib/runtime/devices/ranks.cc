#include "runtime/devices/ranks.h"

#include <dlfcn.h>

#include <cstdlib>

#include "support/shared_library.h"

namespace hlorun {
namespace {

// Open MPI's handles are addresses. The predefined ones are those of objects that it exports.
using Handle = void*;

const SharedLibrary& OpenMpi() {
  static const SharedLibrary opened = [] {
    constexpr const char* kName = "libmpi.so.40";
    dlopen(kName, RTLD_LAZY | RTLD_GLOBAL);  // for the components that it loads
    SharedLibrary library({kName});
    if (!library)
      MachineFailure("a run under mpirun needs Open MPI's {} (Debian: libopenmpi3)", kName);
    return library;
  }();
  return opened;
}

Handle Predefined(std::string_view name) {
  return OpenMpi().Find(fmt::format("ompi_mpi_{}", name).c_str());
}

// It ends the process on any error.
template <typename... Arguments>
void Call(const char* function, Arguments... arguments) {
  reinterpret_cast<int (*)(Arguments...)>(OpenMpi().Find(function))(arguments...);
}

int NumberIn(const char* variable) {
  const char* text = std::getenv(variable);
  return text == nullptr ? 0 : static_cast<int>(std::strtol(text, nullptr, 10));
}

}  // namespace

bool Ranks::AreLaunched() { return NumberIn("OMPI_COMM_WORLD_SIZE") > 1; }
int Ranks::LocalRank() { return NumberIn("OMPI_COMM_WORLD_LOCAL_RANK"); }

Ranks::Ranks() {
  constexpr int kOneThreadCalls = 1;
  int provided = 0;
  Call("MPI_Init_thread", Handle(), Handle(), kOneThreadCalls, &provided);
  Call("MPI_Comm_rank", Predefined("comm_world"), &own_);
  Call("MPI_Comm_size", Predefined("comm_world"), &count_);
}

Ranks::~Ranks() { Call("MPI_Finalize"); }  // NOLINT(bugprone-exception-escape): it is open by now

void Ranks::Broadcast(std::span<std::byte> bytes, int64_t from) const {
  Call("MPI_Bcast", bytes.data(), static_cast<int>(bytes.size()), Predefined("byte"),
       static_cast<int>(from), Predefined("comm_world"));
}

void Ranks::TakeLargest(std::span<int64_t> values) const {
  const Dims given(values.begin(), values.end());
  Call("MPI_Allreduce", given.data(), values.data(), static_cast<int>(values.size()),
       Predefined("int64_t"), Predefined("op_max"), Predefined("comm_world"));
}

void Ranks::Exchange(std::span<const Message> messages) const {
  constexpr size_t kLongest = 1 << 30;  // it counts in 32 bits
  constexpr int kTag = 0;
  Handle type = Predefined("byte"), world = Predefined("comm_world");
  std::vector<Handle> requests;
  for (const auto& [peer, is_outgoing, bytes] : messages) {
    for (size_t at = 0; at < bytes.size(); at += kLongest) {
      Call(is_outgoing ? "MPI_Isend" : "MPI_Irecv", &bytes[at],
           static_cast<int>(std::min(kLongest, bytes.size() - at)), type, static_cast<int>(peer),
           kTag, world, &requests.emplace_back());
    }
  }
  Call("MPI_Waitall", static_cast<int>(requests.size()), requests.data(), Handle());
}

void Ranks::Abort(ExitStatus status) const {
  Call("MPI_Abort", Predefined("comm_world"), static_cast<int>(status));
  std::_Exit(static_cast<int>(status));
}

}  // namespace hlorun
