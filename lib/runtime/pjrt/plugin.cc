#include "runtime/pjrt/plugin.h"

#include <absl/cleanup/cleanup.h>

#include <cstdlib>

#include "support/shared_library.h"

namespace hlorun::pjrt {

Plugin::Plugin(const std::string& path) : path_(path) {
  setenv("TF_CPP_MIN_LOG_LEVEL", "2", /*replace=*/0);  // or XLA logs each start
  {
    const InsidePlugin inside(path, "being loaded");
    const SharedLibrary library({path});
    if (!library) MachineFailure("{} cannot be loaded", path);
    const auto get = reinterpret_cast<const PJRT_Api* (*)()>(library.FindIfAny("GetPjrtApi"));
    if (get != nullptr) api_ = get();
    if (api_ == nullptr) MachineFailure("{} is no PJRT plug-in: it gives no GetPjrtApi", path);
  }
  if (api_->struct_size < offsetof(PJRT_Api, PJRT_Plugin_Initialize) ||
      version().major_version != PJRT_API_MAJOR)
    MachineFailure("the plug-in {} is not for version {} of PJRT", path, PJRT_API_MAJOR);
  Call(&PJRT_Api::PJRT_Plugin_Initialize, "starting", {});
}

void Plugin::Await(PJRT_Event* event, std::string_view activity) const {
  if (event == nullptr) return;
  Call(&PJRT_Api::PJRT_Event_Await, activity, {.event = event});
  Call(&PJRT_Api::PJRT_Event_Destroy, activity, {.event = event});
}

void Plugin::Fail(PJRT_Error* error, std::string_view activity) const {
  const absl::Cleanup destroy = [&] {
    Padded<PJRT_Error_Destroy_Args> arguments({.error = error});
    api_->PJRT_Error_Destroy(&arguments);
  };
  Padded<PJRT_Error_Message_Args> text({.error = error});
  Padded<PJRT_Error_GetCode_Args> kind({.error = error});
  api_->PJRT_Error_Message(&text);
  api_->PJRT_Error_GetCode(&kind);
  throw Error(kind.code == PJRT_Error_Code_RESOURCE_EXHAUSTED ? ExitStatus::kMachine
                                                              : ExitStatus::kUnsupported,
              {},
              fmt::format("the plug-in {} says, while {}: {}", path_, activity,
                          std::string_view(text.message, text.message_size)));
}

}  // namespace hlorun::pjrt
