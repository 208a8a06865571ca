#include "cuda/resources.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <list>
#include <map>
#include <mutex>

#include "core/integers.hpp"
#include "core/system.hpp"

namespace gsnccl {
namespace {

// What all communicators of one context share. It lasts as long as the process.
struct Common {
  struct Pinned {
    std::shared_ptr<char> pages;
    size_t bytes;
    bool in_use;
  };

  static Common& of_current_context() {
    static std::mutex mutex;
    static auto& all = *new std::map<uint64_t, Common>;
    const std::scoped_lock lock(mutex);
    return all[context_id()];
  }

  std::mutex mutex;
  Stream stream;
  std::list<Pinned> pinned;
};

}  // namespace

Stream make_stream() {
  int least = 0;
  int greatest = 0;
  GSNCCL_CUDA(cudaDeviceGetStreamPriorityRange(&least, &greatest));
  cudaStream_t stream = nullptr;
  GSNCCL_CUDA(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, greatest));
  return {stream, {context_id()}};
}

Event make_event() {
  cudaEvent_t event = nullptr;
  GSNCCL_CUDA(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  return {event, {context_id()}};
}

cudaStream_t setup_stream() {
  Common& common = Common::of_current_context();
  const std::scoped_lock lock(common.mutex);
  if (!common.stream) common.stream = make_stream();
  return common.stream.get();
}

std::shared_ptr<void> allocate_pinned_bytes(size_t bytes) {
  // Whole pages, in four sizes to an octave, so that plans of many sizes reuse each other's.
  constexpr size_t kPage = 4096;
  const size_t wanted =
      std::exchange(bytes, round_up(bytes, std::max(kPage, std::bit_floor(bytes) / 4)));
  Common& common = Common::of_current_context();
  std::unique_lock lock(common.mutex);
  auto found = std::ranges::find_if(common.pinned, [&](const Common::Pinned& pinned) {
    return !pinned.in_use && pinned.bytes == bytes;
  });
  if (found == common.pinned.end()) {
    std::list<Common::Pinned> made{{map_pages(bytes), bytes, false}};
    found = made.begin();
    GSNCCL_CUDA(cudaHostRegister(found->pages.get(), bytes, cudaHostRegisterMapped));
    common.pinned.splice(common.pinned.end(), made);
  }
  found->in_use = true;
  lock.unlock();
  return {std::memset(found->pages.get(), 0, wanted), [&common, found](void*) {
            const std::scoped_lock lock(common.mutex);
            found->in_use = false;
          }};
}

void copy_and_wait(void* to, const void* from, size_t bytes, cudaStream_t stream) {
  GSNCCL_CUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream));
  GSNCCL_CUDA(cudaStreamSynchronize(stream));
}

void fill_and_wait(void* to, uint8_t value, size_t bytes) {
  cudaStream_t stream = setup_stream();
  GSNCCL_CUDA(cudaMemsetAsync(to, value, bytes, stream));
  GSNCCL_CUDA(cudaStreamSynchronize(stream));
}

}  // namespace gsnccl
