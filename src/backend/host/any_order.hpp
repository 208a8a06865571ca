// The loops of a plan with `any_partition`, in host memory.
#pragma once

#include "backend/call.hpp"

namespace gsnccl {

// For an operation that `depends_on_order`.
void combine_groups_in_any_order(const Groups& groups, const Call& call);

// `buffer` is the piles' region. If the exchange has `failed`, this spoils their targets instead.
void fold_piles(const Flow& flow, char* buffer, const Call& call, bool failed);

}  // namespace gsnccl
