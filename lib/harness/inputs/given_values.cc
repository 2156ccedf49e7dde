#include "harness/inputs/given_values.h"

#include <filesystem>

#include "formats/arrays/literal_parser.h"
#include "formats/arrays/named_arrays.h"
#include "interpreter/ops.h"
#include "ir/on_devices.h"
#include "runtime/signature.h"

namespace hlorun {
namespace {

Shape ParameterShapes(const Module& module) {
  return Shape::Tuple(module.entry->ParameterShapes());
}

// NumPy's formats have no tuples or tokens, so a golden may be just the arrays of the result.
Literal AssembleGolden(const std::vector<Literal>& values, const Shape& result) {
  const std::vector<const Shape*> shapes = result.Leaves();
  const bool are_arrays =
      std::ranges::all_of(values, [](const Literal& value) { return value.shape().is_array(); });
  if (!are_arrays || std::ranges::count_if(shapes, &Shape::is_array) != std::ssize(values))
    return Literal::TupleUnlessSingle(values);
  std::vector<Literal> leaves;
  for (auto next = values.begin(); const Shape* shape : shapes)
    leaves.push_back(shape->is_array() ? *next++ : Literal(*shape));
  return Literal::FromLeaves(result, leaves);
}

// What the infeeds ask for, if each runs once.
Shape InfeedShape(const Module& module) {
  Shape all;
  for (const Computation* computation : module.CalledComputations()) {
    for (const Instruction* x : computation->instructions()) {
      if (x->Is(Op::kInfeed)) all.elements.push_back(x->shape);
    }
  }
  return all;
}

// An array that lacks the dimension of devices goes to them all.
Literal ForEachDevice(const Module& module, const Literal& value, const Shape& wanted) {
  std::vector<Literal> leaves = value.Leaves();
  if (!module.config.is_stacked || std::ssize(leaves) != wanted.LeafCount()) return value;
  for (size_t i = 0; const Shape* shape : wanted.Leaves()) {
    Literal& leaf = leaves[i++];
    if (Compatible(Stacked(leaf.shape(), module.config.device_count()), *shape) &&
        shape->is_array())
      leaf = interpreter::Broadcast(leaf, shape->dims, Sequence(shape->rank() - 1, 1));
  }
  return Literal::FromLeaves(wanted, leaves);
}

// NumPy's formats have no tokens, so any that are left out are put in.
std::vector<Literal> WithTokens(const Shape& parameters, std::span<const Literal> values) {
  std::vector<Literal> all;
  const auto take = [&] { all.push_back(std::exchange(values, values.subspan(1))[0]); };
  for (const Shape& parameter : parameters.elements) {
    if (!values.empty() && values[0].shape().is_tuple()) {
      take();
      continue;
    }
    for (const Shape* leaf : parameter.Leaves()) {
      if (leaf->is_token() && (values.empty() || !values[0].shape().is_token())) {
        all.emplace_back(*leaf);
      } else if (!values.empty()) {
        take();
      }
    }
  }
  return Join(std::move(all), values);
}

// A tuple may be given whole, or leaf by leaf.
std::vector<Literal> AssembleArguments(const Module& module, const std::vector<Literal>& given) {
  const Shape all = ParameterShapes(module);
  const std::vector<Literal> values = WithTokens(all, given);
  std::span<const Literal> left = values;
  std::vector<Literal> arguments;
  for (const Instruction* parameter : module.entry->parameters()) {
    const bool is_whole = !left.empty() && left[0].shape().is_tuple();
    if (std::ssize(left) < (is_whole ? 1 : parameter->shape.LeafCount())) {
      BadInput(parameter->location,
               "no input is given for parameter {} ({}, {}); the module has {} parameters",
               arguments.size(), parameter->name, ToString(parameter->shape), all.elements.size());
    }
    arguments.push_back(is_whole ? std::exchange(left, left.subspan(1))[0]
                                 : Literal::TakeLeaves(parameter->shape, left));
    arguments.back() = ForEachDevice(module, arguments.back(), parameter->shape);
    if (!FitsShape(arguments.back().shape(), parameter->shape)) {
      BadInput(parameter->location, "parameter {} ({}) is {}{}, but its input is {}",
               arguments.size() - 1, parameter->name, ToString(parameter->shape),
               module.config.is_stacked ? " with its leading dimension of devices" : "",
               ToString(arguments.back().shape()));
    }
  }
  if (!left.empty()) {
    const std::string last =
        arguments.empty()
            ? ""
            : fmt::format(" (the last, {}, is {})", module.entry->parameters().back()->name,
                          ToString(all.elements.back()));
    BadInput(
        {}, "the module has {} parameters{}, which leaves {} of the {} inputs unused, from a {} on",
        arguments.size(), last, left.size(), values.size(), ToString(left[0].shape()));
  }
  return arguments;
}

std::vector<Literal> ParseInFlag(std::string_view flag, const std::string& text,
                                 LiteralDetails& details) try {
  return ParseLiterals({std::string(flag), text}, &details.digits);
} catch (const Error&) {
  const std::filesystem::path path = text;
  const bool is_file_name =
      text.find('[') == std::string::npos && path.has_extension() && !path.stem().empty() &&
      std::isalpha(static_cast<unsigned char>(path.extension().string().back())) != 0;
  if (std::error_code unusable; !is_file_name && !std::filesystem::exists(path, unusable)) throw;
  BadInput({}, "{0} takes a literal, or a file's name after an @; write {0}=@{1}", flag, text);
}

std::vector<Literal> ValuesAt(int64_t iteration,
                              std::span<const std::vector<std::vector<Literal>>> texts) {
  std::vector<Literal> values;
  for (const auto& runs : texts) values = Join(std::move(values), runs[iteration % runs.size()]);
  return values;
}

bool GivesAll(const Shape& parameters, const std::vector<Literal>& values) {
  const auto arrays = [](const Shape& shape) {
    return std::ranges::count_if(shape.Leaves(), &Shape::is_array);
  };
  return arrays(Literal::Tuple(values).shape()) >= arrays(parameters);
}

}  // namespace

GivenValues::GivenValues(const Module& module, const Texts& texts, const Recording& recording,
                         FileWatch& watch)
    : module_(module), recording_(recording), watch_(watch) {
  LiteralDetails of_inputs, unused;
  const Shape parameters = ParameterShapes(module);
  inputs_ = Read(Join(texts.inputs, texts.case_inputs), "--input", parameters, Role::kArguments,
                 of_inputs);
  if (!texts.inputs.empty() &&
      GivesAll(parameters, ValuesAt(0, std::span(inputs_).first(texts.inputs.size()))))
    inputs_.resize(texts.inputs.size());
  CheckOrder(of_inputs.names);
  if (!texts.settings.empty()) {
    const ParameterNames parameter_names(module);
    for (const std::string& text : texts.settings) ReadSetting(text, parameter_names);
  }
  if (inputs_.empty() && recording.arguments) {
    if (recording.device_count > 1) {
      Unsupported(
          {},
          "{} records a run on {} devices, which cannot be replayed; --input or --input-mode "
          "gives it other inputs",
          module.source->name, recording.device_count);
    }
    inputs_ = {{*recording.arguments}};
  }
  infeed_ = Read(texts.infeed, "--infeed", InfeedShape(module), Role::kArguments, unused);
  expected_ =
      Read(texts.expected, "--expected", module.entry->root->shape, Role::kResult, golden_details_);
}

std::vector<GivenValues::Runs> GivenValues::Read(const std::vector<std::string>& texts,
                                                 std::string_view flag, const Shape& wanted,
                                                 Role role, LiteralDetails& details) const {
  std::vector<Type> types;
  for (const Shape* leaf : wanted.Leaves()) {
    if (leaf->is_array()) types.push_back(leaf->type);
  }
  std::vector<Runs> read;
  for (std::span<const Type> types_left = types; const std::string& text : texts) {
    if (text == kRecorded && role == Role::kResult) {
      if (!recording_.result)
        BadInput({}, "{} records no result; a snapshot from --xla_dump_hlo_snapshots does",
                 module_.source->name);
      read.push_back({recording_.ResultArrays()});
      details.digits.resize(details.digits.size() + read.back()[0].size());
      details.is_from_gpu = details.is_from_gpu || recording_.is_from_gpu;
    } else if (text.starts_with('@')) {
      read.push_back(ReadLiterals(watch_.Open(text.substr(1)), types_left, role, details));
    } else {
      read.push_back({ParseInFlag(flag, text, details)});
    }
    for (const Literal& value : read.back()[0])
      types_left =
          types_left.subspan(std::min<size_t>(value.shape().LeafCount(), types_left.size()));
  }
  return read;
}

void GivenValues::CheckOrder(const std::vector<std::string>& names) {
  if (names.size() != module_.entry->parameters().size()) return;
  const ParameterNames parameters(module_);
  for (int64_t i = 0; i < std::ssize(names); ++i) {
    const std::span<const int64_t> found = parameters.Matching(names[i]);
    if (found.size() != 1 || found[0] == i) continue;
    return warnings_.push_back(
        fmt::format("--input goes by order, so the array named {} is parameter {} ({}) "
                    "and not {} ({}); --set=@FILE goes by name",
                    names[i], i, module_.entry->parameters()[i]->name, found[0],
                    module_.entry->parameters()[found[0]]->name));
  }
}

void GivenValues::ReadSetting(const std::string& text, const ParameterNames& names) {
  if (text.starts_with('@')) return ReadNamedArrays(text.substr(1), names);
  const size_t sign = text.find('=');
  if (sign == std::string::npos)
    BadInput({}, "--set takes NAME=LITERAL, NAME=@FILE or @FILE, and '{}' is none of those", text);
  const int64_t number = names.OfNameOrNumber(text.substr(0, sign));
  const Shape& shape = module_.entry->parameters()[number]->shape;
  const std::string flag = "--set=" + text.substr(0, sign);
  LiteralDetails unused;
  Set(number,
      AssembleGolden(Read({text.substr(sign + 1)}, flag, shape, Role::kArguments, unused)[0][0],
                     shape),
      flag);
}

void GivenValues::ReadNamedArrays(const std::string& path, const ParameterNames& names) {
  const InputFile file = watch_.Open(path);
  const std::vector<Instruction*>& parameters = module_.entry->parameters();
  std::map<int64_t, std::string> taken;
  std::vector<std::string> unused;
  for (const NamedArray& array : NamedArraysOf(file)) {
    if (names.Matching(array.name).empty()) {
      unused.push_back(array.name);
      continue;
    }
    const int64_t number = names.OfArray(array.name, path);
    if (const auto [other, is_new] = taken.emplace(number, array.name); !is_new)
      BadInput({}, "both {} and {} in {} could be the parameter {}", other->second, array.name,
               path, parameters[number]->name);
    Set(number, array.read(parameters[number]->type()), fmt::format("{} in {}", array.name, path));
  }
  if (taken.empty()) {
    BadInput(
        {}, "no array in {} is named after a parameter{}; {}{}", path,
        unused.empty() ? "" : fmt::format(" (the first is {})", unused[0]), names.Advice(),
        IsSafetensors(file.contents()) ? "" : fmt::format(". --input=@{} goes by order", path));
  }
  notes_.push_back(fmt::format(
      "{} gives {} of the {} parameters{}", path, taken.size(), parameters.size(),
      unused.empty()
          ? ""
          : fmt::format("; {} of its arrays fit none, such as {}", unused.size(), unused[0])));
}

void GivenValues::Set(int64_t number, Literal value, std::string_view source) {
  const Instruction& parameter = *module_.entry->parameters()[number];
  value = ForEachDevice(module_, value, parameter.shape);
  if (!FitsShape(value.shape(), parameter.shape)) {
    BadInput(parameter.location, "parameter {} ({}) is {}, but {} is {}", number, parameter.name,
             ToString(parameter.shape), source, ToString(value.shape()));
  }
  settings_[number] = std::move(value);
}

void GivenValues::ApplySettings(std::vector<Literal>& arguments) const {
  for (const auto& [number, value] : settings_) arguments[number] = value;
}

std::optional<std::vector<Literal>> GivenValues::Arguments(int64_t iteration) const {
  if (inputs_.empty()) return std::nullopt;
  return AssembleArguments(module_, ValuesAt(iteration, inputs_));
}

std::vector<std::optional<Shape>> GivenValues::ShapesFor(const Module& module, const Texts& texts,
                                                         FileWatch& watch) {
  const Recording none;
  const GivenValues given(
      module,
      {.inputs = texts.inputs, .settings = texts.settings, .case_inputs = texts.case_inputs}, none,
      watch);
  std::vector<std::optional<Shape>> shapes;
  for (const Literal& argument : given.Arguments(0).value_or(std::vector<Literal>()))
    shapes.emplace_back(argument.shape());
  shapes.resize(module.entry->parameters().size());
  for (const auto& [number, value] : given.settings_) shapes[number] = value.shape();
  return shapes;
}

Literal GivenValues::Golden(int64_t iteration) const {
  return AssembleGolden(ValuesAt(iteration, expected_), module_.entry->root->shape);
}

int64_t GivenValues::RunCount() const {
  int64_t count = 1;
  for (const Runs& runs : expected_.empty() ? inputs_ : expected_)
    count = std::max(count, std::ssize(runs));
  return count;
}

std::vector<Literal> GivenValues::Infeed() const { return Literal::LeavesOf(ValuesAt(0, infeed_)); }

}  // namespace hlorun
