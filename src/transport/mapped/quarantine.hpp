// Keeps a freed plan's inboxes from being reused until its peers have freed the plan too. Otherwise
// a peer that made one exchange too many would store into another plan's inbox.
#pragma once

#include "comm/setup.hpp"
#include "cuda/pool.hpp"

namespace gsnccl {

class Quarantine {
 public:
  // A plan is known by its serial number, which is the same on all ranks. It counts as alive here
  // for as long as any of the returned tokens does.
  std::shared_ptr<void> hold(uint64_t plan, std::span<const int> peers,
                             const std::shared_ptr<const Pool::Block>& block);

  // Asks each of the `linked` ranks, which make the same call, about the plans that have been freed
  // here, and releases those that no peer has any more.
  void settle(Setup& setup, std::span<const int> linked);

 private:
  struct Held {
    std::weak_ptr<void> token;
    std::vector<int> peers;  // that may still have it
    std::vector<std::shared_ptr<const Pool::Block>> blocks;
  };

  std::map<uint64_t, Held> plans_;
};

}  // namespace gsnccl
