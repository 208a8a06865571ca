// Plans for the halos of a Cartesian box.
#pragma once

#include "plan/lists.hpp"

namespace gsnccl {

// Where a rank's ghosts lie. Coordinates count from its block's first point.
struct BoxShape {
  gsnccl_block block;
  std::array<int, GSNCCL_MAX_DIMENSIONS> slowest_first;
  bool corners;
  // Along each axis it owns the points from 0 up to `owned`, and the plan fills the others from
  // `low` up to `high`.
  std::array<int64_t, GSNCCL_MAX_DIMENSIONS> owned, low, high;
};

// Collective.
Schedule schedule_box(Setup& setup, const gsnccl_box* box);

}  // namespace gsnccl
