// The exchanges on one tag of a plan, one after another: checks each step, and hands it to an
// Executor, under the eyes of the profiler and the watch.
#pragma once

#include "debug/snapshot.hpp"
#include "debug/watch.hpp"
#include "exchange/fields.hpp"

namespace gsnccl {

// Each has a Schedule of its own. The last two exist once an id plan is assembled.
enum Job : uint8_t { kExchange, kGather, kScatter, kJobs };

// A Schedule that is ready to run.
struct Program {
  Job job = kExchange;
  uint64_t serial = 0;
  Executor* host = nullptr;    // null if the plan lacks the job
  Executor* device = nullptr;  // null also without a GPU, and in a plan that is host-only
};

void check_tag(int tag, int lowest = 0);
void check_named(int op);  // refuses GSNCCL_OP_LATER

class Exchange {
 public:
  Exchange(Communicator& comm, Watch& watch, std::shared_ptr<PlanProfile> profile, int tag);

  // Checks the arguments of a send or a whole exchange. It starts nothing, so a thread that acts
  // for several ranks can check them all first. It may change `fields`.
  void read(const Program& program, FieldList& fields, int op, void* deps, void* stream);
  const Call& call() const { return call_; }
  // See Call::tiles_left. It holds until it is called again.
  void leave_tiles(DeviceTiles* tiles) { call_.tiles_left = tiles; }
  Executor& executor() const { return *executor_; }

  // Refuses the call that was read if its stream cannot take it. `start` does that too.
  void admit();
  // Runs the send, or the whole, of the call that was read.
  void start(Step step);
  void wait(int op, void* stream);
  bool test(void* stream);

  // Between a send and its wait, while that could still come.
  bool is_in_flight();
  bool was_sent() const { return in_flight_; }

  // The entries that a copy of the call that was read would change.
  std::vector<int64_t> stale_entries(const Program& program);

 private:
  void read_wait(int op);
  void run(Step step);
  void run_watched(Step step);
  void run_unwatched(Step step);

  Communicator& comm_;
  Watch& watch_;

  // Of the call that was read last.
  Call call_;
  FieldReader fields_;
  Job job_ = kExchange;
  Executor* executor_ = nullptr;

  // Of the one that was started last.
  Executor::Workspace* workspace_ = nullptr;
  bool on_device_ = false;
  bool in_flight_ = false;
  int64_t watched_ = Watch::kUnwatched;
  Probe probe_;
};

}  // namespace gsnccl
