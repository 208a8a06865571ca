#pragma once

#include "comm/setup.hpp"

namespace gsnccl {

// Which of a plan's exchanges have changed something on this rank.
class Watch {
 public:
  static constexpr int64_t kUnwatched = -1;

  void turn(bool on) {
    on_ = on;
    if (on) changed_.clear();
  }

  bool on() const { return on_; }

  // The number of an exchange that starts now. Until it is cleared, it counts as a change.
  int64_t start() {
    if (!on_) return kUnwatched;
    changed_.push_back(true);
    return std::ssize(changed_) - 1;
  }

  void clear(int64_t number) { changed_[number] = false; }

  // The exchanges that changed nothing on any rank. Numbers then start again. Collective.
  std::vector<int64_t> report(Setup& setup);

 private:
  bool on_ = false;
  std::vector<bool> changed_;
};

}  // namespace gsnccl
