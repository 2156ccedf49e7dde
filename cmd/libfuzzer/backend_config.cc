// The backend_config of each kind of library call, read and then acted on.

#include "formats/hlo_text/parser.h"
#include "harness/experiment.h"
#include "harness/inputs/generated.h"
#include "target.h"

namespace {

constexpr const char* kConvolution = R"(e {
  ROOT r = (f32[1,2,3], u8[0]) custom-call(f32[1,2,3] parameter(0), f32[2,2,1] parameter(1), f32[2] parameter(2)),
      window={size=1}, dim_labels=bf0_oi0->bf0, custom_call_target="__cudnn$convBiasActivationForward"
})";
constexpr const char* kProduct = R"(e {
  ROOT r = f32[2,2] custom-call(f32[2,2] parameter(0), f32[2,2] parameter(1)), custom_call_target="__cublas$gemm"
})";
constexpr const char* kProductWithBias = R"(e {
  ROOT r = (f32[2,2,2], f32[2,2,2]) custom-call(f32[2,2,2] parameter(0), f32[1,2,2] parameter(1), f32[2] parameter(2)),
      custom_call_target="__cublas$lt$matmul"
})";
constexpr const char* kSolve = R"(e {
  ROOT r = (f32[1,2,2]) custom-call(f32[1,2,2] parameter(0), f32[1,2,2] parameter(1)), custom_call_target="__hlorun$solver"
})";
constexpr const char* kAttention = R"(e {
  q = f32[1,2,2,2] parameter(0)
  ROOT r = (f32[1,2,2,2], u8[0]) custom-call(q, q, q), custom_call_target="__cudnn$fmhaSoftmax"
})";
constexpr const char* kSort = R"(e {
  ROOT r = (f32[6], u8[1]) custom-call(f32[6] parameter(0)), custom_call_target="xla.gpu.ext.cub_sort_keys"
})";

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace hlorun;
  for (const char* text : {kConvolution, kProduct, kProductWithBias, kSolve, kAttention, kSort}) {
    const std::unique_ptr<Module> module = ParseModule({"call", text});
    auto& call = std::get<CustomCallAttrs>(module->entry->root->attributes);
    call.config = CallConfig(OpaqueConfig{fuzz::TextOf(data, size)});
    // With no passes the interpreter evaluates the call, and with this one its expansion.
    for (const Pipeline& passes : {Pipeline(), PassesNamed({"op-expander"})}) {
      fuzz::MustNotBreak([&] {
        Experiment{Backend::kInterpreter, {passes}}.Run(*module, GenerateArguments(*module, 0));
      });
    }
  }
  return 0;
}
