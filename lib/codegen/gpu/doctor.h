#pragma once

#include <string>

namespace hlorun::codegen::gpu {

// The text of --doctor: what a GPU run would find, and what it lacks.
std::string Diagnosis(const std::string& cuda_dir);

}  // namespace hlorun::codegen::gpu
