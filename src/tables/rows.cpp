#include "tables/rows.hpp"

#include <algorithm>
#include <span>

namespace gsnccl {
namespace {

uint32_t width_of(const Slice& slice) { return slice.sources + slice.targets; }

// A warp takes a slice's columns one after another, which is slow for a wide one. So wide rows get
// a warp each, as far as they are few enough for that. Returns the least width that does.
uint32_t least_width_to_split(std::span<const Slice> slices) {
  constexpr uint64_t kRowsPerColumn = 128;
  std::array<uint64_t, 2 * kRun + 1> rows{};
  for (const Slice& slice : slices) rows[width_of(slice)] += slice.rows;
  uint64_t split = 0;
  for (uint32_t width = 2 * kRun; width >= kWideColumns; --width) {
    split += rows[width];
    if (rows[width] > 0 && split > kRowsPerColumn * width) return width + 1;
  }
  return kWideColumns;
}

// `far` takes the columns that do not fit in their slice's own place.
void add_slice(const Flow& flow, const Slice& slice, bool split, RowTables& tables,
               std::vector<Column>& far) {
  for (uint32_t row = 0; row < (split ? slice.rows : 1); ++row) {
    std::vector<Column>& home = width_of(slice) > kNearColumns ? far : tables.columns;
    Slice& added = tables.slices.emplace_back(slice);
    added.column = static_cast<uint32_t>(home.size());
    if (split) added.rows = 1;
    const auto own_part = [&](const Column& column) {
      return split ? Column{column.region, column.index(flow.indices.data(), row), 0, 0} : column;
    };
    for (const Column& column : std::span(&flow.columns[slice.column], width_of(slice)))
      home.push_back(own_part(column));
    tables.divisors.push_back(own_part(flow.columns[slice.divisors()]));
    tables.columns.resize(tables.slices.size() * kNearColumns);
  }
}

// By the first few rows of each slice.
bool is_scattered(const Flow& flow) {
  constexpr uint32_t kSampledRows = 8, kNear = 4;
  int64_t balance = 0;
  for (const Stage stage : {kSend, kReceive}) {
    for (const Slice& slice :
         std::span(flow.slices).subspan(flow.stage_start[stage], flow.slices_in(stage))) {
      const Column& column = flow.columns[slice.column + (stage == kSend ? 0 : slice.sources)];
      const auto entry = [&](uint32_t row) { return column.index(flow.indices.data(), row); };
      for (uint32_t row = 1; row < std::min(slice.rows, kSampledRows); ++row)
        balance += entry(row) - entry(row - 1) + kNear > 2 * kNear ? 1 : -1;
    }
  }
  return balance > 0;
}

// A copy need not read a source that it does not take, unless that is a slot to be emptied.
bool has_only_moves(const Flow& flow) {
  return std::ranges::all_of(flow.slices, [&](const Slice& slice) {
    const bool skips_one =
        slice.sources == 2 && flow.columns[slice.column + 1 - slice.copied].region == kFieldRegion;
    return slice.targets == 1 && (slice.sources == 1 || skips_one);
  });
}

}  // namespace

RowTables encode_rows(const Flow& flow) {
  RowTables tables{.scattered = is_scattered(flow), .only_moves = has_only_moves(flow)};
  std::vector<Column> far;
  for (uint32_t stage = kSend; stage < kStages; ++stage) {
    const auto own =
        std::span(flow.slices)
            .subspan(flow.stage_start[stage], flow.slices_in(static_cast<Stage>(stage)));
    const uint32_t least_split = least_width_to_split(own);
    for (const Slice& slice : own)
      add_slice(flow, slice, width_of(slice) >= least_split, tables, far);
    tables.stage_start[stage + 1] = static_cast<uint32_t>(tables.slices.size());
  }
  for (Slice& slice : tables.slices) {
    if (width_of(slice) > kNearColumns)
      slice.column += static_cast<uint32_t>(tables.columns.size());
  }
  tables.columns.insert(tables.columns.end(), far.begin(), far.end());
  return tables;
}

}  // namespace gsnccl
