#include "runtime/pjrt/executable.h"

namespace hlorun::pjrt {
namespace {

PJRT_Buffer_Type BufferType(Type type) {
  // clang-format off
  switch (type) {
#define HLORUN_SAME(name) case Type::k##name: return PJRT_Buffer_Type_##name;
    HLORUN_SAME(S2) HLORUN_SAME(S4) HLORUN_SAME(S8) HLORUN_SAME(S16) HLORUN_SAME(S32) HLORUN_SAME(S64)
    HLORUN_SAME(U2) HLORUN_SAME(U4) HLORUN_SAME(U8) HLORUN_SAME(U16) HLORUN_SAME(U32) HLORUN_SAME(U64)
    HLORUN_SAME(F16) HLORUN_SAME(BF16) HLORUN_SAME(F32) HLORUN_SAME(F64) HLORUN_SAME(C64) HLORUN_SAME(C128)
    HLORUN_SAME(F8E5M2) HLORUN_SAME(F8E4M3) HLORUN_SAME(F8E3M4) HLORUN_SAME(F8E4M3FN) HLORUN_SAME(F8E8M0FNU)
    HLORUN_SAME(F8E5M2FNUZ) HLORUN_SAME(F8E4M3FNUZ) HLORUN_SAME(F8E4M3B11FNUZ) HLORUN_SAME(F4E2M1FN)
#undef HLORUN_SAME
    case Type::kPred: return PJRT_Buffer_Type_PRED;
    default: Unsupported({}, "PJRT has no arrays of {}", Name(type));
  }
  // clang-format on
}

// The memory of a DeviceBuffer is one of these.
using OnEachDevice = std::vector<PJRT_Buffer*>;
OnEachDevice& CopiesOf(const DeviceBuffer& buffer) {
  return *reinterpret_cast<OnEachDevice*>(buffer.memory.get());
}

// What a destructor cannot free is left to the end of the process.
void Quietly(const std::function<void()>& destroy) try { destroy(); } catch (const Error&) {
  return;
}

class LoadedExecutable : public Executable {
 public:
  LoadedExecutable(const Plugin& plugin, PJRT_Client* client, PJRT_LoadedExecutable* loaded)
      : plugin_(plugin),
        client_(client),
        loaded_(loaded),
        unloaded_(plugin
                      .Call(&PJRT_Api::PJRT_LoadedExecutable_GetExecutable, kLoading,
                            {.loaded_executable = loaded})
                      .executable),
        output_count_(
            plugin.Call(&PJRT_Api::PJRT_Executable_NumOutputs, kLoading, {.executable = unloaded_})
                .num_outputs) {
    const auto found = plugin.Call(&PJRT_Api::PJRT_LoadedExecutable_AddressableDevices, kLoading,
                                   {.executable = loaded});
    devices_.assign(found.addressable_devices,
                    found.addressable_devices + found.num_addressable_devices);
  }
  ~LoadedExecutable() override {
    Quietly([&] {
      plugin_.Call(&PJRT_Api::PJRT_Executable_Destroy, kFreeing, {.executable = unloaded_});
      plugin_.Call(&PJRT_Api::PJRT_LoadedExecutable_Destroy, kFreeing, {.executable = loaded_});
    });
  }

  DeviceBuffer Upload(const Literal& array) override {
    constexpr std::string_view kActivity = "taking an argument";
    DeviceBuffer buffer = NewBuffer(array.shape());
    for (PJRT_Device* device : devices_) {
      const auto made =
          plugin_.Call(&PJRT_Api::PJRT_Client_BufferFromHostBuffer, kActivity,
                       {.client = client_,
                        .data = array.data(),
                        .type = BufferType(array.type()),
                        .dims = array.dims().data(),
                        .num_dims = array.dims().size(),
                        .host_buffer_semantics = PJRT_HostBufferSemantics_kImmutableOnlyDuringCall,
                        .device = device});
      CopiesOf(buffer).push_back(made.buffer);
      plugin_.Await(made.done_with_host_buffer, kActivity);
    }
    return buffer;
  }

