// The first word of every message, on every transport. The receiver compares it with its own.
#pragma once

#include <cstdint>

#include "gsnccl.h"

namespace gsnccl {

// What a rank says that it is exchanging, in 40 bits.
struct Signature {
  static constexpr int kBits = 40;
  static constexpr uint64_t kOpMask = 31;
  // In place of an operation: gsnccl_reserve, which peers call in its place among the exchanges.
  static constexpr int kReserve = 31;

  uint64_t bits;

  // `contents` is a hash of the plan, the tag, and the fields' types and components.
  static constexpr Signature of(uint64_t contents, bool on_device, uint32_t direction, int op) {
    return {uint64_t{static_cast<uint32_t>(contents)} << 8 | (on_device ? 128U : 0U) |
            direction << 5 | static_cast<uint32_t>(op)};
  }
  // From a rank whose communicator has failed with this status. No exchange has operation 0.
  static constexpr Signature failure(uint32_t status) { return of(status, false, 0, 0); }

  constexpr uint32_t contents() const { return static_cast<uint32_t>(bits >> 8); }
  constexpr bool on_device() const { return (bits & 128) != 0; }
  constexpr uint32_t direction() const { return bits >> 5 & 3; }
  constexpr int op() const { return static_cast<int>(bits & kOpMask); }
  constexpr bool is_failure() const { return op() == 0; }
  constexpr Signature with(int op) const { return {(bits & ~kOpMask) | static_cast<uint32_t>(op)}; }

  constexpr bool matches(Signature other) const {
    const bool deferred = op() == GSNCCL_OP_LATER || other.op() == GSNCCL_OP_LATER;
    return deferred ? with(0).bits == other.with(0).bits : bits == other.bits;
  }
};

// Two digests of what a rank has done with one peer before an exchange. comm/ledger.hpp makes them.
// A rank that cannot know one sends 0, which agrees with anything.
struct alignas(2) Past {
  uint8_t exchanges;   // how many it has started
  uint8_t operations;  // what they were, those that were named at the wait included
};

struct Header {
  uint64_t bits;

  // Peers are never more than a round apart, so its low byte will do.
  static constexpr Header of(uint32_t round, Past past, Signature signature) {
    return {uint64_t{round} << 56 | uint64_t{past.operations} << 48 |
            uint64_t{past.exchanges} << Signature::kBits | signature.bits};
  }

  constexpr Signature signature() const { return {bits & ((uint64_t{1} << Signature::kBits) - 1)}; }
  constexpr Header in_round(uint64_t round) const { return {round << 56 | (bits << 8 >> 8)}; }
  constexpr bool in_round_of(Header other) const { return (bits ^ other.bits) >> 56 == 0; }
  constexpr bool in_step_with(Header other) const { return byte_agrees(other, Signature::kBits); }

  constexpr bool agrees_with(Header other) const {
    return bits == other.bits || (signature().matches(other.signature()) && in_step_with(other) &&
                                  byte_agrees(other, 48));
  }

 private:
  constexpr bool byte_agrees(Header other, int shift) const {
    const uint64_t ours = bits >> shift & 255;
    const uint64_t theirs = other.bits >> shift & 255;
    return ours == theirs || ours == 0 || theirs == 0;
  }
};

}  // namespace gsnccl
