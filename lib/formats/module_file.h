// The one way to read a module, in whichever form it comes.
#pragma once

#include <memory>

#include "formats/read_options.h"
#include "formats/recording.h"
#include "ir/module.h"
#include "support/input_file.h"

namespace hlorun {

struct LoadedModule {
  std::unique_ptr<Module> module;
  Recording recording;  // empty unless the file is a snapshot
};

// HLO text, StableHLO, a file of jax.export, a proto or a snapshot, told by its contents. The
// module is verified. Large recorded arrays stay in the file, which is added to `watch`.
LoadedModule ReadModule(InputFile file, FileWatch& watch, const ReadOptions& options = {});

// Whether ReadModule would take it for a proto or a snapshot, binary or not.
bool HoldsModuleProto(const InputFile& file);
// For one of those or for bytecode, none of which can have directives.
bool HoldsBinaryModule(const InputFile& file);

// Whether it was meant as a module, going by its start. It need not be a valid one.
bool LooksLikeModule(const InputFile& file);

}  // namespace hlorun
