#include "backend/host/host_backend.hpp"

#include <thread>

#include "backend/any_order.hpp"
#include "backend/host/any_order.hpp"
#include "backend/host/float_mode.hpp"
#include "backend/host/loops.hpp"

namespace gsnccl {
namespace {

void stamp(const Call& call, Stamp point) {
  if (call.stamps != nullptr) call.stamps[point] = nanoseconds_now();
}

class HostRunner final : public Runner {
 public:
  HostRunner(const Schedule& schedule, std::vector<Port> ports, uint32_t record)
      : schedule_(schedule),
        scratch_(data_bytes(schedule.most_slots(kScratchRegion), record)),
        piles_(data_bytes(schedule.most_piled(), record)),
        ports_(std::move(ports)) {
    ports_[kScratchRegion].data = scratch_.data();
    ports_.push_back({.data = piles_.data()});
  }

  void run(const Call& call, uint32_t work) override {
    const StandardFloatMode mode;
    const Flow& flow = *schedule_.flows[call.direction];
    if ((work & kSendWork) != 0) {
      stamp(call, kPackBegin);
      run_stage(flow, kSend, ports_, call);
      for (size_t p = 0; p < schedule_.peers.size(); ++p) {
        *ports_[outbox_region(p)].header(0) = header_for(call, p).bits;
      }
      stamp(call, kPackEnd);
    }
    if ((work & kLocalWork) != 0) {
      stamp(call, kLocalBegin);
      run_stage(flow, kLocal, ports_, call);
      const bool in_any_order = schedule_.any_partition && depends_on_order(call.op);
      (in_any_order ? combine_groups_in_any_order : combine_groups)(schedule_.groups, call);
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
      run_stage(flow, kReceive, ports_, call);
      if (!piles_.empty()) fold_piles(flow, piles_.data(), call, false);
    }
    if (work == kFinishWork) {
      run_stage(flow, kFinish, ports_, call);
      stamp(call, kUnpackEnd);
    }
  }

  void spoil(const Call& call) override {
    spoil_receivers(*schedule_.flows[call.direction], call);
    fold_piles(*schedule_.flows[call.direction], piles_.data(), call, true);
  }
  int64_t bytes() const override { return std::ssize(scratch_) + std::ssize(piles_); }

 private:
  static Header header_for(const Call& call, size_t peer) {
    return Header::of(0, call.turns.pasts[peer], call.signature);
  }

  const Schedule& schedule_;
  std::vector<char> scratch_, piles_;
  std::vector<Port> ports_;
};

class HostBackend final : public Backend {
 public:
  HostBackend(const Schedule& schedule, Messenger& messenger, const Device* device)
      : schedule_(schedule), messenger_(messenger), device_(device) {}

  std::unique_ptr<Runner> open(int /*tag*/, std::vector<Port> ports, uint32_t record) override {
    return std::make_unique<HostRunner>(schedule_, std::move(ports), record);
  }

  void set_signs(const Signs& signs) override { signs_ = signs; }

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
  Signs signs_;
};

}  // namespace

std::unique_ptr<Backend> make_host_backend(const Schedule& schedule, Messenger& messenger,
                                           const Device* device) {
  return std::make_unique<HostBackend>(schedule, messenger, device);
}

}  // namespace gsnccl
