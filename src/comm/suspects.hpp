// A transport may say what went wrong, but not with which peer. So a message names all that it may
// have been.
#pragma once

#include <set>
#include <span>

#include "core/error.hpp"

namespace gsnccl {

class Suspects {
 public:
  explicit Suspects(std::span<const int> ranks = {}) { add(ranks); }

  void add(std::span<const int> ranks) { ranks_.insert(ranks.begin(), ranks.end()); }
  bool empty() const { return ranks_.empty(); }

  // As in "rank 1 or rank 4". It leaves room in a message for the cause.
  std::string names() const {
    constexpr size_t kMostNamed = 26;  // a box's neighbours
    std::string who;
    size_t named = 0;
    for (const int rank : ranks_) {
      if (named == kMostNamed) return text(who, " or one of ", ranks_.size() - named, " more");
      who += text(named++ == 0 ? "rank " : " or rank ", rank);
    }
    return who;
  }

  Error blamed_for(const Error& error) const {
    if (empty()) return error;
    return {error.status(), text("between this rank and ", names(), ", ", error.what())};
  }

 private:
  std::set<int> ranks_;
};

}  // namespace gsnccl
