// One NCCL communicator, our own or the application's, which all plans share.
#pragma once

#include <mutex>
#include <set>

#include "backend/gpu/gpu.hpp"
#include "transport/nccl/calls.hpp"
#include "transport/nccl/launch_order.hpp"

namespace gsnccl {

class NcclCommunicator {
 public:
  // One rank's part of an NCCL group.
  struct Part {
    NcclCommunicator* comm;
    MessagePairs pairs;
    StreamState stream;
  };

  // `borrowed` may be null.
  NcclCommunicator(Gpu& gpu, ncclComm_t borrowed)
      : gpu_(gpu),
        health_(gpu.messenger().health()),
        borrowed_(borrowed != nullptr),
        comm_(borrowed) {}
  NcclCommunicator(const NcclCommunicator&) = delete;
  NcclCommunicator& operator=(const NcclCommunicator&) = delete;
  ~NcclCommunicator();

  // These two are collective. The first makes the communicator, unless there is one. The second
  // also connects the peers now, since the first use of one blocks the host. If that fails, so does
  // gsnccl's communicator, unless NCCL `is_spare`: then it is only ended.
  ncclComm_t start(Setup& setup, bool is_spare = false);
  void connect(Setup& setup, std::span<const int> peers, bool is_spare);

  // A stream on which transfers run beside the caller's work, once it is connected.
  cudaStream_t side_stream() const { return side_stream_.get(); }

  // One NCCL group for all peers, and for all the ranks that this thread acts for.
  static void transfer(std::span<const Part> parts);

  // See Transport.
  void poll();
  void abort() noexcept;

 private:
  double patience(bool is_spare) const;
  void refuse_unless_alone(Setup& setup);

  Gpu& gpu_;
  Health& health_;
  bool borrowed_;
  std::timed_mutex mutex_;  // NCCL allows one thread at a time
  std::atomic<ncclComm_t> comm_;
  bool started_ = false;
  std::set<int> connected_;
  Stream side_stream_;
  std::shared_ptr<LaunchOrder> order_;  // null if a peer is in this process
};

}  // namespace gsnccl
