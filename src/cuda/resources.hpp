// Owners of CUDA resources. Making and destroying one need its context to be current.
//
// None of them waits for the device when it ends, as cudaFree and cudaFreeHost would: that could
// deadlock against another communicator's waiting kernel. pool.hpp has device memory.
#pragma once

#include <memory>

#include "cuda/check.hpp"
#include "cuda/device.hpp"

namespace gsnccl {

// A handle that cudaDeviceReset has destroyed must not be touched again.
template <auto release>
struct Releaser {
  uint64_t context;

  template <class T>
  void operator()(T* resource) const {
    if (context_id() == context) release(resource);
  }
};

using Stream = std::unique_ptr<CUstream_st, Releaser<cudaStreamDestroy>>;
using Event = std::unique_ptr<CUevent_st, Releaser<cudaEventDestroy>>;

// It has the highest priority, and does not synchronise with the default stream.
Stream make_stream();
Event make_event();

// One for each context, for work that waits for no peer. Making many streams waits for the device.
cudaStream_t setup_stream();

// Zeroed host memory that kernels reach at the same address. The host can still read it after a
// reset of the device. It is never given back to the system, but kept for the next request.
std::shared_ptr<void> allocate_pinned_bytes(size_t bytes);

template <class T>
std::shared_ptr<T> allocate_pinned() {
  return std::static_pointer_cast<T>(allocate_pinned_bytes(sizeof(T)));
}

// These return when the device has done them. A copy is in any direction.
void copy_and_wait(void* to, const void* from, size_t bytes, cudaStream_t stream = setup_stream());
void fill_and_wait(void* to, uint8_t value, size_t bytes);

}  // namespace gsnccl
