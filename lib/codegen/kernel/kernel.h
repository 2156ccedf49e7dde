// The statements of the kernel IR, the same for every target. A kernel is a number of independent
// tasks: CPU threads each take a range of them, and a GPU thread takes one.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "codegen/kernel/expr.h"

namespace hlorun::codegen {

inline constexpr int64_t kWarpSize = 32;

struct Statement;
using Block = std::vector<Statement>;

struct Write {
  Expr array, index, value;
};

// Every value is computed before any is written, so an array may also be a source.
struct Store {
  std::vector<Write> writes;
  int64_t lanes;  // how many are written, from the first
  // On a CPU: a hint that whole cache lines are being replaced, and will not be read soon.
  bool bypasses_cache = false;
};

// Binds `variable` here: to `value`, or to nothing if it only marks a moment for LoadAfter.
struct Let {
  Expr variable, value;
};

// On a GPU: combines an integer into an element, which other threads may be updating too.
struct AtomicUpdate {
  Code operation;
  Write write;
};

// On a GPU: binds `variable` to the `value` that another thread of this warp has.
struct Exchange {
  Expr variable, value, source_lane;
};

// On a CPU: starts to bring an element's cache line near. Any index is safe.
struct Prefetch {
  Expr array, index;
};

// On a GPU: waits for all threads of the block.
struct Barrier {};

// On a GPU: an instruction that uses the tensor cores, or feeds them. A u32 holds two 16-bit
// floats. See gpu/schedules/fragments.h for which thread has which.
struct TensorOp {
  enum class Kind : uint8_t {
    // By a whole warp: c[16,8] + a[16,16] * b[16,8], from 4 operands of a, 2 of b and 4 of c.
    kMultiplyBF16,
    kMultiplyF16,
    // By a whole warp: four 8x8 matrices from shared memory. Each thread names one row.
    kLoadMatrices,
    kLoadTransposed,
    // 16 bytes, to the first place, which is shared, from the second, which is global.
    kStartCopy,
    kAwaitCopies,  // all that this thread has started
  };
  struct Place {
    Expr array, index;  // at a multiple of 16 bytes
  };

  Kind kind;
  std::vector<Place> places;
  Exprs operands, results;
};

struct Branch {
  Expr condition;
  Block if_true, if_false;
};

// state = initial; while (condition) { body; state = next; } results = state;
struct Loop {
  Exprs state, initial, next, results;
  Expr condition;
  Block body;
  bool runs_at_least_once = false;
  int64_t most_trips = 0;
};

struct Statement {
  std::variant<Store, AtomicUpdate, Let, Prefetch, Exchange, Barrier, TensorOp, Branch, Loop> form;
};

// On a GPU: a stable sort of each line of unsigned keys, by CUB.
struct LibrarySort {
  Exprs arrays;  // keys, values, sorted keys and sorted values
  int64_t lines, length;
  int key_bits;
};

struct Kernel {
  Expr task;
  int64_t task_count = 1;
  Block body;
  std::optional<LibrarySort> sort;   // in place of a body
  int64_t block_size = 0;            // on a GPU, if a block's threads work together
  int64_t scratch_bytes = 0;         // for each CPU thread, or each GPU block
  bool needs_all_registers = false;  // on a GPU, even if fewer blocks then run at once
  bool keeps_order = false;          // on a CPU: its independent chains are to stay interleaved
  double work = 0;                   // roughly, in processor cycles
  // The name of the schedule that made it, followed in a row kernel by that of each stage.
  std::vector<std::string_view> schedules;
  // Then an operand of its epilogue may lie where the result goes.
  bool writes_each_result_once = false;
};

// What one fusion compiles to. Its kernels run in turn, on buffers that are numbered in the order
// parameters, results, workspaces.
struct Routine {
  std::unique_ptr<Pool> pool = std::make_unique<Pool>();
  std::vector<Kernel> kernels;
  int64_t first_workspace_slot = 0;
  Dims workspace_bytes;

  // An array in which one kernel leaves values for later ones.
  Expr AddWorkspace(Rep rep, int64_t size);
};

// Every expression that the kernel's statements use.
std::vector<Expr> NodesOf(const Kernel& kernel);
// The buffers that the kernel uses, ascending. They are its arguments.
Dims SlotsOf(const Kernel& kernel);
std::string ToString(const Kernel& kernel);

class KernelBuilder {
 public:
  using Body = absl::FunctionRef<void()>;
  using Step = absl::FunctionRef<Exprs(Expr counter, const Exprs& state)>;

  explicit KernelBuilder(Pool& pool) : pool_(pool) {}

  Pool& pool() const { return pool_; }
  // Declares how many tasks there are, and returns the number of the one that is running.
  Expr Tasks(int64_t count);
  // The same around `body`. Where there are tasks already, these are a loop within each.
  void ForTasks(int64_t count, absl::FunctionRef<void(Expr)> body);
  bool has_tasks() const { return has_tasks_; }
  // Tasks for GPU threads that work together. Returns the block's number, and the thread's in it.
  std::pair<Expr, Expr> Blocks(int64_t count, int64_t block_size);
  Expr Scratch(Rep rep, int64_t size);
  // Scratch arrays that `body` makes last only until the barrier that follows it.
  void WithOwnScratch(Body body);
  // Each schedule says its name, for --emit=kernels and for test cases to expect.
  void NameSchedule(std::string_view name) { kernel_.schedules.push_back(name); }
  void AskToKeepOrder() { kernel_.keeps_order = true; }
  void PromiseToWriteOnce() { kernel_.writes_each_result_once = true; }
  Kernel Finish(double work) &&;

  void Store(std::vector<Write> writes, int64_t lanes, bool bypasses_cache = false);
  void Store(Expr array, Expr index, Expr value) { Store({{array, index, value}}, index->lanes); }
  void AtomicUpdate(Code operation, const Write& write);
  // `value`, computed no later than here. Loads that are in flight together hide their latency.
  Expr Compute(Expr value);
  Expr Now();
  // The array's contents at this point.
  Expr Read(Expr array, Expr index);

  void Prefetch(Expr array, Expr index);

  // All threads of the warp, or of the block, must reach these together.
  Expr Exchange(Expr value, Expr source_lane);
  void Barrier();
  Exprs Issue(TensorOp::Kind kind, std::vector<TensorOp::Place> places = {}, Exprs operands = {});

  void If(Expr condition, Body if_true, Body if_false = [] {});
  // What `values` gives if the condition holds. Unlike a Select, it computes nothing otherwise.
  Exprs Where(Expr condition, const Exprs& otherwise, absl::FunctionRef<Exprs()> values);
  // The counter runs over [begin, end). Returns the final state.
  Exprs Fold(Expr begin, Expr end, const Exprs& initial, Step step);
  Exprs Fold(int64_t count, const Exprs& initial, Step step) {
    return Fold(pool_.Index(0), pool_.Index(count), initial, step);
  }
  void For(Expr begin, Expr end, absl::FunctionRef<void(Expr)> body);
  void For(int64_t count, absl::FunctionRef<void(Expr)> body) {
    For(pool_.Index(0), pool_.Index(count), body);
  }
  // `condition` may not add statements.
  Exprs While(int64_t most_trips, const Exprs& initial,
              absl::FunctionRef<Expr(const Exprs&)> condition,
              absl::FunctionRef<Exprs(const Exprs&)> step);

 private:
  Block Collect(Body body);
  Exprs VariablesLike(const Exprs& values, std::string_view name);

  Pool& pool_;
  Kernel kernel_;
  bool has_tasks_ = false;
  int64_t scratch_in_use_ = 0;
};

}  // namespace hlorun::codegen
