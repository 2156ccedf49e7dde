#include "runtime/gpu/libraries/nccl.h"

#include "runtime/gpu/toolkit.h"

namespace hlorun {

std::optional<NcclApi> OpenNccl(const std::string& cuda_dir) {
  const SharedLibrary library = OpenCudaLibrary({"libnccl.so.2"}, cuda_dir);
  if (!library) return std::nullopt;
  NcclApi api{};
  const auto find = [&]<typename Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(library.Find(name));
  };
  find(api.get_version, "ncclGetVersion");
  find(api.describe, "ncclGetErrorString");
  find(api.new_id, "ncclGetUniqueId");
  find(api.join, "ncclCommInitRank");
  find(api.leave, "ncclCommDestroy");
  find(api.start_group, "ncclGroupStart");
  find(api.end_group, "ncclGroupEnd");
  find(api.send, "ncclSend");
  find(api.receive, "ncclRecv");
  return api;
}

}  // namespace hlorun
