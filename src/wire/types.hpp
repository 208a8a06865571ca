// A value has three forms: in the field, in a fold, and on the wire.
//
// Loading a value from a field turns it into an unsigned WORD. Messages, scratch and shared memory
// hold words, and only an operation looks inside one.
#pragma once

#include <array>
#include <cstdint>

#include "gsnccl.h"

#ifdef __CUDACC__
#define GSNCCL_INLINE __host__ __device__ __forceinline__
#else
#define GSNCCL_INLINE inline
#endif

namespace gsnccl {

// How a value in a field becomes words. backend/field.hpp has an Access for each.
enum class Storage : uint8_t {
  kWord32,  // as it is
  kWord64,
  kPieces,  // cut into pieces of kPieceBytes, at any alignment
};

constexpr uint32_t kPieceBytes = 4;

// The type in which operations compute.
enum class Fold : uint8_t { kNone, kF32, kF64, kI32, kI64 };

constexpr bool is_floating(Fold fold) { return fold == Fold::kF32 || fold == Fold::kF64; }

struct alignas(4) Type {
  Storage storage;
  Fold fold;
  uint8_t field_bytes;  // 0 if the field says
  uint8_t word_bytes;

  bool operator==(const Type&) const = default;
};

// In the order of gsnccl_type, which starts at 1.
inline constexpr std::array kTypes{
    Type{Storage::kWord32, Fold::kF32, 4, 4},
    Type{Storage::kWord64, Fold::kF64, 8, 8},
    Type{Storage::kWord32, Fold::kI32, 4, 4},
    Type{Storage::kWord64, Fold::kI64, 8, 8},
    Type{Storage::kPieces, Fold::kNone, 0, kPieceBytes},
};

template <class To, class From>
GSNCCL_INLINE To bits_as(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(&to, &from, sizeof(To));
  return to;
}

// As a float of either size, a quiet NaN.
template <class Word>
constexpr Word kNanWord = ~Word{0} >> 1;

}  // namespace gsnccl
