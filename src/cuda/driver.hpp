// The CUDA driver's entry points. They are looked up and not linked, so that the library loads on a
// machine with no driver.
#pragma once

#include <cuda.h>

namespace gsnccl {

// clang-format off
#define GSNCCL_DRIVER_CALLS(X)                                                                   \
  X(cuGetErrorString) X(cuDeviceGet) X(cuDeviceGetAttribute) X(cuDevicePrimaryCtxRetain)         \
  X(cuCtxGetCurrent) X(cuCtxGetDevice) X(cuCtxGetId) X(cuCtxPushCurrent) X(cuCtxPopCurrent)      \
  X(cuThreadExchangeStreamCaptureMode) X(cuPointerGetAttributes) X(cuStreamIsCapturing)          \
  X(cuStreamQuery) X(cuEventQuery) X(cuLaunchKernelEx) X(cuMemCreate) X(cuMemRelease)            \
  X(cuMemAddressReserve) X(cuMemAddressFree) X(cuMemMap) X(cuMemUnmap) X(cuMemSetAccess)         \
  X(cuMemExportToShareableHandle) X(cuMemImportFromShareableHandle)
// clang-format on

// The runtime lacks some of these, would make a context for others, and would add a few percent to
// a small exchange.
struct Driver {
  // All are null unless the process has loaded the driver. This never loads it.
  static Driver find();

#define GSNCCL_MEMBER(name) decltype(&::name) name;  // NOLINT(bugprone-macro-parentheses)
  GSNCCL_DRIVER_CALLS(GSNCCL_MEMBER)
#undef GSNCCL_MEMBER
  CUresult (*cuCtxRecordEvent)(CUcontext, CUevent);  // null before CUDA 12.5
};

// Only for use once the driver is known to be loaded.
inline const Driver& driver() {
  static const Driver found = Driver::find();
  return found;
}

[[noreturn]] void fail_in_driver(CUresult result, const char* call);

inline void check_driver(CUresult result, const char* call) {
  if (result != CUDA_SUCCESS) [[unlikely]] {
    fail_in_driver(result, call);
  }
}

}  // namespace gsnccl

#define GSNCCL_DRIVER(name, ...) ::gsnccl::check_driver(::gsnccl::driver().name(__VA_ARGS__), #name)
