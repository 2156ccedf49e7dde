#include <absl/strings/numbers.h>

#include <map>

#include "runtime/pjrt/executable.h"

namespace hlorun::pjrt {
namespace {

// Its type is the first that its text can be. It points into `option`.
PJRT_NamedValue NamedValueOf(const std::string& option) {
  const size_t sign = option.find('=');
  const std::string text = option.substr(sign + 1);
  PJRT_NamedValue value{.struct_size = PJRT_NamedValue_STRUCT_SIZE,
                        .name = option.data(),
                        .name_size = sign,
                        .value_size = 1};
  if (text == "true" || text == "false") {
    value.type = PJRT_NamedValue_kBool;
    value.bool_value = text == "true";
  } else if (absl::SimpleAtoi(text, &value.int64_value)) {
    value.type = PJRT_NamedValue_kInt64;
  } else if (absl::SimpleAtof(text, &value.float_value)) {
    value.type = PJRT_NamedValue_kFloat;
  } else {
    value.string_value = &option[sign + 1];
    value.value_size = text.size();
  }
  return value;
}

// A plug-in is initialized once.
const Plugin& PluginAt(const std::string& path) {
  static std::map<std::string, Plugin> loaded;
  return loaded.try_emplace(path, path).first->second;
}

// It is never destroyed: some plug-ins hang at that, and the process ends soon.
class PluginClient : public Client {
 public:
  PluginClient(const Plugin& plugin, const std::vector<std::string>& options) : plugin_(plugin) {
    std::vector<PJRT_NamedValue> values;
    std::ranges::transform(options, std::back_inserter(values), NamedValueOf);
    client_ = plugin
                  .Call(&PJRT_Api::PJRT_Client_Create, kStarting,
                        {.create_options = values.data(), .num_options = values.size()})
                  .client;
    const auto found =
        plugin.Call(&PJRT_Api::PJRT_Client_AddressableDevices, kStarting, {.client = client_});
    devices_.assign(found.addressable_devices,
                    found.addressable_devices + found.num_addressable_devices);
    if (devices_.empty()) MachineFailure("the plug-in {} has no device", plugin.path());
  }

  int64_t device_count() const override { return std::ssize(devices_); }

  bool IsXlaCpu() const override { return Platform() == "cpu"; }

  std::string Platform() const {
    const auto found =
        plugin_.Call(&PJRT_Api::PJRT_Client_PlatformName, kStarting, {.client = client_});
    return {found.platform_name, found.platform_name_size};
  }

  std::optional<std::array<int64_t, 3>> StablehloVersion() const override {
    const auto found = plugin_.Call(&PJRT_Api::PJRT_Plugin_Attributes, kStarting, {});
    for (const PJRT_NamedValue& value : std::span(found.attributes, found.num_attributes)) {
      if (std::string_view(value.name, value.name_size) == "stablehlo_current_version" &&
          value.type == PJRT_NamedValue_kInt64List && value.value_size == 3)
        return {
            {value.int64_array_value[0], value.int64_array_value[1], value.int64_array_value[2]}};
    }
    return std::nullopt;
  }

  std::string Description() const override {
    const auto release =
        plugin_.Call(&PJRT_Api::PJRT_Client_PlatformVersion, kStarting, {.client = client_});
    const auto stablehlo = StablehloVersion();
    std::map<std::string_view, int> kinds;
    for (PJRT_Device* device : devices_) {
      PJRT_DeviceDescription* description =
          plugin_.Call(&PJRT_Api::PJRT_Device_GetDescription, kStarting, {.device = device})
              .device_description;
      const auto kind = plugin_.Call(&PJRT_Api::PJRT_DeviceDescription_Kind, kStarting,
                                     {.device_description = description});
      ++kinds[{kind.device_kind, kind.device_kind_size}];
    }
    std::string text = fmt::format(
        "plug-in   {}\nplatform  {}, version {}\nPJRT      {}.{}\nStableHLO {}\n", plugin_.path(),
        Platform(), std::string_view(release.platform_version, release.platform_version_size),
        plugin_.version().major_version, plugin_.version().minor_version,
        stablehlo ? fmt::to_string(fmt::join(*stablehlo, ".")) : "not stated");
    for (const auto& [kind, count] : kinds)
      text += fmt::format("devices   {} of the kind {}\n", count, kind);
    return text;
  }

  std::unique_ptr<Executable> Compile(Executable::Code code, const std::string& options) override {
    const Padded<PJRT_Program> program({.code = code.bytes.data(),
                                        .code_size = code.bytes.size(),
                                        .format = code.format.data(),
                                        .format_size = code.format.size()});
    return ExecutableOf(plugin_, client_,
                        plugin_
                            .Call(&PJRT_Api::PJRT_Client_Compile, "compiling the module",
                                  {.client = client_,
                                   .program = &program,
                                   .compile_options = options.data(),
                                   .compile_options_size = options.size()})
                            .executable);
  }

 private:
  static constexpr std::string_view kStarting = "starting";

  const Plugin& plugin_;
  PJRT_Client* client_;
  std::vector<PJRT_Device*> devices_;
};

}  // namespace

std::unique_ptr<Client> Client::Open(const std::string& library,
                                     const std::vector<std::string>& options, int64_t devices) try {
  const Plugin& plugin = PluginAt(library);
  auto client = std::make_unique<PluginClient>(plugin, options);
  // XLA makes as many devices of a CPU as it is asked to.
  const std::string key = "cpu_device_count=";
  const bool is_told = std::ranges::any_of(
      options, [&](const std::string& option) { return option.starts_with(key); });
  if (client->device_count() >= devices || is_told || !client->IsXlaCpu()) return client;
  return std::make_unique<PluginClient>(plugin,
                                        Join(options, std::vector{key + fmt::to_string(devices)}));
} catch (const Error& error) {
  throw Error(ExitStatus::kMachine, {}, error.cause());
}

}  // namespace hlorun::pjrt
