// Times several ways on exchanges that have a plan's messages, and none of its rank-local work.
#pragma once

#include "exchange/executor.hpp"

namespace gsnccl {

// Seconds per exchange on the slowest rank, by Size. Where even small entries make large messages,
// those of large ones are 0.
using Times = std::array<double, kSizes>;

struct Course {
  Messenger& messenger;
  const Transports& transports;
  Gpu& gpu;
  const Schedule& schedule;
  int slots_bits;   // of the most slots that any rank sends and receives by a Way
  uint64_t number;  // of this race, among the communicator's
};

// Collective, and under a SetupScope. The result is the same on all ranks.
std::vector<Times> race(Setup& setup, const Course& course, std::span<const Way> ways);

}  // namespace gsnccl
