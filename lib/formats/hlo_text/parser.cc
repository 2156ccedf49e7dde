#include "formats/hlo_text/parser.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>

#include "formats/arrays/literal_parser.h"
#include "formats/hlo_text/attribute_parser.h"
#include "formats/hlo_text/shape_parser.h"
#include "formats/reading/checks.h"
#include "formats/reading/frontend_attributes.h"
#include "formats/reading/growth_guard.h"
#include "formats/reading/late_operands.h"
#include "formats/reading/scanner.h"
#include "formats/reading/shardings.h"
#include "formats/reading/unknown_names.h"
#include "ir/verifier.h"

namespace hlorun {
namespace {

template <typename Value>
using NameMap = absl::flat_hash_map<std::string_view, Value, std::hash<std::string_view>>;

// `fft-start(...)` is shorthand for an async-start around an fft, and likewise for any op.
struct Opcode {
  Op op;
  std::optional<Op> wrapped;
};

CallConfig ParseCallConfig(std::string_view text) {
  std::string bytes(text);
  if (text.starts_with('"') && !absl::CUnescape(bytes.substr(1, bytes.size() - 2), &bytes))
    return RefusedConfig{ExitStatus::kBadInput, "backend_config has an invalid escape sequence"};
  return OpaqueConfig{std::move(bytes)};
}

// Text has Op::kOnDevices as a custom call, with `backend_config={"count":4}`.
void RecognizeOnDevices(Instruction& x) {
  if (!x.Is(Op::kCustomCall) || x.attrs<CustomCallAttrs>().target != OnDevicesAttrs::kTarget)
    return;
  int64_t count = 0;
  const std::string config(x.annotation("backend_config"));
  x.op = Op::kOnDevices;
  x.attributes = OnDevicesAttrs{
      absl::SimpleAtoi(absl::StripSuffix(absl::StripPrefix(config, R"({"count":)"), "}"), &count)
          ? count
          : 0};
  x.annotations.erase(
      std::ranges::remove(x.annotations, "backend_config", &Annotation::name).begin(),
      x.annotations.end());
}

class Parser {
 public:
  explicit Parser(Module& module) : module_(module), scanner_(*module.source) {}

  void Parse() {
    if (scanner_.TryWord("HloModule")) {
      module_.name = scanner_.Name("the module's name");
      scanner_.Try(':');
      ParseAnnotations(module_.annotations, &module_.config);
    }
    ParseStackFrameTables();
    Computation* last = nullptr;
    do {
      const Location where = scanner_.location();
      const bool is_entry = scanner_.TryWord("ENTRY");
      last = ParseNamedComputation();
      if (is_entry && module_.entry != nullptr) {
        BadInput(where, "a second ENTRY; the first is '{}'", module_.entry->name);
      }
      if (is_entry) module_.entry = last;
    } while (!scanner_.AtEnd());
    if (module_.entry == nullptr) module_.entry = last;
    if (module_.name.empty()) module_.name = "module_" + module_.entry->name;
  }

 private:
  struct Scope {
    Computation* computation;
    NameMap<Instruction*> names = {};
    absl::flat_hash_map<std::pair<Instruction*, int64_t>, Instruction*> tuple_elements = {};
  };

  void ParseAnnotations(std::vector<Annotation>& annotations, ModuleConfig* config = nullptr) {
    while (scanner_.Try(',')) {
      const std::string_view name = scanner_.Name("an attribute");
      scanner_.Expect('=');
      if (config == nullptr || !ParseAttribute(scanner_, name, *config))
        annotations.push_back({name, scanner_.RawValue()});
    }
  }

  // Each table is a heading followed by numbered rows.
  void ParseStackFrameTables() {
    const Location start = scanner_.location();
    for (const char* heading : {"FileNames", "FunctionNames", "FileLocations", "StackFrames"}) {
      if (!scanner_.TryWord(heading)) continue;
      module_.stack_frame_tables = scanner_.TextSince(start);
      while (absl::ascii_isdigit(scanner_.Peek())) {
        scanner_.Integer();
        scanner_.RawValue();
        module_.stack_frame_tables = scanner_.TextSince(start);
      }
    }
  }

