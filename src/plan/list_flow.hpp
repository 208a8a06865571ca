// The rows that carry out a rank's lists.
#pragma once

#include "plan/lists.hpp"

namespace gsnccl {

struct ListFlow {
  std::shared_ptr<const Flow> flow;
  bool has_repeats;  // some entry receives several values, so a copy has no meaning
  bool rereads;      // some entry is both read and written, so the flow is for one array only
};

// `direction` is kForward or kTransposed. A flow for two arrays also serves one in which no entry
// is both read and written.
ListFlow build_list_flow(const Lists& lists, int rank, Direction direction, bool one_array);

}  // namespace gsnccl
