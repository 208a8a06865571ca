// Field addressing, written once for host and device.
//
// Kernels see the fields of a call as LANES: strided arrays of one word per entry. A component of a
// numeric field is one lane, or two if it is complex. A component of raw bytes is one lane per four
// bytes.
//
// A lane is loaded from one array and stored to another, which is the same one except in a gather,
// a scatter or a transfer.
#pragma once

#include "wire/halves.hpp"
#include "wire/operations.hpp"

namespace gsnccl {

struct Field {
  char* data;
  int64_t component_stride;  // in bytes
  uint32_t entry_stride;
  uint32_t first_lane;
  uint32_t record_offset;  // where its lanes start among an entry's bytes in a message
  Type type;
  uint32_t element_size;
  uint16_t destination;  // how many Fields further on the one that takes its stores is; usually 0
  bool has_signs;
};

// The `first_lane` of a Field that is only a destination, so that no search for a lane finds it.
constexpr uint32_t kNoLane = UINT32_MAX;

struct Strided {
  char* data;
  uint32_t stride;
  const int8_t* signs = nullptr;

  // A float's bits, times the entry's sign. A branch on that would be mispredicted.
  template <class Word>
  GSNCCL_INLINE Word with_sign(uint32_t entry, Word word) const {
    constexpr Word kSignBit = ~(~Word{0} >> 1);
    return signs != nullptr ? word ^ (static_cast<Word>(signs[entry]) & kSignBit) : word;
  }
  GSNCCL_INLINE char* at(uint32_t entry) const {
    char* address = data + uint64_t{entry} * stride;
#ifdef __CUDA_ARCH__
    __builtin_assume(__isGlobal(address));
#endif
    return address;
  }
  GSNCCL_INLINE bool aligned() const {
    return (reinterpret_cast<uintptr_t>(data) | stride) % kPieceBytes == 0;
  }
};

struct Lane {
  Strided from, to;
  uint32_t record_offset;
  Storage storage;
  Fold fold;
  uint32_t bytes;  // of one entry, in the field
};

// The lanes that a build of the kernel has code for. Each kind adds to the one before: a second
// array, pieces, and last signs, the other kinds of Storage and the operations that are not usual.
enum class LaneKinds : uint8_t { kNumbers, kTwoArrays, kGeneral, kAny };

constexpr bool serves(LaneKinds kinds, const Field& field, int op) {
  const Storage storage = field.type.storage;
  if (field.has_signs || storage > Storage::kPieces || !is_usual(field.type.fold, op))
    return kinds == LaneKinds::kAny;
  if (storage == Storage::kPieces) return kinds >= LaneKinds::kGeneral;
  return field.destination == 0 || kinds >= LaneKinds::kTwoArrays;
}

// With kInPlace, the fields are known to have no destinations, which saves registers.
template <LaneKinds kKinds = LaneKinds::kAny, bool kInPlace = (kKinds < LaneKinds::kTwoArrays)>
GSNCCL_INLINE Lane lane_of(const Field* fields, uint32_t count, uint32_t lane, int op,
                           const int8_t* signs) {
  constexpr bool kGeneral = kKinds >= LaneKinds::kGeneral;
  uint32_t found = 0;
  for (uint32_t left = count; left > 1; left -= left / 2) {
    if (fields[found + left / 2].first_lane <= lane) found += left / 2;
  }
  const Field& field = fields[found];
  const Field& destination = kInPlace ? field : fields[found + field.destination];
  lane -= field.first_lane;
  const auto locate = [signs](const Field& in, uint32_t component, uint32_t byte) {
    return Strided{in.data + component * in.component_stride + byte, in.entry_stride,
                   kKinds == LaneKinds::kAny && in.has_signs ? signs : nullptr};
  };
  if (kKinds == LaneKinds::kAny && is_pair(field.type.storage)) {
    const uint32_t word = field.type.word_bytes;
    const Storage alone = word == 8 ? Storage::kWord64 : Storage::kWord32;
    const Storage joined = lane % 2 == 0 ? field.type.storage : Storage::kSkipped;
    return {locate(field, lane / 2, lane % 2 * word),
            locate(destination, lane / 2, lane % 2 * word),
            field.record_offset + lane * word,
            op == GSNCCL_MUL ? joined : alone,
            field.type.fold,
            word};
  }
  if (!kGeneral || field.type.storage != Storage::kPieces) {
    return {locate(field, lane, 0),
            locate(destination, lane, 0),
            field.record_offset + lane * field.type.word_bytes,
            field.type.storage,
            field.type.fold,
            field.element_size};
  }
  const uint32_t pieces = (field.element_size + kPieceBytes - 1) / kPieceBytes;
  const uint32_t start = lane % pieces * kPieceBytes;
  const uint32_t rest = field.element_size - start;
  const Strided from = locate(field, lane / pieces, start);
  const Strided to = locate(destination, lane / pieces, start);
  const bool whole = from.aligned() && to.aligned() && rest >= kPieceBytes;
  return {from,
          to,
          field.record_offset + lane * kPieceBytes,
          whole ? Storage::kWord32 : Storage::kPieces,
          Fold::kNone,
          rest < kPieceBytes ? rest : kPieceBytes};
}

// An ACCESS loads and stores one lane's values as words, and combines those. With kAnyOperation
// it has code for signs, and for the operations that are not usual.
template <class W, bool kAny>
struct WordAccess {
  static constexpr bool kAnyOperation = kAny;
  using Word = W;
  using Stored __attribute__((may_alias)) = W;

