// Sums of doubles without rounding, written once for host and device.
//
// An exact sum is a fixed-point number that spans all doubles, in DIGITS of 32 bits. Each digit has
// a 64-bit word, so carries can wait, and two sums are added as arrays of integers, in any order.
// Digits are slow to add to, so terms first go into an Expansion, and few get any further.
#pragma once

#include "wire/operations.hpp"

namespace gsnccl {

constexpr uint32_t kDigitBits = 32;
constexpr int64_t kDigitMask = (int64_t{1} << kDigitBits) - 1;
constexpr int kLowestExponent = -1074;

// 2,098 bits, and room for carries. Two counts follow them, and a NaN counts as one of each.
constexpr uint32_t kDigits = 68;
constexpr uint32_t kPlusInfinities = kDigits;
constexpr uint32_t kMinusInfinities = kDigits + 1;
constexpr uint32_t kExactWords = kDigits + 2;

// Calls add(word, amount) for the words that the term changes. A word has room for 2^31 calls.
template <class Add>
GSNCCL_INLINE void deposit(double term, const Add& add) {
  constexpr uint64_t kHiddenBit = uint64_t{1} << 52;
  const auto bits = bits_as<uint64_t>(term);
  const auto exponent = static_cast<uint32_t>(bits >> 52 & 0x7ff);
  if (exponent == 0x7ff) {
    if (!(term < 0)) add(kPlusInfinities, 1);
    if (!(term > 0)) add(kMinusInfinities, 1);
    return;
  }
  const uint64_t mantissa = bits % kHiddenBit + (exponent > 0 ? kHiddenBit : 0);
  const uint32_t position = exponent > 0 ? exponent - 1 : 0;
  const uint32_t shift = position % kDigitBits;
  const uint64_t upper = mantissa >> (kDigitBits - shift);
  const int64_t sign = term < 0 ? -1 : 1;
  add(position / kDigitBits, sign * static_cast<int64_t>(mantissa << shift & kDigitMask));
  add(position / kDigitBits + 1, sign * static_cast<int64_t>(upper & kDigitMask));
  add(position / kDigitBits + 2, sign * static_cast<int64_t>(upper >> kDigitBits));
}

// Word `w` of the same sum, with each carry moved up by one digit. That makes room for 2^30 more.
GSNCCL_INLINE int64_t carried(const int64_t* words, uint32_t w) {
  if (w >= kDigits) return words[w];
  return (w + 1 < kDigits ? words[w] & kDigitMask : words[w]) +
         (w > 0 ? words[w - 1] >> kDigitBits : 0);
}

// To nearest even. A sum of floats can be had as a Float too. Zero is +0.
template <class Float>
GSNCCL_INLINE Float rounded(const int64_t* words) {
  using Limits = std::numeric_limits<Float>;
  if (words[kPlusInfinities] != 0)
    return words[kMinusInfinities] != 0 ? Limits::quiet_NaN() : Limits::infinity();
  if (words[kMinusInfinities] != 0) return -Limits::infinity();

  uint32_t first = kDigits;
  uint32_t end = 0;
  for (uint32_t d = 0; d < kDigits; ++d) {
    first = words[d] != 0 && d < first ? d : first;
    end = words[d] != 0 ? d + 1 : end;
  }
  int64_t carry = 0;
  for (uint32_t d = first; d < end; ++d) carry = (words[d] + carry) >> kDigitBits;
  const int64_t sign = carry < 0 ? -1 : 1;

  // Three digits of the magnitude, and whether any below them is set.
  struct Window {
    uint64_t upper = 0;
    uint32_t lower = 0;
    bool inexact = false;
    int digit = 0;  // the highest of the three
  } window, top;
  carry = 0;
  for (uint32_t d = first; d < end || carry != 0; ++d) {
    carry += d < end ? sign * words[d] : 0;
    window = {static_cast<uint64_t>(carry) << kDigitBits | window.upper >> kDigitBits,
              static_cast<uint32_t>(window.upper), window.inexact || window.lower != 0,
              static_cast<int>(d)};
    if ((carry & kDigitMask) != 0) top = window;
    carry >>= kDigitBits;
  }
  if (top.upper == 0) return 0;
  // The conversion rounds once, since the last bit stands for all below it. The scaling is exact.
  const int shift =
      1023 + 31 -
      static_cast<int>(bits_as<uint64_t>(static_cast<double>(top.upper >> kDigitBits)) >> 52);
  const uint64_t rest = uint64_t{top.lower} << shift;
  const bool inexact = top.inexact || (rest & kDigitMask) != 0;
  const auto mantissa =
      static_cast<Float>(top.upper << shift | rest >> kDigitBits | (inexact ? 1 : 0));
  const int exponent = (top.digit - 1) * int{kDigitBits} - shift + kLowestExponent;
  return static_cast<Float>(ldexp(static_cast<double>(sign) * mantissa, exponent));
}

// Doubles whose sum is that of the terms: each part gathers the rounding errors of the one before.
template <size_t kParts>
struct Expansion {
  std::array<double, kParts> parts{};

  // Returns what the parts could not hold. After an infinity or an overflow that is NaN.
  GSNCCL_INLINE double add(double term) {
    for (double& part : parts) {
      const double sum = part + term;
      const double taken = sum - part;
      term = (part - (sum - taken)) + (term - taken);
      part = sum;
    }
    return term;
  }
};

// Takes any number of terms. What it cannot hold goes to spill(term), and so do its parts at the
// end.
class RunningSum {
 public:
  template <class Spill>
  GSNCCL_INLINE void add(double term, const Spill& spill) {
    // No count of smaller terms overflows.
    const bool is_tame = fabs(term) < 0x1p960;
    const double rest = front_.add(is_tame ? term : 0);
    if (is_tame && rest == 0) return;
    const double left = is_tame ? back_.add(rest) : term;
    if (left != 0) spill(left);
  }

  GSNCCL_INLINE std::array<double, 3> parts() const {
    return {front_.parts[0], front_.parts[1], back_.parts[0]};
  }

 private:
  Expansion<2> front_;
  Expansion<1> back_;
};

}  // namespace gsnccl
