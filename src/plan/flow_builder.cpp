#include "plan/flow_builder.hpp"

#include <algorithm>
#include <utility>

#include "core/error.hpp"
#include "core/radix_sort.hpp"

namespace gsnccl {
namespace {

enum ShapeItem : uint8_t { kStage, kLevel, kSources, kGuards, kCopied, kRegions };

// Stands for the piles' region until the number of peers is certain.
constexpr uint32_t kPiled = kOldRegion - 1;

bool is_message(uint32_t region) { return region > kScratchRegion && region < kPiled; }

uint32_t divisor_of(const FlowBuilder::Row& row) {
  const bool is_final = !row.targets.empty() && row.targets[0].region == kFieldRegion;
  const int64_t values = row.values == 0 && is_final ? std::ssize(row.sources) : row.values;
  require(values <= UINT32_MAX, "an entry of the plan has more than ", UINT32_MAX, " copies");
  return static_cast<uint32_t>(std::max<int64_t>(values, 1));
}

Column constant_column(uint32_t value) { return {kFieldRegion, value, 0, 0}; }

}  // namespace

Place FlowBuilder::next(uint32_t region, size_t slots) {
  const uint32_t first = slots_[region];
  require(first + slots <= kMaxEntries, "a message of the plan has more than ", kMaxEntries,
          " values");
  slots_[region] += slots;
  if (region == kScratchRegion) written_at_.resize(slots_[region]);
  return {region, first};
}

void FlowBuilder::add(When when, const Row& row) {
  if (row.sources.size() > kRun || row.targets.size() > kRun) return add_long(when, row);
  const Turn turn = turn_of(when, row.sources);
  Table& table = table_for(turn, row);
  const size_t full = (row.sources.size() + row.targets.size() + 1) * kSliceRows;
  if (table.back().size() == full) table.emplace_back().reserve(full);
  std::vector<uint32_t>& block = table.back();
  for (const Place& source : row.sources) block.push_back(source.index);
  for (const Place& target : row.targets) {
    block.push_back(target.index);
    if (target.region == kScratchRegion) written_at_[target.index] = turn;
  }
  block.push_back(divisor_of(row));
}

void FlowBuilder::add_long(When when, const Row& row) {
  if (row.sources.size() > kRun) {
    std::vector<Place> partials;
    for (size_t start = 0; start < row.sources.size(); start += kRun) {
      partials.push_back(next(kScratchRegion));
      const size_t length = std::min<size_t>(kRun, row.sources.size() - start);
      const uint32_t copied = start == 0 ? row.copied : 0;
      add(when, {row.sources.subspan(start, length), {&partials.back(), 1}, 0, copied});
    }
    add(when, {partials, row.targets, 0, 0, divisor_of(row)});
  } else if (row.sources.empty()) {
    for (const Place& target : row.targets) add(when, {{}, {&target, 1}});
  } else {
    // Too many targets: scratch slots relay the result, and neighbouring rows write neighbours.
    std::vector<Place> relays(divide_up<size_t>(row.targets.size(), kRun));
    for (Place& relay : relays) relay = next(kScratchRegion);
    add(when, {row.sources, relays, row.guards, row.copied, divisor_of(row)});
    std::vector<Place> share;
    for (size_t r = 0; r < relays.size(); ++r) {
      share.clear();
      for (size_t t = r; t < row.targets.size(); t += relays.size())
        share.push_back(row.targets[t]);
      add(when, {{&relays[r], 1}, share});
    }
  }
}

void FlowBuilder::add_bulk(uint32_t sources, std::span<const uint32_t> table) {
  Shape shape{kLocal, 0, sources, 0, 0};
  shape.insert(shape.end(), sources + 1, kFieldRegion);
  const size_t full = size_t{sources + 1} * kSliceRows;
  for (size_t start = 0; start < table.size(); start += full) {
    bulk_[kLocal].push_back(
        encode_slice(shape, table.subspan(start, std::min(full, table.size() - start)), false));
  }
}

void FlowBuilder::add_moves(End from, End to, bool old_first) {
  Slice slice{.column = static_cast<uint32_t>(columns_.size()),
              .rows = static_cast<uint32_t>(to.indices.size()),
              .sources = 1,
              .targets = 1};
  const Column source = encode_column(from.region, from.indices);
  const Column target = encode_column(to.region, to.indices);
  if (to.region != kFieldRegion) {
    columns_.insert(columns_.end(), {source, target, constant_column(1)});
    return bulk_[kSend].push_back(slice);
  }
  columns_.insert(columns_.end(), {old_first ? target : source, old_first ? source : target, target,
                                   constant_column(2)});
  slice.sources = 2;
  slice.old = old_first ? 1 : 2;
  slice.copied = old_first ? 1 : 0;
  bulk_[from.region == kFieldRegion ? kLocal : kReceive].push_back(slice);
}

void FlowBuilder::add_alike(const Row& row, uint32_t rows, std::span<const Line> lines) {
  const Turn turn = turn_of(kAtWait, row.sources);
  Slice slice{.column = static_cast<uint32_t>(columns_.size()),
              .rows = rows,
              .sources = static_cast<uint16_t>(row.sources.size()),
              .targets = 1,
              .copied = static_cast<uint16_t>(row.copied)};
  const auto add_column = [&](Place place) {
    if (place.region == kScratchRegion)
      return columns_.push_back({kScratchRegion, renumbered_[place.index], 1, 0});
    if (place.region == kOldRegion) slice.old = columns_.size() - slice.column + 1;
    Line line = lines[place.index];
    columns_.push_back(encode_column(place.region == kOldRegion ? kFieldRegion : place.region,
                                     std::span(line).first(rows)));
  };
  if (const Place target = row.targets[0]; target.region == kScratchRegion) {
    written_at_[target.index] = turn;
    renumbered_.resize(written_at_.size());
    renumbered_[target.index] = std::exchange(renumbered_count_, renumbered_count_ + rows);
  }
  std::ranges::for_each(row.sources, add_column);
  add_column(row.targets[0]);
  columns_.push_back(constant_column(divisor_of(row)));
  bulk_[turn.stage].push_back(slice);
}

Place FlowBuilder::fold(Places sources, uint32_t copied) {
  if (sources.size() == 1) return sources[0];
  const Place result = next(kScratchRegion);
  add(kAtWait, {sources, {&result, 1}, 0, copied});
  return result;
}

void FlowBuilder::add_pile(When when, Places sources, Places targets) {
  const uint32_t first = piles_.empty() ? 0 : piles_.back().first_slot + piles_.back().values;
  require(first + sources.size() <= kMaxEntries, "with config.any_partition, a rank folds up to ",
          kMaxEntries, " values of shared or long groups, but this one has more");
  piles_.push_back({first, static_cast<uint32_t>(sources.size()),
                    static_cast<uint32_t>(pile_targets_.size()),
                    static_cast<uint32_t>(targets.size()),
                    std::ranges::any_of(sources, is_message, &Place::region)});
  for (Place slot{kPiled, first}; const Place& source : sources) {
    add(when, {{&source, 1}, {&slot, 1}});
    ++slot.index;
  }
  for (const Place& target : targets) pile_targets_.push_back(target.index);
}

inline FlowBuilder::Turn FlowBuilder::turn_of(When when, Places sources) const {
  Turn turn{when == kAtSend ? kSend : kLocal, 0};
  for (const Place& source : sources) {
    if (source.region == kFieldRegion || source.region == kOldRegion) continue;
    Turn earliest{kReceive, 0};
    if (source.region == kScratchRegion) {
      const Turn written = written_at_[source.index];
      earliest =
          written.stage == kReceive ? Turn{kFinish, 0} : Turn{written.stage, written.level + 1};
    }
    turn = std::max(turn, earliest);
  }
  return turn;
}

inline FlowBuilder::Table& FlowBuilder::table_for(Turn turn, const Row& row) {
  const size_t hash =
      ((turn.stage * 3 + row.sources.size()) * 5 + row.targets.size()) * 2 + row.copied +
      (row.sources.empty() ? 0 : row.sources.front().region * 37 + row.sources.back().region * 11) +
      (row.targets.empty() ? 0 : row.targets.front().region * 23);
  auto*& recent = recent_[hash % recent_.size()];
  if (recent == nullptr || !has_shape(turn, row, recent->first)) {
    shape_ = {turn.stage, turn.level, static_cast<uint32_t>(row.sources.size()), row.guards,
              row.copied};
    for (const Place& source : row.sources) shape_.push_back(source.region);
    for (const Place& target : row.targets) shape_.push_back(target.region);
    recent = &*tables_.try_emplace(shape_, 1).first;
  }
  return recent->second;
}

inline bool FlowBuilder::has_shape(Turn turn, const Row& row, const Shape& shape) {
  const auto regions = std::span(shape).subspan(kRegions);
  const auto has_region = [](const Place& place, uint32_t region) {
    return place.region == region;
  };
  return shape[kStage] == turn.stage && shape[kLevel] == turn.level &&
         shape[kGuards] == row.guards && shape[kCopied] == row.copied &&
         std::ranges::equal(row.sources, regions.first(shape[kSources]), has_region) &&
         std::ranges::equal(row.targets, regions.subspan(shape[kSources]), has_region);
}

Column FlowBuilder::encode_column(uint32_t region, std::span<uint32_t> values) {
  const uint32_t start = values[0];
  const uint32_t step = values.size() > 1 ? values[1] - start : 0;
  uint32_t uneven = 0;  // found without a branch, so that the loop vectorises
  for (size_t r = 1; r < values.size(); ++r) uneven |= values[r] - values[r - 1] - step;
  if (uneven == 0) return {region, start, step, 0};
  for (uint32_t& value : values) value -= start;
  const size_t list = indices_.add(values);
  require(list <= UINT32_MAX - kSliceRows, "the plan has more than 2^32 connections");
  return {region, static_cast<uint32_t>(list), start, 1};
}

Slice FlowBuilder::encode_slice(const Shape& shape, std::span<const uint32_t> rows,
                                bool has_divisors) {
  const std::span regions = std::span(shape).subspan(kRegions);
  const size_t width = regions.size() + (has_divisors ? 1 : 0);
  Slice slice{.column = static_cast<uint32_t>(columns_.size()),
              .rows = static_cast<uint32_t>(rows.size() / width),
              .sources = static_cast<uint16_t>(shape[kSources]),
              .targets = static_cast<uint16_t>(regions.size() - shape[kSources]),
              .guards = static_cast<uint8_t>(shape[kGuards]),
              .copied = static_cast<uint16_t>(shape[kCopied])};
  std::array<uint32_t, kSliceRows> room{};
  const std::span values(room.data(), slice.rows);
  for (size_t column = 0; column < width; ++column) {
    for (size_t row = 0; row < values.size(); ++row) values[row] = rows[row * width + column];
    const uint32_t region = column < regions.size() ? regions[column] : kFieldRegion;
    if (region == kScratchRegion) {
      // Scratch is numbered in the order it is written, which makes its columns runs.
      for (uint32_t& index : values) {
        if (column >= slice.sources) renumbered_[index] = renumbered_count_++;
        index = renumbered_[index];
      }
    }
    const bool old = region == kOldRegion;
    if (old) slice.old = static_cast<uint8_t>(column + 1);
    columns_.push_back(encode_column(old ? kFieldRegion : region, values));
  }
  if (!has_divisors) columns_.push_back(constant_column(std::max(shape[kSources], 1U)));
  return slice;
}

void FlowBuilder::lay_out(const Shape& shape, Table table, std::vector<Slice>& slices) {
  const std::span regions = std::span(shape).subspan(kRegions);
  const size_t width = regions.size() + 1;
  const size_t message = std::ranges::find_if(regions, is_message) - regions.begin();
  if (message == regions.size()) {
    for (const auto& block : table) slices.push_back(encode_slice(shape, block));
    return;
  }

  // Rows follow their first message's order, because scattered stores are slow between GPUs.
  struct Key {
    uint32_t slot, row;
  };
  const auto indices_of = [&](uint32_t row) {
    return std::span(&table[row / kSliceRows][row % kSliceRows * width], width);
  };
  auto order = large_vector<Key>((table.size() - 1) * kSliceRows + table.back().size() / width);
  for (uint32_t row = 0; row < order.size(); ++row) order[row] = {indices_of(row)[message], row};
  radix_sort(order, &Key::slot);
  std::vector<uint32_t> block;
  for (size_t start = 0; start < order.size(); start += kSliceRows) {
    block.clear();
    for (size_t at = start; at < std::min(start + kSliceRows, order.size()); ++at) {
      for (const uint32_t index : indices_of(order[at].row)) block.push_back(index);
    }
    slices.push_back(encode_slice(shape, block));
  }
}

Flow FlowBuilder::finish() && {
  Flow flow;
  renumbered_.resize(written_at_.size());
  // A warp takes a slice's sources one after another, so long rows must not be the last to start.
  constexpr uint16_t kFewSources = 8;
  std::ranges::stable_partition(bulk_[kLocal],
                                [](const Slice& s) { return s.sources > kFewSources; });
  auto table = tables_.begin();
  for (uint32_t stage = kSend; stage < kStages; ++stage) {
    for (; table != tables_.end() && table->first[kStage] == stage; ++table) {
      lay_out(table->first, std::move(table->second), flow.slices);
    }
    flow.slices.insert(flow.slices.end(), bulk_[stage].begin(), bulk_[stage].end());
    flow.stage_start[stage + 1] = static_cast<uint32_t>(flow.slices.size());
  }
  if (!piles_.empty()) {
    for (Column& column : columns_) {
      if (column.region == kPiled) column.region = static_cast<uint32_t>(slots_.size());
    }
  }
  flow.piles = std::move(piles_);
  flow.pile_targets = std::move(pile_targets_);
  flow.columns = std::move(columns_);
  flow.indices = std::move(indices_).take();
  flow.slots = std::move(slots_);
  if (!flow.indices.empty()) flow.indices.resize(flow.indices.size() + kSliceRows);
  if (flow.indices.capacity() > flow.indices.size() / 8 * 9) flow.indices.shrink_to_fit();
  return flow;
}

}  // namespace gsnccl
