#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "compiler/devices.h"
#include "fuzz/generator.h"

namespace hlorun::fuzz {

// What trials run on, besides the interpreter and the CPU.
struct Rig {
  Backend gpu;  // a card, or the simulator
  std::shared_ptr<Devices> devices;
};

// Runs the sample of this seed, as printed and read again, on each compiling backend with random
// passes, and compares with the interpreter. Returns what went wrong, or nothing, and adds
// the schedules that ran and the passes that changed something to `reached`.
std::string RunTrial(uint64_t seed, const Flavour& flavour, const Rig& rig,
                     std::set<std::string>& reached);

// Runs the real-valued sample of this seed on each backend, and returns any report that two differ.
std::string RunVerdictTrial(uint64_t seed, const Rig& rig);

// Writes SEED.hlo, SEED.in.npz, and the cpu backend's result as SEED.out.npz.
void SaveSample(uint64_t seed, const Flavour& flavour, const std::string& folder);

}  // namespace hlorun::fuzz
