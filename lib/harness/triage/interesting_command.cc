#include "harness/triage/interesting_command.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <cstring>
#include <filesystem>

#include "harness/job_result.h"

namespace hlorun {
namespace {

using Write = std::function<void(const std::string& path)>;

constexpr int kCannotWrite = 2;

// Returns whether the command ended with status 0. Any of the blocked `events` ends it.
bool RunCommand(const std::string& command, const std::string& path, double timeout_seconds,
                const sigset_t& events, const sigset_t& before) {
  const std::string line = command + " \"$1\"";
  const pid_t shell = fork();
  if (shell == 0) {
    setpgid(0, 0);
    sigprocmask(SIG_SETMASK, &before, nullptr);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    execl("/bin/sh", "sh", "-c", line.c_str(), "sh", path.c_str(), nullptr);
    _exit(1);
  }
  int status = 1;
  if (shell > 0) {
    setpgid(shell, shell);
    double seconds = 0;
    const double fraction = std::modf(timeout_seconds, &seconds);
    const timespec limit{static_cast<time_t>(seconds), static_cast<int64_t>(fraction * 1e9)};
    while (sigtimedwait(&events, nullptr, timeout_seconds > 0 ? &limit : nullptr) < 0 &&
           errno == EINTR) {
    }
    kill(-shell, SIGKILL);
    waitpid(shell, &status, 0);
  }
  return status == 0;
}

// In a process of its own, which cleans up whether the command ends, time runs out, or hlorun goes.
[[noreturn]] void Supervise(const std::string& command, double timeout_seconds,
                            const Write& write) {
  sigset_t events, before;
  sigemptyset(&events);
  for (const int event : {SIGCHLD, SIGINT, SIGTERM, SIGHUP}) sigaddset(&events, event);
  sigprocmask(SIG_BLOCK, &events, &before);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  std::error_code ignored;
  std::string folder = std::filesystem::temp_directory_path(ignored) / "hlorun-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) _exit(kCannotWrite);
  const std::string path = folder + "/candidate.hlo";
  JobResult writing;
  CatchFailures(writing, [&] { write(path); });
  int status = kCannotWrite;
  if (writing.status == ExitStatus::kOk)
    status = RunCommand(command, path, timeout_seconds, events, before) ? 0 : 1;
  std::filesystem::remove_all(folder, ignored);
  _exit(status);
}

}  // namespace

bool IsInteresting(const std::string& command, double timeout_seconds, const Write& write) {
  const pid_t supervisor = fork();
  if (supervisor < 0) MachineFailure("cannot start a process: {}", std::strerror(errno));
  if (supervisor == 0) Supervise(command, timeout_seconds, write);
  int status = 1;
  waitpid(supervisor, &status, 0);
  if (WIFEXITED(status) && WEXITSTATUS(status) == kCannotWrite)
    MachineFailure("cannot write a candidate into a temporary folder");
  return status == 0;
}

}  // namespace hlorun
