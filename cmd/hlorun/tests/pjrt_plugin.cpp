// A PJRT plug-in that hands its work to the one at $REAL_PLUGIN, but for the fault that $FAULT
// names. Faults of compiling and running strike only a module that has $FAULTY_OP.

#include <dlfcn.h>
#include <pjrt_c_api.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <set>
#include <string_view>

namespace {

const PJRT_Api* real;
PJRT_Api own;
std::string_view fault;
std::set<PJRT_LoadedExecutable*> doomed;

std::string_view message;
PJRT_Error* const kOwnError = reinterpret_cast<PJRT_Error*>(&message);

PJRT_Error* Refuse(std::string_view why) {
  message = why;
  return kOwnError;
}

void GiveMessage(PJRT_Error_Message_Args* args) {
  if (args->error != kOwnError) return real->PJRT_Error_Message(args);
  args->message = message.data();
  args->message_size = message.size();
}

PJRT_Error* GiveCode(PJRT_Error_GetCode_Args* args) {
  if (args->error != kOwnError) return real->PJRT_Error_GetCode(args);
  args->code = fault == "no-memory" ? PJRT_Error_Code_RESOURCE_EXHAUSTED : PJRT_Error_Code_INTERNAL;
  return nullptr;
}

void DestroyError(PJRT_Error_Destroy_Args* args) {
  if (args->error != kOwnError) real->PJRT_Error_Destroy(args);
}

PJRT_Error* Create(PJRT_Client_Create_Args* args) {
  if (fault == "no-start") return Refuse("the board is unplugged");
  if (fault == "crash-at-start") std::abort();
  // As a plug-in does that is newer than the header, and insists on its own fields.
  if (fault == "newer" && args->struct_size < PJRT_Client_Create_Args_STRUCT_SIZE + 32)
    return Refuse("the arguments are too short");
  return real->PJRT_Client_Create(args);
}

PJRT_Error* GiveVersion(PJRT_Plugin_Attributes_Args* args) {
  static constexpr std::array<int64_t, 3> kVersion = {1, 0, 0};
  static constexpr std::string_view kName = "stablehlo_current_version";
  static const PJRT_NamedValue attribute{.struct_size = PJRT_NamedValue_STRUCT_SIZE,
                                         .name = kName.data(),
                                         .name_size = kName.size(),
                                         .type = PJRT_NamedValue_kInt64List,
                                         .int64_array_value = kVersion.data(),
                                         .value_size = kVersion.size()};
  args->attributes = &attribute;
  args->num_attributes = 1;
  return nullptr;
}

PJRT_Error* Compile(PJRT_Client_Compile_Args* args) {
  const std::string_view code(args->program->code, args->program->code_size),
      format(args->program->format, args->program->format_size);
  const auto has = [&](std::string_view word) { return code.find(word) != std::string_view::npos; };
  if (fault.ends_with("mlir") && format != "mlir") return Refuse("only StableHLO");
  if (fault == "old-mlir" && has("stablehlo.tan\"")) return Refuse("an unknown op");
  if (has(std::getenv("FAULTY_OP"))) {
    if (fault == "refuse" || fault == "no-memory") return Refuse("no cosines today");
    if (fault == "crash") std::abort();
    if (fault == "exit") _exit(0);
    if (static int compiled = 0; fault == "crash-later" && ++compiled == 3) std::abort();
  }
  PJRT_Error* error = real->PJRT_Client_Compile(args);
  doomed.erase(args->executable);
  if (has(std::getenv("FAULTY_OP"))) doomed.insert(args->executable);
  return error;
}

PJRT_Error* Execute(PJRT_LoadedExecutable_Execute_Args* args) {
  if (!doomed.contains(args->executable)) return real->PJRT_LoadedExecutable_Execute(args);
  while (fault == "hang") pause();
  PJRT_Error* error = real->PJRT_LoadedExecutable_Execute(args);
  if (fault != "wrong") return error;
  PJRT_Event_Await_Args end{PJRT_Event_Await_Args_STRUCT_SIZE, nullptr,
                            args->device_complete_events[0]};
  real->PJRT_Event_Await(&end);
  PJRT_Buffer_UnsafePointer_Args result{PJRT_Buffer_UnsafePointer_Args_STRUCT_SIZE, nullptr,
                                        args->output_lists[0][0]};
  real->PJRT_Buffer_UnsafePointer(&result);
  *reinterpret_cast<float*>(result.buffer_pointer) += 1;
  return error;
}

}  // namespace

extern "C" const PJRT_Api* GetPjrtApi() {
  fault = std::getenv("FAULT");
  void* library = dlopen(std::getenv("REAL_PLUGIN"), RTLD_NOW);
  real = reinterpret_cast<const PJRT_Api* (*)()>(dlsym(library, "GetPjrtApi"))();
  own = *real;
  own.PJRT_Error_Message = GiveMessage;
  own.PJRT_Error_GetCode = GiveCode;
  own.PJRT_Error_Destroy = DestroyError;
  own.PJRT_Client_Create = Create;
  own.PJRT_Client_Compile = Compile;
  own.PJRT_LoadedExecutable_Execute = Execute;
  if (fault == "old-mlir") own.PJRT_Plugin_Attributes = GiveVersion;
  if (fault == "short-table") own.struct_size = offsetof(PJRT_Api, PJRT_Client_Compile);
  if (fault == "next-major") ++own.pjrt_api_version.major_version;
  return &own;
}
