// Messages to ranks that do not know who will write to them.
#pragma once

#include <map>

#include "comm/setup.hpp"

namespace gsnccl {

using Requests = std::map<int, Words>;  // by the rank at the other end, which may be this one

// Returns what each rank has sent to this one. Collective; it throws if any rank has failed so far.
Requests deliver(Setup& setup, Requests outgoing);

// The number of ranks that give this key, which should look random. Collective.
uint32_t ranks_with_key(Setup& setup, uint64_t key);

}  // namespace gsnccl
