#include "compiler/plugin_backend.h"

#include "formats/hlo_text/parser.h"
#include "formats/module_file.h"
#include "formats/proto/module_writer.h"
#include "formats/proto/wire.h"
#include "formats/reading/spare_bits.h"
#include "formats/stablehlo/writer.h"
#include "passes/legalize/other_compilers.h"
#include "runtime/plugin_path.h"

namespace hlorun {
namespace {

// Tokens do not go across.
class PluginRun : public Run {
 public:
  PluginRun(const Program& program, Device& device, std::shared_ptr<pjrt::Executable> executable)
      : Run(program, device), executable_(std::move(executable)) {
    for (const Shape* leaf : result().Leaves()) {
      if (leaf->is_array()) arrays_.push_back(*leaf);
    }
  }

  DeviceBuffers Upload(std::span<const Literal> arguments) override {
    DeviceBuffers buffers;
    for (const Literal& leaf :
         Literal::LeavesOf(PadArguments(program().signature().parameters, arguments))) {
      if (leaf.shape().is_array()) buffers.push_back(executable_->Upload(leaf));
    }
    return buffers;
  }

  DeviceBuffers Enqueue(DeviceBuffers& arguments, HostState&) override {
    return executable_->Execute(arguments, arrays_);
  }

  Literal Download(const DeviceBuffers& results) const override {
    std::vector<Literal> leaves;
    for (auto next = results.begin(); const Shape* leaf : result().Leaves()) {
      leaves.push_back(leaf->is_array() ? executable_->Download(*next++) : Literal(*leaf));
      if (leaf->is_array()) NormalizeSpareBits(leaves.back());
    }
    return TrimResult(program().signature().result, Literal::FromLeaves(result(), leaves));
  }

 private:
  const Shape& result() const { return program().module().entry->root->shape; }

  std::shared_ptr<pjrt::Executable> executable_;
  std::vector<Shape> arrays_;
};

}  // namespace

PluginDevice::PluginDevice(const Backend& backend, std::vector<std::string> options)
    : HostDevice(backend, 1),
      library_(PluginPath(backend.library())),
      options_(std::move(options)) {
  ClientFor(1);
}

pjrt::Client& PluginDevice::ClientFor(int64_t devices) {
#if HLORUN_PJRT
  if (clients_.empty() || clients_.back()->device_count() < devices)
    clients_.push_back(pjrt::Client::Open(library_, options_, devices));
#else
  MachineFailure("this hlorun was built without pjrt_c_api.h, so it cannot load {}", library_);
#endif
  if (const int64_t count = clients_.back()->device_count(); count < devices)
    Unsupported({}, "the module runs on {} devices, and the plug-in {} has {}", devices, library_,
                count);
  return *clients_.back();
}

bool PluginDevice::TakesProtos() {
  if (takes_protos_) return *takes_protos_;
  try {
    const std::unique_ptr<Module> least =
        ParseModule({"", "e { x = f32[2] parameter(0)  y = f32[2] add(x, x) }"});
    ClientFor(1).Compile({"hlo", proto::WriteModule(*least)}, proto::WriteCompileOptions(1, false));
    return *(takes_protos_ = true);
  } catch (const Error&) {
    return *(takes_protos_ = false);
  }
}

std::shared_ptr<pjrt::Executable> PluginDevice::Compile(Module& module,
                                                        const PassContext& context) {
  FitToPjrt(module);
  pjrt::Client& client = ClientFor(module.config.replica_count);
  const std::string options =
      proto::WriteCompileOptions(module.config.replica_count, client.IsXlaCpu());
  const auto as_proto = [&] {
    return client.Compile({"hlo", proto::WriteModule(module)}, options);
  };
  try {
    if (takes_protos_.value_or(true)) return as_proto();
  } catch (const Error& error) {
    if (error.status() != ExitStatus::kUnsupported) throw;
    // It may be older than some op.
    if (TakesProtos() && ExpandForOtherCompilers(module, context)) return as_proto();
    if (TakesProtos()) throw;
  }
  const stablehlo::Version version = client.StablehloVersion().value_or(stablehlo::kNewestWritten);
  ExpandForOtherCompilers(module, context, version >= stablehlo::kVersionWithTan);
  return client.Compile({"mlir", stablehlo::WriteModule(module, version)}, options);
}

RunFactory RunsInPlugin(const Module& module, PluginDevice& device, const PassContext& context) {
  return
      [executable = device.Compile(*module.Clone(), context)](const Program& program, Device& own) {
        return std::make_unique<PluginRun>(program, own, executable);
      };
}

PluginStages StagesInPlugin(const Module& module, PluginDevice& device,
                            const PassContext& context) {
  std::unique_ptr<Module> given = module.Clone();
  auto [format, bytes] = device.Compile(*given, context)->Optimized();
  if (format == "hlo_with_config") bytes = std::string(proto::ValuesOf(bytes, 1, {}).at(0));
  FileWatch unused;
  return {std::move(given),
          ReadModule(InputFile(Source{"the plug-in's optimized module", bytes}), unused).module};
}

}  // namespace hlorun
