// A value has three forms: in the field, in a fold, and on the wire.
//
// Loading a value from a field turns it into an unsigned WORD. Messages, scratch and shared memory
// hold words, and only an operation looks inside one.
#pragma once

#include <array>
#include <cstdint>

#include "wire/header.hpp"

namespace gsnccl {

// How a value in a field becomes words. backend/field.hpp has an Access for each.
enum class Storage : uint8_t {
  kWord32,  // as it is
  kWord64,
  kPieces,  // cut into pieces of kPieceBytes, at any alignment
  kByte,    // widened to 32 bits
  kF16,     // widened to f32
  kBf16,
  kPair32,  // two words, each a lane of its own unless the operation needs both
  kPair64,
  kSkipped,  // of a lane only: the one before it does its work
};

constexpr uint32_t kPieceBytes = 4;

constexpr bool is_narrow(Storage storage) {
  return storage == Storage::kByte || storage == Storage::kF16 || storage == Storage::kBf16;
}
constexpr bool is_pair(Storage storage) {
  return storage == Storage::kPair32 || storage == Storage::kPair64;
}

// The two words of a complex value, where they are folded as one.
template <class Word>
struct Pair {
  Word re, im;
};

template <class Word>
constexpr bool kIsPair = false;
template <class Word>
constexpr bool kIsPair<Pair<Word>> = true;

// The type in which operations compute.
enum class Fold : uint8_t { kNone, kF32, kF64, kI32, kI64, kU32, kU64 };

constexpr bool is_floating(Fold fold) { return fold == Fold::kF32 || fold == Fold::kF64; }
constexpr bool is_unsigned(Fold fold) { return fold == Fold::kU32 || fold == Fold::kU64; }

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
    Type{Storage::kPair32, Fold::kF32, 8, 4},
    Type{Storage::kPair64, Fold::kF64, 16, 8},
    Type{Storage::kF16, Fold::kF32, 2, 4},
    Type{Storage::kBf16, Fold::kF32, 2, 4},
    Type{Storage::kByte, Fold::kU32, 1, 4},
    Type{Storage::kWord32, Fold::kU32, 4, 4},
    Type{Storage::kWord64, Fold::kU64, 8, 8},
};

constexpr std::array<const char*, kTypes.size()> kTypeNames{
    "GSNCCL_F32",   "GSNCCL_F64",         "GSNCCL_I32",         "GSNCCL_I64",
    "GSNCCL_BYTES", "GSNCCL_COMPLEX_F32", "GSNCCL_COMPLEX_F64", "GSNCCL_F16",
    "GSNCCL_BF16",  "GSNCCL_U8",          "GSNCCL_U32",         "GSNCCL_U64"};

template <class To, class From>
GSNCCL_INLINE To bits_as(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(&to, &from, sizeof(To));
  return to;
}

// As a float of either size, a quiet NaN.
template <class Word>
constexpr Word nan_word() {
  if constexpr (kIsPair<Word>) {
    return {nan_word<decltype(Word::re)>(), nan_word<decltype(Word::im)>()};
  } else {
    return ~Word{0} >> 1;
  }
}

}  // namespace gsnccl
