#include "backend/host/batches.hpp"

#include <algorithm>
#include <utility>

#include "core/large_vector.hpp"
#include "gsnccl.h"

namespace gsnccl {
namespace {

// Few enough that their indices, and interleaved entries, stay in cache from lane to lane, and that
// the groups of one neighbourhood do from shape to shape.
constexpr size_t kRowsTogether = 2048;

// A shorter run costs more to start than its indices cost to read.
constexpr size_t kShortestRun = 16;

// The rows of one shape that are yet to become batches.
struct Bin {
  RowShape shape;
  std::vector<uint32_t> regions;
  uint32_t divisor;
  std::vector<uint32_t> rows;
};

// How many rows from `first` on grow as evenly as the first two.
size_t run_length(const uint32_t* first, const uint32_t* end, size_t width) {
  if (first + width == end) return 1;
  for (size_t length = 2;; ++length) {
    const uint32_t* row = first + length * width;
    if (row == end) return length;
    for (size_t c = 0; c < width; ++c) {
      if (row[c] - (row - width)[c] != first[width + c] - first[c]) return length;
    }
  }
}

bool is_local(const Bin& bin) {
  const auto all_in = [](std::span<const uint32_t> regions, uint32_t region) {
    return std::ranges::count(regions, region) == std::ssize(regions);
  };
  const auto sources = std::span(bin.regions).first(bin.shape.sources);
  return (all_in(sources, kFieldRegion) || all_in(sources, kWrittenRegion)) &&
         all_in(std::span(bin.regions).last(bin.shape.targets), kWrittenRegion);
}

// Moves the bin's runs into one batch, and its other rows into another.
void empty_into(RowBatches& batches, Bin& bin) {
  const size_t width = bin.shape.width;
  if (width == 0 || bin.rows.empty()) return;
  std::vector<uint32_t>& indices = batches.indices;
  RowBatch batch{bin.shape,     true, is_local(bin), 0, bin.divisor, batches.regions.size(),
                 indices.size()};
  batches.regions.insert(batches.regions.end(), bin.regions.begin(), bin.regions.end());

  const uint32_t* const end = bin.rows.data() + bin.rows.size();
  const uint32_t* loose = bin.rows.data();  // from here up to `row`, none is in a run
  uint32_t* kept = bin.rows.data();
  const auto keep_loose = [&](const uint32_t* up_to) {
    kept = kept == loose ? kept + (up_to - loose) : std::copy(loose, up_to, kept);
  };
  for (const uint32_t* row = loose; width <= kMostRunColumns && row != end;) {
    const size_t length = run_length(row, end, width);
    if (length < kShortestRun) {
      row += std::max<size_t>(length - 1, 1) * width;  // its last row may start a longer one
      continue;
    }
    ++batch.count;
    indices.push_back(length);
    indices.insert(indices.end(), row, row + width);
    for (size_t c = 0; c < width; ++c) indices.push_back(row[width + c] - row[c]);
    keep_loose(row);
    loose = row += length * width;
  }
  keep_loose(end);
  if (batch.count > 0) batches.all.push_back(batch);

  batch.has_runs = false;
  batch.count = (kept - bin.rows.data()) / width;
  batch.indices = indices.size();
  batches.forks |= batch.count > 0 && batch.shape.targets > 1;
  indices.insert(indices.end(), bin.rows.data(), kept);
  for (uint32_t row = batch.count; row % kRowsAtOnce != 0; ++row)
    indices.insert(indices.end(), kept - width, kept);
  if (batch.count > 0) batches.all.push_back(batch);
  bin.rows.clear();
}

// A slice's columns, as a batch has them.
struct SliceColumns {
  SliceColumns(const Flow& flow, const Slice& slice)
      : shape{0, static_cast<uint8_t>(slice.sources - slice.guards),
              static_cast<uint8_t>(slice.targets),
              static_cast<uint8_t>(slice.copied - slice.guards)} {
    // One thread runs the rows in order, so it needs no guards.
    for (uint32_t c = slice.guards; c < slice.sources + slice.targets; ++c) {
      const Column& column = columns.emplace_back(flow.columns[slice.column + c]);
      const bool is_written = c >= slice.sources || c + 1 == slice.old;
      regions.push_back(column.region == kFieldRegion && is_written ? kWrittenRegion
                                                                    : column.region);
    }
    // An entry that takes one more value needs one index. The order of two values changes no bit.
    if (shape.sources == 2 && shape.targets == 1 && slice.old != 0 &&
        regions[2] == kWrittenRegion) {
      const uint32_t old = slice.old - 1 - slice.guards;
      columns.erase(columns.begin() + old);
      regions.erase(regions.begin() + old);
      shape.copied = shape.copied == old ? 1 : 0;
    }
    shape.width = columns.size();
  }

  void add_rows(const Flow& flow, uint32_t first, uint32_t end, std::vector<uint32_t>& rows) const {
    const size_t width = shape.width;
    rows.resize(rows.size() + (end - first) * width);
    uint32_t* start = &rows[rows.size() - (end - first) * width];
    const uint32_t* const indices = flow.indices.data();
    for (const Column column : columns) {
      for (uint32_t r = first; r < end; ++r) start[(r - first) * width] = column.index(indices, r);
      ++start;
    }
  }

