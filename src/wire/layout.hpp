// Where a message's words lie in memory, which is the same on every transport.
#pragma once

#include <algorithm>
#include <span>

#include "core/integers.hpp"
#include "wire/types.hpp"

namespace gsnccl {

// A message is a header word, an acknowledgement word, padding up to a cache line, and the data.
constexpr int64_t kHeaderBytes = 128;

// On the device slots go in chunks, of one lane after another. So a lane's words are aligned and
// coalesce whatever the mix of types, and no address depends on the message's length.
constexpr uint32_t kChunkSlots = 16;

// `record` is the bytes of all lanes of one slot.
constexpr int64_t data_bytes(uint32_t slots, uint32_t record) {
  return round_up<int64_t>(slots, kChunkSlots) * record;
}

template <class Word>
constexpr uint64_t slot_offset(uint32_t slot, uint32_t record, uint32_t record_offset) {
  constexpr uint32_t kBytes = sizeof(Word);
  return uint64_t{record_offset * kChunkSlots} + uint64_t{slot} * kBytes +
         uint64_t{slot - slot % kChunkSlots} * (record - kBytes);
}

// The array of marks has a byte for so many bytes of data.
constexpr uint32_t kBytesPerMark = 4;

// How a buffer's reader knows that its words are there.
enum class Protocol : uint32_t {  // NOLINT(performance-enum-size): kernels test a whole word faster
  kWhole,                         // the whole message has been delivered before the reader starts
  kPolled,                        // each word is its own flag, and is emptied again by the reader
  kFlagged,                       // another word is polled, which says that all is there
};

// A set of them.
struct Protocols {
  uint8_t bits;

  constexpr void add(Protocol protocol) { bits |= 1U << static_cast<uint32_t>(protocol); }
  constexpr bool has(Protocol protocol) const {
    return (bits & 1U << static_cast<uint32_t>(protocol)) != 0;
  }
};

// One inbox, outbox or scratch buffer, as a back end sees it.
struct alignas(16) Port {
  char* data;
  int64_t odd_offset;   // from the buffer of even rounds to that of odd ones; 0 if there is one
  int64_t mark_offset;  // from the data to its marks, or to its flag
  int32_t rank;         // at the other end
  Protocol protocol;

  constexpr bool is_polled() const { return protocol == Protocol::kPolled; }
  constexpr bool is_whole() const { return protocol == Protocol::kWhole; }
  constexpr bool is_flagged() const { return protocol == Protocol::kFlagged; }
  constexpr char* buffer(uint32_t round) const {
    return (round & 1) != 0 ? data + odd_offset : data;
  }
  GSNCCL_INLINE uint8_t* mark(uint32_t round, uint64_t offset) const {
    return reinterpret_cast<uint8_t*>(buffer(round) + mark_offset + offset / kBytesPerMark);
  }
  GSNCCL_INLINE uint64_t* header(uint32_t round) const {
    return reinterpret_cast<uint64_t*>(buffer(round) - kHeaderBytes);
  }
  GSNCCL_INLINE uint64_t* acknowledgement(uint32_t round) const { return header(round) + 1; }
  GSNCCL_INLINE uint64_t* flag() const { return reinterpret_cast<uint64_t*>(data + mark_offset); }

  // What a transport moves for a whole message. Without slots that is still the header, so that
  // even a rank that only sends finds out when its peer is doing something else.
  std::span<char> message(uint32_t slots, uint32_t record) const {
    return {data - kHeaderBytes, static_cast<size_t>(kHeaderBytes + data_bytes(slots, record))};
  }
};

// A Port in a block of memory that is yet to be allocated, or that another rank has.
struct Placement {
  int64_t data, odd_offset, mark_offset;
  Protocol protocol;

  Port in(char* block, int rank) const {
    return {block + data, odd_offset, mark_offset, rank, protocol};
  }
};

// Lays buffers out one after another.
class Layout {
 public:
  explicit Layout(uint32_t record) : record_(record) {}

  int64_t reserve(int64_t bytes) {
    const int64_t start = bytes_;
    bytes_ += round_up(bytes, kHeaderBytes);
    return start;
  }

  // `alternating` makes two, for a writer that may be a round ahead.
  Placement add(uint32_t slots, Protocol protocol, bool alternating = false) {
    const int64_t data = data_bytes(slots, record_);
    const int64_t marks = protocol == Protocol::kPolled ? data / kBytesPerMark : 0;
    const int64_t start = reserve(kHeaderBytes + data + marks);
    return {start + kHeaderBytes, alternating ? reserve(kHeaderBytes + data + marks) - start : 0,
            data, protocol};
  }

  int64_t bytes() const { return bytes_; }

 private:
  uint32_t record_;
  int64_t bytes_ = 0;
};

}  // namespace gsnccl
