// Field addressing, written once for host and device.
//
// Kernels see the fields of a call as LANES: strided arrays of one word per entry. A component of a
// numeric field is one lane. A component of raw bytes is one lane per four bytes.
//
// A lane is loaded from one array and stored to another, which is the same one except in a gather,
// a scatter or a transfer.
#pragma once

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
  uint32_t destination;  // how many Fields further on the one that takes its stores is; usually 0
};

// The `first_lane` of a Field that is only a destination, so that no search for a lane finds it.
constexpr uint32_t kNoLane = UINT32_MAX;

struct Strided {
  char* data;
  uint32_t stride;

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

// The lanes that a build of the kernel has code for. Only kAny has pieces and a second array.
enum class LaneKinds : uint8_t { kFourBytes, kNumbers, kAny };

constexpr bool serves(LaneKinds kinds, const Field& field) {
  const Storage storage = field.type.storage;
  if (storage == Storage::kWord32 && field.destination == 0) return true;
  if (storage == Storage::kWord64 && field.destination == 0) return kinds != LaneKinds::kFourBytes;
  return kinds == LaneKinds::kAny;
}

template <LaneKinds kKinds = LaneKinds::kAny>
GSNCCL_INLINE Lane lane_of(const Field* fields, uint32_t count, uint32_t lane) {
  constexpr bool kGeneral = kKinds == LaneKinds::kAny;
  uint32_t found = 0;
  for (uint32_t left = count; left > 1; left -= left / 2) {
    if (fields[found + left / 2].first_lane <= lane) found += left / 2;
  }
  const Field& field = fields[found];
  const Field& destination = kGeneral ? fields[found + field.destination] : field;
  lane -= field.first_lane;
  const auto locate = [](const Field& in, uint32_t component, uint32_t byte) {
    return Strided{in.data + component * in.component_stride + byte, in.entry_stride};
  };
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

// An ACCESS loads and stores one lane's values as words, and combines those.
template <class W>
struct WordAccess {
  using Word = W;
  using Stored __attribute__((may_alias)) = W;

  Lane lane;

  GSNCCL_INLINE Word load(uint32_t entry) const {
    return *reinterpret_cast<Stored*>(lane.from.at(entry));
  }
  GSNCCL_INLINE void store(uint32_t entry, Word word) const {
    *reinterpret_cast<Stored*>(lane.to.at(entry)) = word;
  }
  template <class Visit>
  GSNCCL_INLINE auto with(int op, const Visit& visit) const {
    return with_operation<Word>(lane.fold, op, visit);
  }
};

// For the pieces of raw elements that are short or unaligned.
struct ByteAccess {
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
  GSNCCL_INLINE auto with(int /*op*/, const Visit& visit) const {
    return visit(OnWords<Word, Copy<Word>>{});
  }
};

// The access for one of a slice's sources, of which `old` is read from the array that is written.
template <class Access>
GSNCCL_INLINE Access for_source(Access access, uint32_t source, uint32_t old) {
  if (source + 1 == old) access.lane.from = access.lane.to;
  return access;
}

// Calls visit(access), with the one for the lane's Storage.
template <LaneKinds kKinds = LaneKinds::kAny, class Visit>
GSNCCL_INLINE void with_access(const Lane& lane, const Visit& visit) {
  if (kKinds != LaneKinds::kFourBytes && lane.storage == Storage::kWord64) {
    visit(WordAccess<uint64_t>{lane});
  } else if (kKinds != LaneKinds::kAny || lane.storage == Storage::kWord32) {
    visit(WordAccess<uint32_t>{lane});
  } else if constexpr (kKinds == LaneKinds::kAny) {
    visit(ByteAccess{lane});
  }
}

}  // namespace gsnccl
