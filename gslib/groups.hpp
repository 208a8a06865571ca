// One rank's entries by id. A plan does not tell them, and only a few kinds of call need them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "communicators.hpp"

namespace gsnccl::gslib {

class Groups {
 public:
  // Both parts ascend. The first entry of all is where gslib starts a fold.
  struct Group {
    std::span<const uint32_t> entries;
    size_t unflagged;  // they come first
  };

  struct Repeat {
    uint32_t first, later;
  };

  explicit Groups(std::span<const int64_t> ids);

  template <class Visit>
  void for_each(const Visit& visit) const {
    const uint32_t* next = entries_.data();
    for (const auto [size, unflagged] : sizes_) {
      visit(Group{{next, size}, unflagged});
      next += size;
    }
  }

  // A GHOST is an entry whose id has only flagged entries on this rank.
  const std::vector<uint32_t>& ghosts() const { return ghosts_; }
  // Each ghost that is not its id's first, in ascending order.
  const std::vector<Repeat>& repeated_ghosts() const { return repeated_ghosts_; }

 private:
  struct Size {
    uint32_t all, unflagged;
  };

  std::vector<uint32_t> entries_;
  std::vector<Size> sizes_;
  std::vector<uint32_t> ghosts_;
  std::vector<Repeat> repeated_ghosts_;
};

// Flags all but one entry of each id. As in gslib, of the n ranks that have the id unflagged, the
// one at place id mod n keeps its first. Collective.
void make_unique(std::span<int64_t> ids, const Comm& comm);

}  // namespace gsnccl::gslib
