#pragma once

#include "calls/ffi/abi.h"
#include "formats/reading/scanner.h"
#include "ir/values/literal.h"

namespace hlorun::calls::ffi {

// A backend_config, which is an MLIR dictionary, laid out for a handler.
class ParsedAttributes {
 public:
  // Fails with status 2.
  explicit ParsedAttributes(const std::string& config);

  const Attrs& root() const { return *root_; }

 private:
  using Entry = std::pair<Attrs::Kind, const void*>;

  template <typename T>
  const T& Keep(T value);
  const Attrs* ParseDictionary(Scanner& scanner);
  const ByteSpan* KeepBytes(std::string bytes);
  Entry ParseValue(Scanner& scanner);
  Literal ParseArray(Scanner& scanner);

  std::vector<std::shared_ptr<const void>> kept_;
  const Attrs* root_;
};

}  // namespace hlorun::calls::ffi
