// Finds an id that two ranks both claim to own, without sending all ids around.
#pragma once

#include "comm/setup.hpp"

namespace gsnccl {

// Ranks compare runs of consecutive ids, which are few if each rank owns a range. A rank with more
// than 1024 runs sends a sample, which all ranks choose alike, unless a count and a checksum of all
// ids have shown that there is a fault. `owned` marks one entry of each id that this rank claims.
// Collective.
void refuse_double_claims(Setup& setup, std::span<const int64_t> ids,
                          std::span<const uint8_t> owned);

}  // namespace gsnccl
