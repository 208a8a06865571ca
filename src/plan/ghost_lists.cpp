#include <algorithm>

#include "plan/equal_keys.hpp"
#include "plan/ghosts.hpp"
#include "plan/holders.hpp"

namespace gsnccl {
namespace {

// Sorts entries into owned ones and ghosts. A Holder's `detail` is the owner that its rank names.
class GhostCensus {
 public:
  GhostCensus(std::span<const int64_t> ids, const int32_t* owners, int rank, int ranks)
      : ids_(ids),
        owners_(owners),
        rank_(rank),
        equal_(ids.size(), [ids](size_t i) { return static_cast<uint64_t>(ids[i]); }),
        first_(large_vector<uint32_t>(ids.size())) {
    for (uint32_t i = equal_.count(); i-- > 0;) {
      const uint32_t last = equal_.last(i);
      first_[last] = i;
      if (owners == nullptr) continue;
      require(owners[i] >= 0 && owners[i] < ranks, "owners[", i, "] is ", owners[i], " for id ",
              ids[i], ", but ranks run from 0 to ", ranks - 1);
      require(owners[i] == owners[last], "id ", ids[i], " has two owners: owners[", i, "] is ",
              owners[i], " and owners[", last, "] is ", owners[last]);
    }
  }

  Words holders() const {
    Words words = room_for_holders(equal_.groups());
    for (uint32_t last = 0; last < equal_.count(); ++last) {
      if (const uint32_t copies = equal_.copies(last); copies > 0) {
        append(words,
               Holder{static_cast<uint64_t>(ids_[last]), rank_, last, copies, named_owner(last)});
      }
    }
    return words;
  }

  Lists connect(const SharedIds& shared) && {
    const int64_t sent = values_sent(shared);
    require(sent <= kMaxEntries, "this rank's ids have ", sent, " ghosts: the limit is ",
            kMaxEntries);
    Lists lists;
    std::vector<Ghost> ghosts;
    for (const auto holders : shared.ids) {
      const Holder& own = holder_on(rank_, holders);
      if (const int owner = owner_among(holders); owner != rank_) {
        std::vector<uint32_t>& receive = lists[owner].receive;
        first_[own.entry] = kGhost | static_cast<uint32_t>(ghosts.size());
        ghosts.push_back({&receive, receive.size()});
        receive.resize(receive.size() + own.copies);
        continue;
      }
      for (const Holder& holder : holders) {
        if (holder.rank == rank_) continue;
        std::vector<uint32_t>& send = lists[holder.rank].send;
        send.insert(send.end(), holder.copies, first_[own.entry]);
      }
    }
    PeerLists repeats = list_entries(ghosts);
    if (!repeats.send.empty()) lists[rank_] = std::move(repeats);
    return lists;
  }

 private:
  // For an id that another rank owns: the place in a receive list for its next entry.
  struct Ghost {
    std::vector<uint32_t>* receive;
    size_t at;
  };
  static constexpr uint32_t kGhost = 1U << 31;

  uint32_t named_owner(uint32_t entry) const { return owners_ != nullptr ? owners_[entry] : rank_; }

  [[noreturn]] static void refuse_orphan(int64_t id, int holder, int owner) {
    fail(GSNCCL_ERROR_ARGUMENT, "id ", id, " is a ghost on rank ", holder, ", but its owner, rank ",
         owner, ", does not have it");
  }

  int owner_among(std::span<const Holder> holders) const {
    if (owners_ == nullptr) return holders[pick_by_hash(holders[0].id, holders.size())].rank;
    const auto id = static_cast<int64_t>(holders[0].id);
    const auto owner = static_cast<int>(holders[0].detail);
    for (const Holder& holder : holders) {
      require(holder.detail == holders[0].detail, "id ", id, " has two owners: rank ",
              holders[0].rank, " names rank ", owner, ", and rank ", holder.rank, " names rank ",
              holder.detail);
    }
    if (!std::ranges::binary_search(holders, owner, {}, &Holder::rank)) {
      refuse_orphan(id, holders[0].rank, owner);
    }
    return owner;
  }

  int64_t values_sent(const SharedIds& shared) const {
    auto values = static_cast<int64_t>(equal_.count() - equal_.groups());
    for (const auto holders : shared.ids) {
      const uint32_t own = holder_on(rank_, holders).copies;
      values += owner_among(holders) == rank_ ? copies_in(holders) - own : 1 - int64_t{own};
    }
    return values;
  }

  // Fills in the ghosts' entries. Returns the rank's message to itself: on the owner, an id's later
  // entries are ghosts of its first.
  PeerLists list_entries(std::span<Ghost> ghosts) const {
    const size_t room = equal_.count() - equal_.groups() + 1;
    PeerLists repeats{large_vector<uint32_t>(room), large_vector<uint32_t>(room)};
    size_t size = 0;
    for (uint32_t i = 0; i < equal_.count(); ++i) {
      const uint32_t first = first_[equal_.last(i)];
      if (first >= kGhost) {
        Ghost& ghost = ghosts[first - kGhost];
        (*ghost.receive)[ghost.at++] = i;
        continue;
      }
      const auto owner = static_cast<int>(named_owner(i));
      if (owner != rank_) refuse_orphan(ids_[i], rank_, owner);
      // Always stored, and kept only for a repeat, because a branch would be hard to predict.
      repeats.send[size] = first;
      repeats.receive[size] = i;
      size += first < i ? 1 : 0;
    }
    for (auto* list : {&repeats.send, &repeats.receive}) {
      list->resize(size);
      if (size + 1 < room) list->shrink_to_fit();
    }
    return repeats;
  }

  std::span<const int64_t> ids_;
  const int32_t* owners_;
  int rank_;
  EqualKeys equal_;
  std::vector<uint32_t> first_;  // at an id's last entry: its first, or kGhost | its Ghost's index
};

}  // namespace

Lists ghost_lists(Setup& setup, std::span<const int64_t> ids, const int32_t* owners) {
  const bool some_give_owners = setup.agree(owners != nullptr && !ids.empty() ? 1 : 0) != 0;
  std::optional<GhostCensus> census;
  Words own;
  setup.attempt([&] {
    require(owners != nullptr || ids.empty() || !some_give_owners,
            "owners is NULL, but another rank gives owners");
    census.emplace(ids, owners, setup.rank(), setup.ranks());
    if (setup.ranks() > 1) own = census->holders();
  });
  // Or the ids of a rank that has failed would be reported as missing.
  setup.agree();
  const SharedIds shared = find_holders(setup, std::move(own));
  Lists lists;
  setup.attempt([&] { lists = std::move(*census).connect(shared); });
  return lists;
}

}  // namespace gsnccl
