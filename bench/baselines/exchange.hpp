// Exchanges of f64 values, written by hand over NCCL.
#pragma once

#include <nccl.h>

#include "baselines/rows.hpp"
#include "harness/field.hpp"

namespace bench {

// Copies, by the Neko design: a stream and an NCCL group for each peer.
Call per_peer_copy(ncclComm_t comm, const Halo& halo);

// Copies as a careful programmer would: one pack kernel, one group, one unpack kernel.
Call one_group_copy(ncclComm_t comm, const Halo& halo);

// The same for several variables, which are the field's components: a pack and an unpack kernel for
// each, and one message per peer. All peers have equally long lists.
Call one_group_variables(ncclComm_t comm, const Halo& halo, int variables);

// A whole addition by the Neko design: two passes, the local rows' while the messages travel.
Call per_peer_sum(ncclComm_t comm, const SplitRows& rows);

// A whole addition with one group, and `local` for the local rows: either beside the exchange,
// which then has a stream of its own, or after it.
Call one_group_sum(ncclComm_t comm, const SplitRows& rows, const Call& local, bool overlap);

// The exchange gets a stream of its own, of high priority.
Call side_by_side(const Call& exchange, const Call& work);

}  // namespace bench
