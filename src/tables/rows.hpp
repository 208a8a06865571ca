// A Flow's slices and columns, arranged for the device.
#pragma once

#include "plan/schedule.hpp"

namespace gsnccl {

// Slice s has its columns from s * kNearColumns on, unless it has more than that. So a kernel can
// fetch them without having read the slice.
constexpr uint32_t kNearColumns = 4;

// A slice of one row with this many columns or more has a thread for each column.
constexpr uint32_t kWideColumns = 6;

// The first slice of each stage, and the end of the last.
using StageStarts = std::array<uint32_t, kStages + 1>;

// Listed columns refer to the Flow's own indices.
struct RowTables {
  std::vector<Slice> slices;
  std::vector<Column> columns;
  std::vector<Column> divisors;  // one for each slice
  StageStarts stage_start{};
  bool scattered = false;   // most rows that send or receive lie far from the row before
  bool only_moves = false;  // in a copy, every row reads one place and writes one
};

RowTables encode_rows(const Flow& flow);

}  // namespace gsnccl