  Computation* ParseNamedComputation() {
    const Location where = scanner_.location();
    const std::string_view name = scanner_.Name("a computation");
    std::optional<Shape> declared_result;
    if (scanner_.Try('(')) {
      scanner_.List(')', [&] {
        scanner_.Name("a parameter's name");
        scanner_.Try(':');
        ParseShape(scanner_);
      });
      if (!scanner_.Try("->")) scanner_.Expected("'->'");
      declared_result = ParseShape(scanner_);
    }
    Computation* computation = ParseBody(name);
    ParseAnnotations(computation->annotations);
    const Instruction& root = *computation->root;
    if (declared_result && !Compatible(*declared_result, root.shape)) {
      BadInput(root.location, "'{}' is declared to return {}, but its root is {}", name,
               ToString(*declared_result), ToString(root.shape));
    }
    if (!computations_.emplace(name, computation).second) {
      BadInput(where, "there is already a computation named '{}'", name);
    }
    return computation;
  }

  Computation* ParseBody(std::string_view name) {
    const Scanner::Nested nested(scanner_);
    const Location open = scanner_.location();
    Scope scope{module_.AddComputation(std::string(name))};
    Computation& computation = *scope.computation;
    scanner_.Expect('{');
    while (!scanner_.Try('}')) ParseStatement(scope);
    if (computation.size() == 0) BadInput(open, "computation '{}' has no instructions", name);
    if (computation.root == nullptr) computation.root = computation.at(computation.size() - 1);
    RequireEveryParameter(computation);
    return &computation;
  }

  void ParseStatement(Scope& scope) {
    const Location start = scanner_.location();
    const bool is_root = scanner_.TryWord("ROOT");
    const Location where = scanner_.location();
    const std::string_view name = scanner_.Name("an instruction or '}'");
    scanner_.Expect('=');
    std::optional<Shape> shape;
    if (AtShape(scanner_)) shape = ParseShape(scanner_);
    Instruction* instruction = ParseInstruction(scope, std::move(shape), /*is_operand=*/false);
    instruction->name = name;
    if (!scope.names.emplace(name, instruction).second) {
      BadInput(where, "there is already an instruction named '{}'", name);
    }
    if (!is_root) return;
    if (scope.computation->root != nullptr) {
      BadInput(start, "a second ROOT; the first is '{}'", scope.computation->root->name);
    }
    scope.computation->root = instruction;
  }

  Opcode ParseOpcode() {
    const Location where = scanner_.location();
    const std::string_view name = scanner_.Name("an opcode");
    if (const std::optional<Op> op = OpNamed(name)) return {*op, std::nullopt};
    for (const Op async : {Op::kAsyncStart, Op::kAsyncUpdate, Op::kAsyncDone}) {
      const std::string_view suffix = Name(async).substr(Name(async).find('-'));
      if (!name.ends_with(suffix)) continue;
      if (const auto op = OpNamed(name.substr(0, name.size() - suffix.size()))) {
        return {async, async == Op::kAsyncStart ? op : std::nullopt};
      }
    }
    RefuseOpcode(where, name);
  }

