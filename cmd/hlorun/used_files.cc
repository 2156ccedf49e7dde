#include "used_files.h"

#include <filesystem>

#include "harness/suite/reduced_case.h"

namespace hlorun {
namespace {

using enum FileLedger::Content;

// Empty if the text has no such sign.
std::string After(char sign, const std::string& text) {
  const size_t at = text.find(sign);
  return at != std::string::npos ? text.substr(at + 1) : "";
}

std::string FileOfLiteral(const std::string& text) {
  return text.starts_with('@') ? text.substr(1) : "";
}

void AddReads(const Request& request, const std::string& owner, FileLedger& ledger) {
  const GivenValues::Texts& given = request.inputs.given;
  for (const std::string& text : Join(given.inputs, given.case_inputs))
    ledger.AddRead({FileOfLiteral(text), "an input", owner}, kInput);
  for (const std::string& text : given.settings) {
    ledger.AddRead({FileOfLiteral(text.starts_with('@') ? text : After('=', text)), "--set", owner},
                   kInput);
  }
  for (const std::string& text : given.infeed)
    ledger.AddRead({FileOfLiteral(text), "--infeed", owner}, kInput);
  for (const std::string& text : given.expected)
    ledger.AddRead({FileOfLiteral(text), "the golden", owner}, kOther);
  ledger.AddRead({request.compare.reference_module, "--reference-module", owner}, kOther);
  for (const std::string& text : request.calls.stubs)
    ledger.AddRead({After('=', text), "--stub", owner}, kOther);
  for (const std::string& text : request.calls.plugins)
    ledger.AddRead({After('=', text.substr(0, text.rfind(':'))), "--plugin", owner}, kOther);
}

// A reduced case may replace one that was reduced from the same source, with the files beside it.
void AddReducedCase(const ReducedCase& reduced, bool is_pair, FileLedger& ledger) {
  const bool is_rerun = reduced.IsThereAlready();
  const auto replaceable = is_rerun ? std::vector{kModule} : std::vector<FileLedger::Content>();
  ledger.AddWrite({reduced.path, "--reduce"}, replaceable);
  for (const std::string& path : {reduced.inputs_path(), is_pair ? reduced.reference_path() : ""}) {
    if (std::error_code absent; !is_rerun && std::filesystem::exists(path, absent)) {
      BadInput({}, "--reduce would overwrite {}, which goes with {}; name another file", path,
               reduced.path);
    }
    ledger.AddWrite({path, "--reduce"}, replaceable);
  }
}

}  // namespace

void AddFilesOf(const Request& request, const std::string& owner, FileLedger& ledger) {
  AddReads(request, owner, ledger);
  // To update a state or a module in place is what the user asks for.
  ledger.AddWrite({request.run.output, "--output", owner},
                  request.emit && (request.emit == Stage::kHlo || IsInterchange(*request.emit))
                      ? std::vector{kModule}
                  : request.emit ? std::vector<FileLedger::Content>()
                                 : std::vector{kInput});
  ledger.AddWrite({request.run.outfeed, "--outfeed", owner});
  ledger.AddWrite({request.run.record, "--record", owner});
  ledger.AddWrite({request.measure.html, "--html", owner});
  ledger.AddWrite({request.measure.trace, "--trace", owner});
}

FileLedger LedgerOf(const Flags& flags, const std::vector<ModulePath>& modules) {
  FileLedger ledger;
  for (const ModulePath& module : modules) ledger.AddRead({module.path, "a module"}, kModule);
  const Request& request = flags.request;
  AddFilesOf(request, "", ledger);
  if (request.reduce.is_asked()) {
    const bool is_pair = !request.bisected.empty();
    AddReducedCase({request.reduce.path, is_pair ? request.bisected : modules.at(0).path}, is_pair,
                   ledger);
  }
  ledger.AddWrite({flags.junit, "--junit"});
  ledger.AddWrite({flags.report, "--report"});
  return ledger;
}

}  // namespace hlorun
