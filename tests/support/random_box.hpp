#pragma once

#include <gsnccl.h>

#include "random.hpp"

namespace test {

// With any ends, nodal axes, and halos that may be wider than a block. `longest` is for an extent
// in three dimensions, and may be three times that in fewer.
inline gsnccl_box random_box(Random& random, int longest = 18) {
  gsnccl_box box{.size = sizeof box, .dimensions = 1 + random.below(3)};
  box.order = random.below(2);
  box.corners = random.below(2);
  for (int a = 0; a < box.dimensions; ++a) {
    box.extent[a] = 1 + random.below(box.dimensions == 3 ? longest : 3 * longest);
    box.below[a] = random.below(4);
    box.above[a] = random.below(4);
    box.periodic[a] = random.below(2);
    box.lower_end[a] = box.periodic[a] != 0 ? 0 : random.below(4);
    box.upper_end[a] = box.periodic[a] != 0 ? 0 : random.below(4);
    box.nodal[a] = random.one_in(3) ? 1 : 0;
    box.padding[a] = random.below(3);
  }
  return box;
}

}  // namespace test
