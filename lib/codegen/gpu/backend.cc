#include "codegen/gpu/backend.h"

#include "codegen/buffers/buffer_assignment.h"
#include "codegen/gpu/launches.h"
#include "codegen/gpu/ptx_repair.h"
#include "codegen/gpu/ptxas.h"
#include "codegen/gpu/schedules/schedules.h"
#include "codegen/llvm/compiler.h"
#include "codegen/llvm/disk_cache.h"
#include "passes/legalize/library_calls.h"
#include "support/stopwatch.h"

namespace hlorun::codegen::gpu {
namespace {

ScheduledPlan PlanFor(const Module& module, const Target& target, const CodeOptions& options) {
  const auto schedule = [&](Routine& routine, const Instruction& fusion) {
    Schedule(routine, fusion, target);
  };
  return AssignBuffers(module, {schedule, kDeviceAlignment, options.reuses_buffers});
}

std::shared_ptr<const void> ImageOf(std::string bytes) {
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  return {owner, owner->c_str()};
}

// All but the images.
GpuCode CodeOf(const ScheduledPlan& plan, const std::vector<Entry>& entries,
               EngineChooser& engines) {
  GpuCode code{.routines = decltype(code.routines)(plan.routines.size()),
               .schedules = SchedulesOf(plan)};
  for (const Entry& entry : entries) {
    GpuCode::Kernel kernel{entry.name, entry.blocks, entry.block_size, entry.dynamic_shared_bytes(),
                           entry.slots};
    if (!entry.has_code()) {
      const auto& [arrays, lines, length, key_bits] = entry.kernel->sort.value();
      kernel.sort = {lines, length, static_cast<int>(ByteWidth(arrays[0]->rep)), key_bits};
      std::ranges::transform(arrays, kernel.slots.begin(),
                             [](Expr array) { return array->slot(); });
    }
    if (entry.control == nullptr) {
      code.routines[entry.routine].push_back(kernel);
    } else {
      code.controls[entry.control] = {kernel, entry.buffers};
      code.schedules.emplace_back("one-block-control");
    }
  }
  ForEachStep(plan.steps, [&](const Step& step) {
    const auto* call = std::get_if<CallStep>(&step.form);
    if (call == nullptr || !IsLibraryCall(*call->instruction)) return;
    const std::optional<EngineChoice> choice = engines.ChoiceFor(*call->instruction);
    if (!choice) return;  // it is the host's
    code.library_calls[call->instruction] = *choice;
    code.schedules.push_back(LibraryOf(*call->instruction).schedule);
    if (!choice->schedule.empty()) code.schedules.push_back(choice->schedule);
  });
  return code;
}

}  // namespace

GpuGenerator::GpuGenerator(const Target& target, GpuDevice* device, const CodeOptions& options)
    : target_(target), device_(device), options_(options) {
  if (device == nullptr) return;
  const int architecture = device->context().Architecture();
  if (target.architecture > architecture)
    BadInput({}, "--gpu-arch=sm_{} is newer than this GPU, which is sm_{}", target.architecture,
             architecture);
  if (const std::string why = WhyUseless(device->platform().cuda_dir); !why.empty())
    options.Warn(why);
  if (architecture < kGpuArchitectures[0])
    MachineFailure("this GPU is sm_{}, and hlorun needs sm_{} or later", architecture,
                   kGpuArchitectures[0]);
  engines_.emplace(*device, options);
}

bool GpuGenerator::TakesLibraryCall(const Instruction& call) {
  return !engines_ || engines_->ChoiceFor(call);
}

// CUB is opened only for a module that would call it.
ScheduledPlan GpuGenerator::Schedule(const Module& module) {
  ScheduledPlan plan = PlanFor(module, target_, options_);
  if (!engines_ || std::ranges::all_of(EntriesOf(plan), &Entry::has_code) || engines_->has_cub())
    return plan;
  options_.Note(
      "note: with no CUB, sorts run as slower kernels of ours; --doctor lists the libraries");
  Target without_cub = target_;
  without_cub.sorter = Sorter::kOurs;
  return PlanFor(module, without_cub, options_);
}

std::string GpuGenerator::Translate(const ScheduledPlan& plan, Stage stage) {
  if (stage == Stage::kLaunches) return LaunchesToString(plan);
  LlvmCompiler compiler(target_.machine, Effort::kCombined);
  EmitEntries(compiler.module(), plan, EntriesOf(plan));
  if (stage == Stage::kLlvm) return compiler.IrText();
  LinkLibdevice(compiler.module());
  return RepairPtx(compiler.Assembly());
}

int64_t GpuGenerator::ScratchBytes(const ScheduledPlan&) const {
  return engines_.value().workspace_bytes();
}

RunFactory GpuGenerator::Load(const Module&, const ScheduledPlan& plan, bool) {
  const std::vector<Entry> entries = EntriesOf(plan);
  GpuCode code = CodeOf(plan, entries, engines_.value());
  engines_.value().ReleaseDevice();
  if (entries.empty()) return RunsOf(std::move(code));
  Stopwatch stopwatch;
  const std::string ptx = CachedPtx(plan);
  stopwatch.Lap("PTX");
  code.images = Assemble(ptx, entries);
  stopwatch.Lap("machine code");
  return RunsOf(std::move(code));
}

std::string GpuGenerator::CachedPtx(const ScheduledPlan& plan) {
  const DiskCache cache(options_.uses_cache);
  const std::string key = fmt::format("PTX {} {}", target_.architecture,
                                      cache.is_enabled() ? Translate(plan, Stage::kLlvm) : "");
  std::optional<std::string> ptx = cache.Find(key);
  if (!ptx) cache.Keep(key, ptx.emplace(Translate(plan, Stage::kPtx)));
  return *ptx;
}

// A driver may be too old for what ptxas makes, and still take the PTX.
GpuCode::Images GpuGenerator::Assemble(const std::string& ptx, const std::vector<Entry>&) {
  const std::string architecture = fmt::format("sm_{}", device_->context().Architecture());
  const std::optional<Ptxas> ptxas = Ptxas::Find(device_->platform().cuda_dir);
  if (!ptxas) return {ImageOf(ptx)};
  const DiskCache cache(options_.uses_cache);
  const std::string key = fmt::format("{} {} {}", architecture, ptxas->path, ptx);
  std::optional<std::string> binary = cache.Find(key);
  if (!binary) {
    if (const std::string why = WhyDistrusted(ptxas->Version()); !why.empty()) {
      options_.Note(fmt::format("note: {} {}", ptxas->path, why));
    } else {
      binary = ptxas->Assemble(ptx, architecture);
      if (binary) cache.Keep(key, *binary);
    }
  }
  if (!binary) return {ImageOf(ptx)};
  return {ImageOf(*binary), ImageOf(ptx)};
}

}  // namespace hlorun::codegen::gpu
