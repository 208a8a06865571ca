#pragma once

#include "transport/transport.hpp"

namespace gsnccl {

// An inbox and an outbox for each of a route's peers, for messages that travel whole.
class WholeMessages {
 public:
  struct Pair {
    int rank;
    uint32_t peer;
    std::span<char> out, in;
  };

  // With kPolled, the transport itself turns whole messages into polled words and back.
  explicit WholeMessages(const RouteRequest& request, Protocol protocol = Protocol::kWhole)
      : schedule_(request.schedule) {
    Layout layout(request.record);
    for (size_t r = 0; r < request.ranks.size(); ++r) {
      const uint32_t peer = pairs_.emplace_back(Pair{request.ranks[r], request.peers[r]}).peer;
      for (const uint32_t region : {inbox_region(peer), outbox_region(peer)}) {
        placements_.push_back(layout.add(schedule_.most_slots(region), protocol));
      }
    }
    bytes_ = layout.bytes();
  }

  int64_t bytes() const { return bytes_; }

  // Puts them in `memory`, which has that many bytes.
  void place(char* memory, std::vector<Port>& ports) {
    memory_ = memory;
    for (size_t r = 0; r < pairs_.size(); ++r) {
      ports[inbox_region(pairs_[r].peer)] = port(r, 0);
      ports[outbox_region(pairs_[r].peer)] = port(r, 1);
    }
  }

  // What must be moved for a call.
  std::span<const Pair> of(const Call& call) { return of(call.direction, call.record); }
  std::span<const Pair> of(Direction direction, uint32_t record) {
    const std::vector<uint32_t>& slots = schedule_.flows[direction]->slots;
    for (size_t r = 0; r < pairs_.size(); ++r) {
      pairs_[r].in = port(r, 0).message(slots[inbox_region(pairs_[r].peer)], record);
      pairs_[r].out = port(r, 1).message(slots[outbox_region(pairs_[r].peer)], record);
    }
    return pairs_;
  }

 private:
  Port port(size_t r, size_t side) const {
    return placements_[2 * r + side].in(memory_, pairs_[r].rank);
  }

  const Schedule& schedule_;
  std::vector<Pair> pairs_;
  std::vector<Placement> placements_;
  int64_t bytes_ = 0;
  char* memory_ = nullptr;
};

}  // namespace gsnccl
