// NCCL can deadlock if two communicators' kernels run side by side on one GPU, even if all ranks
// started them in one order. So once a context has two of ours, each transfer follows the last.
#pragma once

#include <map>
#include <mutex>

#include "cuda/stream_order.hpp"

namespace gsnccl {

class LaunchOrder {
 public:
  // Each communicator of the current context holds one reference.
  static std::shared_ptr<LaunchOrder> join() {
    static std::mutex mutex;
    static auto& all = *new std::map<uint64_t, std::weak_ptr<LaunchOrder>>;
    const std::scoped_lock lock(mutex);
    std::shared_ptr<LaunchOrder> order = all[context_id()].lock();
    if (!order) all[context_id()] = order = std::make_shared<LaunchOrder>();
    return order;
  }

  void follow(const StreamState& stream) {
    const std::scoped_lock lock(mutex_);
    last_.follow(stream);
  }

  void set(const StreamState& stream) {
    const std::scoped_lock lock(mutex_);
    last_.set(stream);
  }

 private:
  std::mutex mutex_;
  StreamMark last_;
};

}  // namespace gsnccl
