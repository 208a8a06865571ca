// The rows that carry out a rank's lists.
#pragma once

#include "plan/list_uses.hpp"

namespace gsnccl {

// `direction` is kForward or kTransposed, and `tangles` are its own. If those have no sends, the
// flow serves both one array and two.
std::shared_ptr<const Flow> list_flow(const Lists& lists, int rank, Direction direction,
                                      const Tangles& tangles);

}  // namespace gsnccl
