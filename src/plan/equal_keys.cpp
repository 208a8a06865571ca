#include "plan/equal_keys.hpp"

#include <utility>

namespace gsnccl {

void EqualKeys::link(std::span<const Item> items, std::span<const uint32_t> starts) {
  // A hash table for one bucket. A slot has the position in `items` where a group was first seen,
  // which is its last item. The table's size follows the number of groups, not of items.
  constexpr uint32_t kFree = UINT32_MAX;
  constexpr size_t kSlotsPerGroup = 4;
  std::vector<uint32_t> slots(kSlotsPerGroup);
  const auto slot_for = [&](uint64_t probe) -> uint32_t& {
    return slots[probe & (slots.size() - 1)];
  };
  // Positions only rise, so `min` gives `at` for a free slot, without a hard-to-predict branch.
  const auto find_or_add = [&](uint32_t at) {
    const uint64_t hash = items[at].hash;
    for (uint64_t probe = hash;; ++probe) {
      const uint32_t found = std::min(slot_for(probe), at);
      if (items[found].hash == hash) return slot_for(probe) = found;
    }
  };
  const auto grow = [&] {
    for (const uint32_t at : std::exchange(slots, std::vector(2 * slots.size(), kFree))) {
      if (at == kFree) continue;
      uint64_t probe = items[at].hash;
      while (slot_for(probe) != kFree) ++probe;
      slot_for(probe) = at;
    }
  };

  constexpr size_t kLookAhead = 16;
  for (size_t bucket = 0; bucket + 1 < starts.size(); ++bucket) {
    const uint32_t end = starts[bucket + 1];
    std::ranges::fill(slots, kFree);
    size_t groups = 0;
    for (uint32_t at = starts[bucket]; at < end; ++at) {
      __builtin_prefetch(&links_[items[std::min(at + kLookAhead, items.size() - 1)].index]);
      const uint32_t found = find_or_add(at);
      const uint32_t last = items[found].index;
      const uint32_t is_last = found == at ? 1 : 0;
      links_[items[at].index] = last;
      // Without a branch: a last item sets its link to kLast, and any other adds 1 to that link.
      links_[last] += 1 + is_last * (kLast - last - 1);
      groups += is_last;
      if (kSlotsPerGroup * groups > slots.size()) grow();
    }
    groups_ += groups;
  }
}

}  // namespace gsnccl