  // From the opcode on. Without a shape, it is inferred.
  Instruction* ParseInstruction(Scope& scope, std::optional<Shape> shape, bool is_operand) {
    const Scanner::Nested nested(scanner_);
    const Location where = scanner_.location();
    const Opcode opcode = ParseOpcode();
    const Op op = opcode.wrapped.value_or(opcode.op);
    const bool has_shape = shape.has_value();
    auto instruction = std::make_unique<Instruction>(op, std::move(shape).value_or(Shape()),
                                                     Operands(), DefaultAttributes(op));
    instruction->location = where;
    if (!has_shape && NeedsDeclaredShape(opcode.op)) {
      BadInput(where, "{} needs its shape written before it", Name(opcode.op));
    }
    scanner_.Expect('(');
    if (op == Op::kParameter) {
      ParseParameterNumber(*scope.computation, *instruction);
    } else if (op == Op::kConstant) {
      ParseConstant(*instruction);
    } else {
      scanner_.List(')', [&] { instruction->operands.push_back(ParseOperand(scope)); });
    }
    ParseAttributes(scope, *instruction, is_operand);
    RecognizeOnDevices(*instruction);
    if (opcode.wrapped) instruction = WrapInAsyncStart(std::move(instruction));
    if (!has_shape) instruction->shape = growth_.InferWithinLimits(*instruction);
    growth_.Count(*scope.computation, *instruction);
    return scope.computation->Append(std::move(instruction));
  }

  void ParseParameterNumber(const Computation& computation, Instruction& parameter) {
    const Location where = scanner_.location();
    const int64_t number = scanner_.Integer();
    // No text could define all the parameters before a number this large.
    RequireNewParameter(computation, number, std::ssize(module_.source->text), where);
    parameter.attributes = ParameterAttrs{number};
    scanner_.Expect(')');
  }

  // To XLA, `f32[3] constant(1)` is {1, 0, 0}.
  Literal ParseFirstElement(const Shape& shape) {
    constexpr int64_t kMostElements = 1 << 24;
    if (shape.HasUnboundedDims() || shape.size() == 0 || shape.size() > kMostElements)
      scanner_.Expected("'{'");
    Literal array = Literal::Filled(shape, {});
    array.Set(0, ParseLiteralValues(scanner_, Shape(shape.type)).Get(0));
    return array;
  }

  void ParseConstant(Instruction& constant) {
    if (scanner_.Try("{...}") || scanner_.Try("...")) {
      constant.attributes = ConstantAttrs{.elided = true};
    } else if (constant.rank() > 0 && scanner_.Peek() != '{') {
      constant.attributes = ConstantAttrs{ParseFirstElement(constant.shape)};
    } else {
      constant.attributes = ConstantAttrs{ParseLiteralValues(scanner_, constant.shape)};
    }
    scanner_.Expect(')');
  }

  Instruction* ParseOperand(Scope& scope) {
    std::optional<Shape> shape;
    if (AtShape(scanner_)) shape = ParseShape(scanner_);
    const Location where = scanner_.location();
    const std::string_view name = scanner_.Name("an operand");
    if (scanner_.Peek() == '(') {
      scanner_.Rewind(where);
      Instruction* nested = ParseInstruction(scope, std::move(shape), /*is_operand=*/true);
      nested->name = name;
      return nested;
    }
    Instruction* operand = Lookup(scope, name, where);
    while (scanner_.Try('#')) operand = ParseTupleElement(scope, operand);
    if (shape && !Compatible(*shape, operand->shape)) {
      BadInput(where, "'{}' is written here as {}, but it is {}", name, ToString(*shape),
               ToString(operand->shape));
    }
    return operand;
  }

  // `t#1` stands for a get-tuple-element that is not written out.
  Instruction* ParseTupleElement(Scope& scope, Instruction* tuple) {
    const Location where = scanner_.location();
    const int64_t index = scanner_.Integer();
    Instruction*& element = scope.tuple_elements[{tuple, index}];
    if (element != nullptr) return element;
    auto made = std::make_unique<Instruction>(Op::kGetTupleElement, Shape(), Operands{tuple},
                                              IndexAttrs{index});
    made->name = fmt::format("{}_{}", tuple->name, index);
    made->location = where;
    made->shape = growth_.InferWithinLimits(*made);
    growth_.Count(*scope.computation, *made);
    return element = scope.computation->Append(std::move(made));
  }

