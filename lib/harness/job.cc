#include "harness/job.h"

#include "support/stopwatch.h"

namespace hlorun {

Job::Job(Experiment experiment, JobResult& result, Reading reading)
    : experiment_(std::move(experiment)), result_(result), reading_(std::move(reading)) {
  reading_.options.prefers_gpu = IsGpu(experiment_.backend);
  experiment_.options.code.notes = &result.messages;
  experiment_.options.code.warnings = &result.warnings;
}

LoadedModule Job::Read(InputFile file) {
  ReadOptions options = reading_.options;
  options.given_shapes = [&](const Module& parameters) {
    return GivenValues::ShapesFor(parameters, reading_.given, watch_);
  };
  reading_.options.function.clear();
  LoadedModule loaded = ReadModule(std::move(file), watch_, options);
  experiment_.options.calls->Define(*loaded.module);
  return loaded;
}

JobResult RunJob(InputFile file, const Experiment& experiment,
                 const std::function<void(Job&, LoadedModule)>& command, const Reading& reading) {
  JobResult result{.file = file.name()};
  CatchFailures(result, [&] {
    Job job(experiment, result, reading);
    try {
      Stopwatch stopwatch;
      LoadedModule loaded = job.Read(std::move(file));
      result.parse_ms = stopwatch.Lap("parsing and verifying");
      command(job, std::move(loaded));
    } catch (const std::exception&) {
      // A file that changed under the run explains any failure better than the failure itself does.
      job.RequireFilesUnchanged();
      throw;
    }
  });
  return result;
}

}  // namespace hlorun
