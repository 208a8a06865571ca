#include "backend/gpu/ferry.hpp"

#include "backend/gpu/atomics.cuh"
#include "backend/gpu/stamps.cuh"
#include "cuda/check.hpp"

namespace gsnccl {
namespace {

// Enough to fill a link, and few enough to leave the GPU to the caller's work.
constexpr uint32_t kFerryBlocks = 32;
constexpr uint32_t kFerryThreads = 512;

constexpr uint64_t kEmpty = kEmptyWord<uint64_t>;

// Each half is atomic by itself, and no word of a message spans the two.
__device__ __forceinline__ void store_wide(ulonglong2* address, ulonglong2 value) {
  asm volatile("st.relaxed.sys.global.v2.u64 [%0], {%1, %2};" ::"l"(address), "l"(value.x),
               "l"(value.y)
               : "memory");
}

// What is empty in a polled outbox is empty in the inbox too, and need not travel.
__device__ __forceinline__ void carry(char* from, char* to, int64_t bytes, bool polled) {
  auto* source = reinterpret_cast<ulonglong2*>(from);
  auto* target = reinterpret_cast<ulonglong2*>(to);
  for (int64_t i = blockIdx.x * kFerryThreads + threadIdx.x; i < bytes / int64_t{sizeof(*source)};
       i += int64_t{gridDim.x} * kFerryThreads) {
    const ulonglong2 value = source[i];
    if (!polled) {
      target[i] = value;
    } else if (value.x != kEmpty || value.y != kEmpty) {
      store_wide(target + i, value);
      source[i] = {kEmpty, kEmpty};
    }
  }
}

// Each row of blocks carries a message, and each thread its share of that. As in a send, a polled
// message's header comes from the last block, so that the data is on its way by then.
__global__ __launch_bounds__(kFerryThreads) void ferry_kernel(std::span<const Leg> legs,
                                                              Direction direction,
                                                              uint32_t record) {
  for (size_t l = blockIdx.y; l < legs.size(); l += gridDim.y) {
    const Port from = legs[l].from, to = legs[l].to;
    const int64_t bytes = data_bytes(legs[l].slots[direction], record);
    if (!to.is_polled()) {
      carry(from.data - kHeaderBytes, to.data - kHeaderBytes, kHeaderBytes + bytes, false);
      continue;
    }
    const Header header{*from.header(0)};
    const uint32_t round = header.bits >> 56;
    if (blockIdx.x == gridDim.x - 1 && threadIdx.x == 0) {
      store_system(to.header(round), header.bits);
      release_fence();
      if (!header.signature().is_failure())
        store_system(to.acknowledgement(round), *from.acknowledgement(0));
    }
    carry(from.data, to.buffer(round), bytes, true);
    carry(from.data + from.mark_offset, to.buffer(round) + to.mark_offset, bytes / kBytesPerMark,
          true);
  }
}

// One thread. It shows a long wait to the watchdog, as the exchange kernel does.
__global__ void bell_kernel(Bell* bell, uint64_t request, Escape escape) {
  if (request != 0) {
    release_fence();
    store_system(&bell->request, request);
  }
  if (escape.vigil == nullptr) return;
  const uint64_t start = nanoseconds();
  while (load_acquire(&bell->request) != Bell::kAnswered && load_system(escape.failed) == 0) {
    const auto ticks = static_cast<uint32_t>((nanoseconds() - start) / Vigil::kTickNs);
    if (ticks < 2) continue;
    store_system(&escape.vigil->peer, load_system(&bell->awaited));
    store_system(&escape.vigil->ticks, ticks);
    if (const uint32_t status = load_system(&escape.vigil->abort))
      store_system(escape.failed, status);
  }
}

__global__ void word_copy_kernel(std::span<const uint64_t> from, uint64_t* to) {
  for (size_t i = threadIdx.x; i < from.size(); i += blockDim.x) store_system(to + i, from[i]);
}

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), dim3 blocks, uint32_t threads, cudaStream_t stream,
            Arguments... arguments) {
  const cudaLaunchConfig_t config{.gridDim = blocks, .blockDim = threads, .stream = stream};
  GSNCCL_CUDA(cudaLaunchKernelEx(&config, kernel, arguments...));
}

}  // namespace

void load_ferry_kernels() {
  cudaFuncAttributes attributes{};
  GSNCCL_CUDA(cudaFuncGetAttributes(&attributes, ferry_kernel));
  GSNCCL_CUDA(cudaFuncGetAttributes(&attributes, bell_kernel));
  GSNCCL_CUDA(cudaFuncGetAttributes(&attributes, word_copy_kernel));
}

void launch_ferry(std::span<const Leg> legs, Direction direction, uint32_t record,
                  cudaStream_t stream) {
  const auto rows = static_cast<uint32_t>(std::min<size_t>(legs.size(), kFerryBlocks));
  launch(ferry_kernel, {std::max(kFerryBlocks / rows, 4U), rows}, kFerryThreads, stream, legs,
         direction, record);
}

void launch_bell(Bell* bell, uint64_t request, Escape escape, cudaStream_t stream) {
  launch(bell_kernel, 1, 1, stream, bell, request, escape);
}

void launch_word_copy(std::span<const uint64_t> from, uint64_t* to, cudaStream_t stream) {
  launch(word_copy_kernel, 1, kFerryThreads, stream, from, to);
}

}  // namespace gsnccl
