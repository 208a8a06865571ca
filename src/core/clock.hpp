#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <utility>

namespace gsnccl {

// All processes of a host share it.
using Clock = std::chrono::steady_clock;

inline uint64_t nanoseconds_now() {
  return std::chrono::nanoseconds(Clock::now().time_since_epoch()).count();
}

inline double seconds_in(uint64_t nanoseconds) { return static_cast<double>(nanoseconds) * 1e-9; }

// Measures a wait that is looked at often. A long gap between two looks means that the process was
// suspended or busy elsewhere, which must not count against the rank that it waits for.
class Stopwatch {
 public:
  // The seconds since the first look.
  double look() {
    constexpr double kLongestGap = 0.25;
    const uint64_t last = std::exchange(last_, nanoseconds_now());
    if (last != 0) seconds_ += std::min(seconds_in(last_ - last), kLongestGap);
    return seconds_;
  }

 private:
  uint64_t last_ = 0;
  double seconds_ = 0;
};

}  // namespace gsnccl