  Lane lane;

  GSNCCL_INLINE Word load(uint32_t entry) const {
    const Word word = *reinterpret_cast<Stored*>(lane.from.at(entry));
    return kAny ? lane.from.with_sign(entry, word) : word;
  }
  GSNCCL_INLINE void store(uint32_t entry, Word word) const {
    *reinterpret_cast<Stored*>(lane.to.at(entry)) = kAny ? lane.to.with_sign(entry, word) : word;
  }
  template <class Visit>
  GSNCCL_INLINE auto with(int op, const Visit& visit) const {
    if constexpr (kAny) {
      return with_any_operation<Word>(lane.fold, op, visit);
    } else {
      return with_usual_operation<Word>(lane.fold, op, visit);
    }
  }
};

// For values that are narrower than a word: bytes, or the two 16-bit floats.
template <class Narrow>
struct NarrowAccess {
  static constexpr bool kAnyOperation = true;
  static constexpr bool kFloating = sizeof(Narrow) == 2;
  using Word = uint32_t;
  using Stored __attribute__((may_alias)) = Narrow;

  Lane lane;

  GSNCCL_INLINE Word load(uint32_t entry) const {
    const Word value = *reinterpret_cast<Stored*>(lane.from.at(entry));
    if (!kFloating) return value;
    return lane.from.with_sign(
        entry, lane.storage == Storage::kF16 ? widen_f16(value) : widen_bf16(value));
  }
  GSNCCL_INLINE void store(uint32_t entry, Word word) const {
    if constexpr (kFloating) {
      word = lane.to.with_sign(entry, word);
      word = lane.storage == Storage::kF16 ? narrow_f16(word) : narrow_bf16(word);
    }
    *reinterpret_cast<Stored*>(lane.to.at(entry)) = static_cast<Narrow>(word);
  }
  template <class Visit>
  GSNCCL_INLINE auto with(int op, const Visit& visit) const {
    if constexpr (kFloating) {
      return with_usual_operation<Word>(Fold::kF32, op, visit);
    } else {
      return with_any_operation<Word>(Fold::kU32, op, visit);
    }
  }
};

// For a complex product. In messages and scratch its two words stay in their own lanes, since the
// sender may not know the operation.
template <class W>
struct PairAccess {
  static constexpr bool kAnyOperation = true;
  using Word = Pair<W>;
  using Part = WordAccess<W, true>;

