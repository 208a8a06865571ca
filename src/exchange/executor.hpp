// Runs one Schedule in one kind of memory, with a back end and the routes to its peers.
#pragma once

#include <list>
#include <map>

#include "transport/transports.hpp"

namespace gsnccl {

// With a GPU, making and destroying one need a SetupScope.
class Executor {
 public:
  // The buffers and routes of one tag, for entries of up to `record` bytes.
  struct Workspace {
    uint32_t record;
    std::vector<std::unique_ptr<Route>> routes;
    std::unique_ptr<Runner> runner;
  };

  // `gpu` is null for host memory. The transports have connected the schedule's peers.
  struct Parts {
    std::shared_ptr<const Schedule> schedule;
    uint64_t serial;
    std::function<std::string()> name;
    Messenger& messenger;
    const Transports& transports;
    const Device* device;  // the communicator's, or null
    Gpu* gpu;
  };

  explicit Executor(const Parts& parts);

  // Makes room for common use. Collective.
  void prepare(Setup& setup);
  bool has_room(int tag, uint32_t record) const;
  // Makes room, unless there is some. The peers make the same call.
  void reserve(int tag, uint32_t record);

  // Refuses a step that cannot be run. Nothing has changed then.
  void admit(Call& call, Step step);
  // Runs a step that was admitted. A send sets `workspace`, and the wait needs it again.
  void run(Call& call, Step step, Workspace*& workspace);

  // Whether a whole exchange is one launch, once its peers in this process have sent.
  bool is_one_launch() const { return traits_.driven_by_kernels; }

  const Schedule& schedule() const { return *schedule_; }
  Backend& backend() const { return *backend_; }
  int64_t buffer_bytes() const;

 private:
  // The peers that one transport serves.
  struct Share {
    Transport* transport;
    std::vector<int> ranks;
    std::vector<uint32_t> peers;
  };

  void run_stages(Call& call, Step step, Workspace& workspace);
  bool has_much_local_work(const Call& call) const;
  Workspace& workspace_for(int tag, uint32_t record, const Turns& turns);
  void add_workspace(Setup& setup, int tag, uint32_t record);

  std::shared_ptr<const Schedule> schedule_;
  uint64_t serial_;
  Messenger& messenger_;
  Peers peers_;
  std::vector<Share> shares_;
  Traits traits_;  // of all of them together
  std::unique_ptr<Backend> backend_;
  // By tag, in ascending size. An exchange takes the first that fits, so all ranks take the same
  // one, and a graph keeps the one that it captured.
  std::map<int, std::list<Workspace>> workspaces_;
};

}  // namespace gsnccl
