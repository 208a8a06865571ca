// Finds the ranks that hold each id, with no rank seeing more than its share.
#pragma once

#include <algorithm>

#include "comm/setup.hpp"

namespace gsnccl {

// What one rank says of one of its ids.
struct Holder {
  uint64_t id;
  int32_t rank;
  uint32_t entry;  // the last one with this id
  uint32_t copies;
  uint32_t detail;  // for the caller: `find_holders` only carries it along
};

// `holders` are in ascending rank, and `rank` is among them.
inline const Holder& holder_on(int rank, std::span<const Holder> holders) {
  return *std::ranges::lower_bound(holders, rank, {}, &Holder::rank);
}

inline int64_t copies_in(std::span<const Holder> holders) {
  int64_t copies = 0;
  for (const Holder& holder : holders) copies += holder.copies;
  return copies;
}

// Picks one of an id's `candidates`. Each gets an equal share, whatever the order of the entries.
inline size_t pick_by_hash(uint64_t id, size_t candidates) { return scale(mix(id), candidates); }

// The ids that this rank shares with others.
struct SharedIds {
  std::vector<Holder> holders;  // id after id, each in ascending rank
  // Any two ranks list the ids they have in common in the same order, which is their messages'.
  std::vector<std::span<const Holder>> ids;
};

// Empty, with room for this many Holders and for the few more that may arrive in their place.
Words room_for_holders(size_t count);

// `own` holds one Holder per distinct id of this rank. Collective.
SharedIds find_holders(Setup& setup, Words own);

}  // namespace gsnccl
