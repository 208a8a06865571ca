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

  // The protocols are those between the kernel and the transport.
  explicit WholeMessages(const RouteRequest& request, Protocol in = Protocol::kWhole,
                         Protocol out = Protocol::kWhole)
      : schedule_(request.schedule) {
    Layout layout(request.record);
    for (size_t r = 0; r < request.ranks.size(); ++r) {
      const uint32_t peer = pairs_.emplace_back(Pair{request.ranks[r], request.peers[r]}).peer;
      placements_.push_back(layout.add(schedule_.most_slots(inbox_region(peer)), in));
      placements_.push_back(layout.add(schedule_.most_slots(outbox_region(peer)), out));
    }
    if (in == Protocol::kFlagged) add_flags(layout, out == Protocol::kFlagged);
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
  // The outboxes share one. The inboxes' lie side by side, so that one read polls them all.
  void add_flags(Layout& layout, bool of_outboxes) {
    constexpr int64_t kFlagBytes = sizeof(uint64_t);
    const int64_t ours = layout.reserve(kFlagBytes);
    const int64_t theirs = layout.reserve(kFlagBytes * std::ssize(pairs_));
    for (size_t r = 0; r < pairs_.size(); ++r) {
      Placement &in = placements_[2 * r], &out = placements_[2 * r + 1];
      in.mark_offset = theirs + kFlagBytes * static_cast<int64_t>(r) - in.data;
      if (of_outboxes) out.mark_offset = ours - out.data;
    }
  }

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
