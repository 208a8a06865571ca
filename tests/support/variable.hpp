#pragma once

#include <cstdlib>

#include "rank.hpp"

namespace test {

// Sets an environment variable on all ranks, while no thread rank reads it.
class Variable {
 public:
  Variable(const Rank& rank, const char* name, const char* value) : rank_(&rank), name_(name) {
    set(value);
  }
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable() { set(nullptr); }

 private:
  void set(const char* value) const {
    rank_->barrier();
    if (rank_->index == rank_->team->first_rank_here()) {
      EXPECT((value != nullptr ? setenv(name_, value, 1) : unsetenv(name_)) == 0);
    }
    rank_->barrier();
  }

  const Rank* rank_;
  const char* name_;
};

}  // namespace test
