// XLA's protos as files: modules, snapshots and literals, binary or in protobuf's text format.
#pragma once

#include <span>

#include "formats/module_file.h"

namespace hlorun::proto {

// An HloModuleProto, an HloProto, or either kind of snapshot.
bool HoldsModule(std::string_view contents);
// A LiteralProto, or the literals of run_hlo_module.
bool HoldsLiterals(std::string_view contents);
// For a file that is neither, nor text of any kind.
bool MayBeDamaged(std::string_view contents);

LoadedModule ReadModuleFile(const InputFile& file);

// The runs in a file of either kind. A lone literal is both the arguments and the result of one.
std::vector<Recording> ReadRecordings(const InputFile& file);
// As run_hlo_module writes them.
void WriteRecordings(const std::string& path, std::span<const Recording> runs);

}  // namespace hlorun::proto
