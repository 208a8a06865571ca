// The one list of transports, and which of them can serve each peer.
#pragma once

#include "transport/nccl/nccl.hpp"

namespace gsnccl {

// How a plan's device exchanges travel where no transport has taken a Link for good.
struct Way {
  Transport* remote = nullptr;
  bool keeps_trials = true;  // otherwise `remote` serves the links that are on trial too

  Transport* serving(const Link& link) const {
    return link.transport != nullptr && (keeps_trials || !link.on_trial) ? link.transport : remote;
  }
};

// With a GPU, its calls and its destruction need a SetupScope.
class Transports {
 public:
  // `gpu` is null if the communicator serves host memory only. `table` says what the messaging
  // tables of all ranks allow.
  Transports(Messenger& messenger, Gpu* gpu, const gsnccl_comm_config& config,
             const gsnccl_messaging& table);
  Transports(const Transports&) = delete;
  Transports& operator=(const Transports&) = delete;
  ~Transports();

  // Collective. Gives each peer an account in the ledger, a Link for host memory and, if asked and
  // if there is a GPU, one for device memory.
  void connect(Setup& setup, std::span<const int> peers, bool on_device);
  const Link& link(int rank, bool on_device) const {
    return kinds_[on_device ? 1 : 0].links.at(rank);
  }

  // Those that the config allows for a Way, the likeliest first.
  std::span<Transport* const> remotes() const { return remotes_; }
  // Whether one of those blocks the host.
  bool may_block() const { return may_block_; }
  // Why one of those cannot serve beside those that plans have adopted, or null.
  const char* clash_of(const Transport& remote) const;
  void adopt(const Transport& remote) { adopted_ |= 1U << remote.id(); }

  // For the calls of the C interface that are about NCCL. The second needs a GPU.
  bool uses_nccl() const { return has_adopted(GSNCCL_TRANSPORT_NCCL); }
  void* lend_nccl();

  // The device that the config implies by lending a transport something, or -1.
  static int implied_device(const gsnccl_comm_config& config, Messenger& messenger);

  // For a thread that starts the sends of several ranks, in `start`.
  static void start_together(const std::function<void()>& start) { in_one_nccl_group(start); }

 private:
  // Host or device memory.
  struct Kind {
    std::vector<Transport*> candidates;  // the best first
    std::map<int, Link> links;

    std::vector<int> strangers_among(std::span<const int> peers) const;
  };

  bool has_adopted(gsnccl_transport id) const { return (adopted_ >> id & 1) != 0; }
  std::map<int, Link> meet(Setup& setup, const Kind& kind, std::span<const int> strangers);

  Messenger& messenger_;
  Gpu* gpu_;
  gsnccl_comm_config config_;
  std::vector<std::unique_ptr<Transport>> all_;
  std::array<Kind, 2> kinds_;
  std::vector<Transport*> remotes_;
  NcclTransport* nccl_ = nullptr;
  bool may_block_ = false;
  std::atomic<uint32_t> adopted_ = 0;  // a bit for each id
};

}  // namespace gsnccl
