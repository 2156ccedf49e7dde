#pragma once

#include "codegen/cpu/functions.h"
#include "codegen/executable.h"
#include "codegen/llvm/jit.h"

namespace hlorun::codegen::cpu {

// `objects` hold the code of all `functions`.
std::unique_ptr<Executable> MakeExecutable(const Shape& result, Program program,
                                           Functions functions,
                                           const std::vector<std::string>& objects,
                                           std::shared_ptr<std::byte> arena);

}  // namespace hlorun::codegen::cpu