  Lane lane;

  GSNCCL_INLINE Part part(uint32_t index) const {
    Part access{lane};
    access.lane.from.data += index * sizeof(W);
    access.lane.to.data += index * sizeof(W);
    access.lane.record_offset += index * sizeof(W);
    return access;
  }
  GSNCCL_INLINE Word load(uint32_t entry) const {
    return {part(0).load(entry), part(1).load(entry)};
  }
  GSNCCL_INLINE void store(uint32_t entry, Word word) const {
    part(0).store(entry, word.re);
    part(1).store(entry, word.im);
  }
  template <class Visit>
  GSNCCL_INLINE auto with(int /*op*/, const Visit& visit) const {
    return visit(OnWords<Word, ComplexMul<W>>{});
  }
};

// For the pieces of raw elements that are short or unaligned.
template <bool kAny>
struct ByteAccess {
  static constexpr bool kAnyOperation = kAny;
  using Word = uint32_t;

  Lane lane;

  GSNCCL_INLINE Word load(uint32_t entry) const {
    Word word = 0;
    for (uint32_t b = 0; b < kPieceBytes; ++b) {
      if (b < lane.bytes) word |= Word{static_cast<uint8_t>(lane.from.at(entry)[b])} << 8 * b;
    }
    return word;
  }
  GSNCCL_INLINE void store(uint32_t entry, Word word) const {
    for (uint32_t b = 0; b < kPieceBytes; ++b) {
      if (b < lane.bytes) lane.to.at(entry)[b] = static_cast<char>(word >> 8 * b);
    }
  }
  template <class Visit>
  GSNCCL_INLINE auto with(int op, const Visit& visit) const {
    if constexpr (kAny) {
      return with_bitwise_operation<Word>(op, visit);
    } else {
      return visit(OnWords<Word, Or<Word>>{});
    }
  }
};

// Whether its words are the field's own bytes, aligned.
template <class Access>
constexpr bool kIsPlain = false;
template <class Word, bool kAny>
constexpr bool kIsPlain<WordAccess<Word, kAny>> = true;

// Whether GSNCCL_AVERAGE can reach it.
template <class Access>
constexpr bool kAverages =
    (kIsPlain<Access> && Access::kAnyOperation) || std::is_same_v<Access, NarrowAccess<uint16_t>>;

// The access for one of a slice's sources, of which `old` is read from the array that is written.
template <class Access>
GSNCCL_INLINE Access for_source(Access access, uint32_t source, uint32_t old) {
  if (source + 1 == old) access.lane.from = access.lane.to;
  return access;
}

// Calls visit(access), with the one for the lane's Storage. Without kParts, that is known to be
// neither a pair nor pieces.
template <LaneKinds kKinds = LaneKinds::kAny, bool kParts = (kKinds >= LaneKinds::kGeneral),
          class Visit>
GSNCCL_INLINE void with_access(const Lane& lane, const Visit& visit) {
  constexpr bool kAny = kKinds == LaneKinds::kAny;
  if constexpr (kAny) {
    if (lane.storage == Storage::kSkipped) return;
    if (lane.storage == Storage::kByte) return visit(NarrowAccess<uint8_t>{lane});
    if (lane.storage == Storage::kF16 || lane.storage == Storage::kBf16)
      return visit(NarrowAccess<uint16_t>{lane});
  }
  if constexpr (kAny && kParts) {
    if (lane.storage == Storage::kPair32) return visit(PairAccess<uint32_t>{lane});
    if (lane.storage == Storage::kPair64) return visit(PairAccess<uint64_t>{lane});
  }
  if (lane.storage == Storage::kWord64) {
    visit(WordAccess<uint64_t, kAny>{lane});
  } else if (!kParts || lane.storage == Storage::kWord32) {
    visit(WordAccess<uint32_t, kAny>{lane});
  } else if constexpr (kParts) {
    visit(ByteAccess<kAny>{lane});
  }
}

}  // namespace gsnccl
