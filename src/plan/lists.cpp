#include "plan/lists.hpp"

#include "plan/list_flow.hpp"

namespace gsnccl {

std::vector<int> peers_in(const Lists& lists, int rank) {
  std::vector<int> peers;
  for (const auto& [other, list] : lists) {
    if (other != rank) peers.push_back(other);
  }
  return peers;
}

Schedule schedule_lists(Setup& setup, int64_t count, Lists lists) {
  setup.agree();
  Schedule schedule;
  schedule.count = count;
  schedule.sends_raw_values = true;
  setup.attempt([&] {
    schedule.peers = peers_in(lists, setup.rank());
    schedule.transfer_counts = {entries_needed(lists, &PeerLists::send),
                                entries_needed(lists, &PeerLists::receive)};
    schedule.notes = notes_of(lists, setup.rank());
    for (const Direction direction : {kForward, kTransposed}) {
      const auto flow_with = [&](const Tangles& tangles) {
        return list_flow(lists, setup.rank(), direction, tangles);
      };
      const Tangles tangles(lists, setup.rank(), direction, true);
      schedule.flows[direction] = flow_with(tangles);
      schedule.flows[as_transfer(direction)] =
          tangles.sends.empty() ? schedule.flows[direction]
                                : flow_with({lists, setup.rank(), direction, false});
      if (tangles.has_repeats) schedule.uncopyable |= 1U << direction;
    }
  });
  schedule.lists = std::move(lists);
  schedule.uncopyable = setup.agree(schedule.uncopyable);
  return schedule;
}

}  // namespace gsnccl
