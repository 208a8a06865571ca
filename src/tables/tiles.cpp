#include "tables/tiles.hpp"

#include <algorithm>
#include <span>

#include "core/block_store.hpp"
#include "core/large_vector.hpp"
#include "tables/tiling.hpp"

namespace gsnccl {
namespace {

class Encoder {
 public:
  Encoder(const Groups& groups, Tiling tiling)
      : groups_(groups), tiling_(std::move(tiling)), by_entry_(std::move(tiling_.tile_of)) {}

  TileTables encode() && {
    std::vector<uint32_t> ends;
    const std::vector<uint32_t> sorted = sort_members(ends);
    for (size_t tile = 0; tile < ends.size(); ++tile) {
      assign_places(tiling_.tiles[tile]);
      std::span entries(sorted.data() + (tile > 0 ? ends[tile - 1] : 0),
                        sorted.data() + ends[tile]);
      for (const std::vector<FoldTask>& tasks : tasks_) {
        const size_t members = std::min<size_t>(kWarpMembers, entries.size());
        add_warp(entries.first(members), tasks);
        entries = entries.subspan(members);
      }
    }
    constexpr size_t kDenseSegment = 6;
    tables_.dense = sorted.size() >= kDenseSegment * tables_.segments.size();
    tables_.pool = std::move(pool_).take();
    return std::move(tables_);
  }

 private:
  // One pass over the entries puts every tile's members in address order.
  std::vector<uint32_t> sort_members(std::vector<uint32_t>& ends) const {
    uint32_t members = 0;
    for (const std::vector<uint32_t>& runs : tiling_.tiles) {
      ends.push_back(members);
      for (const uint32_t run : runs) members += tiling_.members_of(run);
    }
    std::vector<uint32_t> sorted = large_vector<uint32_t>(members);
    for (uint32_t entry = 0; entry < by_entry_.size(); ++entry) {
      if (by_entry_[entry] != kInNoTile) sorted[ends[by_entry_[entry]]++] = entry;
    }
    return sorted;
  }

  void assign_places(std::span<const uint32_t> runs) {
    for (auto& starts : by_size_) starts.clear();
    for (auto& tasks : tasks_) tasks.clear();
    for (const uint32_t run : runs) {
      for (RunStart at = tiling_.runs[run]; at.group < tiling_.runs[run + 1].group;
           at.member += groups_.sizes[at.group++]) {
        by_size_[groups_.sizes[at.group]].push_back(at.member);
      }
    }
    uint32_t place = 0;
    const auto place_groups = [&](std::span<const uint32_t> starts, uint32_t size) {
      for (uint32_t m = 0; m < size; ++m) {
        for (const uint32_t start : starts) {
          const uint32_t member = groups_.members[start + m];
          by_entry_[member & ~kNegative] = place++ | (member & kNegative);
        }
      }
    };
    place_groups(by_size_[2], 2);
    // From the last warp down, since the first ones have the most pairs.
    uint32_t task = 0;
    for (uint32_t size = kRun; size > 2; --size) {
      for (std::span starts = by_size_[size]; !starts.empty();) {
        const auto groups = std::min<uint32_t>(kWarpThreads, starts.size());
        tasks_[kBlockWarps - 1 - task++ % kBlockWarps].push_back({static_cast<uint16_t>(place),
                                                                  static_cast<uint8_t>(size),
                                                                  static_cast<uint8_t>(groups)});
        place_groups(starts.first(groups), size);
        starts = starts.subspan(groups);
      }
    }
  }

  uint32_t pooled(const void* data, size_t bytes) {
    return static_cast<uint32_t>(pool_.add({static_cast<const char*>(data), bytes}) / kPoolUnit);
  }

  void add_warp(std::span<const uint32_t> entries, const std::vector<FoldTask>& tasks) {
    const auto first_segment = static_cast<uint32_t>(tables_.segments.size());
    Pattern pattern{};
    for (uint32_t m = 0; m < entries.size(); ++m) {
      const bool starts = m == 0 || entries[m] - tables_.segments.back() >= kSegmentEntries;
      if (starts) tables_.segments.push_back(entries[m]);
      const uint32_t offset = entries[m] - tables_.segments.back();
      const uint32_t place = by_entry_[entries[m]];
      const uint32_t thread = m % kWarpThreads;
      const uint32_t i = m / kWarpThreads;
      pattern.codes[thread][i] = static_cast<uint16_t>(
          (place & ~kNegative) | uint32_t{starts} << kPlaceBits | offset >> 4 << (kPlaceBits + 1));
      pattern.low_offsets[thread] |= (offset & 15) << 4 * i;
      pattern.negatives[thread] |= place / kNegative << i;
    }
    const size_t pattern_bytes =
        groups_.has_negatives ? sizeof(Pattern) : offsetof(Pattern, negatives);
    tables_.warps.push_back(
        {.pattern = entries.empty() ? 0 : pooled(&pattern, pattern_bytes),
         .tasks = tasks.empty() ? 0 : pooled(tasks.data(), tasks.size() * sizeof(FoldTask)),
         .first_segment = first_segment,
         .members = static_cast<uint16_t>(entries.size()),
         .task_count = static_cast<uint16_t>(tasks.size()),
         .pairs = static_cast<uint16_t>(by_size_[2].size())});
  }

  const Groups& groups_;
  Tiling tiling_;
  std::vector<uint32_t> by_entry_;  // a member's tile, and later its place and sign
  std::array<std::vector<uint32_t>, kRun + 1> by_size_;
  std::array<std::vector<FoldTask>, kBlockWarps> tasks_;
  BlockStore<char, kPoolUnit> pool_;
  TileTables tables_;
};

}  // namespace

TileTables encode_tiles(const Groups& groups, int64_t count, uint32_t wanted_tiles,
                        int64_t cache_bytes) {
  if (groups.sizes.empty()) return {};

  // Smaller tiles would be no quicker for one lane, and make too many blocks for many.
  const auto share = static_cast<uint32_t>(groups.members.size() / wanted_tiles);
  const uint32_t capacity =
      std::clamp(round_up(share, kWarpMembers), kTileMembers / 2, kTileMembers);
  return Encoder(groups, choose_tiles(groups, count, capacity, cache_bytes)).encode();
}

}  // namespace gsnccl
