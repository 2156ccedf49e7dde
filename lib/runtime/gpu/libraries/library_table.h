// The libraries that run whole instructions, a row for each.
#pragma once

#include "ir/custom_call.h"
#include "runtime/gpu/context.h"
#include "runtime/gpu/libraries/operation.h"

namespace hlorun {

// A library that has been loaded, and not yet started.
struct OpenedLibrary {
  int64_t version;
  const void* function;  // any of its own, by which its file is found
  // Inside a ScopedContext. Fails with status 4.
  std::function<std::unique_ptr<Library>(const CudaContext&)> start;
};

struct LibraryRow {
  LibraryRoutine routine;
  std::string_view name;
  std::string_view schedule;    // see Run::Schedules
  std::string_view if_missing;  // for --doctor
  // Nothing if it is not installed.
  std::optional<OpenedLibrary> (*open)(const Platform&);
};

std::span<const LibraryRow> AllLibraries();
// For a call of which IsLibraryCall holds.
const LibraryRow& LibraryOf(const Instruction& call);

}  // namespace hlorun
