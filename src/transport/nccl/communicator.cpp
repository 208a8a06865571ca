// Exchanges over an NCCL communicator, and its end.
#include "transport/nccl/communicator.hpp"

#include <functional>

#include "transport/nccl/handshake.hpp"

namespace gsnccl {
namespace {

using namespace std::chrono_literals;

// The kernel that this releases can hold up calls of CUDA, so none comes first if it can be helped.
// But an older NCCL ends by going back to the thread's device, which for a new thread is device 0.
void abort_now(ncclComm_t comm, const Device& device) {
  const ContextScope scope(nccl().version < NCCL_VERSION(2, 24, 0) ? &device : nullptr);
  nccl().ncclCommAbort(comm);
}

}  // namespace

// Destroying may wait for any rank, and not only for those that have said farewell to this one.
NcclCommunicator::~NcclCommunicator() {
  if (health_.failed()) abort();
  if (borrowed_ || gpu_.device().is_lost() || comm_ == nullptr) return;
  try {
    const std::future<void> destroyed = run_detached([comm = comm_.load(), device = gpu_.device()] {
      const SetupScope scope(&device);
      nccl().ncclCommDestroy(comm);
    });
    for (Patience patience; destroyed.wait_for(20ms) != std::future_status::ready;) {
      if (patience.is_due(health_)) patience.keep_deadline(health_, "some rank", "NCCL's end");
    }
  } catch (...) {
    health_.record(current_error());
  }
}

void NcclCommunicator::transfer(std::span<const Part> parts) {
  // Each rank's lock is held until the group has ended, which is when NCCL acts on it.
  struct Locks {
    std::span<const Part> held;
    ~Locks() {
      for (const Part& part : held) part.comm->mutex_.unlock();
    }
  };
  for (const Part& part : parts) part.comm->mutex_.lock();
  const Locks locks{parts};
  const ContextScope scope(&parts.front().comm->gpu_.device());
  const std::shared_ptr<LaunchOrder>& order = parts.front().comm->order_;
  const bool in_order = order.use_count() > 1 && parts.size() == 1;
  try {
    for (const auto& [own, pairs, stream] : parts) {
      own->health_.check();
      if (own->borrowed_) await_call(own->comm_, own->health_, "the application's");
    }
    if (in_order) order->follow(parts.front().stream);
    const bool unfinished = group([&] {
      for (const auto& [own, pairs, stream] : parts) enqueue(own->comm_, pairs, stream.stream);
    });
    for (const Part& part : parts.first(unfinished ? parts.size() : 0)) {
      await_call(part.comm->comm_, part.comm->health_, "our");
    }
    if (in_order) order->set(parts.front().stream);
  } catch (const NcclError& error) {
    Suspects peers;
    for (const Part& part : parts) {
      // The ledger may know why a peer has closed the connection.
      for (const auto& pair : part.pairs) part.comm->gpu_.messenger().ledger().audit(pair.rank);
      peers = peers_in(part.pairs, std::move(peers));
    }
    throw peers.blamed_for(error);
  }
}

// Asking about a non-blocking communicator can finish its group, which must not race with the
// application's own calls. Its failures show at the next exchange, or at the deadline.
void NcclCommunicator::poll() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (lock && comm_ != nullptr && !borrowed_) in_progress(comm_);
}

void NcclCommunicator::abort() noexcept {
  if (borrowed_ || gpu_.device().is_lost()) return;
  // A thread that holds the lock for this long is stuck in NCCL, and only the abort frees it.
  std::unique_lock lock(mutex_, 1s);
  ncclComm_t comm = comm_.exchange(nullptr);
  if (lock) lock.unlock();
  if (comm == nullptr) return;
  // It releases the kernels at once, but then waits for graphs, and may wait for a dead peer.
  try {
    run_detached(std::bind_front(abort_now, comm, gpu_.device())).wait_for(5s);
  } catch (const std::exception&) {
    abort_now(comm, gpu_.device());
  }
}

}  // namespace gsnccl
