// The part of NCCL's interface that moves bytes between two cards. It has not changed since 2.7,
// and is declared here so that a build needs no NCCL.
#pragma once

#include <cuda.h>

#include <array>
#include <optional>
#include <string>

namespace hlorun {

struct NcclApi {
  using Status = int;  // 0 for success
  using Communicator = void*;
  struct Id {
    std::array<char, 128> bytes;
  };
  static constexpr int kBytes = 1;  // ncclUint8

  Status (*get_version)(int* version);
  const char* (*describe)(Status);
  Status (*new_id)(Id*);
  // For the card whose context is current.
  Status (*join)(Communicator*, int count, Id, int rank);
  Status (*leave)(Communicator);
  Status (*start_group)();
  Status (*end_group)();
  Status (*send)(const void* from, size_t count, int type, int peer, Communicator, CUstream);
  Status (*receive)(void* to, size_t count, int type, int peer, Communicator, CUstream);
};

// Nothing if it is not installed.
std::optional<NcclApi> OpenNccl(const std::string& cuda_dir);

}  // namespace hlorun
