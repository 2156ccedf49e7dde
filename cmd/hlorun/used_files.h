// Which files the flags of a request stand for.
#pragma once

#include "flags.h"
#include "harness/file_ledger.h"
#include "harness/suite/module_paths.h"

namespace hlorun {

// The modules, the reports, and all that the command line's request reads and writes.
FileLedger LedgerOf(const Flags& flags, const std::vector<ModulePath>& modules);

// `owner` is the test case whose own request this is.
void AddFilesOf(const Request& request, const std::string& owner, FileLedger& ledger);

}  // namespace hlorun
