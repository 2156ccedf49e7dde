#include "process.h"

#include <absl/strings/str_replace.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <csignal>
#include <tuple>

#include "calls/users_calls.h"
#include "support/arithmetic.h"
#include "support/blame.h"
#include "support/error.h"
#include "support/file.h"
#include "support/input_file.h"
#include "support/memory.h"

namespace hlorun {
namespace {

// Made before anything runs, since a signal handler cannot.
std::string& Command() {
  static std::string command = "This repeats it:";
  return command;
}

void HandleFault(int signal, siginfo_t* fault, void*) {
  if (signal == SIGBUS && fault->si_code == BUS_ADRERR && ReplaceLostPage(fault->si_addr)) return;
  RemoveUnfinishedFile();
  if (BlameNote::NamesAnyone()) {  // the parent says so
    std::signal(signal, SIG_DFL);
    std::raise(signal);
    return;
  }
  const auto say = [](std::initializer_list<std::string_view> parts) {
    for (const std::string_view part : parts)
      std::ignore = write(STDERR_FILENO, part.data(), part.size());
  };
  if (const char* plugin = RunningPlugin()) {
    say({"error: the handler ", plugin, " crashed\n"});
    _exit(static_cast<int>(ExitStatus::kBadInput));
  }
  say({"error: bug in hlorun: it crashed\n", Command()});
  _exit(static_cast<int>(ExitStatus::kBug));
}

// The handler has been reset, so the signal ends the process once this returns.
void HandleInterrupt(int signal) {
  RemoveUnfinishedFile();
  std::raise(signal);
}

// Puts the first few megabytes of the heap on huge pages, before LLVM's static constructors use it.
// A short run otherwise spends a tenth of its time on page faults.
[[gnu::constructor(101)]] void PrepareHeap() {
  constexpr int kBytes = 16 << 20;
  // The heap grows by this much for a block that is below the threshold, and keeps it afterwards.
  mallopt(M_MMAP_THRESHOLD, 2 * kBytes);
  mallopt(M_TRIM_THRESHOLD, 4 * kBytes);
  void* volatile block = std::malloc(kBytes);
  const auto start = std::bit_cast<int64_t>(+block), first_page = RoundUp(start + 1, kHugePage);
  madvise(std::bit_cast<void*>(first_page), kBytes - kHugePage, MADV_HUGEPAGE);
  // What comes before the first huge page stays taken, and untouched.
  [[maybe_unused]] static void* const skipped = std::realloc(block, first_page - start);
}

}  // namespace

void HandleSignals(std::span<char* const> words) {
  for (const char* word : words)
    Command() += " '" + absl::StrReplaceAll(word, {{"'", R"('\'')"}}) + "'";
  Command() += "\n";

  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // Time limits rely on these two, which the parent may have left ignored.
  std::signal(SIGCHLD, SIG_DFL);
  std::signal(SIGALRM, SIG_DFL);
  struct sigaction interrupt{};
  interrupt.sa_handler = HandleInterrupt;
  interrupt.sa_flags = SA_RESETHAND;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGALRM, SIGXCPU}) {
    // What nohup or a shell has had ignored stays so.
    if (struct sigaction before{};
        sigaction(signal, nullptr, &before) == 0 && before.sa_handler != SIG_IGN)
      sigaction(signal, &interrupt, nullptr);
  }

  // The handler has a stack of its own, in case the crash is that the usual one is full.
  static std::array<char, 64 << 10> spare;
  const stack_t stack{.ss_sp = spare.data(), .ss_size = spare.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_sigaction = HandleFault;
  action.sa_flags = SA_ONSTACK | SA_SIGINFO;
  for (const int crash : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT})
    sigaction(crash, &action, nullptr);
}

const std::string& RepeatingCommand() { return Command(); }

}  // namespace hlorun
