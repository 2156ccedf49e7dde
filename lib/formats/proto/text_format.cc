#include "formats/proto/text_format.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>

#include "formats/proto/module.pb.h"
#include "ir/limits.h"
#include "support/file.h"

namespace hlorun::proto {
namespace {

namespace io = google::protobuf::io;

constexpr size_t kNone = std::string_view::npos;

// Past spaces, comments, a byte-order mark, and the mark that XLA's DebugString() starts with.
std::string_view FromFirstField(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
    if (!text.starts_with('#') && !text.starts_with("goo.gle/")) return text;
    text.remove_prefix(std::min(text.find('\n'), text.size()));
  }
}

// Gives the file's memory back as it goes.
class FileStream : public io::CopyingInputStream {
 public:
  FileStream(const InputFile& file, std::string_view text) : file_(file), rest_(text) {}

  int Read(void* buffer, int size) override {
    const std::string_view piece = rest_.substr(0, size);
    file_.CopyOut(piece, buffer);
    rest_.remove_prefix(piece.size());
    return static_cast<int>(piece.size());
  }

 private:
  const InputFile& file_;
  std::string_view rest_;
};

struct FirstError : io::ErrorCollector {
  void AddError(int at_line, io::ColumnNumber at_column, const std::string& message) override {
    if (!cause.empty()) return;
    line = at_line;
    column = at_column;
    cause = message;
  }

  int line = 0, column = 0;
  std::string cause;
};

// `text` is the end of the file's contents, from which the error's lines are counted.
[[noreturn]] void Refuse(const InputFile& file, std::string_view text, const FirstError& error) {
  const Source source{file.name(), std::string(file.contents())};
  size_t offset = source.text.size() - text.size();
  for (int line = 0; line < error.line; ++line)
    offset = std::min(source.text.find('\n', offset), source.text.size() - 1) + 1;
  BadInput({&source, std::min(offset + std::max(error.column, 0), source.text.find('\n', offset))},
           "{}", error.cause);
}

template <typename Message>
std::string BinaryOf(const InputFile& file) {
  constexpr int kBlockBytes = 1 << 20;
  const std::string_view text = FromFirstField(file.contents());
  FileStream bytes(file, text);
  io::CopyingInputStreamAdaptor stream(&bytes, kBlockBytes);
  FirstError error;
  google::protobuf::TextFormat::Parser parser;
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(2 * kMaxNesting);
  parser.RecordErrorsTo(&error);
  Message message;
  if (!parser.Parse(&stream, &message)) Refuse(file, text, error);
  RequireTextSize(file.name(), message.ByteSizeLong() + 1);
  return message.SerializeAsString();
}

}  // namespace

std::optional<MessageKind> MessageInText(std::string_view text) {
  using enum MessageKind;
  static constexpr auto kFirstFields = std::to_array<std::pair<std::string_view, MessageKind>>({
      {"hlo", kSnapshot},
      {"arguments", kSnapshot},
      {"result", kSnapshot},
      {"execution_platform", kSnapshot},
      {"hlo_module", kDump},
      {"partitions", kDump},
      {"version", kDump},
      {"name", kModule},
      {"id", kModule},
      {"entry_computation_name", kModule},
      {"entry_computation_id", kModule},
      {"computations", kModule},
      {"shape", kLiteral},
      {"iterations", kRuns},
  });
  constexpr size_t kHeadBytes = 4096;
  const std::string_view head = FromFirstField(text).substr(0, kHeadBytes);
  const std::string_view name = head.substr(0, head.find_first_of(" \t\r\n:{"));
  const auto* known =
      std::ranges::find(kFirstFields, name, &decltype(kFirstFields)::value_type::first);
  if (known == kFirstFields.end()) return std::nullopt;
  // In HLO text these words can name a computation, whose first line has a `=`. A message soon has
  // a `:`.
  const size_t mark = head.find_first_of(":=(/", name.size());
  const bool has_module = known->second > kModule || text.find("opcode") != kNone;
  return mark != kNone && head[mark] == ':' && has_module ? std::optional(known->second)
                                                          : std::nullopt;
}

std::string BinaryFromText(const InputFile& file, MessageKind message) {
  RequireTextSize(file.name(), file.contents().size());
  switch (message) {
    case MessageKind::kSnapshot: return BinaryOf<schema::Snapshot>(file);
    case MessageKind::kDump: return BinaryOf<schema::Dump>(file);
    case MessageKind::kModule: return BinaryOf<schema::Module>(file);
    case MessageKind::kLiteral: return BinaryOf<schema::Literal>(file);
    default: return BinaryOf<schema::Runs>(file);
  }
}

}  // namespace hlorun::proto
