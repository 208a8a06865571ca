// Folds 16-bit floats, four to a vector. The conversions give the bits that wire/halves.hpp does,
// whose branches keep the compiler from using vectors. They can be shorter, because the only NaNs
// here are those that were halves, and the one that arithmetic makes.
#pragma once

#include "backend/host/rows.hpp"
#include "wire/halves.hpp"

namespace gsnccl::rows {

// A FORMAT converts between floats and the upper halves of words.
struct Bf16 {
  GSNCCL_IN_LOOP static Vector<float> widen(Vector<uint32_t> words) {
    return bits_as<Vector<float>>(words);
  }
  GSNCCL_IN_LOOP static Vector<uint32_t> narrow(Vector<float> values) {
    const auto words = bits_as<Vector<uint32_t>>(values);
    return words + 0x7fff + (words >> 16 & 1);
  }
};

struct F16 {
  using Floats = Vector<float>;
  using Words = Vector<uint32_t>;

  GSNCCL_IN_LOOP static Floats widen(Words words) {
    const Words moved = bits_as<Words>(bits_as<Vector<int32_t>>(words) >> 3) & 0x8fffffff;
    const auto finite = bits_as<Words>(bits_as<Floats>(moved) * 0x1p112F);
    const auto is_special = bits_as<Words>((moved & 0x0f800000) == 0x0f800000);
    return bits_as<Floats>(finite | (is_special & kF32Infinity));
  }

  GSNCCL_IN_LOOP static Words narrow(Floats values) {
    const auto words = bits_as<Words>(values);
    const auto size = bits_as<Floats>(words & ~kF32Sign);
    const Floats most = Floats{} + 0x1p16F, least_normal = Floats{} + 0x1p-14F;
    const Floats held = size < most ? size : most;  // a NaN becomes infinite, for now
    const Words power = bits_as<Words>(held > least_normal ? held : least_normal) & kF32Infinity;
    // The last place of this number is that of the f16, so the sum rounds it, and ends in its
    // digits. Their leading one, which a subnormal number lacks, adds to the exponent.
    const Words digits = bits_as<Words>(held + bits_as<Floats>(power + (13U << 23))) << 16;
    const Words exponent = (power - bits_as<Words>(least_normal)) << 3;
    const auto is_nan = bits_as<Words>(bits_as<Vector<int32_t>>(size) > int32_t{kF32Infinity});
    return (words & kF32Sign) | (exponent + digits) | (is_nan & (words << 3) & ~kF32Sign);
  }
};

template <class Format, class Wide>
class HalfFolder {
 public:
  using Scalar = uint16_t;
  static constexpr bool kWantsVectors = false;

  explicit HalfFolder(uint32_t divisor) : wide_(folder_for<Wide>(divisor)) {}

  template <class Count, class Source>
  GSNCCL_IN_LOOP auto fold(Count count, const Source& source) const {
    const auto results = wide_.fold(count, [&](size_t c) GSNCCL_IN_LOOP {
      const std::array<uint16_t, kCount> halves = source(c);
      Vector<uint16_t> words{};
      each(0, size_of(halves), [&](size_t h) GSNCCL_IN_LOOP { words[upper(h)] = halves[h]; });
      return std::array{Format::widen(bits_as<Vector<uint32_t>>(words))};
    });
    const auto words = bits_as<Vector<uint16_t>>(Format::narrow(results[0]));
    return array_of<kCount>([&](size_t h) GSNCCL_IN_LOOP { return words[upper(h)]; });
  }

 private:
  static constexpr uint32_t kCount = kVectorBytes / sizeof(float);
  static constexpr size_t upper(size_t word) {
    return 2 * word + (std::endian::native == std::endian::little ? 1 : 0);
  }

  Wide wide_;
};

}  // namespace gsnccl::rows
