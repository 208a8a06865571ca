#include "backend/gpu/gpu_backend.hpp"

#include <thread>
#include <unordered_map>

#include "backend/gpu/gpu_runner.hpp"
#include "cuda/stream_order.hpp"

namespace gsnccl {
namespace {

class GpuBackend final : public Backend {
 public:
  GpuBackend(const Schedule& schedule, const Peers& peers, Gpu& gpu)
      : program_(schedule, peers, gpu), tracks_graphs_(gpu.tracks_graphs()) {}

  const Device* device() const override { return &program_.gpu.device(); }
  int64_t table_bytes() const override {
    return program_.tables.bytes() + (signs_ ? signs_->bytes : 0);
  }

  std::unique_ptr<Runner> open(int tag, std::vector<Port> ports, uint32_t record) override {
    orders_[tag];
    // A graph that we did not know to be alive could hold up the end of a transport's own kernels.
    for (size_t p = 0; p < program_.schedule.peers.size(); ++p) {
      tracks_graphs_ = tracks_graphs_ || ports[inbox_region(p)].is_whole();
    }
    return make_gpu_runner(program_, std::move(ports), record);
  }

  void set_signs(const Signs& signs) override {
    signs_ = program_.gpu.tables().allocate(std::ssize(*signs));
    if (!signs->empty()) copy_and_wait(signs_->data, signs->data(), signs->size());
  }

  void admit(Call& call, Step step) override {
    const auto stream = static_cast<cudaStream_t>(call.stream);
    // First, since this may draw the stream into a capture.
    if (call.deps != nullptr)
      GSNCCL_CUDA(cudaStreamWaitEvent(stream, static_cast<cudaEvent_t>(call.deps)));
    stream_ = StreamState(stream);
    if (step == Step::kWait) {
      const Order& order = orders_.at(call.tag);
      if (order.capture != 0 && stream_.capture == 0 && order.last_step.join_capture(stream))
        stream_ = StreamState(stream);
      if (stream_.capture != order.capture) {
        fail(GSNCCL_ERROR_STATE, "the send and the wait on tag ", call.tag,
             " are not in one graph capture");
      }
    }
    call.captured = stream_.capture != 0;
    call.signs = signs_ ? reinterpret_cast<const int8_t*>(signs_->data) : nullptr;
  }

  void begin(Call& call) override {
    order_ = &orders_.at(call.tag);
    if (call.captured) {
      call.stamps = nullptr;  // or the replays would go on writing them
      if (tracks_graphs_) graphs_.add(stream_);
      if (!tracks_graphs_ && !untracked_launches_) untracked_launches_ = make_event();
    }
    order_->last_step.follow(stream_);
  }

  void end(const Call& call, Step step) override {
    order_->turns = &call.turns;
    order_->capture = stream_.capture;
    if (!program_.blocks_done || step == Step::kSend) order_->last_step.set(stream_);
  }

  bool is_orphan(const Call& call) override {
    if (device()->is_lost()) return true;
    if (!call.captured) return false;
    // The send's own stream may have been destroyed since.
    const SetupScope scope(device());
    if (!probe_) probe_ = make_stream();
    return !orders_.at(call.tag).last_step.join_capture(probe_.get());
  }

  void drain() noexcept override {
    if (device()->is_lost()) return;
    for (Patience patience; !is_drained(); std::this_thread::yield()) look_for_slips(patience);
    // Nothing tells where untracked graphs were launched, so all work so far stands for them. Only
    // then, since either call breaks a capture on any other thread.
    if (untracked_launches_ &&
        (driver().cuCtxRecordEvent == nullptr ||
         driver().cuCtxRecordEvent(device()->context, untracked_launches_.get()) != CUDA_SUCCESS))
      cudaDeviceSynchronize();
  }

  bool is_in_a_graph() const override { return graphs_.any() && !device()->is_lost(); }

  bool is_running() const override {
    return untracked_launches_ && !device()->is_lost() &&
           cudaEventQuery(untracked_launches_.get()) == cudaErrorNotReady;
  }

 private:
  // Of one tag.
  struct Order {
    StreamMark last_step;
    unsigned long long capture = 0;  // that the last step was in
    const Turns* turns = nullptr;    // its tag's, which outlive the call of `drain`
  };

  // The watchdog keeps the deadline, but cannot read notes, or know that the caller is blocked.
  void look_for_slips(Patience& patience) const noexcept {
    Messenger& messenger = program_.gpu.messenger();
    if (!patience.is_due(messenger.health()) || messenger.health().failed()) return;
    // The free returns no failure, so the caller will not have heard of one.
    const bool was_known = messenger.health().is_known();
    try {
      messenger.ledger().read_notes();
      for (const auto& [tag, order] : orders_) {
        if (order.turns != nullptr) messenger.ledger().check_not_left_behind(*order.turns);
      }
    } catch (...) {
      messenger.health().record(current_error());
    }
    messenger.health().mark_known(was_known);
  }

  bool is_drained() const noexcept {
    uint64_t done = program_.blocks_launched;
    try {
      if (done > 0) copy_and_wait(&done, program_.blocks_done->data, sizeof(done));
    } catch (...) {
      return true;  // a fault on the device has ended all its work
    }
    return done == program_.blocks_launched && std::ranges::all_of(orders_, [](const auto& order) {
             return order.second.last_step.is_reached();
           });
  }

  GpuProgram program_;
  std::shared_ptr<const Pool::Block> signs_;
  std::unordered_map<int, Order> orders_;
  StreamState stream_;  // these two are those of the step that is running
  Order* order_ = nullptr;
  bool tracks_graphs_;
  GraphCount graphs_;
  Event untracked_launches_;
  Stream probe_;
};

}  // namespace

std::unique_ptr<Backend> make_gpu_backend(const Schedule& schedule, const Peers& peers, Gpu& gpu) {
  return std::make_unique<GpuBackend>(schedule, peers, gpu);
}

}  // namespace gsnccl
