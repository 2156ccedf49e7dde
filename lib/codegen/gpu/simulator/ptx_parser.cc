#include "codegen/gpu/simulator/ptx_parser.h"

#include <absl/strings/ascii.h>

#include <charconv>
#include <optional>

#include "support/error.h"

namespace hlorun::codegen::gpu::ptx {
namespace {

bool Strip(std::string_view& text, std::string_view prefix) {
  const bool is_there = text.starts_with(prefix);
  if (is_there) text.remove_prefix(prefix.size());
  return is_there;
}

std::optional<Type> TypeNamed(std::string_view name) {
  using enum Type::Kind;
  if (name == "pred") return Type{kPredicate, 1};
  Type type;
  if (Strip(name, "bf")) {
    type.kind = kBFloat;
  } else if (Strip(name, "f")) {
    type.kind = kFloat;
  } else if (Strip(name, "s")) {
    type.kind = kSigned;
  } else if (Strip(name, "u")) {
    type.kind = kUnsigned;
  } else if (!Strip(name, "b")) {
    return std::nullopt;
  }
  const auto [rest, error] = std::from_chars(name.begin(), name.end(), type.bits);
  const std::string_view lanes(rest, name.end());
  if (error != std::errc() || (!lanes.empty() && lanes != "x2")) return std::nullopt;
  type.lanes = lanes.empty() ? 1 : 2;
  return type;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) { Advance(); }

  Module WholeModule() && {
    Module module;
    while (!token_.empty()) {
      if (Accept(".version") || Accept(".target") || Accept(".address_size")) {
        Take();
      } else if (Accept(".visible") || Accept(".extern") || Accept(".weak")) {
        continue;
      } else if (token_ == ".entry" || token_ == ".func") {
        if (Function function = NextFunction(); !function.body.empty())
          module.functions.push_back(std::move(function));
      } else {
        module.variables.push_back(NextVariable());
        Expect(";");
      }
    }
    return module;
  }

 private:
  void Advance() {
    const auto is_in_word = [](char c) {
      return absl::ascii_isalnum(c) || c == '_' || c == '.' || c == '%' || c == '$';
    };
    while (!rest_.empty() && (absl::ascii_isspace(rest_[0]) || rest_.starts_with("//")))
      rest_.remove_prefix(rest_[0] == '/' ? std::min(rest_.find('\n'), rest_.size()) : 1);
    const size_t length = std::ranges::find_if_not(rest_, is_in_word) - rest_.begin();
    token_ = rest_.substr(0, std::max<size_t>(length, 1));
    rest_.remove_prefix(token_.size());
  }

  std::string_view Take() {
    const std::string_view token = token_;
    Check(!token.empty(), "PTX does not end within a statement");
    Advance();
    return token;
  }
  bool Accept(std::string_view token) { return token_ == token && !Take().empty(); }
  void Expect(std::string_view token) {
    if (!Accept(token)) Bug(fmt::format("gpu-sim expects '{}' in PTX, not '{}'", token, token_));
  }

  uint64_t Number() {
    if (Accept("-")) return -Number();
    std::string_view digits = Take();
    const bool is_hex = Strip(digits, "0x") || Strip(digits, "0f") || Strip(digits, "0d");
    uint64_t number = 0;
    Check(std::from_chars(digits.begin(), digits.end(), number, is_hex ? 16 : 10).ec == std::errc(),
          "PTX has a number here");
    return number;
  }

  Term NextTerm() {
    if (token_ == "-" || absl::ascii_isdigit(token_[0])) return {.number = Number()};
    const std::string_view name = Take();
    return {name, Accept("+") ? Number() : 0};
  }

  // Up to and with `close`.
  void List(std::string_view close, const auto& read_item) {
    if (Accept(close)) return;
    do read_item();
    while (Accept(","));
    Expect(close);
  }

  Operand NextOperand() {
    Operand operand;
    const auto read_term = [&] { operand.push_back(NextTerm()); };
    if (Accept("{")) {
      List("}", read_term);
    } else if (Accept("(")) {
      List(")", read_term);
    } else if (Accept("[")) {
      List("]", read_term);
    } else {
      do read_term();
      while (Accept("|"));
    }
    return operand;
  }

  Variable NextVariable() {
    Variable variable{.space = Take().substr(1)};
    while (token_.starts_with('.')) {
      const std::string_view word = Take().substr(1);
      if (word == "align") variable.alignment = static_cast<int64_t>(Number());
      variable.type = TypeNamed(word).value_or(variable.type);
    }
    variable.name = Take();
    if (Accept("<")) List(">", [&] { Number(); });
    if (Accept("[")) {
      variable.count = 0;
      List("]", [&] { variable.count = static_cast<int64_t>(Number()); });
    }
    if (Accept("=")) {
      for (const Term& term : NextOperand()) variable.initializer.push_back(term.number);
    }
    return variable;
  }

  Instruction NextInstruction(Instruction x) {
    for (const auto piece : std::views::split(x.opcode, '.')) {
      const std::string_view word(piece.begin(), piece.end());
      if (x.name.empty()) {
        x.name = word;
      } else if (const std::optional<Type> type = TypeNamed(word)) {
        x.types.push_back(*type);
      } else {
        x.modifiers.push_back(word);
      }
    }
    List(";", [&] { x.operands.push_back(NextOperand()); });
    return x;
  }

  // Inner scopes never hide a name that is used after them, so they are flattened.
  void Block(std::vector<Statement>& body) {
    while (!Accept("}")) {
      if (Accept("{")) {
        Block(body);
      } else if (Accept(".pragma")) {
        while (Take() != ";") continue;
      } else if (token_.starts_with('.')) {
        Variable variable = NextVariable();
        for (body.emplace_back(variable); Accept(","); body.emplace_back(variable))
          variable.name = Take();
        Expect(";");
      } else if (Accept("@")) {
        const bool negates = Accept("!");
        const std::string_view guard = Take();
        body.emplace_back(NextInstruction({guard, negates, Take()}));
      } else if (const std::string_view word = Take(); Accept(":")) {
        Label label{word};
        if (Accept(".branchtargets")) List(";", [&] { label.targets.push_back(Take()); });
        body.emplace_back(std::move(label));
      } else {
        body.emplace_back(NextInstruction({.opcode = word}));
      }
    }
  }

  Function NextFunction() {
    Function function{.is_kernel = Take() == ".entry"};
    const auto read_parameter = [&] { function.parameters.push_back(NextVariable()); };
    if (Accept("(")) List(")", read_parameter);
    function.name = Take();
    if (Accept("(")) List(")", read_parameter);
    if (Accept(".reqntid")) {
      function.block_size = 1;
      do function.block_size *= static_cast<int64_t>(Number());
      while (Accept(","));
    }
    if (Accept(".minnctapersm")) Number();
    if (Accept(";")) return function;
    Expect("{");
    Block(function.body);
    return function;
  }

  std::string_view token_, rest_;
};

}  // namespace

bool Instruction::Has(std::string_view modifier) const {
  return std::ranges::find(modifiers, modifier) != modifiers.end();
}

Module Parse(std::string_view text) { return Parser(text).WholeModule(); }

}  // namespace hlorun::codegen::gpu::ptx
