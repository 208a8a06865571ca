#include "plan/ids.hpp"

#include <algorithm>
#include <set>

#include "plan/flow_builder.hpp"
#include "plan/id_groups.hpp"

namespace gsnccl {
namespace {

// The directions in which a copy would give a member of the group two sources.
uint64_t uncopyable(int64_t copies, int64_t positive) {
  return (positive > 1 ? 1U << kForward : 0) |
         (copies > 1 && positive > 0 ? 1U << kTransposed : 0) | (copies > 1 ? 1U << kSymmetric : 0);
}

uint64_t uncopyable(const IdGroups& groups) {
  uint64_t directions = 0;
  const uint32_t* members = groups.local.members.data();
  for (const uint8_t size : groups.local.sizes) {
    if ((directions & 1U << kForward) != 0) break;  // the strictest, which implies the others
    directions |= uncopyable(
        size, std::count_if(members, members + size, [](uint32_t m) { return m < kNegative; }));
    members += size;
  }
  for (const FlowGroup& group : groups.others) {
    directions |= uncopyable(copies_in(group.holders), sources_in(group.holders, false));
  }
  return directions;
}

std::vector<int> peers_of(const IdGroups& groups, int rank) {
  std::set<int> peers;
  for (const Holder& holder : groups.shared.holders) peers.insert(holder.rank);
  peers.erase(rank);
  return {peers.begin(), peers.end()};
}

std::vector<Note> notes_of(const IdGroups& groups) {
  std::vector<Note> notes;
  notes.reserve(groups.other_members.size());
  for (const FlowGroup& group : groups.others) {
    const int owner = group.owner();
    const int64_t copies = copies_in(group.holders);
    for (const uint32_t member : group.members) {
      notes.push_back({member & ~kNegative, group.holders.size() > 1, owner, copies});
    }
  }
  return notes;
}

// Builds one direction's Flow. Each rank folds its own copies, and sends that to all other holders.
// For a pile it sends the copies themselves.
class IdFlow {
 public:
  IdFlow(int rank, const std::vector<int>& peers, Direction direction, bool any_partition)
      : rank_(rank),
        peers_(peers),
        direction_(direction),
        any_partition_(any_partition),
        builder_(peers.size()) {}

  void add(const FlowGroup& group) {
    sources_.clear();
    targets_.clear();
    for (const uint32_t member : group.members) {
      const Place place{kFieldRegion, member & ~kNegative};
      if (member < kNegative || direction_ != kForward) sources_.push_back(place);
      if (member < kNegative || direction_ != kTransposed) targets_.push_back(place);
    }

    if (any_partition_ && sources_in(group.holders, direction_ != kForward) >= kFewestPiled)
      return add_pile(group.holders);

    outboxes_.clear();
    partials_.clear();
    size_t own_position = 0;
    for (const Holder& holder : group.holders) {
      if (holder.rank == rank_) {
        own_position = partials_.size();
        continue;
      }
      const size_t peer = peer_of(holder);
      const bool contributes = positives(holder) > 0 || direction_ != kForward;
      if (receives(holder) && !sources_.empty())
        outboxes_.push_back(builder_.next(outbox_region(peer)));
      if (contributes && !targets_.empty()) partials_.push_back(builder_.next(inbox_region(peer)));
    }

    // A lone source gets no folded result, so the caller may overwrite it once it is sent.
    if (sources_.size() == 1 && partials_.empty()) {
      std::erase_if(targets_,
                    [&](const Place& target) { return target.index == sources_[0].index; });
    }

    // The partial result that the peers get is the one that this rank folds too.
    if (!outboxes_.empty()) {
      if (!targets_.empty()) outboxes_.push_back(builder_.next(kScratchRegion));
      builder_.add(FlowBuilder::kAtSend, {sources_, outboxes_});
      sources_ = {outboxes_.back()};
    }
    if (targets_.empty()) return;
    if (!partials_.empty() && !sources_.empty()) {
      partials_.insert(partials_.begin() + static_cast<ptrdiff_t>(own_position),
                       builder_.fold(sources_));
    }
    builder_.add(FlowBuilder::kAtWait, {partials_.empty() ? sources_ : partials_, targets_, 0, 0,
                                        sources_in(group.holders, direction_ != kForward)});
  }

  Flow build() && { return std::move(builder_).finish(); }

 private:
  size_t peer_of(const Holder& holder) const {
    return std::ranges::lower_bound(peers_, holder.rank) - peers_.begin();
  }
  bool receives(const Holder& holder) const {
    return positives(holder) > 0 || direction_ != kTransposed;
  }

  void add_pile(std::span<const Holder> holders) {
    bool sends = false;
    for (const Place& source : sources_) {
      outboxes_.clear();
      for (const Holder& holder : holders) {
        if (holder.rank != rank_ && receives(holder))
          outboxes_.push_back(builder_.next(outbox_region(peer_of(holder))));
      }
      sends = !outboxes_.empty();
      if (sends) builder_.add(FlowBuilder::kAtSend, {{&source, 1}, outboxes_});
    }
    if (targets_.empty()) return;
    for (const Holder& holder : holders) {
      if (holder.rank == rank_) continue;
      for (int64_t k = sources_in({&holder, 1}, direction_ != kForward); k > 0; --k)
        sources_.push_back(builder_.next(inbox_region(peer_of(holder))));
    }
    builder_.add_pile(sends ? FlowBuilder::kAtSend : FlowBuilder::kAtWait, sources_, targets_);
  }

  int rank_;
  const std::vector<int>& peers_;
  Direction direction_;
  bool any_partition_;
  FlowBuilder builder_;
  std::vector<Place> sources_, targets_, outboxes_, partials_;  // reused from group to group
};

}  // namespace

Schedule schedule_ids(Setup& setup, std::span<const int64_t> ids,
                      const gsnccl_plan_config& config) {
  IdGroups groups = group_ids(setup, ids, config.zero_is_id != 0);
  Schedule schedule;
  schedule.count = std::ssize(ids);
  setup.attempt([&] {
    if (config.unique != 0) groups.keep_one_positive(setup.rank());
    schedule.peers = peers_of(groups, setup.rank());
    schedule.notes = notes_of(groups);
    schedule.uncopyable = uncopyable(groups);
    for (const Direction direction : {kForward, kTransposed, kSymmetric}) {
      if (direction != kForward && !groups.signs_matter()) {
        schedule.flows[direction] = schedule.flows[kForward];
        continue;
      }
      IdFlow flow(setup.rank(), schedule.peers, direction, config.any_partition != 0);
      for (const FlowGroup& group : groups.others) flow.add(group);
      schedule.flows[direction] = std::make_shared<Flow>(std::move(flow).build());
    }
    schedule.groups = std::move(groups.local);
    schedule.id_groups = std::make_shared<IdGroups>(std::move(groups));
  });
  schedule.uncopyable = setup.agree(schedule.uncopyable);
  return schedule;
}

}  // namespace gsnccl
