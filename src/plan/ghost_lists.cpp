#include <algorithm>

#include "plan/claims.hpp"
#include "plan/equal_keys.hpp"
#include "plan/ghosts.hpp"
#include "plan/holders.hpp"
#include "plan/requests.hpp"

namespace gsnccl {
namespace {

// Finds the first entry of each id. `asked` are further ids, which count as entries after the
// rank's.
class FirstEntries {
 public:
  FirstEntries(std::span<const int64_t> ids, std::span<const uint64_t> asked)
      : equal_(ids.size() + asked.size(),
               [&](size_t i) {
                 return i < ids.size() ? static_cast<uint64_t>(ids[i]) : asked[i - ids.size()];
               }),
        first_(large_vector<uint32_t>(equal_.count())),
        count_(static_cast<uint32_t>(ids.size())) {
    for (uint32_t i = equal_.count(); i-- > 0;) first_[equal_.last(i)] = i;
  }

  const EqualKeys& equal() const { return equal_; }
  uint32_t& of(uint32_t entry) { return first_[equal_.last(entry)]; }

  // Adds the rank's message to itself: on the owner, an id's later entries are ghosts of its first.
  // `is_remote(entry, of(entry))` says whether another rank owns an entry. It sees them in order.
  template <class IsRemote>
  void add_repeats(int rank, const IsRemote& is_remote, Lists& lists) {
    const size_t room = equal_.count() - equal_.groups() + 1;
    PeerLists repeats{large_vector<uint32_t>(room), large_vector<uint32_t>(room)};
    size_t size = 0;
    for (uint32_t i = 0; i < count_; ++i) {
      const uint32_t first = of(i);
      if (is_remote(i, first)) continue;
      // Always stored, and kept only for a repeat, because a branch would be hard to predict.
      repeats.send[size] = first;
      repeats.receive[size] = i;
      size += first < i ? 1 : 0;
    }
    for (auto* list : {&repeats.send, &repeats.receive}) {
      list->resize(size);
      if (size + 1 < room) list->shrink_to_fit();
    }
    if (size > 0) lists[rank] = std::move(repeats);
  }

