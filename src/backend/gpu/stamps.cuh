// The GPU's clock, for deadlines and the profiler.
#pragma once

#include "backend/gpu/arguments.cuh"

namespace gsnccl {

__device__ __forceinline__ uint64_t nanoseconds() {
  uint64_t now;  // NOLINT(cppcoreguidelines-init-variables)
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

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

}  // namespace gsnccl
