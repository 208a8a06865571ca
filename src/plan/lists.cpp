#include "plan/lists.hpp"

#include <queue>

#include "core/large_vector.hpp"
#include "plan/flow_builder.hpp"
#include "plan/list_uses.hpp"

namespace gsnccl {
namespace {

// Builds one direction's Flow. What a rank sends to itself is LOOPED, and is read at the wait.
class ListFlow {
 public:
  static Flow build(const Lists& lists, int rank, const Side& sent, const Side& received) {
    ListFlow flow(lists, rank, sent, received);
    for (Uses uses = sent.uses; !uses.empty();) flow.add_reads(take(uses, uses[0].entry));
    for (Uses uses = received.uses; !uses.empty();) flow.add_write(take(uses, uses[0].entry));
    return std::move(flow.builder_).finish();
  }

 private:
  using Uses = std::span<const Use>;
  static constexpr uint32_t kInScratch = 1U << 31;

  ListFlow(const Lists& lists, int rank, const Side& sent, const Side& received)
      : below_(std::distance(lists.begin(), lists.lower_bound(rank))),
        above_(below_ + lists.count(rank)),
        builder_(lists.size() - lists.count(rank)) {
    for (size_t peer = 0; const auto& [other, list] : lists) {
      if (other == rank) {
        looped_ = with_room_for<uint32_t>((list.*sent.which).size());
        looped_ = list.*sent.which;
      } else {
        builder_.next(outbox_region(peer), (list.*sent.which).size());
        builder_.next(inbox_region(peer++), (list.*received.which).size());
      }
    }
  }

  bool is_looped(const Use& use) const { return use.peer >= below_ && use.peer < above_; }
  size_t peer_of(const Use& use) const {
    return use.peer < below_ ? use.peer : use.peer - (above_ - below_);
  }
  Place outbox_of(const Use& use) const { return {outbox_region(peer_of(use)), use.slot}; }

  // Adds the rows that read an entry. If the entry is also written, these rows pass its old value
  // on through scratch slots. The writing row waits for that value, and so runs after all reads.
  void add_reads(Uses sends) {
    const Place field{kFieldRegion, sends[0].entry};
    if (!sends[0].both) {
      // A row for each slot, so that all of a message's rows have one shape and fill it in runs.
      for (const Use& use : sends) {
        if (is_looped(use)) continue;
        const Place slot = outbox_of(use);
        builder_.add(FlowBuilder::kAtSend, {{&field, 1}, {&slot, 1}});
      }
      return;
    }

    Place own = field;
    targets_.clear();
    for (const Use& use : sends) {
      if (!is_looped(use)) targets_.push_back(outbox_of(use));
    }
    if (!targets_.empty()) {
      targets_.push_back(own = builder_.next(kScratchRegion));
      builder_.add(FlowBuilder::kAtSend, {{&field, 1}, targets_});
    }

    targets_.clear();
    for (const Use& use : sends) {
      if (!is_looped(use)) continue;
      looped_[use.slot] = kInScratch | targets_.emplace_back(builder_.next(kScratchRegion)).index;
    }
    if (!targets_.empty()) {
      const std::array guarded{own, field};  // waits for the send's read, and reads afresh
      const uint32_t guards = own.region == kScratchRegion ? 1 : 0;
      targets_.push_back(own = builder_.next(kScratchRegion));
      builder_.add(FlowBuilder::kAtWait,
                   {Places(guarded).last(1 + guards), targets_, guards, guards});
    }
    own_values_.push(own);
  }

  // Folds an entry's new value: lower ranks, its own value and looped ones, and then higher ranks.
  void add_write(Uses receives) {
    const Place field{kFieldRegion, receives[0].entry};
    Place own = field;
    if (receives[0].both) {
      own = own_values_.front();
      own_values_.pop();
    }
    // With one value received, a copy takes it and not the entry's own.
    const uint32_t copied = receives[0].peer >= below_ ? 1 : 0;

    partials_.clear();
    while (!receives.empty() && receives[0].peer < below_) add_partial(receives);
    values_ = {own};
    for (; !receives.empty() && receives[0].peer < above_; receives = receives.subspan(1)) {
      const uint32_t at = looped_[receives[0].slot];
      values_.push_back({at >= kInScratch ? kScratchRegion : kFieldRegion, at & ~kInScratch});
    }
    if (partials_.empty() && receives.empty()) {
      return builder_.add(FlowBuilder::kAtWait, {values_, {&field, 1}, 0, copied});
    }
    partials_.push_back(builder_.fold(values_));
    while (!receives.empty()) add_partial(receives);
    builder_.add(FlowBuilder::kAtWait, {partials_, {&field, 1}, 0, copied});
  }

  // Folds what the first peer in `uses` sends into one partial result, and drops those uses.
  void add_partial(Uses& uses) {
    values_.clear();
    const Use& first = uses[0];
    for (; !uses.empty() && uses[0].peer == first.peer; uses = uses.subspan(1)) {
      values_.push_back({inbox_region(peer_of(first)), uses[0].slot});
    }
    partials_.push_back(builder_.fold(values_));
  }

  size_t below_, above_;  // this rank's own list, if any, is at [below_, above_) in Lists
  FlowBuilder builder_;
  std::vector<uint32_t> looped_;  // per looped value: its entry, or kInScratch and its slot
  std::queue<Place> own_values_;  // the old values of entries that are both read and written
  std::vector<Place> targets_, values_, partials_;  // reused from row to row
};

}  // namespace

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
    Side send(lists, &PeerLists::send);
    Side receive(lists, &PeerLists::receive);
    schedule.notes = compare_sides(lists, setup.rank(), send, receive);
    const auto add_flow = [&](Direction direction, const Side& sent, const Side& received) {
      if (received.entries < received.uses.size()) schedule.uncopyable |= 1U << direction;
      schedule.flows[direction] =
          std::make_shared<Flow>(ListFlow::build(lists, setup.rank(), sent, received));
    };
    add_flow(kForward, send, receive);
    add_flow(kTransposed, receive, send);
  });
  schedule.lists = std::move(lists);
  schedule.uncopyable = setup.agree(schedule.uncopyable);
  return schedule;
}

}  // namespace gsnccl
