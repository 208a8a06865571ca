// Where gslib's values are not gsnccl's. Each difference is made up for on this rank alone, before
// or after an ordinary exchange, so ranks need not agree on which of these steps they take.
#pragma once

#include "call.hpp"
#include "groups.hpp"

namespace gsnccl::gslib {

// ---- NaN in min and max ----
//
// gslib keeps the first of a rank's values unless a later one compares better. So a NaN there is
// that rank's result and hides its other values from its peers, and any other NaN is ignored.

struct Run {
  uint32_t first, end;
};

// Extends ascending runs to cover a further entry, and any short gap before it.
void cover(std::vector<Run>& runs, uint32_t entry);

bool has_nan(const Call& call, std::span<const Run> runs);

// A value to store after the exchange.
struct Patch {
  void* place;
  uint64_t bytes;
};

// Replaces what must not count with an infinity.
std::vector<Patch> hide_nans(const Call& call, const Groups& groups);
void restore(const Call& call, std::span<const Patch> patches);

// ---- Ghosts ----

// gslib starts a ghost's min or max from the largest finite value, which no NaN replaces.
void bound_ghosts(const Call& call, const Groups& groups);

// Transposed, gslib leaves the fold of an id's ghosts in the first of them.
void fold_ghosts(const Call& call, const Groups& groups);

// ---- gs_bpr: the leading binary digits that all values but 0 have in common ----

// Three numbers, whose minima over some values tell their common prefix.
struct Prefix {
  uint32_t digits = UINT32_MAX;  // moved to the top
  uint32_t complement = UINT32_MAX;
  uint32_t length = UINT32_MAX;
};

// One for each value of the call, entry after entry.
std::vector<Prefix> read_prefixes(const Call& call, const Groups& groups, size_t count);
void write_prefixes(const Call& call, const Groups& groups, std::span<const Prefix> prefixes);

}  // namespace gsnccl::gslib
