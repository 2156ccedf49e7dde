#include "formats/module_file.h"

#include "formats/arrays/npy.h"
#include "formats/hlo_text/parser.h"
#include "formats/other_formats.h"
#include "formats/pasted_text.h"
#include "formats/proto/files.h"
#include "formats/stablehlo/reader.h"

namespace hlorun {
namespace {

// What the header says of the entry's parameters does not hold for another's.
void ChooseEntry(Module& module, const std::string& name) {
  if (name.empty() || name == module.entry->name) return;
  const std::vector<Computation*> all = module.Computations();
  const auto found = std::ranges::find(all, name, &Computation::name);
  if (found == all.end())
    BadInput({}, "--function: {} has no computation named {}", module.source->name, name);
  module.entry = *found;
  module.RemoveUncalledComputations();
  module.config.DropDonations();
  std::erase_if(module.annotations,
                [](const Annotation& stated) { return stated.name != "frontend_attributes"; });
}

std::unique_ptr<Module> ParseText(const std::shared_ptr<const Source>& source,
                                  const ReadOptions& options = {}) {
  if (stablehlo::IsMlir(*source)) return stablehlo::ReadText(source, options);
  std::unique_ptr<Module> module = ParseModule(source);
  ChooseEntry(*module, options.function);
  return module;
}

// Clean text is read as it is, so only what fails pays for a search for the module in it.
std::unique_ptr<Module> ReadText(Source text, const ReadOptions& options) {
  const auto source = std::make_shared<const Source>(std::move(text));
  try {
    return ParseText(source, options);
  } catch (const Error& error) {
    if (error.status() == ExitStatus::kBug) throw;
    std::optional<std::string> module = ModuleInPastedText(*source);
    if (!module && proto::MayBeDamaged(source->text))
      BadInput({}, "{} starts as a proto does, but is cut short, damaged or no module",
               source->name);
    if (!module) throw;
    return ParseText(std::make_shared<const Source>(Source{source->name, std::move(*module)}),
                     options);
  }
}

bool HoldsArrays(std::string_view bytes) {
  return bytes.starts_with(kNpyMagic) || bytes.starts_with("PK\3\4") || proto::HoldsLiterals(bytes);
}

}  // namespace

bool HoldsModuleProto(const InputFile& file) { return proto::HoldsModule(file.contents()); }

bool HoldsBinaryModule(const InputFile& file) {
  return stablehlo::IsBinary(file.contents()) || HoldsModuleProto(file);
}

bool LooksLikeModule(const InputFile& file) {
  constexpr size_t kHeadBytes = 1 << 20;
  const std::string_view head = file.contents().substr(0, kHeadBytes);
  // Our own reports may quote a module.
  if (HoldsArrays(head) || head.starts_with("<") || head.starts_with("{\n  \"") ||
      head.starts_with("{\""))
    return false;
  if (HoldsBinaryModule(file) || OpensModule(head)) return true;
  try {
    return ParseText(std::make_shared<const Source>(Source{"", std::string(head)})) != nullptr;
  } catch (const Error&) {
    return head.find("// expect") != std::string_view::npos ||
           head.find("// input:") != std::string_view::npos;
  }
}

LoadedModule ReadModule(InputFile file, FileWatch& watch, const ReadOptions& options) {
  if (stablehlo::IsBinary(file.contents())) {
    watch.Add(file);
    return {stablehlo::ReadBinary(file, options)};
  }
  if (HoldsModuleProto(file)) {
    watch.Add(file);
    LoadedModule loaded = proto::ReadModuleFile(file);
    ChooseEntry(*loaded.module, options.function);
    return loaded;
  }
  if (HoldsArrays(file.contents())) {
    BadInput(
        {}, "{0} holds arrays or is an archive, and is no module. Arrays are given as --input=@{0}",
        file.name());
  }
  RefuseOtherFormats(file);
  return {ReadText(std::move(file).Text(), options)};
}

}  // namespace hlorun
