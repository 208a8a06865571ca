#include "backend/host/host_backend.hpp"

#include <thread>

#include "backend/any_order.hpp"
#include "backend/host/any_order.hpp"
#include "backend/host/batch_cache.hpp"
#include "backend/host/float_mode.hpp"
#include "backend/host/lane_loops.hpp"
#include "backend/host/loops.hpp"

namespace gsnccl {
namespace {

void stamp(const Call& call, Stamp point) {
  if (call.stamps != nullptr) call.stamps[point] = nanoseconds_now();
}

class HostRunner final : public Runner {
 public:
  HostRunner(const Schedule& schedule, BatchCache& cache, std::vector<Port> ports, uint32_t record)
      : schedule_(schedule),
        cache_(cache),
        scratch_(data_bytes(schedule.most_slots(kScratchRegion), record)),
        piles_(data_bytes(schedule.most_piled(), record)),
        ports_(std::move(ports)) {
    ports_[kScratchRegion].data = scratch_.data();
    ports_.push_back({.data = piles_.data()});
    for (size_t p = 0; p < schedule.peers.size(); ++p)
      most_slots_ = std::max<size_t>(most_slots_, schedule.most_slots(outbox_region(p)));
  }

  void run(const Call& call, uint32_t work) override {
    if ((work & kSendWork) != 0 || call.op != chosen_op_) {
      loops_.choose(call);
      batches_ = cache_.of(call.direction, call.op);
      chosen_op_ = call.op;
    }
    if ((work & kSendWork) != 0) {
      stamp(call, kPackBegin);
      // Where a port has two buffers, each exchange takes the other.
      for (Port& port : ports_) port.data += std::exchange(port.odd_offset, -port.odd_offset);
      pack(call);
      for (size_t p = 0; p < schedule_.peers.size(); ++p) {
        *ports_[outbox_region(p)].header(0) = header_for(call, p).bits;
      }
      stamp(call, kPackEnd);
    }
    if ((work & kLocalWork) != 0) {
      stamp(call, kLocalBegin);
      run_batches(batches_.stages[kLocal], call);
      if (schedule_.any_partition && depends_on_order(call.op)) {
        combine_groups_in_any_order(schedule_.groups, call);
      } else {
        run_batches(*batches_.groups, call);
      }
      stamp(call, kLocalEnd);
      stamp(call, kWaitBegin);
    }
    if ((work & kReceiveWork) != 0) {
      stamp(call, kWaitEnd);
      for (size_t p = 0; p < schedule_.peers.size(); ++p) {
        const Header ours = header_for(call, p);
        const Header theirs{*ports_[inbox_region(p)].header(0)};
        if (!ours.agrees_with(theirs)) throw disagreement(schedule_.peers[p], ours, theirs);
      }
      run_batches(batches_.stages[kReceive], call);
      if (!piles_.empty()) fold_piles(*schedule_.flows[call.direction], piles_.data(), call, false);
      run_batches(batches_.stages[kFinish], call);
      stamp(call, kUnpackEnd);
    }
  }

  void spoil(const Call& call) override {
    spoil_receivers(*schedule_.flows[call.direction], call);
    fold_piles(*schedule_.flows[call.direction], piles_.data(), call, true);
  }
  int64_t bytes() const override {
    size_t total = scratch_.size() + piles_.size();
    for (const std::vector<char>& draft : drafts_) total += draft.capacity();
    return static_cast<int64_t>(total);
  }

 private:
  static Header header_for(const Call& call, size_t peer) {
    return Header::of(0, call.turns.pasts[peer], call.signature);
  }

  void run_batches(const RowBatches& batches, const Call& call) const {
    run_batches(batches, ports_, call);
  }
  void run_batches(const RowBatches& batches, std::span<const Port> ports, const Call& call) const {
    if (batches.all.empty()) return;
    const StandardFloatMode mode;
    loops_.run(batches, ports, call);
  }

