#pragma once

#include "formats/proto/module.pb.h"
#include "ir/module.h"

namespace hlorun::proto {

// Gives `x` its metadata, sharding and frontend attributes, in the words of HLO text.
void ReadAnnotations(const schema::Instruction& message, const schema::StackFrames& frames,
                     Module& module, Instruction& x);

std::string TextOf(const schema::FrontendAttributes& attributes);

// The way back, with the backend_config. A sharding by the names of a mesh's axes is status 3.
void WriteAnnotations(const Instruction& x, schema::Instruction& message);
void WriteFrontendAttributes(std::string_view text, schema::FrontendAttributes& message);

}  // namespace hlorun::proto
