#include <absl/strings/numbers.h>

#include "formats/proto/annotations.h"
#include "formats/reading/frontend_attributes.h"
#include "formats/reading/scanner.h"
#include "formats/reading/text_forms.h"

namespace hlorun::proto {
namespace {

schema::Sharding::Type KindNamed(std::string_view word) {
  schema::Sharding::Type kind{};
  if (!schema::Sharding::Type_Parse(absl::AsciiStrToUpper(std::string(word)), &kind))
    Unsupported({}, "'{}' is not a kind", word);
  return kind;
}

void AddAll(const Dims& numbers, auto& field) { field.Add(numbers.begin(), numbers.end()); }

// What follows `devices=`.
void WriteTiles(Scanner& scanner, schema::Sharding& sharding) {
  sharding.set_type(schema::Sharding::OTHER);
  AddAll(scanner.IntegerList('[', ']'), *sharding.mutable_tile_assignment_dimensions());
  if (scanner.Try("<=")) {
    const Dims sizes = scanner.IntegerList('[', ']');
    AddAll(sizes, *sharding.mutable_iota_reshape_dims());
    AddAll(scanner.Try('T') ? scanner.IntegerList('(', ')') : Sequence(std::ssize(sizes)),
           *sharding.mutable_iota_transpose_perm());
  } else {
    do sharding.add_tile_assignment_devices(scanner.Integer());
    while (scanner.Try(','));
  }
  sharding.set_replicate_on_last_tile_dim(scanner.TryWord("last_tile_dim_replicate"));
  if (scanner.Try("last_tile_dims={"))
    scanner.List('}', [&] { sharding.add_last_tile_dims(KindNamed(scanner.Word())); });
}

void WriteSharding(Scanner& scanner, schema::Sharding& sharding) {
  const Scanner::Nested nested(scanner);
  scanner.Expect('{');
  if (scanner.Peek() == '{' || scanner.Peek() == '}') {
    sharding.set_type(schema::Sharding::TUPLE);
    return scanner.List('}', [&] { WriteSharding(scanner, *sharding.add_tuple_shardings()); });
  }
  if (scanner.Try("devices=")) {
    WriteTiles(scanner, sharding);
  } else {
    sharding.set_type(KindNamed(scanner.Word()));
    if (scanner.Try("device=")) sharding.add_tile_assignment_devices(scanner.Integer());
  }
  if (scanner.Try("metadata=")) scanner.SkipBrackets();
  scanner.Expect('}');
}

}  // namespace

void WriteFrontendAttributes(std::string_view text, schema::FrontendAttributes& message) {
  for (const auto& [key, value] : KeysAndValues(text)) {
    schema::FrontendAttributes::Entry& entry = *message.add_map();
    entry.set_key(key);
    entry.set_value(value);
  }
}

void WriteAnnotations(const Instruction& x, schema::Instruction& message) {
  message.set_is_composite(x.annotation("is_composite") == "true");
  message.set_backend_config(BytesOfAnnotation(x.annotation("backend_config")));
  if (const std::string_view text = x.annotation("frontend_attributes"); !text.empty())
    WriteFrontendAttributes(text, *message.mutable_frontend_attributes());
  if (auto origin = KeysAndValues(x.annotation("metadata")); !origin.empty()) {
    schema::Metadata& metadata = *message.mutable_metadata();
    metadata.set_op_name(origin["op_name"]);
    metadata.set_source_file(origin["source_file"]);
    if (int line = 0; absl::SimpleAtoi(origin["source_line"], &line))
      metadata.set_source_line(line);
  }
  const Source sharding{"", std::string(x.annotation("sharding"))};
  try {
    if (Scanner scanner(sharding); !sharding.text.empty())
      WriteSharding(scanner, *message.mutable_sharding());
  } catch (const Error&) {
    Unsupported(x.location, "the sharding {} cannot be written as a proto", sharding.text);
  }
}

}  // namespace hlorun::proto
