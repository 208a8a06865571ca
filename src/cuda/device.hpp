// Which GPUs there are, and scopes in which this thread works on one of them.
//
// A scope leaves the thread's current context as it found it, even if there was none. cudaSetDevice
// cannot do that: to go back, it would make a context on the thread's default device.
#pragma once

#include <cuda_runtime_api.h>

#include <string>

#include "core/error.hpp"
#include "cuda/driver.hpp"

namespace gsnccl {

// 0 if there is no driver.
int device_count();

// Why this process cannot use any GPU, or "".
std::string gpu_obstacle();

// Of the current context, if none is given. It is 0 for a context that has been destroyed. After
// cudaDeviceReset the primary context comes back under its old handle, but with a new id.
inline uint64_t context_id(CUcontext context = nullptr) {
  unsigned long long id = 0;
  return driver().cuCtxGetId(context, &id) == CUDA_SUCCESS ? id + 1 : 0;
}

// A GPU, and the context on it that owns a communicator's streams, events and memory.
struct Device {
  // With this thread's current context if that is on the GPU, and otherwise with the primary one.
  static Device open(int ordinal);

  bool is_current() const { return context_id() == id; }
  bool is_lost() const { return context_id(context) != id; }
  void check_not_lost() const {
    if (!is_lost()) return;
    fail(GSNCCL_ERROR_CUDA, "the communicator's CUDA context has been destroyed, as by ",
         "cudaDeviceReset: free the communicator, and make a new one");
  }

  int ordinal = -1;
  CUcontext context = nullptr;
  uint64_t id = 0;
};

// It also undoes a change of context inside it, and every call of NCCL may make one. Tear-down uses
// it, so it does not throw.
class ContextScope {
 public:
  // Without a device it does nothing.
  explicit ContextScope(const Device* device)
      : pushed_(device != nullptr && !device->is_lost() &&
                driver().cuCtxPushCurrent(device->context) == CUDA_SUCCESS) {}
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope() {
    CUcontext popped = nullptr;
    if (pushed_) driver().cuCtxPopCurrent(&popped);
  }

 protected:
  bool pushed_;
};

// For exchanges: it costs one query if the context is current already.
class DeviceScope : ContextScope {
 public:
  explicit DeviceScope(const Device* device) : ContextScope(nullptr) {
    if (device == nullptr || device->is_current()) return;
    device->check_not_lost();
    GSNCCL_DRIVER(cuCtxPushCurrent, device->context);
    pushed_ = true;
  }
};

// For allocating, and for waiting on streams. CUDA would otherwise break any graph capture under
// way in the process, although those calls have no part in it.
class BesideCaptures {
 public:
  explicit BesideCaptures(bool needed = true) : needed_(needed) { swap_mode(); }
  BesideCaptures(const BesideCaptures&) = delete;
  BesideCaptures& operator=(const BesideCaptures&) = delete;
  ~BesideCaptures() { swap_mode(); }

 private:
  void swap_mode() {
    if (needed_) driver().cuThreadExchangeStreamCaptureMode(&mode_);
  }

  bool needed_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

// For set-up and tear-down.
class SetupScope : ContextScope, BesideCaptures {
 public:
  explicit SetupScope(const Device* device)
      : ContextScope(device), BesideCaptures(device != nullptr) {}
};

}  // namespace gsnccl
