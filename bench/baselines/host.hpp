#pragma once

#include <cstdint>
#include <span>

namespace bench {

// How long one std::sort of the (id, index) pairs takes, not counting the making of them.
double seconds_to_sort(std::span<const int64_t> ids);

}  // namespace bench
