// The library's own schedules, for tests of what it builds from them.
#pragma once

#include <future>

#include "comm/setup.hpp"
#include "device_mesh/network.hpp"
#include "plan/schedule.hpp"

namespace gsnccl {

// Each rank's describe(setup), on a thread for each.
template <class Describe>
std::vector<Schedule> schedules_on(int ranks, const Describe& describe) {
  Network network(ranks);
  std::vector<std::future<Schedule>> threads;
  for (int rank = 0; rank < ranks; ++rank) {
    threads.push_back(std::async(std::launch::async, [&, rank] {
      Health health(rank);
      Messenger messenger(network.table(rank), health);
      Setup setup(messenger, Purpose::kPlan);
      return describe(setup);
    }));
  }
  std::vector<Schedule> all;
  for (auto& thread : threads) all.push_back(thread.get());
  return all;
}

}  // namespace gsnccl
