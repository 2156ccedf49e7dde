#include "harness/given_calls.h"

#include <absl/strings/str_split.h>

#include <map>

#include "calls/builtin.h"
#include "calls/users_calls.h"
#include "formats/module_file.h"
#include "ir/verifier.h"

namespace hlorun {
namespace {

std::pair<std::string, std::string> TargetAndRest(const std::string& text) {
  return absl::StrSplit(text, absl::MaxSplits('=', 1));
}

// Its own calls are the built-in ones, so a stub cannot call itself.
std::shared_ptr<const Module> ReadStub(const std::string& path) {
  FileWatch watch;
  const std::shared_ptr<Module> module = ReadModule(InputFile(path), watch).module;
  RequireUnderstood(*module);
  BuiltInCalls().Define(*module);
  return module;
}

}  // namespace

std::shared_ptr<const CallRegistry> RegistryWith(const GivenCalls& given) {
  if (given.stubs.empty() && given.plugins.empty())
    return {std::shared_ptr<void>(), &BuiltInCalls()};
  const auto registry = std::make_shared<CallRegistry>(BuiltInCalls());
  std::map<std::string, std::vector<std::shared_ptr<const Module>>> stubs;
  for (const std::string& text : given.stubs) {
    const auto [target, path] = TargetAndRest(text);
    if (target.empty() || text.ends_with('='))
      BadInput({}, "--stub takes TARGET, TARGET=operand or TARGET=FILE.hlo, not '{}'", text);
    const std::string as_operand = fmt::format("{}={}", target, kOperandStub);
    if (text != as_operand && std::ranges::count(given.stubs, as_operand) > 0)
      BadInput({}, "--stub={} does not go with --stub={}", text, as_operand);
    if (path == kOperandStub) {
      registry->Add(target, Identity());
    } else {
      stubs[target].push_back(path.empty() ? nullptr : ReadStub(path));
    }
  }
  for (const auto& [target, modules] : stubs) registry->Add(target, Stub(modules));
  for (const std::string& text : given.plugins) {
    const auto [target, rest] = TargetAndRest(text);
    const size_t colon = rest.rfind(':');
    if (target.empty() || colon == std::string::npos || colon == 0 || rest.ends_with(':'))
      BadInput({}, "--plugin takes TARGET=LIBRARY.so:SYMBOL, not '{}'", text);
    if (stubs.contains(target)) BadInput({}, "{} is given both --stub and --plugin", target);
    registry->Add(target, Plugin(rest.substr(0, colon), rest.substr(colon + 1)));
  }
  return registry;
}

}  // namespace hlorun