 private:
  EqualKeys equal_;
  std::vector<uint32_t> first_;  // at the index of an id's last entry
  uint32_t count_;
};

// ---- Owners that the caller names: each rank asks the owners for its ghosts ----

Requests list_ghosts(std::span<const int64_t> ids, const int32_t* owners, int rank, int ranks,
                     Lists& lists) {
  for (uint32_t i = 0; i < ids.size(); ++i) {
    if (owners[i] == rank) continue;
    require(owners[i] >= 0 && owners[i] < ranks, "owners[", i, "] is ", owners[i], " for id ",
            ids[i], ", but ranks run from 0 to ", ranks - 1);
    lists[owners[i]].receive.push_back(i);
  }
  Requests requests;
  for (const auto& [owner, list] : lists) {
    Words& words = requests[owner] = with_room_for<uint64_t>(list.receive.size());
    for (const uint32_t entry : list.receive) words.push_back(ids[entry]);
  }
  return requests;
}

FirstEntries look_up(std::span<const int64_t> ids, const int32_t* owners,
                     const Requests& requests) {
  Words asked;
  for (const auto& [holder, words] : requests)
    asked.insert(asked.end(), words.begin(), words.end());
  require(ids.size() + asked.size() <= kMaxEntries, "this rank has ", ids.size(), " entries and ",
          asked.size(), " ghosts on other ranks: the limit for both together is ", kMaxEntries);
  FirstEntries firsts(ids, asked);
  for (uint32_t i = 0; i < ids.size(); ++i) {
    const uint32_t first = firsts.of(i);
    require(owners[i] == owners[first], "id ", ids[i], " has two owners: owners[", first, "] is ",
            owners[first], " and owners[", i, "] is ", owners[i]);
  }
  return firsts;
}

Lists ask_owners(Setup& setup, std::span<const int64_t> ids, const int32_t* owners) {
  const int rank = setup.rank();
  Lists lists;
  Requests requests;
  setup.attempt([&] {
    require(owners != nullptr || ids.empty(), "owners is NULL, but another rank gives owners");
    requests = list_ghosts(ids, owners, rank, setup.ranks(), lists);
  });
  requests = deliver(setup, std::move(requests));
  std::optional<FirstEntries> firsts;
  std::vector<uint8_t> owned;
  setup.attempt([&] {
    firsts = look_up(ids, owners, requests);
    owned.resize(ids.size());
    for (uint32_t i = 0; i < ids.size(); ++i) owned[i] = owners[i] == rank && firsts->of(i) == i;
  });
  // A rank that contradicts itself is the cause of whatever the others would find.
  setup.agree();
  refuse_double_claims(setup, ids, owned);
  setup.attempt([&] {
    for (auto asked = static_cast<uint32_t>(ids.size()); const auto& [holder, words] : requests) {
      std::vector<uint32_t>& send = lists[holder].send = with_room_for<uint32_t>(words.size());
      for (const uint64_t word : words) {
        const auto id = static_cast<int64_t>(word);
        const uint32_t first = send.emplace_back(firsts->of(asked++));
        require(first < ids.size(), "id ", id, " is a ghost on rank ", holder,
                ", but its owner, rank ", rank, ", does not have it");
        require(owners[first] == rank, "id ", id, " has two owners: rank ", holder, " names rank ",
                rank, ", and rank ", rank, " names rank ", owners[first]);
      }
    }
    firsts->add_repeats(rank, [&](uint32_t i, uint32_t) { return owners[i] != rank; }, lists);
  });
  return lists;
}

// ---- Owners that we choose: all holders of an id must learn of each other ----

Words holders_of(std::span<const int64_t> ids, const EqualKeys& equal, int rank) {
  Words words = room_for_holders(equal.groups());
  for (uint32_t last = 0; last < equal.count(); ++last) {
    if (const uint32_t copies = equal.copies(last); copies > 0) {
      append(words, Holder{static_cast<uint64_t>(ids[last]), rank, last, copies, 0});
    }
  }
  return words;
}

int owner_among(std::span<const Holder> holders) {
  return holders[pick_by_hash(holders[0].id, holders.size())].rank;
}

void check_values_sent(const EqualKeys& equal, const SharedIds& shared, int rank) {
  auto sent = static_cast<int64_t>(equal.count() - equal.groups());
  for (const auto holders : shared.ids) {
    const uint32_t own = holder_on(rank, holders).copies;
    sent += owner_among(holders) == rank ? copies_in(holders) - own : 1 - int64_t{own};
  }
  require(sent <= kMaxEntries, "this rank's ids have ", sent, " ghosts: the limit is ",
          kMaxEntries);
}

Lists connect(FirstEntries firsts, const SharedIds& shared, int rank) {
  check_values_sent(firsts.equal(), shared, rank);
  // For an id that another rank owns: the place in a receive list for its next entry. The index of
  // this, plus kGhost, replaces the id's first entry.
  struct Ghost {
    std::vector<uint32_t>* receive;
    size_t at;
  };
  constexpr uint32_t kGhost = 1U << 31;
  std::vector<Ghost> ghosts;
  Lists lists;
  for (const auto holders : shared.ids) {
    const Holder& own = holder_on(rank, holders);
    if (const int owner = owner_among(holders); owner != rank) {
      std::vector<uint32_t>& receive = lists[owner].receive;
      firsts.of(own.entry) = kGhost + static_cast<uint32_t>(ghosts.size());
      ghosts.push_back({&receive, receive.size()});
      receive.resize(receive.size() + own.copies);
      continue;
    }
    for (const Holder& holder : holders) {
      if (holder.rank == rank) continue;
      std::vector<uint32_t>& send = lists[holder.rank].send;
      send.insert(send.end(), holder.copies, firsts.of(own.entry));
    }
  }
  const auto list_if_remote = [&](uint32_t entry, uint32_t first) {
    if (first < kGhost) return false;
    Ghost& ghost = ghosts[first - kGhost];
    (*ghost.receive)[ghost.at++] = entry;
    return true;
  };
  firsts.add_repeats(rank, list_if_remote, lists);
  return lists;
}

Lists choose_owners(Setup& setup, std::span<const int64_t> ids) {
  std::optional<FirstEntries> firsts;
  Words own;
  setup.attempt([&] {
    firsts = FirstEntries(ids, {});
    if (setup.ranks() > 1) own = holders_of(ids, firsts->equal(), setup.rank());
  });
  const SharedIds shared = find_holders(setup, std::move(own));
  Lists lists;
  setup.attempt([&] { lists = connect(std::move(*firsts), shared, setup.rank()); });
  return lists;
}

}  // namespace

Lists ghost_lists(Setup& setup, std::span<const int64_t> ids, const int32_t* owners) {
  const bool some_give_owners = setup.agree(owners != nullptr && !ids.empty() ? 1 : 0) != 0;
  return some_give_owners ? ask_owners(setup, ids, owners) : choose_owners(setup, ids);
}

}  // namespace gsnccl
