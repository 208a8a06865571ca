// The progress that blocks note for the host.
#pragma once

#include "backend/gpu/arguments.cuh"

namespace gsnccl {

// For the profiler. The latest time counts.
__device__ __forceinline__ void stamp(const Launch& launch, uint32_t point) {
  if (launch.stamps == nullptr) return;
  asm volatile("red.relaxed.gpu.global.max.u64 [%0], %1;" ::"l"(launch.stamps + point),
               "l"(nanoseconds())
               : "memory");
}

__device__ __forceinline__ void stamp_once(const Launch& launch, uint32_t point) {
  if (launch.stamps != nullptr && threadIdx.x % kWarpThreads == 0) stamp(launch, point);
}

// For a block that has read its last table, and is making its last stores.
__device__ __forceinline__ void count_off(const Launch& launch) {
  if (threadIdx.x != 0 || launch.blocks_done == nullptr) return;
  asm volatile("red.relaxed.gpu.global.add.u64 [%0], 1;" ::"l"(launch.blocks_done) : "memory");
}

}  // namespace gsnccl
