// Runs one Schedule in one kind of memory, with a back end and the routes to its peers.
#pragma once

#include <list>
#include <map>

#include "transport/transports.hpp"

namespace gsnccl {

// Of a workspace's entries.
enum Size : uint8_t { kSmall, kLarge, kSizes };

constexpr Size size_of(uint32_t record) { return record <= kCommonRecord ? kSmall : kLarge; }

// What a plan's ranks have agreed on for its remote peers.
struct Choice {
  std::array<Way, kSizes> ways;
  std::string account;  // of how it came about, for users
};

// With a GPU, making and destroying one need a SetupScope.
class Executor {
 public:
  // The buffers and routes of one tag, for entries of up to `record` bytes.
  struct Workspace {
    uint32_t record;
    Traits traits;  // of all its routes together
    std::vector<std::unique_ptr<Route>> routes;
    std::unique_ptr<Runner> runner;
  };

  // `gpu` and `choice` are null for host memory. The transports have connected the schedule's
  // peers.
  struct Parts {
    std::shared_ptr<const Schedule> schedule;
    uint64_t serial;
    std::function<std::string()> name;
    Messenger& messenger;
    const Transports& transports;
    const Device* device;  // the communicator's, or null
    Gpu* gpu;
    const Choice* choice;
  };

  explicit Executor(const Parts& parts);

  // Makes room, by default for common use. Collective.
  void prepare(Setup& setup, std::initializer_list<int> tags = {GSNCCL_TAG_APPLY, 0},
               uint32_t record = kCommonRecord);
  bool has_room(int tag, uint32_t record) const;
  // Makes room, unless there is some. The peers make the same call.
  void reserve(int tag, uint32_t record);

  // Refuses a step that cannot be run. Nothing has changed then.
  void admit(Call& call, Step step);
  // Runs a step that was admitted. A send sets `workspace`, and the wait needs it again.
  void run(Call& call, Step step, Workspace*& workspace);

  // Whether a whole exchange is one launch, once its peers in this process have sent.
  bool is_one_launch(uint32_t record) const {
    return traits_for(GSNCCL_TAG_APPLY, record).driven_by_kernels;
  }

  // By peer, for entries of this size.
  std::vector<Carrier> carriers(uint32_t record) const;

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

  RouteRequest request_for(const Share& share, int tag, uint32_t record) const;
  Traits traits_for(int tag, uint32_t record) const;
  void run_stages(Call& call, Step step, Workspace& workspace);
  bool has_much_local_work(const Call& call) const;
  Workspace& workspace_for(int tag, uint32_t record, const Turns& turns);
  void add_workspace(Setup& setup, int tag, uint32_t record);

  std::shared_ptr<const Schedule> schedule_;
  uint64_t serial_;
  Messenger& messenger_;
  Peers peers_;
  std::array<std::vector<Share>, kSizes> shares_;
  const char* uncapturable_ = nullptr;  // why, whatever the size
  std::unique_ptr<Backend> backend_;
  // By tag, in ascending size. An exchange takes the first that fits, so all ranks take the same
  // one, and a graph keeps the one that it captured.
  std::map<int, std::list<Workspace>> workspaces_;
};

}  // namespace gsnccl
