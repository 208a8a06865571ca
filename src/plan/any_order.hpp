// What `any_partition` changes in a plan from lists, ghosts, a box or a forest.
#pragma once

#include "plan/schedule.hpp"

namespace gsnccl {

// Gives new flows, with piles, to the directions in which an entry folds more than two values.
// Their messages stay as they are.
void pile_lists(Schedule& schedule, int rank);

}  // namespace gsnccl
