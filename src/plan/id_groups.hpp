// Sorts a rank's entries into groups of equal |id|.
#pragma once

#include "plan/holders.hpp"
#include "plan/schedule.hpp"

namespace gsnccl {

inline uint32_t positives(const Holder& holder) { return holder.detail; }

// The copies that contribute to a fold: all, or the positive ones.
inline int64_t sources_in(std::span<const Holder> holders, bool all_copies) {
  int64_t sources = 0;
  for (const Holder& holder : holders) sources += all_copies ? holder.copies : positives(holder);
  return sources;
}

// Two values give the same result in either order, so only more of them need a pile.
constexpr int64_t kFewestPiled = 3;

// A group that Groups cannot hold: shared, long, or without a positive member.
struct FlowGroup {
  std::span<const Holder> holders;    // this rank among them; `detail` counts positive copies
  std::span<const uint32_t> members;  // as in Groups

  // The lowest rank with a positive copy or, if there is none, with any.
  int owner() const;
};

struct IdGroups {
  Groups local;
  std::vector<FlowGroup> others;  // shared ones in message order
  std::vector<bool> left_alone;   // per entry; empty if none is

  // Whether directions differ for any of the `others`.
  bool signs_matter() const;

  // Makes all but one of each id's positive copies negative. All its holders choose the same one.
  void keep_one_positive(int rank);

  // What the spans point into.
  SharedIds shared;
  std::vector<Holder> unshared_holders;
  std::vector<uint32_t> other_members;
};

// Collective.
IdGroups group_ids(Setup& setup, std::span<const int64_t> ids, bool zero_is_id);

}  // namespace gsnccl
