#include "commands/doctor.h"

#include <absl/strings/strip.h>

#include "compiler/plugin_backend.h"
#include "harness/isolation.h"

namespace hlorun {

std::string Diagnosis(const Request& request) {
  if (!request.plugin()) return GpuDiagnosis(request.device);
  const JobResult result = RunIsolated(request.timeout_seconds, [&] {
    return JobResult{.output = PluginDevice(*request.plugin(), request.device.plugin_options)
                                   .ClientFor(1)
                                   .Description()};
  });
  if (result.status == ExitStatus::kOk) return result.output;
  throw Error(result.status, {},
              std::string(absl::StripSuffix(absl::StripPrefix(result.messages, "error: "), "\n")));
}

}  // namespace hlorun
