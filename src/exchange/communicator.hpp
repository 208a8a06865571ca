#pragma once

#include <list>

#include "cuda/handles.hpp"
#include "cuda/pointers.hpp"
#include "exchange/chooser.hpp"
#include "profile/recorder.hpp"

namespace gsnccl {

class Communicator {
 public:
  explicit Communicator(const gsnccl_messaging& table);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator() { close_device(); }

  // Collective.
  void open(Setup& setup, const gsnccl_comm_config* config);

  Health& health() const { return health_; }
  Messenger& messenger() { return messenger_; }
  Transports& transports() const { return *transports_; }
  Chooser& chooser() const { return *chooser_; }  // only with a GPU
  Recorder& recorder() const { return recorder_; }

  // These three are null or -1 if it serves host memory only.
  Gpu* gpu() const { return gpu_.get(); }
  const Device* context() const { return gpu_ ? &gpu_->device() : nullptr; }
  int device() const { return gpu_ ? gpu_->device().ordinal : -1; }
  const std::string& host_only_reason() const { return host_only_reason_; }
  // Throws unless it has a device that can be used.
  const Device& usable_device() const;

  Residence inspect(const void* pointer, void* stream) const {
    return pointers_.inspect(pointer, context(), static_cast<cudaStream_t>(stream));
  }

  template <class Handle>
  Handle lend(Handle (Handles::*get)()) {
    const SetupScope scope(&usable_device());
    return ((*handles_).*get)();
  }

  gsnccl_comm_info info() const;

  // A number that the plan being made has on all ranks.
  uint64_t next_serial() { return serials_++; }

  void add_plan() { ++plans_; }

  // Waits for a freed plan's queued work, and keeps its executors until no graph needs them.
  void remove_plan(std::list<Executor>& executors) noexcept;
  void drop_retired() noexcept;

  // Throws if something still uses the communicator.
  void check_unused();
  // Collective. Ends the connections of an unused communicator, whatever fails. Then throws any
  // failure that the caller has not heard of.
  void close();

 private:
  std::string open_device(gsnccl_comm_config config);
  void close_device() noexcept;

  mutable Health health_;
  Messenger messenger_;
  std::string host_only_reason_;
  std::unique_ptr<Gpu> gpu_;
  std::optional<Handles> handles_;
  std::unique_ptr<Transports> transports_;
  std::unique_ptr<Chooser> chooser_;
  PointerInspector pointers_;
  mutable Recorder recorder_;
  uint64_t serials_ = 0;
  int64_t plans_ = 0;
  std::list<Executor> retired_;
};

}  // namespace gsnccl
