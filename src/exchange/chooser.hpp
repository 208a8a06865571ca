// Chooses how a plan's device exchanges reach its remote peers, by timing the ways that are open.
#pragma once

#include "exchange/executor.hpp"

namespace gsnccl {

// Its calls, and its destruction, need a SetupScope.
class Chooser {
 public:
  Chooser(Messenger& messenger, Transports& transports, Gpu& gpu)
      : messenger_(messenger), transports_(transports), gpu_(gpu) {}

  // Collective, for a schedule whose peers are connected. The result is the same on all ranks, and
  // lives as long as the chooser.
  const Choice& choose(Setup& setup, const Schedule& schedule);

 private:
  // What all ranks' parts of a plan ask for together. Plans that are alike in this share a Choice.
  struct Demand {
    int slots_bits;  // of the most slots that a rank sends and receives by a Way
    int peers_bits;
    bool has_strangers;  // peers that only a remote transport reaches
    bool has_trials;

    auto operator<=>(const Demand&) const = default;
  };

  std::vector<Way> open_ways(std::span<const int> ranks, const Demand& demand, std::string& closed);
  Choice choose_anew(Setup& setup, const Schedule& schedule, std::span<const int> ranks,
                     const Demand& demand);

  Messenger& messenger_;
  Transports& transports_;
  Gpu& gpu_;
  std::map<Demand, Choice> choices_;
  std::map<const Transport*, Error> obstacles_;  // so that a failed start is not tried again
  uint64_t races_ = 0;
};

}  // namespace gsnccl
