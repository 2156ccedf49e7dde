// The folders that --xla_dump_to writes: a few files for each compiled function, among many
// reports.
#pragma once

#include <string>
#include <vector>

namespace hlorun {

struct DumpedFunction {
  std::string name;  // the path that all its files start with
  // The one that says most about it: a snapshot of its first call, or else the module as early and
  // as whole as there is one. Empty if XLA left only reports.
  std::string file;
  std::vector<std::string> snapshots;  // of its calls, in the order of time
  std::vector<std::string> sources;  // the program before XLA's passes, in each form that there is
  bool is_from_gpu = false;
};

// In the order of compilation.
std::vector<DumpedFunction> DumpedFunctions(const std::string& folder);

// A function's module at one point of XLA's pipeline.
struct DumpedStage {
  std::string path;
  std::string pass;  // that has just run, if the name tells
};

// All that `folder` has of the function that `file` is of, in order, from before its optimizations
// to after them. A file that XLA did not name is taken to be of the last function called `name`.
std::vector<DumpedStage> DumpedStages(const std::string& folder, const std::string& file,
                                      const std::string& name);

// Whether it is named as XLA names what it dumps, and holds a module.
bool IsDumpedModule(const std::string& path);
// Whether it is so named, and holds something else: a buffer assignment, LLVM IR or the like.
bool IsDumpedReport(const std::string& path);
// Whether it is either, or the folder of a function.
bool IsPartOfDump(const std::string& path);

}  // namespace hlorun
