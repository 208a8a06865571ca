#include "plan/any_order.hpp"

#include "core/radix_sort.hpp"
#include "plan/flow_builder.hpp"
#include "plan/lists.hpp"

namespace gsnccl {
namespace {

// Only piles write the field, after all rows have read it. So the flow serves one array and two.
Flow piled_flow(const Schedule& schedule, int rank, ListSide sent, ListSide received) {
  struct Arrival {
    uint32_t entry;
    Place from;
  };
  FlowBuilder builder(schedule.peers.size());
  std::vector<Arrival> arrivals;
  for (size_t peer = 0; const auto& [other, list] : schedule.lists) {
    for (size_t k = 0; k < (list.*received).size(); ++k) {
      arrivals.push_back({(list.*received)[k], other == rank ? Place{kFieldRegion, (list.*sent)[k]}
                                                             : builder.next(inbox_region(peer))});
    }
    if (other == rank) continue;
    for (const uint32_t entry : list.*sent) {
      const Place from{kFieldRegion, entry};
      const Place to = builder.next(outbox_region(peer));
      builder.add(FlowBuilder::kAtSend, {{&from, 1}, {&to, 1}});
    }
    ++peer;
  }
  radix_sort(arrivals, &Arrival::entry);
  std::vector<Place> values;
  for (auto next = arrivals.begin(); next != arrivals.end();) {
    const Place target{kFieldRegion, next->entry};
    values = {{kOldRegion, target.index}};
    for (; next != arrivals.end() && next->entry == target.index; ++next)
      values.push_back(next->from);
    builder.add_pile(FlowBuilder::kAtWait, values, {&target, 1});
  }
  return std::move(builder).finish();
}

}  // namespace

void pile_lists(Schedule& schedule, int rank) {
  for (const Direction direction : {kForward, kTransposed}) {
    if ((schedule.uncopyable >> direction & 1) == 0) continue;
    ListSide sent = &PeerLists::send;
    ListSide received = &PeerLists::receive;
    if (direction == kTransposed) std::swap(sent, received);
    schedule.flows[direction] = schedule.flows[as_transfer(direction)] =
        std::make_shared<Flow>(piled_flow(schedule, rank, sent, received));
  }
}

}  // namespace gsnccl
