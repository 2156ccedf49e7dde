#pragma once

#include "formats/proto/module.pb.h"
#include "ir/module.h"

namespace hlorun::proto {

// Gives `x` its metadata, sharding and frontend attributes, in the words of HLO text.
void ReadAnnotations(const schema::Instruction& message, const schema::StackFrames& frames,
                     Module& module, Instruction& x);

std::string TextOf(const schema::FrontendAttributes& attributes);

}  // namespace hlorun::proto
