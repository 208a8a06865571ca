// What every kind of plan comes down to: plain host data that knows no type, GPU or transport.
//
// Small groups that lie wholly on this rank are the bulk of a mesh, and are listed as Groups.
// Everything else is a Flow: a graph of ROWS, each of which folds some sources from left to right
// and writes the result to some targets. A source or target is an entry of the field, a slot of a
// message, or a scratch slot that one row writes and one later row reads.
//
// In an average, a row divides its result by its DIVISOR. That is 1 for a partial result.
//
// With `any_partition`, the order of a fold must not matter. Where it would, rows only move the
// values into a PILE, which is folded when all rows of the receive stage have run.
//
// A row that writes an entry depends, through scratch slots, on every row that reads it. So "all
// values are read before any is written" needs no barrier.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

namespace gsnccl {

// The last two are the first two again, for a transfer: rows read one array and write another.
enum Direction : uint8_t {
  kForward,
  kTransposed,
  kSymmetric,
  kTransfer,
  kTransferBack,
  kDirections
};

constexpr bool is_transfer(Direction direction) { return direction >= kTransfer; }
constexpr Direction as_transfer(Direction plain) {
  return plain == kForward ? kTransfer : kTransferBack;
}
// What the caller asked for, and what peers see.
constexpr Direction as_plain(Direction direction) {
  return is_transfer(direction) ? static_cast<Direction>(direction - kTransfer) : direction;
}

// The most values that one left-to-right fold takes. It is part of the documented fold order.
constexpr uint32_t kRun = 64;

constexpr int64_t kMaxEntries = INT32_MAX;

// ---- Flows ----

// Regions are the arrays that rows read and write.
constexpr uint32_t kFieldRegion = 0;
constexpr uint32_t kScratchRegion = 1;
constexpr uint32_t inbox_region(size_t peer) { return static_cast<uint32_t>(2 + 2 * peer); }
constexpr uint32_t outbox_region(size_t peer) { return inbox_region(peer) + 1; }

enum Stage : uint8_t {
  kSend,     // reads the field when the exchange starts, and fills the outboxes
  kLocal,    // runs at the wait, and needs no message
  kReceive,  // reads inboxes
  kFinish,   // folds the partial results that kReceive wrote
  kStages
};

// One source or target of all the rows of a slice. Row r uses index `first + r * step`, or
// `indices[first + r] + step` if the column is listed: columns that differ by a shift share a list.
struct alignas(16) Column {
  uint32_t region;
  uint32_t first;
  uint32_t step;
  uint32_t listed;

  constexpr uint32_t index(const uint32_t* indices, uint32_t row) const {
    return listed != 0 ? (indices + first)[row] + step : first + row * step;
  }
};

constexpr uint32_t kSliceRows = 128;

// Rows of one shape, so that a warp or a vector loop runs them without branching.
struct alignas(16) Slice {
  uint32_t column;  // its sources, its targets, and in a Flow then the rows' divisors
  uint32_t rows;
  uint16_t sources;
  uint16_t targets;
  uint8_t guards;   // leading sources that are waited for but not folded
  uint8_t old;      // 1 + the source that is read from the array that rows write; 0 if none is
  uint16_t copied;  // the source that a copy takes

  constexpr uint32_t divisors() const { return column + sources + targets; }
};

struct Pile {
  uint32_t first_slot;
  uint32_t values;
  uint32_t first_target;  // in the Flow's `pile_targets`
  uint32_t targets : 31;
  uint32_t from_peers : 1;
};

struct Flow {
  std::vector<Slice> slices;  // a slice depends on earlier ones only
  std::vector<Column> columns;
  std::vector<uint32_t> indices;  // padded, so that every column can be read for kSliceRows rows
  std::array<uint32_t, kStages + 1> stage_start{};
  std::vector<uint32_t> slots;  // per region, but for the piles'
  std::vector<Pile> piles;
  std::vector<uint32_t> pile_targets;  // entries

  uint32_t slices_in(Stage stage) const { return stage_start[stage + 1] - stage_start[stage]; }
};

// ---- Groups ----

// Marks a member whose id is negative.
constexpr uint32_t kNegative = 1U << 31;

// Groups of 2 to kRun entries with a positive one among them, in order of their last member.
struct Groups {
  std::vector<uint8_t> sizes;
  std::vector<uint32_t> members;  // ascending within a group
  bool has_negatives = false;
};

// ---- The whole ----

// What the queries say of an entry that takes part in a Flow.
struct Note {
  uint32_t entry : 31;
  uint32_t shared : 1;
  int32_t owner;
  int64_t multiplicity;
};

struct PeerLists {
  std::vector<uint32_t> send, receive;
};

// By rank, this one included. No rank has two empty lists.
using Lists = std::map<int, PeerLists>;

struct IdGroups;
struct BoxShape;

struct Schedule {
  int64_t count = 0;
  // If set, rows read one array of `count` entries and write another of this many.
  std::optional<int64_t> destination_count;
  // The entries that kTransfer reads and writes; kTransferBack swaps them.
  std::array<int64_t, 2> transfer_counts{};
  // For a forest whose roots and leaves would meet in one array, on any rank.
  bool needs_two_arrays = false;
  // For that forest, and for one that has unequal numbers of roots and leaves on any rank.
  bool counts_roots_only = false;
  std::vector<int> peers;  // ascending; a is b's peer exactly if b is a's
  std::array<std::shared_ptr<const Flow>, kDirections> flows;  // null for a direction it lacks
  Groups groups;
  std::vector<Note> notes;  // a forest has none, since they cost more than all its other tables
  // A bit per plain direction in which some entry, on any rank, has two sources.
  uint64_t uncopyable = 0;
  // Whether messages hold unfolded values, so that the operation may be named at the wait.
  bool sends_raw_values = false;
  bool any_partition = false;

  // What it was made from, which is one or the other. Further plans are derived from these.
  Lists lists;
  bool has_ghosts = false;  // the lists lead from owners to ghosts
  std::shared_ptr<const IdGroups> id_groups;
  std::shared_ptr<const BoxShape> box;  // if the lists are those of a box

  bool has_two_arrays(Direction direction) const {
    return is_transfer(direction) || destination_count;
  }
  int64_t entries_read(Direction direction) const {
    return is_transfer(direction) ? transfer_counts[direction == kTransfer ? 0 : 1] : count;
  }
  int64_t entries_written(Direction direction) const {
    return is_transfer(direction) ? transfer_counts[direction == kTransfer ? 1 : 0]
                                  : destination_count.value_or(count);
  }
  // Over all directions.
  uint32_t most_slots(uint32_t region) const;
  uint32_t most_piled() const;
  int64_t bytes() const;
};

}  // namespace gsnccl
