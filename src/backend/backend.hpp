// A BACK END runs the stages of one Schedule on fields in one kind of memory. It writes and checks
// the messages' headers, and knows nothing of how they travel: transports give it Ports.
#pragma once

#include "backend/call.hpp"
#include "cuda/device.hpp"
#include "tables/work.hpp"
#include "wire/layout.hpp"

namespace gsnccl {

// +1 or -1 for each entry.
using Signs = std::shared_ptr<const std::vector<int8_t>>;

// Runs stages on one set of ports.
class Runner {
 public:
  virtual ~Runner() = default;

  // `work` is a set of Work. It is done on return, or queued on the call's stream.
  virtual void run(const Call& call, uint32_t work) = 0;

  // After a failure: the floating-point entries that were to get something from a peer become NaN.
  virtual void spoil(const Call& call) = 0;

  // For a transport: the whole messages have been delivered once `stream` has come this far.
  virtual void note_delivery(void* /*stream*/) {}

  // Of its own buffers.
  virtual int64_t bytes() const = 0;
};

class Backend {
 public:
  virtual ~Backend() = default;

  // The one whose context its calls need, or null.
  virtual const Device* device() const { return nullptr; }

  // For one tag, and entries of up to `record` bytes. `ports` has the inboxes and outboxes, by
  // region.
  virtual std::unique_ptr<Runner> open(int tag, std::vector<Port> ports, uint32_t record) = 0;

  virtual void set_signs(const Signs& signs) = 0;

  // Orders a step after the caller's earlier work, and sets `call.captured` and `call.signs`. It
  // may refuse the step, since nothing has changed yet.
  virtual void admit(Call& call, Step step) = 0;
  // These go around the stages of a step that was admitted.
  virtual void begin(Call& /*call*/) {}
  virtual void end(const Call& /*call*/, Step /*step*/) {}

  // Whether a send can no longer get its wait, because its capture or its context is gone.
  virtual bool is_orphan(const Call& /*call*/) { return false; }

  // Waits for the work that it has queued. It then takes no more.
  virtual void drain() noexcept {}
  // After that, its memory may still be used by a graph that exists, or by an untracked one's
  // launch.
  virtual bool is_in_a_graph() const { return false; }
  virtual bool is_running() const { return false; }

  virtual int64_t table_bytes() const { return 0; }

  // For memory that a call's work uses, which must last as long as the back end's own.
  void keep(std::shared_ptr<const void> memory) { kept_.push_back(std::move(memory)); }

 private:
  std::vector<std::shared_ptr<const void>> kept_;
};

}  // namespace gsnccl
