// The files of jax.export: bytecode, and what its `main` has to do with the exported function.
#pragma once

#include "formats/stablehlo/syntax.h"

namespace hlorun::stablehlo {

// Going by its start, and by the bytecode in it.
bool IsJaxExport(std::string_view bytes);

struct JaxExport {
  // Fails with status 2. It points into the bytes.
  explicit JaxExport(std::string_view bytes);

  // Makes `main` take and give just what the function does. The function that it wraps, if any, has
  // the names.
  void Adapt(Operation& main, const Operation* wrapped, File& file, bool prefers_gpu) const;

  struct Parameter {
    std::string path;
    Type type;
    std::vector<std::string> sizes;  // such as "2*b"
  };

  std::string_view bytecode;
  std::vector<Parameter> parameters;
  std::vector<size_t> kept;  // those that the module has
  std::vector<std::string_view> platforms;
};

}  // namespace hlorun::stablehlo
