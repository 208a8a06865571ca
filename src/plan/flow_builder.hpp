// Collects rows of any length and in any shape, and lays them out as a Flow.
#pragma once

#include <map>
#include <span>

#include "core/block_store.hpp"
#include "plan/schedule.hpp"

namespace gsnccl {

struct Place {
  uint32_t region;
  uint32_t index;
};

// As kFieldRegion, for the old value of an entry that is to be written. A row has at most one such
// source. It differs from the field only when rows read one array and write another.
constexpr uint32_t kOldRegion = UINT32_MAX;

using Places = std::span<const Place>;

class FlowBuilder {
 public:
  enum When : uint8_t { kAtSend, kAtWait };

  struct Row {
    Places sources;
    Places targets;
    uint32_t guards = 0;
    uint32_t copied = 0;
    // The values that its result stands for, if it is a final one and some source is a partial.
    int64_t values = 0;
  };

  explicit FlowBuilder(size_t peers) : slots_(inbox_region(peers)) {}

  // For a caller that learns the number of peers only after its calls of `add_bulk`.
  void set_peers(size_t peers) { slots_.resize(inbox_region(peers)); }

  // Saves copying, if rows are likely to list up to this many indices.
  void expect_indices(size_t count) { indices_.reserve(count + kSliceRows); }

  // Takes the next unused slots of a message or of the scratch, and returns the first.
  Place next(uint32_t region, size_t slots = 1);

  // Rows that write a scratch slot come before the row that reads it.
  void add(When when, const Row& row);

  // Rows from entries to one entry, which depend on no others and run at the wait. `table` has each
  // row's sources and then its target. They keep their order, so the caller decides on locality.
  void add_bulk(uint32_t sources, std::span<const uint32_t> table);

  // One end of some rows: an index for each.
  struct End {
    uint32_t region;
    std::span<uint32_t> indices;  // overwritten
  };

  // Up to kSliceRows rows that depend on no others, and each move one value. One that moves it into
  // the field folds it with the old value there, which comes first if `old_first`.
  void add_moves(End from, End to, bool old_first);

  // An index for each row of a slice.
  using Line = std::array<uint32_t, kSliceRows>;

  // Up to kSliceRows rows like `row`, which has up to kRun sources and one target, for the wait.
  // A place's index picks one of `lines`. In scratch it is the first of `rows` slots, which such
  // rows write in one stage and read in a later one.
  void add_alike(const Row& row, uint32_t rows, std::span<const Line> lines);

  // Returns a place that holds the fold of `sources` at the wait, and adds a row if that needs one.
  Place fold(Places sources, uint32_t copied = 0);

  // As a row, but for a fold in any order. `when` says when the sources in the field are read.
  void add_pile(When when, Places sources, Places targets);

  Flow finish() &&;

 private:
  // A row runs after all rows of a lower stage or level.
  struct Turn {
    uint32_t stage;
    uint32_t level;
    auto operator<=>(const Turn&) const = default;
  };

  // Turn, counts, then the region of each column. Shapes sort in the order in which they must run.
  using Shape = std::vector<uint32_t>;

  // The indices of one shape's rows, row after row, each followed by its divisor. Each block has a
  // slice's worth, so that a table grows without being copied.
  using Table = std::vector<std::vector<uint32_t>>;
  using Tables = std::map<Shape, Table>;

  void add_long(When when, const Row& row);
  Turn turn_of(When when, Places sources) const;
  Table& table_for(Turn turn, const Row& row);
  static bool has_shape(Turn turn, const Row& row, const Shape& shape);
  void lay_out(const Shape& shape, Table table, std::vector<Slice>& slices);
  Slice encode_slice(const Shape& shape, std::span<const uint32_t> rows, bool has_divisors = true);
  Column encode_column(uint32_t region, std::span<uint32_t> values);

  // A warp reads this many indices at once, which should lie in one cache line.
  static constexpr size_t kLineIndices = 32;

  std::vector<uint32_t> slots_;
  std::vector<Turn> written_at_;      // per scratch slot
  std::vector<uint32_t> renumbered_;  // per scratch slot
  uint32_t renumbered_count_ = 0;
  Tables tables_;
  std::array<Tables::value_type*, 256> recent_{};  // a cache of look-ups in `tables_`
  Shape shape_;                                    // reused from row to row
  std::array<std::vector<Slice>, kStages> bulk_;
  std::vector<Column> columns_;
  BlockStore<uint32_t, kLineIndices> indices_;
  std::vector<Pile> piles_;
  std::vector<uint32_t> pile_targets_;
};

}  // namespace gsnccl