  DeviceBuffers Execute(const DeviceBuffers& arguments, std::span<const Shape> shapes) override {
    if (output_count_ != shapes.size())
      Differs(fmt::format("{} results", output_count_), fmt::to_string(shapes.size()));
    std::vector<std::vector<PJRT_Buffer*>> given(devices_.size()),
        made(devices_.size(), OnEachDevice(shapes.size() + 1));
    std::vector<PJRT_Buffer**> given_lists, made_lists;
    for (size_t device = 0; device < devices_.size(); ++device) {
      for (const DeviceBuffer& argument : arguments)
        given[device].push_back(CopiesOf(argument)[device]);
      given_lists.push_back(given[device].data());
      made_lists.push_back(made[device].data());
    }
    const Dims kept = Sequence(std::ssize(arguments));
    Padded<PJRT_ExecuteOptions> options({.non_donatable_input_indices = kept.data(),
                                         .num_non_donatable_input_indices = kept.size()});
    std::vector<PJRT_Event*> ends(devices_.size());
    plugin_.Call(&PJRT_Api::PJRT_LoadedExecutable_Execute, kRunning,
                 {.executable = loaded_,
                  .options = &options,
                  .argument_lists = given_lists.data(),
                  .num_devices = devices_.size(),
                  .num_args = arguments.size(),
                  .output_lists = made_lists.data(),
                  .device_complete_events = ends.data()});
    DeviceBuffers results;
    for (size_t i = 0; i < shapes.size(); ++i) {
      results.push_back(NewBuffer(shapes[i]));
      for (const std::vector<PJRT_Buffer*>& of_device : made)
        CopiesOf(results[i]).push_back(of_device[i]);
    }
    for (PJRT_Event* end : ends) plugin_.Await(end, kRunning);
    return results;
  }

  Literal Download(const DeviceBuffer& buffer) override {
    constexpr std::string_view kActivity = "giving a result";
    PJRT_Buffer* own = CopiesOf(buffer)[0];
    const auto sizes = plugin_.Call(&PJRT_Api::PJRT_Buffer_Dimensions, kActivity, {.buffer = own});
    Literal array(buffer.shape);
    if (Dims(sizes.dims, sizes.dims + sizes.num_dims) != array.dims() ||
        plugin_.Call(&PJRT_Api::PJRT_Buffer_ElementType, kActivity, {.buffer = own}).type !=
            BufferType(array.type()))
      Differs("a result of another shape", ToString(array.shape()));
    Dims minor_to_major = Sequence(array.shape().rank());
    std::ranges::reverse(minor_to_major);
    Padded<PJRT_Buffer_MemoryLayout> layout;
    layout.tiled = {.struct_size = PJRT_Buffer_MemoryLayout_Tiled_STRUCT_SIZE,
                    .minor_to_major = minor_to_major.data(),
                    .minor_to_major_size = minor_to_major.size()};
    if (array.size() == 0) return array;
    plugin_.Await(plugin_
                      .Call(&PJRT_Api::PJRT_Buffer_ToHostBuffer, kActivity,
                            {.src = own,
                             .host_layout = &layout,
                             .dst = array.data(),
                             .dst_size = static_cast<size_t>(array.shape().bytes())})
                      .event,
                  kActivity);
    return array;
  }

  Code Optimized() override {
    Padded<PJRT_Program> program;
    const auto ask = [&] {
      plugin_.Call(&PJRT_Api::PJRT_Executable_OptimizedProgram, "giving its optimized module",
                   {.executable = unloaded_, .program = &program});
    };
    ask();  // with no room, for the size
    std::string bytes(program.code_size, 0);
    program.code = bytes.data();
    ask();
    return {{program.format, program.format_size}, bytes};
  }

 private:
  static constexpr std::string_view kLoading = "loading the module",
                                    kRunning = "running the module", kFreeing = "freeing memory";

  [[noreturn]] void Differs(std::string_view given, std::string_view expected) const {
    throw Error(
        ExitStatus::kMismatch, {},
        fmt::format("the plug-in {} gives {}, and the module {}", plugin_.path(), given, expected));
  }

  DeviceBuffer NewBuffer(const Shape& shape) const {
    const std::shared_ptr<OnEachDevice> copies(new OnEachDevice, [&plugin = plugin_](
                                                                     const OnEachDevice* buffers) {
      for (PJRT_Buffer* buffer : *buffers)
        Quietly([&] { plugin.Call(&PJRT_Api::PJRT_Buffer_Destroy, kFreeing, {.buffer = buffer}); });
      delete buffers;
    });
    return {shape, {copies, reinterpret_cast<std::byte*>(copies.get())}};
  }

  const Plugin& plugin_;
  PJRT_Client* client_;
  PJRT_LoadedExecutable* loaded_;
  PJRT_Executable* unloaded_;
  size_t output_count_;
  std::vector<PJRT_Device*> devices_;  // by replica
};

}  // namespace

std::unique_ptr<Executable> ExecutableOf(const Plugin& plugin, PJRT_Client* client,
                                         PJRT_LoadedExecutable* loaded) {
  return std::make_unique<LoadedExecutable>(plugin, client, loaded);
}

}  // namespace hlorun::pjrt
