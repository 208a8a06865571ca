// Rank-local groups, encoded for the device.
//
// A TILE is a set of groups that one block combines. The block loads the tile's members in address
// order, so that a warp touches as few cache lines as it can, and puts each at its PLACE in shared
// memory, where the members of a group are easy to fold. The tables are the only traffic beyond the
// field itself, so a member takes 20 bits:
//
//   11  its place
//    8  its offset in a SEGMENT, a run of 256 entries that starts at any entry
//    1  whether it starts the next segment
//
// Only the segments' starts say where a tile lies, so warps with the same pattern share one copy.
#pragma once

#include <vector>

#include "plan/schedule.hpp"

namespace gsnccl {

constexpr uint32_t kWarpThreads = 32;
constexpr uint32_t kBlockWarps = 8;
constexpr uint32_t kBlockThreads = kBlockWarps * kWarpThreads;

constexpr uint32_t kThreadMembers = 8;
constexpr uint32_t kWarpMembers = kWarpThreads * kThreadMembers;
constexpr uint32_t kTileMembers = kBlockWarps * kWarpMembers;

constexpr uint32_t kPlaceBits = 11;
constexpr uint32_t kSegmentEntries = 256;

// Member i of thread t is the warp's member 32 * i + t.
struct Pattern {
  // The place, then the segment flag, then the offset's high half.
  std::array<std::array<uint16_t, kThreadMembers>, kWarpThreads> codes;
  // The offset's low half, four bits per member.
  std::array<uint32_t, kWarpThreads> low_offsets;
  // A bit per member. Present only in plans with negative members.
  std::array<uint8_t, kWarpThreads> negatives;
};

// Up to 32 groups of one size above two, for one warp. Member m of group g is at place + m * groups
// + g.
struct FoldTask {
  uint16_t place;
  uint8_t size;
  uint8_t groups;
};

// One warp's share of a tile.
struct alignas(16) TileWarp {
  uint32_t pattern;  // these two count kPoolUnit bytes into the pool
  uint32_t tasks;
  uint32_t first_segment;
  uint32_t members : 9;
  uint32_t task_count : 7;
  uint32_t pairs : 16;  // of the whole tile; pair p is at places p and pairs + p
};

constexpr uint32_t kPoolUnit = 16;

struct TileTables {
  std::vector<TileWarp> warps;  // kBlockWarps per tile
  std::vector<uint32_t> segments;
  std::vector<char> pool;
  // Whether members lie close enough together for whole cache lines to be worth fetching.
  bool dense = false;
};

// `count` is the plan's entries. Small plans get small tiles, so as to have about
// `wanted_tiles`.
TileTables encode_tiles(const Groups& groups, int64_t count, uint32_t wanted_tiles,
                        int64_t cache_bytes);

}  // namespace gsnccl
