// The one list of transports, and which of them serves each peer.
#pragma once

#include "transport/nccl/nccl.hpp"

namespace gsnccl {

// With a GPU, its calls and its destruction need a SetupScope.
class Transports {
 public:
  // `gpu` is null if the communicator serves host memory only.
  Transports(Messenger& messenger, Gpu* gpu, const gsnccl_comm_config& config);
  Transports(const Transports&) = delete;
  Transports& operator=(const Transports&) = delete;
  ~Transports();

  // Collective. Gives each peer an account in the ledger, and a Link for each kind of memory.
  void connect(Setup& setup, std::span<const int> peers);
  const Link& link(int rank, bool on_device) const {
    return kinds_[on_device ? 1 : 0].links.at(rank);
  }

  // For the calls of the C interface that are about NCCL. Null without a GPU.
  NcclTransport* nccl() const { return nccl_; }

  // The device that the config implies by lending a transport something, or -1.
  static int implied_device(const gsnccl_comm_config& config, Messenger& messenger);

  // For a thread that starts the sends of several ranks, in `start`.
  static void start_together(const std::function<void()>& start) { in_one_nccl_group(start); }

 private:
  // Host or device memory.
  struct Kind {
    std::vector<Transport*> candidates;  // the best first
    std::map<int, Link> links;
  };

  std::map<int, Link> choose(Setup& setup, const Kind& kind, std::span<const int> strangers);

  Messenger& messenger_;
  Gpu* gpu_;
  gsnccl_comm_config config_;
  std::vector<std::unique_ptr<Transport>> all_;
  NcclTransport* nccl_ = nullptr;
  std::array<Kind, 2> kinds_;
};

}  // namespace gsnccl
