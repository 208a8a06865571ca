#include "transport/mapped/quarantine.hpp"

#include <algorithm>

namespace gsnccl {

std::shared_ptr<void> Quarantine::hold(uint64_t plan, std::span<const int> peers,
                                       const std::shared_ptr<const Pool::Block>& block) {
  Held& held = plans_[plan];
  for (const int peer : peers) {
    if (std::ranges::count(held.peers, peer) == 0) held.peers.push_back(peer);
  }
  // A slab of its own is never reused, and lasts as long as a peer has it mapped.
  if (!block->has_own_slab()) held.blocks.push_back(block);
  std::shared_ptr<void> token = held.token.lock();
  if (!token) held.token = token = std::make_shared<char>();
  return token;
}

void Quarantine::settle(Setup& setup, std::span<const int> linked) {
  std::vector<Words> freed;
  setup.attempt([&] {
    freed.resize(linked.size());
    for (const auto& [plan, held] : plans_) {
      if (!held.token.expired()) continue;
      for (const int peer : held.peers)
        freed[std::ranges::lower_bound(linked, peer) - linked.begin()].push_back(plan);
    }
  });
  std::vector<Words> asked = setup.exchange(linked, std::move(freed), linked);
  for (Words& plans : asked) {
    std::erase_if(plans, [&](uint64_t plan) {
      const auto found = plans_.find(plan);
      return found != plans_.end() && !found->second.token.expired();
    });
  }
  const std::vector<Words> gone = setup.exchange(linked, std::move(asked), linked);
  for (size_t l = 0; l < linked.size(); ++l) {
    for (const uint64_t plan : gone[l]) std::erase(plans_.at(plan).peers, linked[l]);
  }
  std::erase_if(plans_, [](const auto& entry) { return entry.second.peers.empty(); });
}

}  // namespace gsnccl
