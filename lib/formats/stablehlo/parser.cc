// The pretty forms are read by one loop, since nearly all are a row of the same few pieces:
//
//   %3 = stablehlo.pad %1, %2, low = [0], high = [1], interior = [0] {more} : (T, T) -> T
//                      operands  attributes                                   types
//
// What each piece means is left to the op's rule.
#include "formats/stablehlo/parser.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>

#include "formats/stablehlo/tokens.h"
#include "formats/stablehlo/versions.h"

namespace hlorun::stablehlo {
namespace {

bool IsRead(std::string_view dialect) {
  constexpr auto kDialects = Spelled("", "builtin", "func", "stablehlo", "vhlo", "mhlo", "chlo",
                                     "sdy", "arith", "tensor", "shape", "check", "interpreter");
  return std::ranges::count(kDialects, dialect) > 0;
}

bool IsFunction(const Operation& op) { return op.name == "func" || op.name == "func_v1"; }

class Parser {
 public:
  explicit Parser(const Source& source) : scanner_(source) {}

  File Parse() && {
    scopes_.emplace_back();
    while (!scanner_.AtEnd()) {
      if (scanner_.Try("{-#")) {
        ParseResources();
      } else if (scanner_.Try('#')) {
        const std::string_view name = Identifier(scanner_);
        scanner_.Expect('=');
        file_.aliases[name] = scanner_.location();
        if (!ParseOrigin()) SkipValue(scanner_);
      } else {
        file_.operations.push_back(ParseOperation());
      }
    }
    return std::move(file_);
  }

 private:
  struct Values {
    ValueId first;
    int64_t count;
  };
  struct Scope {
    absl::flat_hash_map<std::string_view, Values, std::hash<std::string_view>> names;
    absl::flat_hash_set<ValueId> captured;
    Region* region = nullptr;  // null for one that sees nothing outside it
  };
  struct ResultName {
    std::string_view name;
    int64_t count;
    Location location;
  };

  // `{-# dialect_resources: { builtin: { name: "0x..." } } #-}`
  void ParseResources() {
    while (!scanner_.Try("#-}")) {
      if (scanner_.Try('{') || scanner_.Try('}') || scanner_.Try(',')) continue;
      const std::string_view name =
          scanner_.Peek() == '"' ? scanner_.Quoted() : Identifier(scanner_);
      scanner_.Expect(':');
      if (scanner_.Peek() == '{') continue;
      file_.resources.blobs[name] = scanner_.location();
      SkipValue(scanner_);
    }
  }

  std::string_view ValueName() {
    scanner_.Expect('%');
    const std::string_view name = Identifier(scanner_);
    if (name.empty()) scanner_.Expected("a value's name");
    return name;
  }

  void Define(std::string_view name, Values values, Location where) {
    if (!scopes_.back().names.emplace(name, values).second)
      BadInput(where, "%{} is defined twice", name);
  }

  ValueId ParseUse() {
    const Location where = scanner_.location();
    const std::string_view name = ValueName();
    const int64_t index =
        scanner_.PeekAdjacent() == '#' && scanner_.Try('#') ? scanner_.Integer() : 0;
    auto scope = scopes_.rbegin();
    while (!scope->names.contains(name)) {
      if (scope++->region == nullptr) BadInput(where, "no value named %{} comes before this", name);
    }
    const auto [first, count] = scope->names.at(name);
    if (index < 0 || index >= count)
      BadInput(where, "%{} has {} results, and so no #{}", name, count, index);
    for (auto inner = scopes_.rbegin(); inner != scope; ++inner) {
      if (inner->captured.insert(first + index).second)
        inner->region->captures.push_back(first + index);
    }
    return first + index;
  }

  // One with no `loc(...)` around it, as opposed to an alias's definition or a generic op.
  bool AtPrettyLocation() const {
    Scanner ahead = scanner_;
    if (ahead.Try("#loc")) return Identifier(ahead), !ahead.Try('=');
    if (ahead.Peek() != '"') return ahead.Peek() == '[' || AtFileAndLine(ahead);
    ahead.Quoted();
    return !ahead.Try('(') || (ahead.Peek() != '%' && ahead.Peek() != ')');
  }

  // Beside the functions, it can only be a note to another tool.
  bool SkipForeignOp() {
    Scanner ahead = scanner_;
    const std::string_view name = ahead.Peek() == '"' ? ahead.Quoted() : Identifier(ahead);
    const size_t dot = name.find('.');
    if (dot == std::string_view::npos || IsRead(name.substr(0, dot)) || name.substr(dot) == ".func")
      return false;
    scanner_.Peek();
    SkipLine(scanner_, "}");
    return true;
  }

