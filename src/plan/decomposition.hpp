// How a Cartesian box is cut into one block per rank. Nothing here sends a message.
#pragma once

#include <array>
#include <vector>

#include "gsnccl.h"

namespace gsnccl {

constexpr int kAxes = GSNCCL_MAX_DIMENSIONS;

constexpr gsnccl_box kDefaultBox{.size = sizeof(gsnccl_box)};

using Position = std::array<int, kAxes>;

// An axis beyond the box's dimensions has one cell and no halo.
struct Axis {
  int64_t extent = 1;
  int blocks = 1;
  std::vector<int64_t> starts;  // of each block, and then the extent; empty if it is cut evenly
  int64_t below = 0, above = 0, padding = 0;
  bool periodic = false;

  // `block` may be one past the last.
  int64_t start(int block) const;
  int64_t length(int block) const { return start(block + 1) - start(block); }
  int block_with(int64_t cell) const;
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
};

}  // namespace gsnccl
