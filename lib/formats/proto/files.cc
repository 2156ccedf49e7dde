// No proto says which message it is. A module is told by its fields, and the others by how deep in
// field 1 they hold one: an HloProto and an unoptimized snapshot at once, and a snapshot two deep.
#include "formats/proto/files.h"

#include <absl/strings/ascii.h>

#include <climits>

#include "formats/proto/literals.h"
#include "formats/proto/module.pb.h"
#include "formats/proto/module_reader.h"
#include "formats/proto/text_format.h"
#include "formats/proto/wire.h"
#include "support/file.h"

namespace hlorun::proto {
namespace {

constexpr int kFirst = 1;

// Of a message that may be cut short.
std::optional<Field> FieldNumbered(std::string_view message, int number) {
  // Text can pass for a long row of fields, and the ones that we look for come early.
  constexpr int kMostSkipped = 64;
  std::optional<Field> field = TakeField(message);
  for (int skipped = 0; field && field->number != number; ++skipped)
    field = skipped < kMostSkipped ? TakeField(message) : std::nullopt;
  return field;
}

std::string_view ValueOf(std::string_view message, int number) {
  const std::optional<Field> field = FieldNumbered(message, number);
  return field ? field->value : "";
}

// It has a computation, with an instruction, with an opcode.
bool IsModule(std::string_view message) {
  const std::string_view instruction =
      ValueOf(ValueOf(message, schema::Module::kComputationsFieldNumber),
              schema::Computation::kInstructionsFieldNumber);
  const std::string_view opcode = ValueOf(instruction, schema::Instruction::kOpcodeFieldNumber);
  return !opcode.empty() && std::ranges::all_of(opcode, [](char c) { return c > ' ' && c <= 'z'; });
}

bool IsLiteral(std::string_view message) {
  const std::optional<Field> type = FieldNumbered(
      ValueOf(message, schema::Literal::kShapeFieldNumber), schema::Shape::kElementTypeFieldNumber);
  return type && type->is_varint;
}

bool IsRuns(std::string_view message) {
  const std::string_view run = ValueOf(message, schema::Runs::kIterationsFieldNumber);
  return IsLiteral(ValueOf(run, schema::Runs::Run::kArgumentsFieldNumber)) ||
         IsLiteral(ValueOf(run, schema::Runs::Run::kResultFieldNumber));
}

struct Contents {
  MessageKind kind;
  std::string_view message;
  std::string_view framed_arguments = {};
};

std::optional<Contents> BinaryContents(std::string_view bytes) {
  if (std::string_view rest = bytes; const std::optional<uint64_t> size = TakeVarint(rest)) {
    const std::string_view message = rest.substr(0, *size);
    if (IsModule(ValueOf(message, kFirst)))
      return Contents{MessageKind::kDump, message, rest.substr(message.size())};
  }
  if (IsModule(ValueOf(ValueOf(bytes, kFirst), kFirst)))
    return Contents{MessageKind::kSnapshot, bytes};
  if (IsModule(ValueOf(bytes, kFirst))) return Contents{MessageKind::kDump, bytes};
  if (IsModule(bytes)) return Contents{MessageKind::kModule, bytes};
  if (IsLiteral(bytes)) return Contents{MessageKind::kLiteral, bytes};
  if (IsRuns(bytes)) return Contents{MessageKind::kRuns, bytes};
  return std::nullopt;
}

// The tags of the fields that every one of these messages has are control characters.
bool HasBinaryTags(std::string_view bytes) {
  constexpr size_t kHeadBytes = 4096;
  return bytes.substr(0, kHeadBytes).find_first_of("\x10\x12\x1A") != std::string_view::npos;
}

std::optional<MessageKind> KindOf(std::string_view bytes) {
  if (HasBinaryTags(bytes)) {
    if (const std::optional<Contents> contents = BinaryContents(bytes)) return contents->kind;
  }
  return MessageInText(bytes);
}

class FileReader {
 public:
  explicit FileReader(const InputFile& file)
      : file_(file), source_{file.name(), "", {"the file", ""}} {
    if (const std::optional<MessageKind> kind = MessageInText(file.contents())) {
      from_text_ = BinaryFromText(file, *kind);
      contents_ = {*kind, from_text_};
    } else {
      contents_ = BinaryContents(file.contents()).value();
    }
  }

  std::unique_ptr<Module> ReadTheModule() const {
    std::string_view message = contents_.message;
    if (contents_.kind == MessageKind::kSnapshot)
      message = Only(message, schema::Snapshot::kHloFieldNumber).value_or("");
    if (contents_.kind != MessageKind::kModule)
      message = Only(message, schema::Dump::kHloModuleFieldNumber).value_or("");
    return ReadModule(message, file_);
  }

