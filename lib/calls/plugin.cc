#include <absl/cleanup/cleanup.h>

#include <cstring>
#include <filesystem>
#include <map>
#include <mutex>

#include "calls/calls.h"
#include "calls/ffi/api.h"
#include "calls/ffi/attributes.h"
#include "calls/layouts.h"
#include "calls/users_calls.h"
#include "formats/proto/type_numbers.h"
#include "ir/values/leaf_index.h"
#include "support/shared_library.h"

namespace hlorun {
namespace {

namespace ffi = calls::ffi;
using calls::Value;
using calls::Values;

thread_local const char* running_plugin = nullptr;

Shape WithoutLayouts(const Shape& shape) {
  Shape plain(shape.type, shape.dims);
  std::ranges::transform(shape.elements, std::back_inserter(plain.elements), WithoutLayouts);
  return plain;
}

Shape OperandsOf(const Instruction& x) {
  const std::vector<Shape>& constrained = x.attrs<CustomCallAttrs>().operand_layouts;
  if (!constrained.empty()) return Shape::Tuple(constrained);
  std::vector<Shape> shapes;
  for (const Instruction* operand : x.operands) shapes.push_back(WithoutLayouts(operand->shape));
  return Shape::Tuple(shapes);
}

bool HasOtherLayout(const Shape& shape) {
  return shape.AnyPart(
      [](const Shape& part) { return part.is_array() && !IsIdentity(part.MajorToMinor()); });
}

// Our arrays are row-major. So the handler gets ones with the right sizes whose elements have been
// moved to where its layouts have them, and its results are moved back.
Value InRowMajorLayouts(Builder& b, const Instruction& x) {
  const Shape given = OperandsOf(x);
  if (!HasOtherLayout(given) && !HasOtherLayout(x.shape)) return nullptr;
  Operands leaves = b.Leaves(b.Tuple(x.operands));
  for (size_t i = 0; const Shape* shape : given.Leaves()) {
    Value& leaf = leaves[i++];
    if (shape->is_array())
      leaf = calls::Reinterpreted(b, leaf, shape->MajorToMinor(), Sequence(shape->rank()));
  }
  Value call = b.Clone(x, b.Elements(b.FromLeaves(given, leaves)), WithoutLayouts(x.shape));
  std::get<CustomCallAttrs>(call->attributes).operand_layouts.clear();
  leaves = b.Leaves(call);
  for (size_t i = 0; const Shape* shape : x.shape.Leaves()) {
    Value& leaf = leaves[i++];
    if (shape->is_array())
      leaf = calls::Reinterpreted(b, leaf, Sequence(shape->rank()), shape->MajorToMinor());
  }
  return b.FromLeaves(x.shape, leaves);
}

// The numbers of the leaves of a part of `whole`.
Dims LeavesAt(const Shape& whole, const Dims& index) {
  LeafIndex leaves;
  int64_t first = 0;
  const Shape* part = &whole;
  for (const int64_t i : index) {
    first += leaves.FirstLeafOf(*part, i);
    part = &part->elements[i];
  }
  return Sequence(part->LeafCount(), first);
}

// (operand's leaf, result's leaf), for those that the handler takes to be the same memory.
std::vector<std::pair<int64_t, int64_t>> AliasedLeaves(const Instruction& x,
                                                       const Shape& operands) {
  std::vector<std::pair<int64_t, int64_t>> pairs;
  for (const Alias& alias : x.attrs<CustomCallAttrs>().aliases) {
    const Dims from = LeavesAt(operands, Join(Dims{alias.input}, alias.input_index)),
               to = LeavesAt(x.shape, alias.output_index);
    Require(std::ranges::equal(from, to,
                               [&](int64_t i, int64_t k) {
                                 return operands.Leaves()[i]->bytes() ==
                                        x.shape.Leaves()[k]->bytes();
                               }),
            x, "aliases operand {} with a result of another size", alias.input);
    for (size_t i = 0; i < from.size(); ++i) pairs.emplace_back(from[i], to[i]);
  }
  return pairs;
}

class BufferList {
 public:
  BufferList(const Shape& shape, std::span<void* const> memory)
      : kinds_(memory.size(), ffi::Args::kBuffer) {
    for (const Shape* leaf : shape.Leaves())
      buffers_.push_back({{},
                          proto::NumberOf(leaf->type),
                          memory[buffers_.size()],
                          leaf->rank(),
                          leaf->dims.data()});
    for (ffi::Buffer& buffer : buffers_) addresses_.push_back(&buffer);
  }

  ffi::Args view() const { return {{}, std::ssize(buffers_), kinds_.data(), addresses_.data()}; }

 private:
  std::vector<int32_t> kinds_;
  std::vector<ffi::Buffer> buffers_;
  std::vector<ffi::Buffer*> addresses_;
};

class LoadedHandler {
 public:
  LoadedHandler(const std::string& path, const std::string& symbol)
      : name_(fmt::format("{}:{}", path, symbol)) {
    // As with any other file on the command line, a bare name is in the current folder.
    const SharedLibrary library({std::filesystem::absolute(path)});
    if (!library) BadInput({}, "the plug-in {} does not exist", path);
    handler_ = reinterpret_cast<ffi::Handler*>(library.FindIfAny(symbol.c_str()));
    if (handler_ == nullptr)
      BadInput({}, "the plug-in {} has no symbol {}; XLA_FFI_DEFINE_HANDLER_SYMBOL makes one", path,
               symbol);
  }

