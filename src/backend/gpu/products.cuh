// What the kernels that add up products share.
#pragma once

#include <cuda/std/array>

#include "backend/factors.hpp"
#include "backend/gpu/arguments.cuh"
#include "plan/entries.hpp"

namespace gsnccl {

constexpr uint32_t kChunkWords = kMaskChunk / kMaskBits;

// A warp has a chunk of entries at a time, and its threads hold the words of the chunk's mask.
__device__ __forceinline__ uint32_t mask_word(const uint32_t* mask, uint32_t chunk, uint32_t end) {
  return chunk < end ? __ldg(mask + chunk * kChunkWords + threadIdx.x % kChunkWords) : 0;
}

// The whole warp. Calls add(product) for each of this thread's entries of a chunk, with 0 for those
// that do not count. They are not read, which spares the sectors of whole faces.
template <class Access, class Add>
__device__ __forceinline__ void each_product(const Access& x, const Access& y, uint32_t chunk,
                                             uint32_t word, const Add& add) {
  const uint32_t thread = threadIdx.x % kWarpThreads;
  uint32_t counted = 0;
#pragma unroll
  for (uint32_t k = 0; k < kChunkWords; ++k)
    counted |= (word_of_thread(word, k) >> thread & 1) << k;
  cuda::std::array<typename Access::Word, kChunkWords> xs{}, ys{};
#pragma unroll
  for (uint32_t k = 0; k < kChunkWords; ++k) {
    const uint32_t entry = chunk * kMaskChunk + k * kMaskBits + thread;
    if ((counted >> k & 1) != 0) xs[k] = x.load(entry);
    if ((counted >> k & 1) != 0) ys[k] = y.load(entry);
  }
#pragma unroll
  for (uint32_t k = 0; k < kChunkWords; ++k) add(product_of(xs[k], ys[k]));
}

// The whole block. Its first thread gets the sum, always in the same order. A barrier must come
// between two calls.
__device__ __forceinline__ double block_sum(double own) {
  __shared__ cuda::std::array<double, kBlockWarps> of_warp;
#pragma unroll
  for (int distance = kWarpThreads / 2; distance > 0; distance /= 2)
    own += __shfl_xor_sync(kAllThreads, own, distance);
  if (threadIdx.x % kWarpThreads == 0) of_warp[threadIdx.x / kWarpThreads] = own;
  __syncthreads();
  if (threadIdx.x != 0) return 0;
#pragma unroll
  for (uint32_t warp = 1; warp < kBlockWarps; ++warp) own += of_warp[warp];
  return own;
}

}  // namespace gsnccl
