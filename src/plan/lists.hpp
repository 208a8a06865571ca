// Plans from per-peer lists.
#pragma once

#include "comm/setup.hpp"
#include "plan/schedule.hpp"

namespace gsnccl {

using ListSide = std::vector<uint32_t> PeerLists::*;

// Checks the caller's lists, on their own and against the other ranks'. Collective.
Lists read_lists(Setup& setup, int64_t count, const gsnccl_lists* send, const gsnccl_lists* recv,
                 int index_base);

// Collective.
Schedule schedule_lists(Setup& setup, int64_t count, Lists lists);

std::vector<int> peers_in(const Lists& lists, int rank);

uint32_t highest_in(std::span<const uint32_t> entries);

// 1 + the highest entry on one side of the lists.
uint32_t entries_needed(const Lists& lists, ListSide side);

// One for each listed entry, in ascending order.
std::vector<Note> notes_of(const Lists& lists, int rank);

// For each rank in a schedule's lists, this one included: sends it make(our lists for it), and then
// attempts take(that rank, our lists for it, what it sent us).
template <class Make, class Take>
void trade_along(Setup& setup, const Schedule& schedule, const Make& make, const Take& take) {
  std::vector<Words> outgoing;
  setup.attempt([&] {
    for (const int peer : schedule.peers) outgoing.push_back(make(schedule.lists.at(peer)));
  });
  const std::vector<Words> incoming =
      setup.exchange(schedule.peers, std::move(outgoing), schedule.peers);
  setup.attempt([&] {
    auto answer = incoming.begin();
    for (const auto& [rank, list] : schedule.lists) {
      take(rank, list, rank == setup.rank() ? make(list) : *answer++);
    }
  });
}

}  // namespace gsnccl