  // Rows of such a shape may read what earlier ones of the same shape wrote.
  bool may_chain() const {
    const auto has_scratch = [](auto some) { return std::ranges::count(some, kScratchRegion) > 0; };
    return has_scratch(std::span(regions).first(shape.sources)) &&
           has_scratch(std::span(regions).last(shape.targets));
  }

  RowShape shape;
  std::vector<Column> columns;
  std::vector<uint32_t> regions;
};

// How a group's members are listed in its row.
enum class Listing : uint8_t { kInOrder, kPositivesFirst, kPositivesLast, kThenPositives };

Listing listing_of(uint8_t size, uint8_t positives, Direction direction, int op) {
  if (positives == size) return Listing::kInOrder;
  if (direction == kForward) return Listing::kPositivesFirst;
  return size == 2 && op != GSNCCL_FIRST ? Listing::kPositivesLast : Listing::kThenPositives;
}

RowShape shape_of(Listing listing, uint8_t size, uint8_t positives) {
  if (listing == Listing::kPositivesFirst) {
    // A lone source keeps its value.
    return {size, positives, static_cast<uint8_t>(positives == 1 ? size - 1 : size), 0};
  }
  const int again = listing == Listing::kThenPositives ? positives : 0;
  return {static_cast<uint8_t>(size + again), size, positives, 0};
}

void add_group(Listing listing, std::span<const uint32_t> members, std::vector<uint32_t>& rows) {
  const auto add = [&](bool positives, bool negatives) {
    for (const uint32_t member : members) {
      if (member < kNegative ? positives : negatives) rows.push_back(member & ~kNegative);
    }
  };
  add(listing != Listing::kPositivesLast, listing != Listing::kPositivesFirst);
  if (listing != Listing::kInOrder)
    add(listing != Listing::kPositivesFirst, listing == Listing::kPositivesFirst);
}

// Repeated rows need a little more, and runs less.
RowBatches with_room_for_about(size_t indices) {
  return {.indices = with_room_for<uint32_t>(indices + indices / 16)};
}

void trim(RowBatches& batches) {
  if (batches.indices.size() < batches.indices.capacity() / 8 * 7) batches.indices.shrink_to_fit();
}

}  // namespace

int64_t RowBatches::bytes() const {
  return static_cast<int64_t>(all.capacity() * sizeof(RowBatch) +
                              (regions.capacity() + indices.capacity()) * sizeof(uint32_t));
}

RowBatches batches_of(const Flow& flow, Stage stage, int op) {
  const auto slices =
      std::span(flow.slices).subspan(flow.stage_start[stage], flow.slices_in(stage));
  size_t indices = 0;
  for (const Slice& slice : slices) indices += size_t{slice.rows} * (slice.sources + slice.targets);
  RowBatches batches = with_room_for_about(indices);
  std::map<uint32_t, Bin> bins;  // by divisor, and all of one shape
  size_t rows = 0;
  const auto empty_bins = [&] {
    for (auto& [divisor, bin] : bins) empty_into(batches, bin);
    bins.clear();
    rows = 0;
  };
  for (const Slice& slice : slices) {
    const SliceColumns own(flow, slice);
    if (!bins.empty()) {
      const Bin& last = bins.begin()->second;
      if (rows >= kRowsTogether || own.shape != last.shape || own.regions != last.regions ||
          own.may_chain())
        empty_bins();
    }
    const auto divisor_of = [&](uint32_t row) {
      return op == GSNCCL_AVERAGE ? flow.columns[slice.divisors()].index(flow.indices.data(), row)
                                  : 1;
    };
    for (uint32_t first = 0, end = 0; first < slice.rows; first = end) {
      const uint32_t divisor = divisor_of(first);
      while (end < slice.rows && divisor_of(end) == divisor) ++end;
      Bin& bin = bins.try_emplace(divisor, own.shape, own.regions, divisor).first->second;
      own.add_rows(flow, first, end, bin.rows);
    }
    rows += slice.rows;
  }
  empty_bins();
  trim(batches);
  return batches;
}

RowBatches batches_of(const Groups& groups, Direction direction, int op) {
  RowBatches batches = with_room_for_about(groups.members.size());
  const bool signs_matter = groups.has_negatives && direction != kSymmetric;
  std::vector<Bin> bins;
  std::array<std::array<uint16_t, kRun + 1>, kRun + 1> bin_of{};  // 1 + it, by size and positives
  const uint32_t* next = groups.members.data();
  for (size_t g = 0; g < groups.sizes.size(); ++g) {
    const uint8_t size = groups.sizes[g];
    const std::span members(std::exchange(next, next + size), size);
    const uint8_t positives =
        signs_matter ? std::ranges::count_if(members, [](uint32_t m) { return m < kNegative; })
                     : size;
    const Listing listing = listing_of(size, positives, direction, op);
    uint16_t& bin = bin_of[size][positives];
    if (bin == 0) {
      const RowShape shape = shape_of(listing, size, positives);
      bins.push_back({shape, std::vector(shape.width, kWrittenRegion), shape.sources});
      bin = bins.size();
    }
    add_group(listing, members, bins[bin - 1].rows);
    if ((g + 1) % kRowsTogether == 0 || g + 1 == groups.sizes.size()) {
      for (Bin& full : bins) empty_into(batches, full);
    }
  }
  trim(batches);
  return batches;
}

}  // namespace gsnccl
