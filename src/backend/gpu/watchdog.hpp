// A thread that keeps the deadlines of device exchanges, and looks into slow ones, while the caller
// only waits on a stream or replays a graph. If the messaging table lets it, it also keeps up the
// ledger's notes, and warns other ranks of a failure.
#pragma once

#include <condition_variable>
#include <functional>
#include <future>
#include <list>
#include <thread>

#include "backend/gpu/launch.hpp"
#include "cuda/resources.hpp"

namespace gsnccl {

class Watchdog {
 public:
  // On its thread, `poll` throws any failure that it knows of, and `release` runs after the first.
  Watchdog(Messenger& messenger, std::function<void()> poll, std::function<void()> release);

  // Watched for as long as the pointer lives. `whole_peers` are those whose messages come whole.
  std::shared_ptr<Vigil> watch(const Peers& peers, std::vector<int> whole_peers);

 private:
  struct Watched {
    Vigil* vigil;
    const Peers* peers;
    std::vector<int> whole_peers;
    Vigil seen;
    Patience patience;
  };
  using Vigils = std::array<Vigil, 256>;

  void run(const std::stop_token& stop);
  void poll();
  void look_at(Watched& entry);
  template <class Work>
  void use_table(Work work) noexcept;

  Messenger& messenger_;
  Health& health_;
  Ledger& ledger_;
  std::function<void()> poll_, release_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::vector<std::shared_ptr<Vigils>> pinned_;
  std::list<Watched> watched_, idle_;
  std::future<void> table_user_;
  std::jthread thread_;  // last, so that it ends first
};

}  // namespace gsnccl
