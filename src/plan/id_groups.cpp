#include "plan/id_groups.hpp"

#include <algorithm>
#include <utility>

#include "plan/equal_keys.hpp"

namespace gsnccl {
namespace {

// Counts this rank's copies of each |id|. The index of a group's last entry serves as its name.
class Census {
 public:
  Census(std::span<const int64_t> ids, bool zero_is_id, int rank)
      : ids_(ids), rank_(rank), equal_(ids.size(), [ids](size_t i) { return magnitude(ids[i]); }) {
    for (uint32_t i = 0; i < ids.size(); ++i) {
      if (ids[i] > 0) continue;
      if (ids[i] < 0) {
        require(ids[i] != INT64_MIN, "ids[", i, "] is ", ids[i], ", which has no absolute value");
        if (negatives_.empty()) negatives_ = large_vector<uint32_t>(ids.size());
        ++negatives_[equal_.last(i)];
      } else if (!zero_is_id) {
        left_alone_.resize(ids.size());
        left_alone_[i] = true;
        if (equal_.last(i) == i) equal_.leave_out(i);
      }
    }
  }

  Words holders() const {
    Words words = room_for_holders(equal_.groups());
    for (uint32_t group = 0; group < equal_.count(); ++group) {
      if (equal_.copies(group) > 0 && (left_alone_.empty() || !left_alone_[group])) {
        append(words, holder(group));
      }
    }
    return words;
  }

  // `groups.shared` is filled in already.
  void sort_into(IdGroups& groups) && {
    // Positions run through `local.members` first, and go on through `other_members`.
    const uint32_t locals = place_local_groups(groups);
    uint32_t places = locals;
    const auto for_each_other = [&](const auto& visit) {
      for (const auto holders : groups.shared.ids) visit(holders, holder_on(rank_, holders));
      for (const Holder& holder : groups.unshared_holders) visit(std::span(&holder, 1), holder);
    };
    for_each_other([&](auto /*holders*/, const Holder& own) {
      equal_.place(own.entry, std::exchange(places, places + own.copies));
    });

    groups.left_alone = std::move(left_alone_);
    groups.local.members = large_vector<uint32_t>(locals);
    groups.other_members = large_vector<uint32_t>(places - locals);
    std::move(equal_).list_members(
        [&](uint32_t at) -> uint32_t& {
          return at < locals ? groups.local.members[at] : groups.other_members[at - locals];
        },
        [&](uint32_t i) { return negatives_.empty() ? i : i | (ids_[i] < 0 ? kNegative : 0); });

    groups.others.reserve(groups.shared.ids.size() + groups.unshared_holders.size());
    std::span<const uint32_t> members = groups.other_members;
    for_each_other([&](std::span<const Holder> holders, const Holder& own) {
      groups.others.push_back({holders, members.first(own.copies)});
      members = members.subspan(own.copies);
    });
  }

 private:
  static uint64_t magnitude(int64_t id) { return id < 0 ? -static_cast<uint64_t>(id) : id; }

  // Sets aside the unshared groups that Groups cannot hold. Returns the number of local members.
  uint32_t place_local_groups(IdGroups& groups) {
    for (const auto holders : groups.shared.ids) {
      const uint32_t group = holder_on(rank_, holders).entry;
      equal_.leave_out(group);
      if (!negatives_.empty()) negatives_[group] = 0;
    }
    uint32_t members = 0;
    for (uint32_t group = 0; group < equal_.count(); ++group) {
      const uint32_t copies = equal_.copies(group);
      const uint32_t negatives = negatives_in(group);
      if (copies + negatives < 2) continue;
      if (copies > kRun || negatives == copies) {
        groups.unshared_holders.push_back(holder(group));
      } else {
        groups.local.sizes.push_back(static_cast<uint8_t>(copies));
        groups.local.has_negatives |= negatives > 0;
        equal_.place(group, std::exchange(members, members + copies));
      }
    }
    groups.local.sizes.shrink_to_fit();
    return members;
  }

  uint32_t negatives_in(uint32_t group) const { return negatives_.empty() ? 0 : negatives_[group]; }

  Holder holder(uint32_t group) const {
    const uint32_t copies = equal_.copies(group);
    return {magnitude(ids_[group]), rank_, group, copies, copies - negatives_in(group)};
  }

  std::span<const int64_t> ids_;
  int rank_;
  EqualKeys equal_;
  std::vector<uint32_t> negatives_;  // per group; empty if no id is negative
  std::vector<bool> left_alone_;
};

// Makes the members negative, but for the first positive one if `keep` is set.
void negate(std::span<uint32_t> members, bool keep) {
  for (uint32_t& member : members) {
    if (member < kNegative && !std::exchange(keep, false)) member |= kNegative;
  }
}

// Leaves one of an id's holders one positive copy, and the others none.
void choose_among(std::span<Holder> holders) {
  const size_t chosen = pick_by_hash(holders[0].id, std::ranges::count_if(holders, positives));
  for (size_t candidate = 0; Holder& holder : holders) {
    if (positives(holder) > 0) holder.detail = candidate++ == chosen ? 1 : 0;
  }
}

}  // namespace

int FlowGroup::owner() const {
  const auto positive = std::ranges::find_if(holders, positives);
  return positive != holders.end() ? positive->rank : holders[0].rank;
}

bool IdGroups::signs_matter() const {
  const auto has_negatives = [](const Holder& holder) { return positives(holder) < holder.copies; };
  return std::ranges::any_of(shared.holders, has_negatives) ||
         std::ranges::any_of(unshared_holders, has_negatives);
}

void IdGroups::keep_one_positive(int rank) {
  std::span<uint32_t> members = local.members;
  for (const uint8_t size : local.sizes) {
    negate(std::exchange(members, members.subspan(size)).first(size), true);
  }
  local.has_negatives = !local.sizes.empty();

  std::span<Holder> holders = shared.holders;
  for (const auto id : shared.ids) {
    choose_among(std::exchange(holders, holders.subspan(id.size())).first(id.size()));
  }
  for (Holder& holder : unshared_holders) choose_among({&holder, 1});
  members = other_members;
  for (const FlowGroup& group : others) {
    const Holder& own = holder_on(rank, group.holders);
    negate(std::exchange(members, members.subspan(own.copies)).first(own.copies),
           positives(own) > 0);
  }
}

IdGroups group_ids(Setup& setup, std::span<const int64_t> ids, bool zero_is_id) {
  std::optional<Census> census;
  Words own;
  setup.attempt([&] {
    census.emplace(ids, zero_is_id, setup.rank());
    if (setup.ranks() > 1) own = census->holders();
  });
  IdGroups groups;
  groups.shared = find_holders(setup, std::move(own));
  setup.attempt([&] { std::move(*census).sort_into(groups); });
  return groups;
}

}  // namespace gsnccl
