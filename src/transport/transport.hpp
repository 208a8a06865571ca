// A TRANSPORT moves messages between ranks. It says which peers it can reach, and opens ROUTES to
// them. A route owns its peers' inboxes and outboxes, and starts and finishes their transfer.
#pragma once

#include "backend/backend.hpp"
#include "cuda/pool.hpp"

namespace gsnccl {

struct Traits {
  // The back end's own stores and loads move the messages, so a route starts nothing.
  bool driven_by_kernels = true;
  // A route's `finish` may wait, on the calling thread.
  bool blocks_host = false;
  // Why a graph cannot capture it, or null.
  const char* uncapturable = nullptr;

  bool waits_on_host() const { return blocks_host && !driven_by_kernels; }
};

// What the queries and the profiler say of the way to one peer.
struct Carrier {
  gsnccl_transport transport;
  bool waits_in_stream;  // the transport has kernels of its own, which do the waiting
};

class Route {
 public:
  virtual ~Route() = default;

  // Comes after the send stage. With `overlap`, other work follows that should run beside the
  // transfer.
  virtual void start(const Call& call, Runner& runner, bool overlap) = 0;
  // Whether `finish` would return at once. It makes progress.
  virtual bool is_ready(const Call& call) = 0;
  // Comes before the receive stage.
  virtual void finish(const Call& call) = 0;

  virtual int64_t bytes() const = 0;
};

// The bytes per entry that a plan starts with room for.
constexpr uint32_t kCommonRecord = 3 * sizeof(double);

// The peers at its other ends ask for the same plan, tag and record.
struct RouteRequest {
  const Schedule& schedule;
  const Peers& accounts;  // of all the schedule's peers
  uint64_t plan;          // its serial number
  int tag;
  uint32_t record;
  std::span<const int> ranks;
  std::span<const uint32_t> peers;  // the same ranks, as indices into the schedule's

  // What it is likely to move in the busier direction. The common room mostly serves one double.
  int64_t usual_bytes() const {
    int64_t in = 0, out = 0;
    for (const uint32_t peer : peers) {
      in += schedule.most_slots(inbox_region(peer));
      out += schedule.most_slots(outbox_region(peer));
    }
    return std::max(in, out) * (record > kCommonRecord ? record : std::min(record, 8U));
  }
};

class Transport;

// How one kind of memory travels between this rank and another. Both have the same view of it.
struct Link {
  int rank;
  Transport* transport = nullptr;  // null if each plan has to choose a remote one
  std::string reason;              // why that one, or why none
  bool on_trial = false;           // it serves a plan only if it is faster than the remote ones

  bool needs_a_way() const { return transport == nullptr || on_trial; }
};

class Transport {
 public:
  virtual ~Transport() = default;

  virtual gsnccl_transport id() const = 0;
  virtual Traits traits(const RouteRequest& request) const = 0;

  // Collective, in the making of every plan. Takes those `strangers` that have no transport yet and
  // that it can reach, and tells the others why not. `linked` are the ranks that it serves already.
  virtual void connect(Setup& /*setup*/, std::span<const int> /*linked*/,
                       std::span<Link> /*strangers*/) {}

  // A REMOTE transport reaches all ranks or none, and has this in place of `connect`. It is
  // collective too, and throws on all ranks if it cannot serve these. If it `has_rival` that could,
  // it tries not to fail the communicator.
  virtual void reach(Setup& /*setup*/, std::span<const int> /*ranks*/, bool /*has_rival*/) {}

  // Fills in its peers' `ports`, which are by region. Failures go to `setup`.
  virtual std::unique_ptr<Route> open(Setup& setup, const RouteRequest& request,
                                      std::vector<Port>& ports) = 0;

  // For GSNCCL_TRANSPORT_DIRECT alone: lets users' kernels on `ranks`, which make the same call,
  // store into `block`. Returns their blocks, which stay mapped while the pointers live.
  virtual std::vector<std::shared_ptr<char>> share(Setup& /*setup*/, uint64_t /*plan*/,
                                                   std::span<const int> /*ranks*/,
                                                   const std::shared_ptr<const Pool::Block>&) {
    return {};
  }

  // For the watchdog's thread. The first throws any failure that it knows of. The second releases
  // kernels of its own, and returns within seconds.
  virtual void poll() {}
  virtual void abort() noexcept {}
};

}  // namespace gsnccl
