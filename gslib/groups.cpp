#include "groups.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "entry.hpp"

namespace gsnccl::gslib {
namespace {

// Whether this rank is chosen for each of its ids. The holders of an id halve their range of ranks
// together, and count in each round who is in the lower half.
std::vector<bool> choose(const std::vector<int64_t>& ids, const Comm& comm) {
  std::vector<bool> in_range(ids.size(), true);
  if (comm.ranks == 1) return in_range;
  const Plan plan(shared_comm(comm), std::ssize(ids), ids.data());
  const auto count_if = [&](bool counted) {
    std::vector<int32_t> counts(ids.size());
    for (size_t i = 0; i < ids.size(); ++i) counts[i] = counted && in_range[i] ? 1 : 0;
    const gsnccl_field field{.data = counts.data(), .count = std::ssize(ids), .type = GSNCCL_I32};
    check(gsnccl_apply(plan.get(), &field, 1, GSNCCL_ADD, nullptr));
    return counts;
  };
  std::vector<int32_t> place = count_if(true);
  for (size_t i = 0; i < ids.size(); ++i) place[i] = static_cast<int32_t>(ids[i] % place[i]);
  for (unsigned bit = std::bit_floor(comm.ranks - 1); bit != 0; bit >>= 1) {
    const bool is_lower = (comm.rank & bit) == 0;
    const std::vector<int32_t> lower = count_if(is_lower);
    for (size_t i = 0; i < ids.size(); ++i) {
      const bool wants_lower = place[i] < lower[i];
      if (!wants_lower) place[i] -= lower[i];
      if (wants_lower != is_lower) in_range[i] = false;
    }
  }
  return in_range;
}

}  // namespace

Groups::Groups(std::span<const int64_t> ids) {
  // Twice the magnitude, and 1 for a flag.
  std::vector<std::pair<uint64_t, uint32_t>> keyed;
  for (uint32_t i = 0; i < ids.size(); ++i) {
    const auto id = static_cast<uint64_t>(ids[i]);
    if (id != 0) keyed.emplace_back(ids[i] < 0 ? -id * 2 + 1 : id * 2, i);
  }
  std::ranges::sort(keyed);
  entries_.reserve(keyed.size());
  for (size_t k = 0, first = 0; k < keyed.size(); ++k) {
    const auto [key, entry] = keyed[k];
    if (k == 0 || key / 2 != keyed[first].first / 2) {
      first = k;
      sizes_.emplace_back();
    }
    entries_.push_back(entry);
    ++sizes_.back().all;
    if (key % 2 == 0) ++sizes_.back().unflagged;
    if (sizes_.back().unflagged > 0) continue;
    ghosts_.push_back(entry);
    if (k != first) repeated_ghosts_.push_back({keyed[first].second, entry});
  }
  std::ranges::sort(ghosts_);
  std::ranges::sort(repeated_ghosts_, {}, &Repeat::later);
}

void make_unique(std::span<int64_t> ids, const Comm& comm) {
  std::vector<uint32_t> firsts;
  std::vector<int64_t> held;
  Groups(ids).for_each([&](Groups::Group group) {
    if (group.unflagged == 0) return;
    firsts.push_back(group.entries[0]);
    held.push_back(ids[group.entries[0]]);
  });
  const std::vector<bool> chosen = choose(held, comm);
  for (int64_t& id : ids) id = id > 0 ? -id : id;
  for (size_t k = 0; k < firsts.size(); ++k) {
    if (chosen[k]) ids[firsts[k]] = held[k];
  }
}

}  // namespace gsnccl::gslib