  // The lines of a shared outbox lie in the peer's cache, and a core fetches as many at once as its
  // queue of stores reaches. Rows with several targets fill that queue with few lines. So all but
  // short messages are then drafted in this rank's own memory, and copied.
  void pack(const Call& call) {
    const RowBatches& batches = batches_.stages[kSend];
    constexpr size_t kShort = 1024;
    if (!batches.forks || most_slots_ * call.record <= kShort) return run_batches(batches, call);
    drafts_.resize(schedule_.peers.size());
    draft_ports_ = ports_;
    for (size_t p = 0; p < drafts_.size(); ++p) {
      const size_t slots = schedule_.flows[call.direction]->slots[outbox_region(p)];
      Port& outbox = draft_ports_[outbox_region(p)];
      const bool is_drafted = outbox.odd_offset != 0 && slots * call.record > kShort;
      drafts_[p].resize(is_drafted ? slots * call.record : 0);
      if (is_drafted) outbox.data = drafts_[p].data();
    }
    run_batches(batches, draft_ports_, call);
    for (size_t p = 0; p < drafts_.size(); ++p)
      std::ranges::copy(drafts_[p], ports_[outbox_region(p)].data);
  }

  const Schedule& schedule_;
  BatchCache& cache_;
  std::vector<char> scratch_, piles_;
  std::vector<Port> ports_, draft_ports_;
  size_t most_slots_ = 0;                  // of any outbox
  std::vector<std::vector<char>> drafts_;  // by peer

  // For the exchange that is running.
  Loops loops_;
  BatchCache::Found batches_;
  int chosen_op_ = 0;
};

class HostBackend final : public Backend {
 public:
  HostBackend(const Schedule& schedule, Messenger& messenger, const Device* device)
      : schedule_(schedule), messenger_(messenger), device_(device), cache_(schedule) {}

  std::unique_ptr<Runner> open(int /*tag*/, std::vector<Port> ports, uint32_t record) override {
    return std::make_unique<HostRunner>(schedule_, cache_, std::move(ports), record);
  }

  void set_signs(const Signs& signs) override { signs_ = signs; }
  int64_t table_bytes() const override { return cache_.bytes(); }

  // Kernels may still be writing the fields, so the host waits for them.
  void admit(Call& call, Step /*step*/) override {
    call.captured = false;
    call.signs = signs_ ? signs_->data() : nullptr;
    if (!call.gpu_reaches) return;
    if (device_ != nullptr && device_->is_lost()) return;  // and its kernels with it
    const ContextScope scope(device_);
    auto* stream = static_cast<CUstream>(call.stream);
    CUcontext context = nullptr;
    driver().cuCtxGetCurrent(&context);
    if (context == nullptr && stream == nullptr && call.deps == nullptr) return;
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    if (driver().cuStreamIsCapturing(stream, &capture) == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT ||
        capture != CU_STREAM_CAPTURE_STATUS_NONE) {
      fail(GSNCCL_ERROR_STATE,
           "stream is being captured, but the fields are in host memory, which ",
           "a graph cannot exchange: set their memory to GSNCCL_MEMORY_DEVICE");
    }
    const BesideCaptures relaxed;
    if (call.deps != nullptr) await(driver().cuEventQuery, static_cast<CUevent>(call.deps), "deps");
    await(driver().cuStreamQuery, stream, "stream");
  }

 private:
  // That work may include an exchange of ours, whose failure only a peer's note would show.
  template <class Handle>
  void await(CUresult (*query)(Handle), Handle handle, const char* name) const {
    for (CUresult result{}; (result = query(handle)) != CUDA_SUCCESS; std::this_thread::yield()) {
      if (result != CUDA_ERROR_NOT_READY)
        fail_in_driver(result, text("waiting for ", name).c_str());
      messenger_.ledger().read_notes();
    }
  }

  const Schedule& schedule_;
  Messenger& messenger_;
  const Device* device_;
  BatchCache cache_;
  Signs signs_;
};

}  // namespace

std::unique_ptr<Backend> make_host_backend(const Schedule& schedule, Messenger& messenger,
                                           const Device* device) {
  return std::make_unique<HostBackend>(schedule, messenger, device);
}

}  // namespace gsnccl
