#include "harness/isolation.h"

#include <nlohmann/json.hpp>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <map>

#include "support/error.h"

namespace hlorun {
namespace {

using Json = nlohmann::json;

constexpr int kCannotReport = static_cast<int>(ExitStatus::kMachine);

// As CBOR, which takes any bytes as a string.
std::string Packed(const JobResult& result) {
  const auto time = [](std::optional<double> milliseconds) { return milliseconds.value_or(-1); };
  std::string bytes;
  Json::to_cbor({result.status, result.output, result.messages, time(result.parse_ms),
                 time(result.compile_ms), time(result.run_ms), result.runs},
                bytes);
  return bytes;
}

JobResult Unpacked(const std::string& bytes) {
  const Json fields = Json::from_cbor(bytes);
  const auto time = [&](size_t i) {
    return fields[i] < 0 ? std::nullopt : std::optional(fields[i].get<double>());
  };
  return {"", fields[0], fields[1], fields[2], time(3), time(4), time(5), fields[6]};
}

// A file in memory, which a child writes and its parent then reads. Null on failure.
std::FILE* OpenChannel() {
  const int descriptor = memfd_create("result", MFD_CLOEXEC);
  return descriptor < 0 ? nullptr : fdopen(descriptor, "w+b");
}

std::string ContentsOf(std::FILE* channel) {
  std::string bytes(lseek(fileno(channel), 0, SEEK_END), 0);
  if (std::fseek(channel, 0, SEEK_SET) != 0 ||
      std::fread(bytes.data(), bytes.size(), 1, channel) != 1)
    MachineFailure("cannot read the outcome: {}", std::strerror(errno));
  return bytes;
}

[[noreturn]] void BeChild(std::FILE* channel, double timeout_seconds,
                          const std::function<JobResult()>& work) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const auto microseconds = static_cast<int64_t>(std::ceil(timeout_seconds * 1e6));
  const itimerval timer{{}, {microseconds / 1000000, microseconds % 1000000}};
  setitimer(ITIMER_REAL, &timer, nullptr);
  JobResult result;
  CatchFailures(result, [&] { result = work(); });
  const std::string bytes = Packed(result);
  _exit(std::fwrite(bytes.data(), bytes.size(), 1, channel) == 1 && std::fflush(channel) == 0
            ? 0
            : kCannotReport);
}

JobResult ResultOf(int status, std::FILE* channel, double timeout_seconds) {
  if (WIFEXITED(status) && WEXITSTATUS(status) == 0) return Unpacked(ContentsOf(channel));
  if (WIFEXITED(status) && WEXITSTATUS(status) == kCannotReport)
    return {.status = ExitStatus::kMachine, .messages = "error: cannot write the outcome\n"};
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  if (signal == SIGALRM)
    return {.status = ExitStatus::kMachine,
            .messages = fmt::format("error: out of time after {} s\n", timeout_seconds)};
  if (signal == SIGKILL)
    return {.status = ExitStatus::kMachine,
            .messages = "error: killed, perhaps for want of memory\n"};
  return {.status = ExitStatus::kBug, .messages = "error: bug in hlorun: it crashed\n"};
}

}  // namespace

void RunIsolated(size_t count, int64_t jobs, double timeout_seconds,
                 const std::function<JobResult(size_t)>& work,
                 const std::function<void(size_t, JobResult)>& done) {
  std::map<pid_t, std::pair<size_t, std::FILE*>> running;  // each one's piece and channel
  for (size_t next = 0; next < count || !running.empty();) {
    if (next < count && std::ssize(running) < jobs) {
      std::FILE* channel = OpenChannel();
      const pid_t child = channel == nullptr ? -1 : fork();
      if (child < 0) MachineFailure("cannot start a process: {}", std::strerror(errno));
      if (child == 0) BeChild(channel, timeout_seconds, [&] { return work(next); });
      running[child] = {next++, channel};
      continue;
    }
    int status = 0;
    const auto ended = running.extract(wait(&status));
    if (ended.empty()) continue;
    const auto [piece, channel] = ended.mapped();
    JobResult result = ResultOf(status, channel, timeout_seconds);
    std::fclose(channel);
    done(piece, std::move(result));
  }
}

}  // namespace hlorun
