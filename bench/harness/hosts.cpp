#include "harness/hosts.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <stdexcept>

#include "harness/world.hpp"

namespace bench {
namespace {

Hosts chosen;

std::map<int, int> ranks_on(const std::vector<int>& host_of_rank) {
  std::map<int, int> ranks;
  for (const int host : host_of_rank) ++ranks[host];
  return ranks;
}

}  // namespace

int Hosts::count() const { return static_cast<int>(ranks_on(of_rank).size()); }

std::string Hosts::layout() const {
  std::string sum;
  bool even = true;
  for (const auto& [host, ranks] : ranks_on(of_rank)) {
    sum += (host == 0 ? "" : "+") + std::to_string(ranks);
    even &= ranks * count() == std::ssize(of_rank);
  }
  return even ? std::to_string(count()) + 'x' + sum.substr(0, sum.find('+')) : sum;
}

Hosts real_hosts() {
  using Name = std::array<char, MPI_MAX_PROCESSOR_NAME>;
  Name own{};
  int length = 0;
  MPI_Get_processor_name(own.data(), &length);
  std::vector<Name> names(world_size());
  MPI_Allgather(&own, sizeof own, MPI_BYTE, names.data(), sizeof own, MPI_BYTE, MPI_COMM_WORLD);
  Hosts real;
  std::map<std::string, int> lowest;
  for (int rank = 0; const Name& name : names) {
    real.of_rank.push_back(lowest.try_emplace(name.data(), rank++).first->second);
  }
  return real;
}

void choose_hosts(int ranks_each) {
  const Hosts real = chosen = real_hosts();
  if (ranks_each == 0) return;
  chosen.pretended = true;
  for (int rank = 0; rank < world_size(); ++rank) {
    const int host = chosen.of_rank[rank] = rank - rank % ranks_each;
    if (real.of_rank[rank] != real.of_rank[host]) {
      throw std::runtime_error("ranks " + std::to_string(host) + " and " + std::to_string(rank) +
                               " are on two real hosts, and cannot form one that is pretended");
    }
  }
  setenv("NCCL_HOSTID", ("host" + std::to_string(chosen.of_rank[world_rank()])).c_str(), 1);
}

const Hosts& hosts() { return chosen; }

}  // namespace bench
