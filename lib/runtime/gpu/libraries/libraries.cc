#include "runtime/gpu/libraries/libraries.h"

#include "ir/printing/attribute_printer.h"
#include "ir/printing/call_config_printer.h"

namespace hlorun {

std::vector<Engine> Libraries::EnginesFor(const Instruction& call, bool allows_tf32, size_t count) {
  Plans& plans = plans_[{ProblemOf(call), allows_tf32}];
  Library* library = For(call).library.get();
  if (library != nullptr && plans.count_asked < count)
    plans = {count, library->Engines(call, allows_tf32, count)};
  return {plans.engines.begin(), plans.engines.begin() + std::min(count, plans.engines.size())};
}

void Libraries::TryToStart(std::string_view library, const std::function<void()>& start) {
  if (failed_.contains(library)) return;
  try {
    start();
  } catch (const Error& error) {
    failed_.insert(library);
    failures_.push_back(error.cause());
  }
}

const Cub* Libraries::OpenedCub() {
  TryToStart("CUB", [&] {
    if (const std::optional<CubApi> api = cub_ ? std::nullopt : platform_.cub())
      cub_.emplace(*api, context_);
  });
  return cub_ ? &*cub_ : nullptr;
}

const Libraries::Started& Libraries::For(const Instruction& call) {
  const LibraryRow& row = LibraryOf(call);
  Started& started = started_[row.routine];
  TryToStart(row.name, [&] {
    if (const auto opened = started.library ? std::nullopt : row.open(platform_))
      started = {opened->start(context_), opened->version};
  });
  return started;
}

std::string ProblemOf(const Instruction& call) {
  std::string text = ToString(MainResult(call)) + " of";
  for (const Instruction* operand : call.operands) text += " " + ToString(operand->shape);
  AppendAttributes(call.attributes, text);
  return call.Is(Op::kCustomCall) ? text + " " + ToString(*call.attrs<CustomCallAttrs>().config)
                                  : text;
}

}  // namespace hlorun
