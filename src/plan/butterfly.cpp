#include "plan/butterfly.hpp"

#include <bit>

namespace gsnccl {

Butterfly butterfly_of(int rank, int ranks, int team) {
  const PeerLists both_ways{{0}, {0}};
  const int own = rank / team;
  const int teams = ranks / team;
  const auto paired = static_cast<int>(std::bit_floor<unsigned>(teams));
  const auto counterpart = [&](int other) { return other * team + rank % team; };
  Butterfly butterfly;
  if (team > 1) {
    Lists& lists = butterfly.steps.emplace_back();
    for (int mate = own * team; mate < (own + 1) * team; ++mate) {
      if (mate != rank) lists[mate] = both_ways;
    }
  }
  if (paired < teams) {
    butterfly.handing_in = butterfly.steps.size();
    Lists& lists = butterfly.steps.emplace_back();
    if (own >= paired) lists[counterpart(own - paired)].send = {0};
    if (own + paired < teams) lists[counterpart(own + paired)].receive = {0};
  }
  for (int distance = 1; distance < paired; distance *= 2) {
    Lists& lists = butterfly.steps.emplace_back();
    if (own < paired) lists[counterpart(own ^ distance)] = both_ways;
  }
  return butterfly;
}

}  // namespace gsnccl
