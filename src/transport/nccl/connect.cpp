// Makes an NCCL communicator, and connects its peers.
#include "transport/nccl/communicator.hpp"
#include "transport/nccl/handshake.hpp"

namespace gsnccl {
namespace {

// A non-blocking call may use this thread's state until it is done.
void stay_with(ncclComm_t comm) {
  while (in_progress(comm)) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

// Connects the peers, by a first message each way.
void greet(ncclComm_t comm, MessagePairs greetings, cudaStream_t stream) {
  try {
    if (group([&] { enqueue(comm, greetings, stream); })) stay_with(comm);
  } catch (const NcclError& error) {
    throw peers_in(greetings).blamed_for(error);
  }
  GSNCCL_CUDA(cudaStreamSynchronize(stream));
}

}  // namespace

ncclComm_t NcclCommunicator::start(Setup& setup, bool is_spare) {
  started_ = started_ || borrowed_;
  if (started_) return comm_;
  ncclUniqueId id{};
  std::string own_id;
  setup.attempt([&] {
    nccl();
    if (setup.rank() != 0) return;
    GSNCCL_NCCL(ncclGetUniqueId, &id);
    own_id.assign(id.internal, sizeof(id.internal));
  });
  setup.first(own_id).copy(id.internal, sizeof(id.internal));

  std::shared_ptr<std::atomic<ncclComm_t>> made;
  std::future<void> part;
  setup.attempt([&] {
    made = std::make_shared<std::atomic<ncclComm_t>>();
    part = run_detached(
        [device = gpu_.device(), made, id, rank = setup.rank(), ranks = setup.ranks()] {
          const SetupScope scope(&device);
          ncclComm_t comm = nullptr;
          ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
          config.blocking = 1;
          GSNCCL_NCCL(ncclCommInitRankConfig, &comm, ranks, id, rank, &config);
          stay_with(comm);
          *made = comm;
        });
  });
  try {
    await_handshake(setup, health_, patience(is_spare), std::move(part), [] { return "start"; });
  } catch (...) {
    if (made) comm_ = made->load();
    order_.reset();
    abort();
    const Error error = current_error();
    if (error.status() == GSNCCL_ERROR_TIMEOUT && !is_spare) health_.raise(error);
    throw;
  }
  started_ = true;
  return comm_ = made->load();
}

double NcclCommunicator::patience(bool is_spare) const {
  constexpr double kForASpare = 120;
  return is_spare ? std::min(health_.timeout(), kForASpare) : health_.timeout();
}

// Two NCCL communicators on a GPU need one order, even to be timed, and threads may have none. If
// two ask at once, at most one finds itself alone.
void NcclCommunicator::refuse_unless_alone(Setup& setup) {
  std::shared_ptr<LaunchOrder> order;
  setup.attempt([&] { order = LaunchOrder::join(); });
  require(setup.agree(order.use_count() > 1 ? 1 : 0) == 0,
          "another communicator has started it on a rank's GPU, and two would need one order");
  order_ = std::move(order);
}

void NcclCommunicator::connect(Setup& setup, std::span<const int> peers, bool is_spare) {
  if (is_spare && !started_) refuse_unless_alone(setup);
  start(setup, is_spare);
  std::vector<WholeMessages::Pair> greetings;
  std::shared_ptr<const Pool::Block> block;
  setup.attempt([&] {
    if (!side_stream_) side_stream_ = make_stream();
    if (connected_.empty() && !order_) order_ = LaunchOrder::join();
    constexpr size_t kBytes = 16;
    block = gpu_.buffers().allocate(static_cast<int64_t>((peers.size() + 1) * kBytes));
    fill_and_wait(block->data, 0, block->bytes);
    for (const int peer : peers) {
      // Ranks that take turns on one GPU would wait for each other.
      if (gpu_.messenger().ledger().account(peer).nearness.same_process) order_.reset();
      if (connected_.contains(peer)) continue;
      greetings.push_back({peer,
                           0,
                           {block->data, kBytes},
                           {block->data + (greetings.size() + 1) * kBytes, kBytes}});
    }
  });
  setup.agree();
  try {
    const std::scoped_lock lock(mutex_);
    std::future<void> part;
    setup.attempt([&] {
      for (const WholeMessages::Pair& greeting : greetings) connected_.insert(greeting.rank);
      health_.check();
      if (borrowed_) await_call(comm_, health_, "the application's");
      if (greetings.empty()) return;
      part = run_detached(
          [device = gpu_.device(), comm = comm_.load(), greetings, stream = side_stream()] {
            const SetupScope scope(&device);
            greet(comm, greetings, stream);
          });
    });
    await_handshake(setup, health_, patience(is_spare), std::move(part),
                    [&] { return "connect to " + peers_in(greetings).names(); });
  } catch (...) {
    const Error error = current_error();
    if (!is_spare || borrowed_ || health_.failed()) health_.raise(error);
    abort();
    started_ = false;
    connected_.clear();
    order_.reset();
    throw;
  }
}

}  // namespace gsnccl
