#include "runtime/cpu/openblas.h"

#include <sys/mman.h>

#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <vector>

#include "support/error.h"

namespace hlorun {
namespace {

// OpenBLAS's BUFFER_SIZE, which is at most 128 MiB, and some to spare.
constexpr int64_t kBufferMebibytes = 130;

// OpenBLAS takes a processor that is newer than itself for a Pentium 4, so it is told the kind.
const char* KernelFamily() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq")) return "SkylakeX";
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return "Haswell";
#endif
  return nullptr;
}

bool HasRoomForBuffer() {
  constexpr size_t kBytes = kBufferMebibytes << 20;
  void* memory = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return memory != MAP_FAILED && munmap(memory, kBytes) == 0;
}

// Of the process, as OpenBLAS's own table of them is.
struct Buffers {
  std::mutex mutex;
  std::condition_variable released;
  int64_t mapped = 0, leased = 0;
};

Buffers& TheBuffers() {
  static Buffers buffers;
  return buffers;
}

}  // namespace

const SharedLibrary& OpenBlas() {
  static const SharedLibrary opened = [] {
    if (const char* family = KernelFamily()) setenv("OPENBLAS_CORETYPE", family, /*replace=*/0);
    setenv("OPENBLAS_NUM_THREADS", "1", /*replace=*/1);
    SharedLibrary library({"libopenblas.so.0"});
    if (!library)
      MachineFailure(
          "this module's linear algebra needs OpenBLAS (Debian: libopenblas0-pthread), or else "
          "--backend=interpreter");
    reinterpret_cast<void (*)(int)>(library.Find("openblas_set_num_threads"))(1);  // if it was open
    return library;
  }();
  return opened;
}

void OpenBlasLease::Reserve(int64_t threads) {
  Buffers& buffers = TheBuffers();
  std::unique_lock lock(buffers.mutex);
  const int64_t wanted = buffers.leased + threads;
  if (wanted <= buffers.mapped) return;
  const auto borrow = reinterpret_cast<void* (*)(int)>(OpenBlas().Find("blas_memory_alloc"));
  const auto give_back = reinterpret_cast<void (*)(void*)>(OpenBlas().Find("blas_memory_free"));
  // It maps a buffer when all the others are borrowed, and keeps it when it is given back.
  buffers.released.wait(lock, [&] { return buffers.leased == 0; });
  std::vector<void*> borrowed;
  while (std::ssize(borrowed) < wanted &&
         (std::ssize(borrowed) < buffers.mapped || HasRoomForBuffer()))
    borrowed.push_back(borrow(0));
  for (void* buffer : borrowed) give_back(buffer);
  buffers.mapped = std::max(buffers.mapped, std::ssize(borrowed));
  if (buffers.mapped == 0)
    MachineFailure("not enough memory for OpenBLAS, which works in {} MiB", kBufferMebibytes);
}

OpenBlasLease::OpenBlasLease() {
  Buffers& buffers = TheBuffers();
  std::unique_lock lock(buffers.mutex);
  buffers.released.wait(lock, [&] { return buffers.leased < buffers.mapped; });
  ++buffers.leased;
}

OpenBlasLease::~OpenBlasLease() {
  Buffers& buffers = TheBuffers();
  const std::scoped_lock lock(buffers.mutex);
  --buffers.leased;
  buffers.released.notify_all();
}

}  // namespace hlorun
