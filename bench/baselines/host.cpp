#include "baselines/host.hpp"

#include <algorithm>

#include "harness/race.hpp"

namespace bench {

double seconds_to_sort(std::span<const int64_t> ids) {
  std::vector<std::pair<int64_t, int32_t>> pairs;
  pairs.reserve(ids.size());
  for (int64_t id : ids) pairs.emplace_back(id, static_cast<int32_t>(pairs.size()));
  const double seconds = seconds_of([&] { std::sort(pairs.begin(), pairs.end()); });
  // Using the result keeps the compiler from dropping the sort.
  if (!std::ranges::is_sorted(pairs)) throw std::logic_error("std::sort failed");
  return seconds;
}

}  // namespace bench
