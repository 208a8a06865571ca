// The two fields of a dot product, written once for host and device.
#pragma once

#include "backend/field.hpp"

namespace gsnccl {

// The most dot products, or values, of one reduction. A call with more makes several.
constexpr uint32_t kMostSums = 16;

struct Factors {
  Field x, y;  // of one floating type; each has `first_lane` 0
  uint32_t lanes;

  // Whether LaneKinds::kNumbers has code for them.
  constexpr bool are_plain() const {
    return x.type.storage <= Storage::kWord64 && !x.has_signs && !y.has_signs;
  }
};

template <class Word>
GSNCCL_INLINE double product_of(Word x, Word y) {
  return rounded_product<double>(bits_as<FloatOf<Word>>(x), bits_as<FloatOf<Word>>(y));
}

// Calls visit(the Access of x, that of y) for one lane.
template <LaneKinds kKinds, class Visit>
GSNCCL_INLINE void with_factors(const Factors& factors, uint32_t lane, const int8_t* signs,
                                const Visit& visit) {
  constexpr bool kAny = kKinds == LaneKinds::kAny;
  const Lane x = lane_of<kKinds, true>(&factors.x, 1, lane, GSNCCL_ADD, signs);
  const Lane y = lane_of<kKinds, true>(&factors.y, 1, lane, GSNCCL_ADD, signs);
  if (x.storage == Storage::kWord64) {
    visit(WordAccess<uint64_t, kAny>{x}, WordAccess<uint64_t, kAny>{y});
  } else if (!kAny || x.storage == Storage::kWord32) {
    visit(WordAccess<uint32_t, kAny>{x}, WordAccess<uint32_t, kAny>{y});
  } else if constexpr (kAny) {
    visit(NarrowAccess<uint16_t>{x}, NarrowAccess<uint16_t>{y});
  }
}

}  // namespace gsnccl
