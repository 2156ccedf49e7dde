#include "runtime/devices/mpi.h"

#include <dlfcn.h>
#include <mpi.h>

#include <cstdlib>

#include "support/shared_library.h"

namespace hlorun {
namespace {

// clang-format off
#define HLORUN_MPI(F)                                                                            \
  F(MPI_Init_thread) F(MPI_Finalize) F(MPI_Abort) F(MPI_Comm_rank) F(MPI_Comm_size) F(MPI_Bcast) \
  F(MPI_Allreduce) F(MPI_Isend) F(MPI_Irecv) F(MPI_Waitall)
// What the header's MPI_COMM_WORLD and the like are the addresses of.
#define HLORUN_MPI_OBJECTS(F)                                                                    \
  F(ompi_mpi_comm_world) F(ompi_mpi_byte) F(ompi_mpi_int64_t) F(ompi_mpi_op_max)

// Its functions end the process on any error.
struct MpiApi {
  HLORUN_MPI(HLORUN_FIELD)
  HLORUN_MPI_OBJECTS(HLORUN_FIELD)

  MPI_Comm world() const { return reinterpret_cast<MPI_Comm>(ompi_mpi_comm_world); }
  MPI_Datatype bytes() const { return reinterpret_cast<MPI_Datatype>(ompi_mpi_byte); }
};
// clang-format on

const MpiApi& Mpi() {
  static const MpiApi api = [] {
    constexpr const char* kName = "libmpi.so.40";
    dlopen(kName, RTLD_LAZY | RTLD_GLOBAL);  // for the components that it loads
    const SharedLibrary library({kName});
    if (!library)
      MachineFailure("a run under mpirun needs Open MPI's {} (Debian: libopenmpi3)", kName);
    return MpiApi{HLORUN_MPI(HLORUN_FOUND) HLORUN_MPI_OBJECTS(HLORUN_FOUND)};
  }();
  return api;
}

int NumberIn(const char* variable) {
  const char* text = std::getenv(variable);
  return text == nullptr ? 0 : static_cast<int>(std::strtol(text, nullptr, 10));
}

}  // namespace

bool MpiWorld::IsLaunched() { return NumberIn("OMPI_COMM_WORLD_SIZE") > 1; }
int MpiWorld::GlobalRank() { return NumberIn("OMPI_COMM_WORLD_RANK"); }
int MpiWorld::LocalRank() { return NumberIn("OMPI_COMM_WORLD_LOCAL_RANK"); }

MpiWorld::MpiWorld() {
  int provided = 0;
  Mpi().MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  Mpi().MPI_Comm_rank(Mpi().world(), &rank_);
  Mpi().MPI_Comm_size(Mpi().world(), &size_);
}

// NOLINTNEXTLINE(bugprone-exception-escape): the library is open by now
MpiWorld::~MpiWorld() { Mpi().MPI_Finalize(); }

void MpiWorld::Broadcast(std::span<std::byte> bytes, int64_t root) {
  Mpi().MPI_Bcast(bytes.data(), static_cast<int>(bytes.size()), Mpi().bytes(),
                  static_cast<int>(root), Mpi().world());
}

void MpiWorld::AllReduceMax(std::span<int64_t> values) {
  Mpi().MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()),
                      reinterpret_cast<MPI_Datatype>(Mpi().ompi_mpi_int64_t),
                      reinterpret_cast<MPI_Op>(Mpi().ompi_mpi_op_max), Mpi().world());
}

void MpiWorld::Exchange(std::span<const Message> messages) {
  constexpr size_t kLongest = 1 << 30;  // it counts in 32 bits
  constexpr int kTag = 0;
  std::vector<MPI_Request> requests;
  for (const Message& message : messages) {
    for (size_t at = 0; at < message.bytes.size(); at += kLongest) {
      const auto post = [&](auto function) {
        function(&message.bytes[at],
                 static_cast<int>(std::min(kLongest, message.bytes.size() - at)), Mpi().bytes(),
                 static_cast<int>(message.peer), kTag, Mpi().world(), &requests.emplace_back());
      };
      if (message.is_outgoing) {
        post(Mpi().MPI_Isend);
      } else {
        post(Mpi().MPI_Irecv);
      }
    }
  }
  Mpi().MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
}

void MpiWorld::Abort(ExitStatus status) {
  Mpi().MPI_Abort(Mpi().world(), static_cast<int>(status));
  std::_Exit(static_cast<int>(status));
}

}  // namespace hlorun