  void Check(const Instruction& x) {
    if (x.attrs<CustomCallAttrs>().api != CallApi::kTypedFfi)
      Unsupported(x.location,
                  "--plugin is supported only for calls with api_version=API_VERSION_TYPED_FFI");
    const Shape operands = OperandsOf(x);
    Require(std::ssize(operands.elements) == x.operand_count(), x,
            "needs one layout for each operand");
    for (int64_t i = 0; i < x.operand_count(); ++i) RequireOperandShape(x, i, operands.elements[i]);
    const auto is_packed = [](const Shape& part) {
      return part.is_array() && ((part.type != Type::kPred && BitWidth(part.type) < 8) ||
                                 !part.layout_details->tiles.empty());
    };
    if (operands.AnyPart(is_packed) || x.shape.AnyPart(is_packed))
      Unsupported(
          x.location,
          "--plugin is not supported for arrays with tiles, or with elements of under a byte");
    AliasedLeaves(x, operands);
    AttributesOf(x);
  }

  void CallOnHost(const Instruction& x, Values operands, std::span<const Literal> results,
                  const LogicalDevice& device) {
    std::vector<void*> arrays;
    for (const Values side : {operands, results}) {
      for (const Literal& leaf : side) arrays.push_back(leaf.data());
    }
    Call(x,
         {.operands = std::span(arrays).first(operands.size()),
          .results = std::span(arrays).last(results.size()),
          .copy = [](const void* from, void* to, int64_t bytes) { std::memmove(to, from, bytes); }},
         device);
  }

  // On the host if there is no stream.
  void Call(const Instruction& x, const DeviceCall& call, const LogicalDevice& device) {
    const Shape shape = OperandsOf(x);
    std::vector<void*> operands(call.operands.begin(), call.operands.end());
    for (const auto& [from, to] : AliasedLeaves(x, shape)) {
      call.copy(operands[from], call.results[to], x.shape.Leaves()[to]->bytes());
      operands[from] = call.results[to];
    }
    const BufferList given(shape, operands), results(x.shape, call.results);
    ffi::ExecutionContext context{call.stream != nullptr ? &call : nullptr, device};
    ffi::CallFrame frame{.api = &ffi::OurApi(),
                         .context = &context,
                         .operands = given.view(),
                         .results = results.view(),
                         .attributes = AttributesOf(x)};
    const std::unique_ptr<ffi::Error> failure(Run(frame));
    if (context.was_denied_a_stream)
      throw NeedsDevice(
          ExitStatus::kUnsupported, x.location,
          fmt::format("the handler {} asks for a stream, so only --backend=gpu can run it", name_));
    if (failure == nullptr) return;
    throw Error(failure->code == ffi::Error::kUnimplemented ? ExitStatus::kUnsupported
                : failure->code == ffi::Error::kExhausted   ? ExitStatus::kMachine
                                                            : ExitStatus::kBadInput,
                x.location, fmt::format("the handler {} failed: {}", name_, failure->message));
  }

 private:
  ffi::Error* Run(ffi::CallFrame& frame) const {
    running_plugin = name_.c_str();
    const absl::Cleanup leave = [] { running_plugin = nullptr; };
    ffi::Error* failure = handler_(&frame);
    const std::unique_ptr<ffi::Future> future(frame.future);
    return failure != nullptr || future == nullptr ? failure : future->awaited.get();
  }

  const ffi::Attrs& AttributesOf(const Instruction& x) try {
    const std::scoped_lock lock(mutex_);
    const std::string& config = ConfigOf<OpaqueConfig>(x).bytes;
    return attributes_.try_emplace(config, config).first->second.root();
  } catch (const Error& error) {
    BadInput(x.location, "cannot read this call's configuration:\n{}", error.what());
  }

  const std::string name_;
  ffi::Handler* handler_;
  std::mutex mutex_;
  std::map<std::string, ffi::ParsedAttributes> attributes_;  // by backend_config
};

}  // namespace

CustomCall Plugin(const std::string& library, const std::string& symbol) {
  const auto handler = std::make_shared<LoadedHandler>(library, symbol);
  return {.check = std::bind_front(&LoadedHandler::Check, handler),
          .evaluate_as_device =
              [=](const Instruction& x, Values operands, const LogicalDevice& device) {
                if (HasOtherLayout(OperandsOf(x)) || HasOtherLayout(x.shape))
                  return calls::EvaluateExpansion(x, operands, device);
                const Literal result(x.shape);
                handler->CallOnHost(x, Literal::LeavesOf(operands), result.Leaves(), device);
                return result;
              },
          .expand = InRowMajorLayouts,
          .call_on_host = std::bind_front(&LoadedHandler::CallOnHost, handler),
          .call_on_device = std::bind_front(&LoadedHandler::Call, handler)};
}

const char* RunningPlugin() { return running_plugin; }

}  // namespace hlorun
