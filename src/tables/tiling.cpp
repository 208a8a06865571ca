#include "tables/tiling.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "core/large_vector.hpp"

namespace gsnccl {
namespace {

// Of four bytes. Tiles that suit those suit wider words too.
constexpr uint32_t kSectorEntries = 8;

// Shorter runs would take longer to set up, and scatter a tile over more cache lines.
constexpr uint32_t kRunMembers = 32;

// Runs' sectors per member. Meshes of hexahedra have 40 to 65, and shuffled ones 75 or more.
constexpr size_t kScatteredPercent = 70;

// A run ends at the widest gap between its groups, once it has `least` members. In a mesh that is
// the end of an element, a face or a row of points, so like elements come out cut alike.
std::vector<RunStart> cut_into_runs(const Groups& groups, uint32_t least, uint32_t most) {
  const auto last_before = [&](uint32_t member) { return groups.members[member - 1] & ~kNegative; };
  std::vector<RunStart> runs{{0, 0}};
  while (runs.back().group < groups.sizes.size()) {
    const RunStart start = runs.back();
    RunStart at = start;
    RunStart best = start;
    uint32_t widest = 0;
    while (true) {
      at.member += groups.sizes[at.group++];
      const uint32_t members = at.member - start.member;
      if (members > most && best.group != start.group) break;
      if (at.group == groups.sizes.size()) {
        best = at;
        break;
      }
      const uint32_t gap = last_before(at.member + groups.sizes[at.group]) - last_before(at.member);
      if (members < least) {
        best = at;
      } else if (gap >= widest) {
        widest = gap;
        best = at;
      }
    }
    runs.push_back(best);
  }
  return runs;
}

// Entries that are in no group get kInNoTile. The size is whole sectors.
std::vector<uint32_t> run_of_each_entry(const Groups& groups, std::span<const RunStart> runs,
                                        int64_t count) {
  const auto size = round_up<size_t>(count, kSectorEntries);
  std::vector<uint32_t> run_of = with_room_for<uint32_t>(size);
  run_of.resize(size, kInNoTile);
  for (uint32_t run = 0; run + 1 < runs.size(); ++run) {
    for (uint32_t m = runs[run].member; m < runs[run + 1].member; ++m) {
      run_of[groups.members[m] & ~kNegative] = run;
    }
  }
  return run_of;
}

Tiling tile_in_order(const Groups& groups, int64_t count, uint32_t capacity) {
  Tiling tiling{.runs = cut_into_runs(groups, capacity / 4 * 3, capacity)};
  tiling.tile_of = run_of_each_entry(groups, tiling.runs, count);
  for (uint32_t run = 0; run + 1 < tiling.runs.size(); ++run) tiling.tiles.push_back({run});
  return tiling;
}

class Tiler {
 public:
  Tiler(const Groups& groups, int64_t count)
      : groups_(groups),
        tiling_{.runs = cut_into_runs(groups, kRunMembers / 4, kRunMembers)},
        run_of_(run_of_each_entry(groups, tiling_.runs, count)),
        last_tile_(run_of_.size() / kSectorEntries, kInNoTile),
        states_(tiling_.runs.size() - 1) {
    for (uint32_t run = 0; run < states_.size(); ++run) {
      states_[run].members = static_cast<uint8_t>(tiling_.members_of(run));
    }
    for (uint32_t sector = 0; sector < last_tile_.size(); ++sector) {
      each_run_in(sector, [&](uint32_t run) { ++states_[run].sectors; });
    }
  }

  // Then no run has much in common with another.
  bool is_scattered() const {
    size_t sectors = 0;
    for (const State& state : states_) sectors += state.sectors;
    return 100 * sectors > kScatteredPercent * groups_.members.size();
  }

  Tiling tile(uint32_t capacity) && {
    while (first_free() < states_.size()) grow_tile(capacity);
    for (uint32_t& run : run_of_) {
      if (run != kInNoTile) run = states_[run].tile;
    }
    tiling_.tile_of = std::move(run_of_);
    return std::move(tiling_);
  }

 private:
  struct State {
    uint32_t tile = kInNoTile;
    uint8_t members = 0;
    uint8_t sectors = 0;
    uint8_t near = 0;  // its sectors that the growing tile touches
  };

  // Runs with one share of near sectors, in the order in which they reached it.
  struct Candidates {
    std::vector<uint32_t> runs;
    size_t next = 0;
  };
  static constexpr uint32_t kShares = 16;

  std::span<const uint32_t> members_in(uint32_t run) const {
    return {&groups_.members[tiling_.runs[run].member], tiling_.members_of(run)};
  }

  uint32_t first_free() {
    while (first_free_ < states_.size() && states_[first_free_].tile != kInNoTile) ++first_free_;
    return first_free_;
  }

  // Tiles start from the lowest free run, so they still sweep through memory in order.
  void grow_tile(uint32_t room) {
    const auto tile = static_cast<uint32_t>(tiling_.tiles.size());
    std::vector<uint32_t>& runs = tiling_.tiles.emplace_back();
    for (uint32_t run = first_free(); run < states_.size() && states_[run].members <= room;
         run = nearest(room)) {
      runs.push_back(run);
      states_[run].tile = tile;
      room -= states_[run].members;

      for (const uint32_t member : members_in(run)) {
        const uint32_t sector = (member & ~kNegative) / kSectorEntries;
        if (std::exchange(last_tile_[sector], tile) != tile) approach(sector);
      }
    }
    std::ranges::sort(runs);
    for (Candidates& queue : queues_) {
      for (const uint32_t run : queue.runs) states_[run].near = 0;
      queue.runs.clear();
      queue.next = 0;
    }
  }

  template <class Visit>
  void each_run_in(uint32_t sector, const Visit& visit) const {
    const uint32_t* first = &run_of_[size_t{sector} * kSectorEntries];
    for (const uint32_t* at = first; at != first + kSectorEntries; ++at) {
      if (*at != kInNoTile && std::find(first, at, *at) == at) visit(*at);
    }
  }

  void approach(uint32_t sector) {
    each_run_in(sector, [&](uint32_t run) {
      State& state = states_[run];
      if (state.tile == kInNoTile)
        queues_[++state.near * kShares / state.sectors].runs.push_back(run);
    });
  }

  // A free run that fits, or else the first free one.
  uint32_t nearest(uint32_t room) {
    for (auto queue = queues_.rbegin(); queue != queues_.rend(); ++queue) {
      while (queue->next < queue->runs.size()) {
        const uint32_t run = queue->runs[queue->next++];
        if (states_[run].tile == kInNoTile && states_[run].members <= room) return run;
      }
    }
    return first_free();
  }

  const Groups& groups_;
  Tiling tiling_;
  std::vector<uint32_t> run_of_;     // by entry
  std::vector<uint32_t> last_tile_;  // by sector
  std::vector<State> states_;        // by run
  std::array<Candidates, kShares + 1> queues_;
  uint32_t first_free_ = 0;
};

}  // namespace

Tiling choose_tiles(const Groups& groups, int64_t count, uint32_t capacity, int64_t cache_bytes) {
  if (count * int64_t{sizeof(double)} <= cache_bytes) {
    Tiler tiler(groups, count);
    if (!tiler.is_scattered()) return std::move(tiler).tile(capacity);
  }
  return tile_in_order(groups, count, capacity);
}

}  // namespace gsnccl
