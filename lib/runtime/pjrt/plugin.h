// A PJRT plug-in's table of functions, and the way to call them whatever its version.
#pragma once

#include <pjrt_c_api.h>

#include "support/blame.h"
#include "support/error.h"

namespace hlorun::pjrt {

// Each struct starts with its size. An older plug-in reads only the fields that it knows. A newer
// one may know more than our header, so zeros follow, which are the defaults of all fields.
template <typename Struct>
struct Padded : Struct {
  explicit Padded(const Struct& fields = {}) : Struct(fields) {
    this->struct_size = sizeof(Padded);
  }

  std::array<std::byte, 256> zeros{};
};

class Plugin {
 public:
  // Loads and initializes it. Fails with status 4.
  explicit Plugin(const std::string& path);

  const std::string& path() const { return path_; }
  const PJRT_Api_Version& version() const { return api_->pjrt_api_version; }

  // Returns the arguments, among which are the results. `activity` continues "while".
  template <typename Args>
  Padded<Args> Call(PJRT_Error* (*PJRT_Api::*function)(Args*), std::string_view activity,
                    const std::type_identity_t<Args>& given) const {
    const auto end =
        reinterpret_cast<const char*>(&(api_->*function) + 1) - reinterpret_cast<const char*>(api_);
    if (static_cast<size_t>(end) > api_->struct_size || api_->*function == nullptr)
      Unsupported({}, "the plug-in {} has no function for {}", path_, activity);
    const InsidePlugin inside(path_, activity);
    Padded<Args> arguments(given);
    if (PJRT_Error* error = (api_->*function)(&arguments)) Fail(error, activity);
    return arguments;
  }

  // Then destroys it.
  void Await(PJRT_Event* event, std::string_view activity) const;

 private:
  [[noreturn]] void Fail(PJRT_Error* error, std::string_view activity) const;

  std::string path_;
  const PJRT_Api* api_ = nullptr;
};

}  // namespace hlorun::pjrt
