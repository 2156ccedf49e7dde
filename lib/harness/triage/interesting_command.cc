#include "harness/triage/interesting_command.h"

#include <absl/cleanup/cleanup.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <cstring>
#include <filesystem>

#include "support/error.h"

namespace hlorun {
namespace {

// In a process of its own, which cleans up whether the command ends, time runs out, or hlorun goes.
[[noreturn]] void Supervise(const std::string& line, const std::string& path,
                            double timeout_seconds) {
  sigset_t events, before;
  sigemptyset(&events);
  for (const int event : {SIGCHLD, SIGINT, SIGTERM, SIGHUP}) sigaddset(&events, event);
  sigprocmask(SIG_BLOCK, &events, &before);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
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
  std::error_code ignored;
  std::filesystem::remove_all(std::filesystem::path(path).parent_path(), ignored);
  _exit(status == 0 ? 0 : 1);
}

}  // namespace

bool IsInteresting(const std::string& command, double timeout_seconds,
                   const std::function<void(const std::string& path)>& write) {
  std::string folder = std::filesystem::temp_directory_path() / "hlorun-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) MachineFailure("cannot make a temporary folder");
  const absl::Cleanup remove = [&] {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  };
  const std::string path = folder + "/candidate.hlo", line = command + " \"$1\"";
  write(path);
  const pid_t supervisor = fork();
  if (supervisor < 0) MachineFailure("cannot start a process: {}", std::strerror(errno));
  if (supervisor == 0) Supervise(line, path, timeout_seconds);
  int status = 1;
  waitpid(supervisor, &status, 0);
  return status == 0;
}

}  // namespace hlorun