  static Instruction* Lookup(const Scope& scope, std::string_view name, Location where) {
    const auto found = scope.names.find(name);
    if (found == scope.names.end()) {
      BadInput(where, "no instruction named '{}' comes before this in '{}'", name,
               scope.computation->name);
    }
    return found->second;
  }

  Computation* ParseCallee() {
    if (scanner_.Peek() == '{') return ParseBody("computation");
    const Location where = scanner_.location();
    const std::string_view name = scanner_.Name("a computation");
    const auto found = computations_.find(name);
    if (found == computations_.end()) {
      BadInput(where, "no computation named '{}' comes before this", name);
    }
    return found->second;
  }

  void ParseAttributes(Scope& scope, Instruction& instruction, bool is_operand) {
    const std::span<const std::string_view> callees = ComputationAttributes(instruction.op);
    instruction.called.resize(callees.size());
    absl::InlinedVector<std::string_view, 8> given;
    ConvolutionKind kind = ConvolutionKind::kUnset;
    while (scanner_.Peek() == ',') {
      const Location comma = scanner_.location();
      scanner_.Expect(',');
      const Location where = scanner_.location();
      const std::string_view name = scanner_.Word();
      if (!scanner_.Try('=')) {
        scanner_.Rewind(is_operand ? comma : where);
        if (is_operand) break;  // the comma belongs to the operand list around us
        scanner_.Expected("an attribute, as name=value");
      }
      if (std::ranges::count(given, name) > 0) BadInput(where, "'{}' is given twice", name);
      given.push_back(name);
      if (name == "convolution_kind" && instruction.Is(Op::kConvolution)) {
        kind = ParseConvolutionKind(scanner_);
      } else {
        ParseAttributeValue(scope, instruction, name, where);
      }
    }
    if (auto* convolution = std::get_if<ConvolutionAttrs>(&instruction.attributes))
      ApplyKind(kind, convolution->window);
    if (auto* call = std::get_if<CustomCallAttrs>(&instruction.attributes))
      call->config = ParseCallConfig(instruction.annotation("backend_config"));
    if (auto* collective = std::get_if<CollectiveAttrs>(&instruction.attributes))
      collective->is_in_place = !instruction.annotation("slice_sizes").empty();
    ReadPeersOfTransfer(instruction);
    std::string_view missing = MissingAttribute(instruction.attributes, given);
    for (size_t i = 0; i < instruction.called.size(); ++i) {
      if (instruction.called[i] == nullptr) missing = callees[i];
    }
    if (!missing.empty()) {
      BadInput(instruction.location, "{} needs the attribute '{}'", Name(instruction.op), missing);
    }
  }

  void ParseAttributeValue(Scope& scope, Instruction& instruction, std::string_view name,
                           Location where) {
    if (ParseAttribute(scanner_, name, instruction.attributes)) return;
    const std::span<const std::string_view> callees = ComputationAttributes(instruction.op);
    const size_t callee = std::ranges::find(callees, name) - callees.begin();
    const bool is_custom_call = instruction.Is(Op::kCustomCall);
    if (std::ranges::find(AnnotationNames(), name) != AnnotationNames().end()) {
      const Location value = scanner_.location();
      if (name == "literal") {
        ParseLiteral(scanner_);
      } else {
        scanner_.RawValue();
      }
      instruction.annotations.push_back({name, scanner_.TextSince(value)});
    } else if (callee < std::min(callees.size(), instruction.called.size())) {
      instruction.called[callee] = ParseCallee();
    } else if (is_custom_call && name == "to_apply") {
      instruction.called = {ParseCallee()};
    } else if ((is_custom_call && name == "called_computations") ||
               (instruction.Is(Op::kConditional) && name == "branch_computations")) {
      instruction.called.clear();
      scanner_.Expect('{');
      scanner_.List('}', [&] { instruction.called.push_back(ParseCallee()); });
    } else if (name == "calls" &&
               (instruction.Is(Op::kAsyncUpdate) || instruction.Is(Op::kAsyncDone))) {
      ParseCallee();  // older dumps repeat what the async-start says
    } else if (name == "control-predecessors") {
      scanner_.Expect('{');
      scanner_.List('}', [&] {
        const Location at = scanner_.location();
        instruction.control_predecessors.push_back(
            Lookup(scope, scanner_.Name("an instruction"), at));
      });
    } else {
      RefuseAttribute(instruction, name, where);
    }
  }