  std::optional<Location> ParseOrigin() {
    const Location start = scanner_.location();
    if (AtPrettyLocation()) {
      do SkipLine(scanner_, ",)}");
      while (scanner_.TryWord("at"));
      return start;
    }
    if (!scanner_.TryWord("loc")) return std::nullopt;
    if (scanner_.Peek() != '(') scanner_.Expected("'('");
    SkipNested(scanner_);
    return start;
  }

  std::optional<Attribute> ParseDictionaryIfAny() {
    if (scanner_.Peek() != '{') return std::nullopt;
    const Attribute dictionary(scanner_.location());
    SkipNested(scanner_);
    return dictionary;
  }

  // `%x: T {attributes} loc(...)`
  Argument ParseArgument() {
    Argument argument{.id = file_.value_count++, .location = scanner_.location()};
    argument.name = ValueName();
    scanner_.Expect(':');
    argument.type = ParseType(scanner_);
    argument.attributes = ParseDictionaryIfAny();
    argument.origin = ParseOrigin();
    return argument;
  }

  std::vector<Argument> ParseArguments() {
    std::vector<Argument> arguments;
    scanner_.Expect('(');
    scanner_.List(')', [&] { arguments.push_back(ParseArgument()); });
    return arguments;
  }

  // `arguments` are those that a pretty form has given before the brace.
  void ParseRegion(Operation& op, std::vector<Argument> arguments = {}) {
    const Scanner::Nested nested(scanner_);
    Region region{std::move(arguments)};
    scanner_.Expect('{');
    if (scanner_.Try('^')) {
      Identifier(scanner_);
      if (scanner_.Peek() == '(') region.arguments = ParseArguments();
      scanner_.Expect(':');
    }
    scopes_.push_back({.region = IsFunction(op) || op.name == "module" ? nullptr : &region});
    for (const Argument& argument : region.arguments)
      Define(argument.name, {argument.id, 1}, argument.location);
    while (!region.returns && scanner_.Peek() != '}') {
      if (op.name != "module" || !SkipForeignOp()) region.Append(ParseOperation());
    }
    if (!region.returns) region.end = scanner_.location();
    scanner_.Expect('}');
    scopes_.pop_back();
    op.regions.push_back(std::move(region));
  }

  Operation ParseOperation() {
    const std::vector<ResultName> names = ParseResultNames();
    Operation op{.location = scanner_.location()};
    op.attributes = Dictionary(op.location);
    const bool is_generic = scanner_.Peek() == '"';
    SetName(op, is_generic ? scanner_.Quoted() : Identifier(scanner_));
    if (is_generic) {
      ParseGeneric(op);
    } else {
      ParsePretty(op);
    }
    op.origin = ParseOrigin();
    Settle(op, file_);
    if (op.name != "func" && op.name != "return") DefineResults(op, names);
    return op;
  }

  // `%a, %b =` or `%a:2 =`
  std::vector<ResultName> ParseResultNames() {
    std::vector<ResultName> names;
    if (scanner_.Peek() != '%') return names;
    scanner_.List('=', [&] {
      const Location where = scanner_.location();
      const std::string_view name = ValueName();
      names.push_back({name, scanner_.Try(':') ? scanner_.Integer() : 1, where});
    });
    return names;
  }

  void DefineResults(Operation& op, const std::vector<ResultName>& names) {
    op.first_result = file_.value_count;
    const ValueId end = file_.value_count + std::ssize(op.result_shapes);
    for (const auto& [name, count, where] : names) {
      if (count < 1 || count > end - file_.value_count)
        BadInput(where, "more values are named than {} gives", op.name);
      Define(name, {std::exchange(file_.value_count, file_.value_count + count), count}, where);
    }
    file_.value_count = end;
    if (!names.empty()) op.result_name = names[0].name;
  }

  void SetName(Operation& op, std::string_view full_name) {
    if (full_name.empty()) scanner_.Expected("an op");
    const size_t dot = full_name.find('.');
    op.dialect = dot == std::string_view::npos ? "" : full_name.substr(0, dot);
    op.name = full_name.substr(dot + 1);
    if (op.dialect.empty() && op.name != "module" && op.name != "return" && op.name != "call")
      BadInput(op.location, "expected an op, found '{}'", op.name.substr(0, 40));
    if (!IsRead(op.dialect))
      Unsupported(op.location,
                  "{} is not supported: of MLIR's dialects, hlorun reads StableHLO, CHLO, and what "
                  "computes sizes",
                  full_name);
  }

  void ParseGeneric(Operation& op) {
    scanner_.Expect('(');
    scanner_.List(')', [&] { op.operands.push_back(ParseUse()); });
    if (scanner_.Try("<{")) {
      op.attributes.ParseUntil(scanner_, '}');
      scanner_.Expect('>');
    }
    if (scanner_.Try('(')) scanner_.List(')', [&] { ParseRegion(op); });
    if (scanner_.Try('{')) op.attributes.ParseUntil(scanner_, '}');
    scanner_.Expect(':');
    ParseTypes(op);
  }

