// A command takes a module through these stages, each a type that is made from the one before:
//
//   LoadedModule → Subject → Inputs → an Outcome of each Side → Comparison → JobResult
#pragma once

#include "formats/module_file.h"
#include "harness/experiment.h"
#include "harness/inputs/given_values.h"
#include "harness/job_result.h"
#include "runtime/footprint.h"

namespace hlorun {

// What decides which static module a file stands for.
struct Reading {
  ReadOptions options;
  GivenValues::Texts given;
};

// What the stages share: the way to run, the files that have been read, and the result.
class Job {
 public:
  Job(Experiment experiment, JobResult& result, Reading reading = {});

  const Experiment& experiment() const { return experiment_; }
  JobResult& result() const { return result_; }
  FileWatch& watch() { return watch_; }

  // Only the first that is read is the file in which a function is chosen.
  LoadedModule Read(InputFile file);
  void Say(std::string_view message) const { result_.Say(message); }
  void Warn(const std::string& warning) const { result_.Warn(warning); }
  // Fails if a file that has been read has changed since, so that nothing false is reported.
  void RequireFilesUnchanged() const { watch_.RequireUnchanged(); }
  void RequireRoom(const Footprint& footprint) const {
    footprint.RequireWithin(experiment_.options.code.most_bytes);
  }

 private:
  Experiment experiment_;
  JobResult& result_;
  Reading reading_;
  FileWatch watch_;
};

// Gives the file's module to `command`. Never throws: a failure is a status and a message.
JobResult RunJob(InputFile file, const Experiment& experiment,
                 const std::function<void(Job&, LoadedModule)>& command,
                 const Reading& reading = {});

}  // namespace hlorun
