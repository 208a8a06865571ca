#pragma once

#include <cfenv>
#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace gsnccl {

// While it lives, this thread rounds to nearest and keeps subnormal numbers, as the GPU does.
// Loading a library that was built with fast-math can change that on one rank, whose copies would
// then get other bits. <cfenv> has no word for flushing to zero, and takes ten times as long.
class StandardFloatMode {
 public:
  StandardFloatMode() {
    if (callers_ != 0) write(read() & ~kBits);
  }
  StandardFloatMode(const StandardFloatMode&) = delete;
  StandardFloatMode& operator=(const StandardFloatMode&) = delete;
  ~StandardFloatMode() {
    if (callers_ != 0) write(read() | callers_);
  }

 private:
#if defined(__x86_64__)
  static constexpr uint64_t kBits = 0xe040;  // of MXCSR: FTZ, the rounding mode, and DAZ
  static uint64_t read() { return _mm_getcsr(); }
  static void write(uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
  static constexpr uint64_t kBits = 0x1c80003;  // of FPCR: FZ, the rounding mode, FZ16, AH and FIZ
  static uint64_t read() { return __builtin_aarch64_get_fpcr64(); }
  static void write(uint64_t mode) { __builtin_aarch64_set_fpcr64(mode); }
#else
  static constexpr uint64_t kBits = FE_UPWARD | FE_DOWNWARD | FE_TOWARDZERO;
  static uint64_t read() { return std::fegetround(); }
  static void write(uint64_t mode) { std::fesetround(static_cast<int>(mode)); }
#endif

  uint64_t callers_ = read() & kBits;
};

}  // namespace gsnccl
