#include "backend/gpu/gpu.hpp"

#include <future>

#include "backend/gpu/any_order.hpp"
#include "backend/gpu/ferry.hpp"
#include "backend/gpu/reduction.hpp"

namespace gsnccl {

Gpu::Gpu(Messenger& messenger, const Device& device, bool tracks_graphs)
    : messenger_(messenger), device_(device), tracks_graphs_(tracks_graphs) {
  load_ferry_kernels();
  load_any_order_kernels(kernels_);
  load_reduction_kernels(kernels_);
  load_tile_dot_kernels(kernels_);
  fill_and_wait(failed(), 0, sizeof(uint32_t));
  messenger_.health().listen(alarm_.get());
}

Gpu::~Gpu() {
  stop_watching();
  messenger_.health().listen(nullptr);
}

void Gpu::start_watching(const std::function<void()>& poll, const std::function<void()>& abort) {
  if (!watchdog_) watchdog_.emplace(messenger_, poll, [this, abort] { release_kernels(abort); });
}

// A status fits the word's low byte.
void Gpu::mark_failed(cudaStream_t stream) const {
  GSNCCL_CUDA(cudaMemsetAsync(failed(), messenger_.health().status(), 1, stream));
}

// An aborted transfer leaves garbage in the inboxes. So the flag that stops our kernels from using
// it goes first. But any CUDA call can be held up by the stuck kernel, as when the caller is in a
// cudaMemcpy, so this thread makes none. Kernels that waited this long look at their Vigil.
void Gpu::release_kernels(const std::function<void()>& abort) noexcept {
  std::future<void> flag_set;
  try {
    flag_set = std::async(std::launch::async, [this] {
      if (device_.is_lost()) return;
      const SetupScope scope(&device_);
      mark_failed(setup_stream());
      cudaStreamSynchronize(setup_stream());
    });
    flag_set.wait_for(std::chrono::seconds(1));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the abort matters more.
  }
  abort();
}

}  // namespace gsnccl
