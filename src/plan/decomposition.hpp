// How a Cartesian box is cut into one block per rank. Nothing here sends a message.
#pragma once

#include <array>
#include <vector>

#include "gsnccl.h"

namespace gsnccl {

constexpr int kAxes = GSNCCL_MAX_DIMENSIONS;

constexpr gsnccl_box kDefaultBox{.size = sizeof(gsnccl_box)};

using Position = std::array<int, kAxes>;

constexpr bool mirrors(int end) { return end == GSNCCL_END_MIRROR || end == GSNCCL_END_REFLECT; }

// An axis's POINTS are its cells or, if it is nodal, the nodes between them. Each has one owner. An
// axis beyond the box's dimensions has one cell and no halo.
struct Axis {
  int64_t extent = 1;
  int blocks = 1;
  std::vector<int64_t> starts;  // of each block, and then the extent; empty if it is cut evenly
  int64_t below = 0, above = 0, padding = 0;
  bool periodic = false, nodal = false;
  int lower_end = GSNCCL_END_OPEN, upper_end = GSNCCL_END_OPEN;

  int64_t points() const { return extent + (nodal && !periodic ? 1 : 0); }
  // `block` may be one past the last.
  int64_t start(int block) const;
  // A block holds the points up to `end`, and owns them but for a nodal plane that it shares.
  int64_t end(int block) const { return start(block + 1) + (nodal ? 1 : 0); }
  int64_t owned_end(int block) const { return block + 1 < blocks ? start(block + 1) : points(); }
  int owner_of(int64_t point) const;
  int64_t halo_below(int block) const;
  int64_t halo_above(int block) const;
};

struct Decomposition {
  // Checks the caller's box, and chooses what it leaves open.
  Decomposition(const gsnccl_box* given, int ranks);

  Position position_of(int rank) const;
  int rank_at(const Position& position) const;
  gsnccl_block block_of(int rank) const;

  gsnccl_box box;
  std::array<Axis, kAxes> axes;
  std::array<int, kAxes> slowest_first{};  // the axes, by their stride in memory
  Position rank_strides{};
};

}  // namespace gsnccl
