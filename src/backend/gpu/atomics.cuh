// Loads and stores that other GPUs and the host see while a kernel runs.
#pragma once

#include <cstdint>
#include <type_traits>

namespace gsnccl {

// Relaxed atomics at system scope. libcu++'s test each address for local memory, and store a byte
// with a compare-and-swap, which PCIe does not carry between GPUs.
template <class T>
__device__ __forceinline__ T load_system(const T* address) {
  std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t> value = 0;
  if constexpr (sizeof(T) == 8) {
    asm volatile("ld.relaxed.sys.global.u64 %0, [%1];" : "=l"(value) : "l"(address) : "memory");
  } else if constexpr (sizeof(T) == 4) {
    asm volatile("ld.relaxed.sys.global.u32 %0, [%1];" : "=r"(value) : "l"(address) : "memory");
  } else {
    asm volatile("ld.relaxed.sys.global.u8 %0, [%1];" : "=r"(value) : "l"(address) : "memory");
  }
  return static_cast<T>(value);
}

template <class T>
__device__ __forceinline__ void store_system(T* address, T value) {
  if constexpr (sizeof(T) == 8) {
    asm volatile("st.relaxed.sys.global.u64 [%0], %1;" ::"l"(address), "l"(value) : "memory");
  } else if constexpr (sizeof(T) == 4) {
    asm volatile("st.relaxed.sys.global.u32 [%0], %1;" ::"l"(address), "r"(value) : "memory");
  } else {
    asm volatile("st.relaxed.sys.global.u8 [%0], %1;" ::"l"(address), "r"(uint32_t{value})
                 : "memory");
  }
}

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

__device__ __forceinline__ void release_fence() { asm volatile("fence.acq_rel.sys;" ::: "memory"); }

}  // namespace gsnccl