  std::vector<Recording> ReadRuns() {
    switch (contents_.kind) {
      case MessageKind::kModule: return {{}};
      case MessageKind::kDump: return {ReadPartitions()};
      case MessageKind::kSnapshot: return {ReadSnapshot()};
      case MessageKind::kLiteral: {
        const Literal literal = Reading("the literal").Read(contents_.message);
        return {{std::vector{literal}, literal}};
      }
      default: break;
    }
    std::vector<Recording> runs;
    for (const std::string_view run :
         ValuesOf(contents_.message, schema::Runs::kIterationsFieldNumber, whole())) {
      runs.push_back(ReadRun(run));
    }
    if (runs.empty()) BadInput(whole(), "there are no iterations");
    return runs;
  }

 private:
  Location whole() const { return {&source_, 0}; }

  LiteralReader Reading(std::string what) {
    source_.places[1] = std::move(what);
    return {file_, {&source_, 1}};
  }

  std::optional<std::string_view> Only(std::string_view message, int number) const {
    const std::vector<std::string_view> values = ValuesOf(message, number, whole());
    return values.empty() ? std::nullopt : std::optional(values.back());
  }

  std::vector<Literal> ReadArguments(std::string_view message, int number) {
    std::vector<Literal> arguments;
    for (const std::string_view argument : ValuesOf(message, number, whole()))
      arguments.push_back(Reading(fmt::format("argument {}", arguments.size())).Read(argument));
    return arguments;
  }

  Recording ReadRun(std::string_view message) {
    using Run = schema::Runs::Run;
    static_assert(int{Run::kArgumentsFieldNumber} == schema::Snapshot::kArgumentsFieldNumber &&
                  int{Run::kResultFieldNumber} == schema::Snapshot::kResultFieldNumber);
    Recording run{ReadArguments(message, Run::kArgumentsFieldNumber)};
    if (const auto result = Only(message, Run::kResultFieldNumber))
      run.result = Reading("the result").Read(*result);
    return run;
  }

  Recording ReadSnapshot() {
    Recording run = ReadRun(contents_.message);
    const std::string platform = absl::AsciiStrToLower(std::string(
        Only(contents_.message, schema::Snapshot::kExecutionPlatformFieldNumber).value_or("")));
    run.is_from_gpu = platform == "cuda" || platform == "gpu" || platform == "rocm";
    return run;
  }

  Recording ReadPartitions() {
    using Partition = schema::Dump::Partition;
    const auto partitions =
        ValuesOf(contents_.message, schema::Dump::kPartitionsFieldNumber, whole());
    if (partitions.empty()) return {};
    std::vector<Literal> arguments = ReadArguments(partitions[0], Partition::kArgumentsFieldNumber);
    Partition first;
    ParseAllBut(Partition::kArgumentsFieldNumber, partitions[0], first, whole());
    for (std::string_view rest = contents_.framed_arguments;
         const auto& descriptor : first.arguments_descriptors()) {
      const LiteralReader reader = Reading(fmt::format("argument {}", arguments.size()));
      if (descriptor.version() != 0)
        Unsupported(reader.where, "version {} of a framed literal is not supported",
                    descriptor.version());
      if (descriptor.argument_size_bytes() > rest.size()) RefuseDamaged(reader.where);
      arguments.push_back(reader.ReadFramed(rest.substr(0, descriptor.argument_size_bytes())));
      rest.remove_prefix(descriptor.argument_size_bytes());
    }
    return {.arguments = std::move(arguments), .device_count = std::ssize(partitions)};
  }

  const InputFile& file_;
  Source source_;
  std::string from_text_;
  Contents contents_{};
};

}  // namespace

bool HoldsModule(std::string_view contents) {
  return KindOf(contents).value_or(MessageKind::kRuns) <= MessageKind::kModule;
}
bool HoldsLiterals(std::string_view contents) { return KindOf(contents) > MessageKind::kModule; }

bool MayBeDamaged(std::string_view contents) {
  return FieldNumbered(contents, kFirst) && HasBinaryTags(contents);
}

LoadedModule ReadModuleFile(const InputFile& file) {
  FileReader reader(file);
  return {reader.ReadTheModule(), reader.ReadRuns()[0]};
}

std::vector<Recording> ReadRecordings(const InputFile& file) { return FileReader(file).ReadRuns(); }

void WriteRecordings(const std::string& path, std::span<const Recording> runs) {
  schema::Runs message;
  int64_t bytes = 0;
  const auto refuse = [&] { MachineFailure("cannot write {}: a proto holds at most 2 GiB", path); };
  const auto write = [&](const Literal& literal, schema::Literal* into) {
    bytes += literal.shape().TotalBytes();
    if (bytes > INT_MAX) refuse();
    WriteLiteral(literal, *into);
  };
  for (const Recording& recording : runs) {
    schema::Runs::Run& run = *message.add_iterations();
    for (const Literal& argument : recording.arguments.value())
      write(argument, run.add_arguments());
    if (recording.result) write(*recording.result, run.mutable_result());
    if (recording.reference_result)
      write(*recording.reference_result, run.mutable_reference_result());
  }
  if (message.ByteSizeLong() > INT_MAX) refuse();
  WriteFile(path, message.SerializeAsString());
}

}  // namespace hlorun::proto
