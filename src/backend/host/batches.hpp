// A Schedule as the host's loops read it. Groups and a Flow's rows both become BATCHES of rows with
// one shape, so that a loop tests nothing from one row to the next.
#pragma once

#include <span>

#include "plan/schedule.hpp"

namespace gsnccl {

// The field that rows write. It differs from kFieldRegion only when they read another array.
constexpr uint32_t kWrittenRegion = UINT32_MAX;

constexpr uint32_t kMostColumns = 2 * kRun;
constexpr uint32_t kMostRunColumns = 3;

// A loop may take this many rows at once. A batch's last row is repeated up to a multiple of it.
constexpr uint32_t kRowsAtOnce = 4;

// A row has an index for each of `width` columns. The first of those are its sources and the last
// its targets, so a column can be both.
struct RowShape {
  uint8_t width;
  uint8_t sources;
  uint8_t targets;
  uint8_t copied;  // the source that a copy takes

  bool operator==(const RowShape&) const = default;
};

// Its rows do not depend on each other. A RUN is many rows whose indices grow evenly, and is stored
// as its length, its first row, and each column's step. Only narrow rows are looked at for runs.
struct RowBatch {
  RowShape shape;
  bool has_runs;
  bool is_local;     // its sources lie in one field, and its targets too
  uint32_t count;    // of runs, or else of rows
  uint32_t divisor;  // in an average
  size_t regions;    // where those of its columns start
  size_t indices;
};

struct RowBatches {
  std::vector<RowBatch> all;  // a batch depends on earlier ones only
  std::vector<uint32_t> regions;
  std::vector<uint32_t> indices;
  bool forks = false;  // some rows outside runs have several targets

  std::span<const uint32_t> regions_of(const RowBatch& batch) const {
    return {&regions[batch.regions], batch.shape.width};
  }
  // Whether all its columns lie in the field that is written, as those of Groups do.
  bool is_in_place(const RowBatch& batch) const {
    return batch.is_local && regions[batch.regions] == kWrittenRegion;
  }
  int64_t bytes() const;
};

// Batches made for one operation serve all others, except GSNCCL_AVERAGE in a Flow, which needs the
// divisors, and GSNCCL_FIRST in transposed Groups, which needs the order of a pair.
RowBatches batches_of(const Flow& flow, Stage stage, int op);
RowBatches batches_of(const Groups& groups, Direction direction, int op);

}  // namespace gsnccl
