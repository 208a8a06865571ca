// The two 16-bit floats, to and from the bits of an f32. Narrowing rounds to nearest even, and
// undoes a widening exactly, even of a signalling NaN.
#pragma once

#include "wire/types.hpp"

namespace gsnccl {

constexpr uint32_t kF32Sign = 0x80000000;
constexpr uint32_t kF32Infinity = 0x7f800000;

GSNCCL_INLINE uint32_t widen_bf16(uint32_t half) { return half << 16; }

GSNCCL_INLINE uint32_t narrow_bf16(uint32_t word) {
  const uint32_t upper = word >> 16;
  const uint32_t nan = (upper & 0x7f) != 0 ? upper : upper | 0x40;
  return (word & ~kF32Sign) > kF32Infinity ? nan : (word + 0x7fff + (upper & 1)) >> 16;
}

GSNCCL_INLINE uint32_t widen_f16(uint32_t half) {
  const uint32_t moved = (half & 0x7fff) << 13;
  // The product changes the exponent's bias, and normalises a subnormal number.
  const uint32_t finite = bits_as<uint32_t>(bits_as<float>(moved) * 0x1p112F);
  return (half & 0x8000) << 16 | ((half & 0x7c00) == 0x7c00 ? moved | kF32Infinity : finite);
}

GSNCCL_INLINE uint32_t narrow_f16(uint32_t word) {
  const uint32_t size = word & ~kF32Sign;
  const uint32_t payload = size >> 13 & 0x3ff;
  const uint32_t nan = 0x7c00 | (payload != 0 ? payload : 0x200);
#ifdef __CUDA_ARCH__
  uint16_t rounded = 0;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(rounded) : "f"(bits_as<float>(size)));
#else
  // The last place of 0.5 is that of a subnormal f16, so the sum rounds one.
  const uint32_t rounded =
      size >= bits_as<uint32_t>(0x1p16F) ? 0x7c00
      : size < bits_as<uint32_t>(0x1p-14F)
          ? bits_as<uint32_t>(bits_as<float>(size) + 0.5F) - bits_as<uint32_t>(0.5F)
          : (size - (112U << 23) + 0xfff + (payload & 1)) >> 13;
#endif
  return (word & kF32Sign) >> 16 | (size > kF32Infinity ? nan : rounded);
}

}  // namespace gsnccl
