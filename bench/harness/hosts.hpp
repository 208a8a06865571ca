// Which ranks share a host. Hosts are real, or pretended so that one machine can stand for several.
#pragma once

#include <string>
#include <vector>

namespace bench {

struct Hosts {
  std::vector<int> of_rank;  // each host goes by its lowest rank
  bool pretended = false;

  int count() const;
  // Hosts times the ranks of each, as "2x4"; if those differ, as "4+3".
  std::string layout() const;
};

// Collective. By their names, because an MPI can be told that no ranks share memory.
Hosts real_hosts();

// Collective, and before any communicator is made. So many consecutive ranks form a pretended host,
// for NCCL and for gsnccl. With 0, the hosts are the real ones.
void choose_hosts(int ranks_each);

// Those that were chosen.
const Hosts& hosts();

}  // namespace bench
