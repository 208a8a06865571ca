// Plans between two arrays, in which each leaf names its root.
#pragma once

#include "plan/lists.hpp"

namespace gsnccl {

// As the caller gives it. Leaf k belongs to root index[k] of rank[k].
struct Forest {
  int64_t roots;
  std::span<const int32_t> rank, index;
  int index_base;
};

// Its time and memory grow with the leaves, on this rank and of this rank's roots. Collective.
Schedule schedule_forest(Setup& setup, const Forest& forest);

}  // namespace gsnccl