  [[noreturn]] static void RefuseAttribute(const Instruction& instruction, std::string_view name,
                                           Location where) {
    if (name == "sparsity" || name == "sparsity_config" || name == "block_scaling_config")
      Unsupported(where, "{} with {} is not supported", Name(instruction.op), name);
    std::vector<std::string> known = AttributeNames(instruction.attributes);
    for (const auto names : {ComputationAttributes(instruction.op), AnnotationNames()})
      known.insert(known.end(), names.begin(), names.end());
    BadInput(where, "{} has no attribute '{}'; {}", Name(instruction.op), name,
             HintAbout(name, known));
  }

  std::unique_ptr<Instruction> WrapInAsyncStart(std::unique_ptr<Instruction> inner) {
    if (inner->shape.elements.size() < 2) {
      BadInput(inner->location, "the shape of an asynchronous start is ((operands), result, ...)");
    }
    auto start =
        std::make_unique<Instruction>(Op::kAsyncStart, inner->shape, inner->operands, NoAttrs());
    start->location = inner->location;
    start->control_predecessors = std::exchange(inner->control_predecessors, {});
    Computation* body = start->called.emplace_back(module_.AddComputation("async_wrapped"));
    for (Instruction*& operand : inner->operands) {
      operand = body->Append(std::make_unique<Instruction>(
          Op::kParameter, operand->shape, Operands(), ParameterAttrs{body->size()}));
    }
    inner->shape = start->shape.elements[1];
    growth_.Count(*body, *inner);
    body->root = body->Append(std::move(inner));
    return start;
  }

  Module& module_;
  Scanner scanner_;
  NameMap<Computation*> computations_;
  GrowthGuard growth_;
};

// XLA takes a token from outside only where a front end has put one in the module's signature.
void RequireTokensDeclared(const Module& module) {
  const std::vector<Instruction*>& parameters = module.entry->parameters();
  const auto has_token = [](const Instruction* x) {
    return x->shape.AnyPart(std::mem_fn(&Shape::is_token));
  };
  if (std::ranges::none_of(parameters, has_token)) return;
  std::vector<Shape> declared;
  const auto layout =
      std::ranges::find(module.annotations, "entry_computation_layout", &Annotation::name);
  if (layout != module.annotations.end()) {
    const Source* source = module.source.get();
    Scanner scanner(
        Location{source, static_cast<size_t>(layout->value.data() - source->text.data())});
    scanner.Expect('{');
    scanner.Expect('(');
    scanner.List(')', [&] { declared.push_back(ParseShape(scanner)); });
  }
  for (size_t i = 0; i < parameters.size(); ++i) {
    const Instruction& x = *parameters[i];
    if (has_token(&x) && (i >= declared.size() || !Compatible(declared[i], x.shape)))
      BadInput(x.location,
               "Entry parameter {} is or contains a token shape: {}, which no "
               "entry_computation_layout declares",
               i, ToString(x.shape));
  }
}

}  // namespace

std::unique_ptr<Module> ParseModule(std::shared_ptr<const Source> source) {
  auto module = std::make_unique<Module>();
  module->source = std::move(source);
  Parser(*module).Parse();
  BindLateOperands(*module);
  RequireTokensDeclared(*module);
  Verify(*module);
  ReadRegionMarkers(*module);
  return module;
}

}  // namespace hlorun
