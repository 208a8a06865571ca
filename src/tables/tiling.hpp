// Decides which rank-local groups share a tile.
//
// The groups are cut into RUNS. For a field that is larger than L2, memory is the limit, and a tile
// is one long run: tiles then sweep through memory in order, and many are equal and share a table.
//
// For a smaller field L2 is the limit. It spends as long on a part of a 32-byte sector as on the
// whole, so a sector should belong to as few tiles as it can. Runs are then short, and a tile grows
// by the run that has the largest share of its sectors in common with it. In a larger field that
// would save a little at order 7, and lose more at even orders, where fewer tiles come out equal.
#pragma once

#include <vector>

#include "plan/schedule.hpp"

namespace gsnccl {

constexpr uint32_t kInNoTile = UINT32_MAX;

struct RunStart {
  uint32_t group;
  uint32_t member;
};

struct Tiling {
  std::vector<RunStart> runs;                // and the end of the last
  std::vector<std::vector<uint32_t>> tiles;  // their runs, ascending
  std::vector<uint32_t> tile_of;             // by entry

  uint32_t members_of(uint32_t run) const { return runs[run + 1].member - runs[run].member; }
};

// `count` is the plan's entries, and `capacity` the most members of a tile, at least 4 * kRun.
Tiling choose_tiles(const Groups& groups, int64_t count, uint32_t capacity, int64_t cache_bytes);

}  // namespace gsnccl
