// XLA FFI handlers, as a user writes them against jaxlib's header.
#include <xla/ffi/api/ffi.h>

#include <algorithm>
#include <csignal>
#include <thread>

namespace ffi = xla::ffi;

namespace {

using Floats = ffi::Buffer<ffi::F32>;
using Result = ffi::ResultBuffer<ffi::F32>;

// Adds to each element a multiple of its place in memory.
ffi::Error Ramp(Floats x, float slope, ffi::Span<const int32_t> offsets, std::string_view sign,
                ffi::Dictionary more, Result y) {
  const double scale = (sign == "-\n" ? -1 : 1) * more.get<double>("scale").value();
  for (size_t i = 0; i < x.element_count(); ++i) {
    const float ramp = slope * static_cast<float>(i) + static_cast<float>(offsets[1]);
    y->typed_data()[i] = static_cast<float>(scale) * (x.typed_data()[i] + ramp);
  }
  return ffi::Error::Success();
}

ffi::Error InPlace(Floats x, Result y) {
  if (x.typed_data() != y->typed_data()) return ffi::Error::InvalidArgument("these must alias");
  y->typed_data()[0] += 1;
  return ffi::Error::Success();
}

ffi::Error OnStream(void* stream, ffi::ScratchAllocator scratch, Floats x, Result y) {
  if (stream == nullptr) return ffi::Error::Internal("no stream");
  auto* spare = static_cast<float*>(scratch.Allocate(x.size_bytes(), 64).value());
  std::copy_n(x.typed_data(), x.element_count(), spare);
  std::reverse_copy(spare, spare + x.element_count(), y->typed_data());
  return ffi::Error::Success();
}

ffi::Future Later(Floats x, Result y) {
  ffi::Promise promise;
  ffi::Future future(promise);
  std::thread([promise, from = x.typed_data(), to = y->typed_data(),
               size = x.element_count()]() mutable {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    std::fill_n(to, size, from[0]);
    promise.SetAvailable();
  }).detach();
  return future;
}

ffi::Error Ordinal(int32_t device, Floats, Result y) {
  std::fill_n(y->typed_data(), y->element_count(), static_cast<float>(device));
  return ffi::Error::Success();
}

ffi::Error Crash(Floats, Result) {
  std::raise(SIGSEGV);
  return ffi::Error::Success();
}

auto Unary() { return ffi::Ffi::Bind().Arg<Floats>().Ret<Floats>(); }

}  // namespace

XLA_FFI_DEFINE_HANDLER_SYMBOL(ramp, Ramp,
                              ffi::Ffi::Bind()
                                  .Arg<Floats>()
                                  .Attr<float>("slope")
                                  .Attr<ffi::Span<const int32_t>>("offsets")
                                  .Attr<std::string_view>("sign")
                                  .Attr<ffi::Dictionary>("more")
                                  .Ret<Floats>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(in_place, InPlace, Unary());
XLA_FFI_DEFINE_HANDLER_SYMBOL(on_stream, OnStream,
                              ffi::Ffi::Bind()
                                  .Ctx<ffi::PlatformStream<void*>>()
                                  .Ctx<ffi::ScratchAllocator>()
                                  .Arg<Floats>()
                                  .Ret<Floats>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(
    ordinal, Ordinal, ffi::Ffi::Bind().Ctx<ffi::DeviceOrdinal>().Arg<Floats>().Ret<Floats>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(later, Later, Unary());
XLA_FFI_DEFINE_HANDLER_SYMBOL(crash, Crash, Unary());
