// What a communicator keeps on its GPU, for all its plans.
#pragma once

#include "backend/gpu/watchdog.hpp"
#include "cuda/pool.hpp"

namespace gsnccl {

// Its calls, and its destruction, need a SetupScope for its device.
class Gpu {
 public:
  Gpu(Messenger& messenger, const Device& device, bool tracks_graphs);
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  ~Gpu();

  // Starts the watchdog, unless it runs. On its thread, `poll` throws any failure that the
  // transports know of, and `abort` releases their kernels.
  void start_watching(const std::function<void()>& poll, const std::function<void()>& abort);
  void stop_watching() noexcept { watchdog_.reset(); }
  Watchdog& watchdog() { return *watchdog_; }

  Messenger& messenger() const { return messenger_; }
  const Device& device() const { return device_; }
  const KernelSetup& kernels() const { return kernels_; }
  bool tracks_graphs() const { return tracks_graphs_; }
  // The communicator's ranks on this GPU, with this one.
  uint32_t sharers() const { return sharers_; }
  void set_sharers(uint32_t ranks) { sharers_ = ranks; }
  // Peers may map the first, so what must stay private goes in the second.
  Pool& buffers() { return buffers_; }
  Pool& tables() { return tables_; }

  // Each is made when it is first asked for. The first is for transfers that wait for no peer, and
  // the second for exchanges of the library's own.
  cudaStream_t side_stream() { return made(side_stream_); }
  cudaStream_t race_stream() { return made(race_stream_); }

  uint32_t* failed() const { return reinterpret_cast<uint32_t*>(failed_->data); }
  // After a failure: sets that word to the communicator's status, in the stream's order.
  void mark_failed(cudaStream_t stream) const;
  Alarm* alarm() const { return alarm_.get(); }

 private:
  static cudaStream_t made(Stream& stream) {
    return (stream ? stream : stream = make_stream()).get();
  }
  void release_kernels(const std::function<void()>& abort) noexcept;

  Messenger& messenger_;
  Device device_;
  bool tracks_graphs_;
  uint32_t sharers_ = 1;
  KernelSetup kernels_ = load_kernels();
  Pool buffers_{device_.ordinal};
  Pool tables_{device_.ordinal};
  std::shared_ptr<Alarm> alarm_ = allocate_pinned<Alarm>();
  std::shared_ptr<const Pool::Block> failed_ = tables_.allocate(sizeof(uint32_t));
  Stream side_stream_, race_stream_;
  std::optional<Watchdog> watchdog_;
};

}  // namespace gsnccl