  void ParsePretty(Operation& op) {
    if (op.name == "module" || IsFunction(op)) return ParseSymbol(op);
    if (op.name == "assuming" || op.name == "assuming_all") return ParseAssuming(op);
    if (op.dialect == "arith" &&
        (scanner_.Peek() == 't' || scanner_.Peek() == 'f')) {  // a boolean has no type
      op.AddResult({Shape(Type::kPred)});
      return ParseNamedOrBareValue(op);
    }
    if (op.name == "while") return ParseWhile(op);
    if (op.name == "mesh") return ParseMesh(op);
    if (op.name == "return" && scanner_.Peek() != '%') return;
    if (op.name == "optimization_barrier" && scanner_.Try("()")) return;
    std::vector<ValueId> initial_values;
    ParsePieces(op, initial_values);
    op.operands = Join(std::move(op.operands), initial_values);
    ParseTypes(op);
    if (op.name == "reduce" && scanner_.TryWord("reducer")) ParseReducer(op);
  }

  // Up to and including the colon before the types.
  void ParsePieces(Operation& op, std::vector<ValueId>& initial_values) {
    std::vector<Argument> arguments;
    while (!scanner_.Try(':')) {
      const char next = scanner_.Peek();
      if (next == '(' && AtArguments()) {
        arguments = ParseArguments();
      } else if (scanner_.Try('(') || scanner_.Try(')') || scanner_.Try(',') ||
                 (op.dialect == "tensor" && (scanner_.Try('[') || scanner_.Try(']')))) {
        continue;
      } else if (next == '{' && op.dialect == "sdy" && op.operands.empty() &&
                 op.name.find("reduce") != std::string_view::npos) {
        SkipNested(scanner_);  // axes
      } else if (next == '%') {
        op.operands.push_back(ParseUse());
      } else if (next == '{' && AtRegion()) {
        ParseRegion(op, std::exchange(arguments, {}));
      } else if (scanner_.Try('{')) {
        op.attributes.ParseUntil(scanner_, '}');
      } else if (scanner_.Try("init:")) {
        initial_values.push_back(ParseUse());
      } else {
        ParseNamedOrBareValue(op);
      }
    }
  }

  // A value with no name is the op's `value`: a callee, a constant's elements, a slice's ranges.
  void ParseNamedOrBareValue(Operation& op) {
    const Location start = scanner_.location();
    const std::string_view word = Identifier(scanner_);
    if (!word.empty() && scanner_.PeekAdjacent() != '<') {
      if (!scanner_.Try('=')) return op.keywords.push_back(Attribute(start));
      op.attributes.Add(word, Attribute(scanner_.location()));
      return SkipValue(scanner_);
    }
    scanner_.Rewind(start);
    op.attributes.Add("value", Attribute(start));
    SkipValueBeforeOperands();
  }

  void SkipValueBeforeOperands() {
    if (scanner_.Try('@') && scanner_.Peek() != '"') return void(Identifier(scanner_));
    if (scanner_.Peek() == '"') {
      scanner_.Quoted();
    } else {
      SkipValue(scanner_);
    }
  }

  bool AtArguments() const {
    Scanner ahead = scanner_;
    return ahead.Try('(') && ahead.Try('%') && !Identifier(ahead).empty() && ahead.Try(':');
  }

  bool AtRegion() const {
    Scanner ahead = scanner_;
    ahead.Expect('{');
    return ahead.Try('^') || ahead.Try('%') || Identifier(ahead).ends_with(".return");
  }

  // `(A, B)` or `A, B`
  std::vector<ValueType> ParseTypeList(Operation& op) {
    std::vector<ValueType> types;
    const bool is_enclosed = scanner_.Try('(');
    if (is_enclosed && scanner_.Try(')')) return types;
    do {
      if (op.dialect == "check" && scanner_.Try("tolerance =")) {
        op.attributes.Add("tolerance", Attribute(scanner_.location()));
        SkipValue(scanner_);
        continue;
      }
      types.push_back(ParseType(scanner_));
      if (is_enclosed && IsFunction(op)) op.result_attributes.push_back(ParseDictionaryIfAny());
    } while (scanner_.Try(','));
    if (is_enclosed) scanner_.Expect(')');
    return types;
  }

