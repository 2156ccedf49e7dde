#include "harness/isolation.h"

#include <nlohmann/json.hpp>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <list>

#include "support/blame.h"
#include "support/error.h"
#include "support/file.h"

namespace hlorun {
namespace {

using Json = nlohmann::json;

constexpr int kCannotReport = static_cast<int>(ExitStatus::kMachine);

void VisitFields(auto& result, auto visit) {
  const auto each = [&](auto&... fields) { (visit(fields), ...); };
  each(result.status, result.output, result.messages, result.parse_ms, result.compile_ms,
       result.run_ms, result.runs, result.finding, result.verdict, result.margin,
       result.sensitivity, result.warnings, result.coverage, result.result_shape,
       result.is_skipped);
}

template <typename Field>
constexpr bool kIsOptional = std::is_same_v<std::decay_t<Field>, std::optional<double>>;

// As CBOR, which takes any bytes as a string.
std::string Packed(const JobResult& result) {
  Json fields = Json::array();
  VisitFields(result, [&](const auto& field) {
    if constexpr (kIsOptional<decltype(field)>) {
      fields.push_back(field ? Json(*field) : Json());
    } else {
      fields.push_back(field);
    }
  });
  std::string bytes;
  Json::to_cbor(fields, bytes);
  return bytes;
}

JobResult Unpacked(const std::string& bytes) {
  const Json fields = Json::from_cbor(bytes);
  JobResult result;
  VisitFields(result, [next = fields.begin()](auto& field) mutable {
    const Json& value = *next++;
    if constexpr (kIsOptional<decltype(field)>) {
      if (!value.is_null()) field = value.get<double>();
    } else {
      value.get_to(field);
    }
  });
  return result;
}

void SetAlarm(double seconds) {
  const auto microseconds = static_cast<int64_t>(std::ceil(seconds * 1e6));
  const itimerval timer{{}, {microseconds / 1000000, microseconds % 1000000}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

// A plug-in may also spoil memory, or fail on a thread of its own, so a later crash counts as its
// too.
std::optional<JobResult> PluginsFault(int status, double timeout_seconds, const BlameNote& note) {
  const std::string_view plugin = note.plugin.data(), activity = note.activity.data();
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  if (plugin.empty() ||
      (activity.empty() && (signal == 0 || signal == SIGALRM || signal == SIGKILL)))
    return std::nullopt;
  const std::string what =
      signal == SIGALRM ? fmt::format("did not return in {} s", timeout_seconds)
      : signal != 0     ? fmt::format("crashed ({})", strsignal(signal))
                        : fmt::format("ended the process with status {}", WEXITSTATUS(status));
  return JobResult{.status = ExitStatus::kMachine,
                   .messages = fmt::format("error: the plug-in {} {} {}\n", plugin, what,
                                           activity.empty() ? "between our calls to it"
                                                            : fmt::format("while {}", activity))};
}

// The first line that a plug-in has logged about a failed check of its own.
std::string LastWords(const std::string& log) {
  const size_t found = log.find("Check failed");
  return found == std::string::npos
             ? ""
             : "  " + log.substr(found, log.find('\n', found) - found) + "\n";
}

JobResult ResultOfDeath(int status, double timeout_seconds) {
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

// These two are false if the other end has gone.
bool Send(int socket, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    bytes = bytes.subspan(std::max<ssize_t>(sent, 0));
  }
  return true;
}

bool Receive(int socket, std::span<std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t received = recv(socket, bytes.data(), bytes.size(), 0);
    if (received == 0 || (received < 0 && errno != EINTR)) return false;
    bytes = bytes.subspan(std::max<ssize_t>(received, 0));
  }
  return true;
}

std::span<std::byte> BytesOf(size_t& number) {
  return std::as_writable_bytes(std::span(&number, 1));
}

// A child process, which is sent the numbers of pieces and answers with their results.
class Worker {
 public:
  Worker(const Isolation& isolation, const std::function<JobResult(size_t)>& work)
      : timeout_seconds_(isolation.timeout_seconds),
        log_(isolation.is_quiet ? memfd_create("log", MFD_CLOEXEC) : -1) {
    std::array<int, 2> ends{};
    child_ = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0 ? fork() : -1;
    if (child_ < 0) MachineFailure("cannot start a process: {}", std::strerror(errno));
    socket_ = ends[child_ == 0 ? 0 : 1];
    close(ends[child_ == 0 ? 1 : 0]);
    if (child_ == 0) Serve(work);
  }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() {
    if (child_ > 0) {
      kill(child_, SIGKILL);
      waitpid(child_, nullptr, 0);
    }
    close(socket_);
    if (log_ >= 0) close(log_);
  }

  int socket() const { return socket_; }
  size_t piece() const { return piece_; }

  // If the child has died, Finish says so.
  void Start(size_t piece) { Send(socket_, BytesOf(piece_ = piece)); }

  JobResult Finish() {
    if (size_t size = 0; Receive(socket_, BytesOf(size))) {
      std::string bytes(size, 0);
      if (Receive(socket_, std::as_writable_bytes(std::span(bytes)))) return Unpacked(bytes);
    }
    int status = 0;
    waitpid(std::exchange(child_, 0), &status, 0);
    JobResult result = PluginsFault(status, timeout_seconds_, *blame_)
                           .value_or(ResultOfDeath(status, timeout_seconds_));
    if (log_ >= 0)
      result.messages += LastWords(ReadFile(fmt::format("/proc/self/fd/{}", log_)).text);
    return result;
  }

 private:
  [[noreturn]] void Serve(const std::function<JobResult(size_t)>& work) const {
    // Unlike SIGKILL, it leaves time to remove a half-written file, and it is never ignored.
    prctl(PR_SET_PDEATHSIG, SIGALRM);
    BlameNote::KeepIn(*blame_);
    if (log_ >= 0) dup2(log_, STDERR_FILENO);
    for (size_t piece = 0; Receive(socket_, BytesOf(piece));) {
      SetAlarm(timeout_seconds_);
      JobResult result;
      CatchFailures(result, [&] { result = work(piece); });
      SetAlarm(0);
      const std::string bytes = Packed(result);
      size_t size = bytes.size();
      if (!Send(socket_, BytesOf(size)) || !Send(socket_, std::as_bytes(std::span(bytes)))) break;
    }
    _exit(kCannotReport);
  }

  double timeout_seconds_;
  int log_;  // in place of its standard error, or -1
  std::shared_ptr<BlameNote> blame_ = BlameNote::Shared();
  pid_t child_;
  int socket_;
  size_t piece_ = 0;
};

// The first that has an answer, or has died.
std::list<Worker>::iterator AwaitAny(std::list<Worker>& workers) {
  std::vector<pollfd> sockets;
  for (const Worker& worker : workers) sockets.push_back({worker.socket(), POLLIN, 0});
  while (poll(sockets.data(), sockets.size(), -1) < 0) {
    if (errno != EINTR) MachineFailure("cannot wait for a process: {}", std::strerror(errno));
  }
  const auto ready =
      std::ranges::find_if(sockets, [](const pollfd& one) { return one.revents != 0; });
  return std::next(workers.begin(), ready - sockets.begin());
}

}  // namespace

void RunIsolated(size_t count, const Isolation& isolation,
                 const std::function<JobResult(size_t)>& work,
                 const std::function<void(size_t, JobResult)>& done) {
  std::list<Worker> busy;
  for (size_t next = 0; next < count || !busy.empty();) {
    if (next < count && std::ssize(busy) < isolation.jobs) {
      busy.emplace_back(isolation, work).Start(next++);
      continue;
    }
    const auto worker = AwaitAny(busy);
    const size_t piece = worker->piece();
    JobResult result = worker->Finish();
    if (isolation.keeps_processes && result.status < isolation.spoils_process && next < count) {
      worker->Start(next++);
    } else {
      busy.erase(worker);
    }
    done(piece, std::move(result));
  }
}

}  // namespace hlorun
