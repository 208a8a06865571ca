// Accesses at system scope, beyond the plain loads and stores of gsnccl_protocol.cuh.
#pragma once

#include "wire/header.hpp"

namespace gsnccl {

// Without a branch, which the compiler would put around the address's arithmetic too.
template <class Word>
__device__ __forceinline__ void store_system_if(bool wanted, Word* address, Word value) {
  if constexpr (sizeof(Word) == 8) {
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %2, 0; @p st.relaxed.sys.global.u64 [%0], %1; }" ::"l"(
            address),
        "l"(value), "r"(uint32_t{wanted})
        : "memory");
  } else {
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %2, 0; @p st.relaxed.sys.global.u32 [%0], %1; }" ::"l"(
            address),
        "r"(value), "r"(uint32_t{wanted})
        : "memory");
  }
}

__device__ __forceinline__ uint64_t load_acquire(const uint64_t* address) {
  uint64_t value = 0;
  asm volatile("ld.acquire.sys.global.u64 %0, [%1];" : "=l"(value) : "l"(address) : "memory");
  return value;
}

// These two are for blocks of one GPU.
__device__ __forceinline__ uint32_t load_published(const uint32_t* address) {
  uint32_t value = 0;
  asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(address) : "memory");
  return value;
}

__device__ __forceinline__ void publish(uint32_t* address, uint32_t value) {
  asm volatile("st.release.gpu.global.u32 [%0], %1;" ::"l"(address), "r"(value) : "memory");
}

__device__ __forceinline__ void release_fence() { asm volatile("fence.acq_rel.sys;" ::: "memory"); }

}  // namespace gsnccl
