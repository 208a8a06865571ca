#include "plan/schedule.hpp"

#include <algorithm>

#include "plan/id_groups.hpp"

namespace gsnccl {
namespace {

template <class... T>
int64_t bytes_of(const std::vector<T>&... vectors) {
  return static_cast<int64_t>(((vectors.capacity() * sizeof(T)) + ...));
}

}  // namespace

uint32_t Schedule::most_slots(uint32_t region) const {
  uint32_t most = 0;
  for (const auto& flow : flows) {
    if (flow) most = std::max(most, flow->slots[region]);
  }
  return most;
}

uint32_t Schedule::most_piled() const {
  uint32_t most = 0;
  for (const auto& flow : flows) {
    if (flow && !flow->piles.empty())
      most = std::max(most, flow->piles.back().first_slot + flow->piles.back().values);
  }
  return most;
}

int64_t Schedule::bytes() const {
  int64_t total = bytes_of(peers, groups.sizes, groups.members, notes);
  for (const auto& flow : flows) {
    const bool repeated = &*std::ranges::find(flows, flow) != &flow;
    if (!flow || repeated) continue;
    total += bytes_of(flow->slices, flow->columns, flow->indices, flow->piles, flow->pile_targets);
  }
  for (const auto& [rank, list] : lists) total += bytes_of(list.send, list.receive);
  if (id_groups) {
    total += bytes_of(id_groups->others, id_groups->shared.holders, id_groups->shared.ids,
                      id_groups->unshared_holders, id_groups->other_members) +
             std::ssize(id_groups->left_alone) / 8;
  }
  return total;
}

}  // namespace gsnccl