  // `(A, B) -> C`, `A, B -> C`, `A to C`, or just types, of which the last is mostly the result's.
  std::vector<ValueType> ParseTypes(Operation& op) {
    constexpr auto kStatingAll = Spelled("optimization_barrier", "while", "assuming");
    constexpr auto kStatingOperands =
        Spelled("cmpi", "dim", "extract", "cstr_broadcastable", "cstr_eq");
    std::vector<ValueType> types = ParseTypeList(op);
    if (scanner_.Try("->") || scanner_.TryWord("to")) {
      types = ParseTypeList(op);
    } else if (op.dialect == "check" || op.name == "sharding_group" || op.name == "print") {
      types.clear();
      if (op.dialect == "check" && scanner_.Try('{')) op.attributes.ParseUntil(scanner_, '}');
    } else if (std::ranges::count(kStatingOperands, op.name) > 0) {
      types = {{Shape(Type::kOpaque)}};
    } else if (std::ranges::count(kStatingAll, op.name) == 0 && !IsFunction(op) && !types.empty()) {
      types = {types.back()};
    }
    for (const ValueType& type : types) op.AddResult(type);
    return types;
  }

  void ParseKeywordAttributes(Operation& op) {
    if (!scanner_.TryWord("attributes")) return;
    scanner_.Expect('{');
    op.attributes.ParseUntil(scanner_, '}');
  }

  // `module @name attributes {...} {...}` and `func.func private @name(%x: T) -> T {...}`
  void ParseSymbol(Operation& op) {
    if (IsFunction(op) && absl::ascii_isalpha(scanner_.Peek())) {
      op.attributes.Add("sym_visibility", Attribute(scanner_.location()));
      Identifier(scanner_);
    }
    if (scanner_.Peek() == '@') {
      op.attributes.Add("sym_name", Attribute(scanner_.location()));
      SkipValueBeforeOperands();
    }
    std::vector<Argument> arguments;
    if (IsFunction(op)) {
      if (scanner_.Peek() != '(') scanner_.Expected("'('");
      if (AtArguments()) {
        arguments = ParseArguments();
      } else {
        SkipNested(scanner_);
      }
      if (scanner_.Try("->")) ParseTypes(op);
    }
    ParseKeywordAttributes(op);
    if (op.name == "module" || scanner_.Peek() == '{') ParseRegion(op, std::move(arguments));
    if (op.dialect == "vhlo" && scanner_.Try('{')) op.attributes.ParseUntil(scanner_, '}');
  }

  // `%witness -> (T) {...}`, or only witnesses.
  void ParseAssuming(Operation& op) {
    do op.operands.push_back(ParseUse());
    while (scanner_.Try(','));
    if (op.name != "assuming") return op.AddResult({Shape(Type::kOpaque)});
    if (scanner_.Try("->")) ParseTypes(op);
    ParseRegion(op);
  }

  // `sdy.mesh @name = <[...]> {attributes}`
  void ParseMesh(Operation& op) {
    op.attributes.Add("sym_name", Attribute(scanner_.location()));
    SkipValueBeforeOperands();
    scanner_.Expect('=');
    op.attributes.Add("mesh", Attribute(scanner_.location()));
    SkipValue(scanner_);
    if (scanner_.Try('{')) op.attributes.ParseUntil(scanner_, '}');
  }

  // `(%i = %zero, ...) : T, ... cond {...} do {...}`, where both regions take the same arguments.
  void ParseWhile(Operation& op) {
    std::vector<Argument> state;
    scanner_.Expect('(');
    scanner_.List(')', [&] {
      state.push_back({.id = file_.value_count++, .location = scanner_.location()});
      state.back().name = ValueName();
      scanner_.Expect('=');
      op.operands.push_back(ParseUse());
    });
    const std::vector<ValueType> types =
        scanner_.Try(':') ? ParseTypes(op) : std::vector<ValueType>();
    if (op.result_shapes.size() != state.size())
      BadInput(op.location, "while has {} values, but {} types", state.size(),
               op.result_shapes.size());
    for (size_t i = 0; i < state.size(); ++i) state[i].type = types[i];
    ParseKeywordAttributes(op);
    for (const char* keyword : {"cond", "do"}) {
      if (!scanner_.TryWord(keyword)) scanner_.Expected(fmt::format("'{}'", keyword));
      ParseRegion(op, state);
    }
  }

  // `(%a: A, %b: A) (%c: C, %d: C) {...}`, whose arguments are in the order a, c, b, d.
  void ParseReducer(Operation& op) {
    std::vector<Argument> firsts, seconds;
    while (scanner_.Peek() == '(') {
      const Location where = scanner_.location();
      const std::vector<Argument> pair = ParseArguments();
      if (pair.size() != 2) BadInput(where, "a reducer's arguments come in pairs");
      firsts.push_back(pair[0]);
      seconds.push_back(pair[1]);
    }
    ParseRegion(op, Join(std::move(firsts), seconds));
  }

  Scanner scanner_;
  File file_;
  std::vector<Scope> scopes_;
};

}  // namespace

File ParseFile(const Source& source) { return Parser(source).Parse(); }

}  // namespace hlorun::stablehlo
