#include "codegen/gpu/doctor.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/format.h>

#include "codegen/gpu/ptxas.h"
#include "runtime/devices/process_group.h"
#include "runtime/gpu/context.h"
#include "runtime/gpu/libraries/libraries.h"

namespace hlorun::codegen::gpu {

std::string Diagnosis(const std::string& cuda_dir) {
  const Platform platform = Platform::Installed(cuda_dir);
  std::string text;
  const auto line = [&](std::string_view part, const auto& describe) {
    try {
      text += fmt::format("{:10}{}\n", part, describe());
    } catch (const Error& error) {
      text += fmt::format("{:10}{}\n", part, error.what());
    }
  };
  line("driver", [&]() -> std::string {
    const std::optional<DriverApi> api = platform.driver();
    int version = 0;
    if (!api || api->cuDriverGetVersion(&version) != CUDA_SUCCESS)
      return "missing. Install NVIDIA's driver, 530 or later, or use --backend=gpu-sim";
    return fmt::format("for CUDA {}.{}", version / 1000, version % 1000 / 10);
  });
  std::optional<CudaContext> context;
  line("device", [&]() -> std::string {
    if (!platform.driver()) return "none without a driver";
    context.emplace(platform);
    absl::Cleanup forget = [&] { context.reset(); };
    context->Synchronize();  // which reports a failure to open it
    std::move(forget).Cancel();
    return fmt::format(
        "{}, sm_{}{}", context->Name(), context->Architecture(),
        context->card_count() > 1 ? fmt::format(", one of {}", context->card_count()) : "");
  });
  // A library that loads may still need a newer driver.
  const auto started = [&](std::string found, const auto& start) {
    if (!context) return found;
    const ScopedContext scope(*context);
    try {
      start();
      return found + ", starts";
    } catch (const Error& error) {
      return fmt::format("{}; {}, so slower kernels of ours stand in", found, error.cause());
    }
  };
  const auto located = [](auto version, auto* function) {
    return fmt::format("{}, {}", version, LibraryPathOf(reinterpret_cast<const void*>(function)));
  };
  for (const LibraryRow& row : AllLibraries()) {
    line(row.name, [&] {
      const std::optional<OpenedLibrary> opened = row.open(platform);
      if (!opened) return fmt::format("missing, so {}", row.if_missing);
      return started(located(opened->version, opened->function), [&] { opened->start(*context); });
    });
  }
  line("NCCL", [&]() -> std::string {
    ProcessGroup alone;
    const std::optional<NcclApi> api = platform.nccl(alone);
    int version = 0;
    if (!api || api->ncclGetVersion(&version) != ncclSuccess)
      return "missing, so several devices share one card. Install NCCL 2.7 or later";
    return located(version, api->ncclGetVersion);
  });
  line("CUB", [&]() -> std::string {
    const std::optional<CubApi> api = platform.cub();
    if (!api) return "left out, so slower sorts of ours stand in. Building it needs nvcc";
    return started("built in", [&] { std::ignore = Cub(*api, *context); });
  });
  line("ptxas", [&]() -> std::string {
    const std::optional<Ptxas> ptxas = Ptxas::Find(cuda_dir);
    if (!ptxas)
      return "missing, so the driver assembles the kernels. It is part of the CUDA Toolkit";
    const PtxasVersion version = ptxas->Version();
    const std::string why = WhyDistrusted(version);
    return fmt::format("{}, {}{}{}", fmt::join(version, "."), ptxas->path,
                       why.empty() ? "" : "; it ", why);
  });
  if (const std::string why = WhyUseless(cuda_dir); !why.empty())
    text += fmt::format("warning: {}\n", why);
  return text;
}

}  // namespace hlorun::codegen::gpu
