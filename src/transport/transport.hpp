// A TRANSPORT moves messages between ranks. It says which peers it can reach, and opens ROUTES to
// them. A route owns its peers' inboxes and outboxes, and starts and finishes their transfer.
#pragma once

#include "backend/backend.hpp"

namespace gsnccl {

struct Traits {
  // The back end's own stores and loads move the messages, so a route starts nothing.
  bool driven_by_kernels = true;
  // A route's `finish` may wait, on the calling thread.
  bool blocks_host = false;
  // Why a graph cannot capture it, or null.
  const char* uncapturable = nullptr;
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

// The peers at its other ends ask for the same plan, tag and record.
struct RouteRequest {
  const Schedule& schedule;
  uint64_t plan;  // its serial number
  int tag;
  uint32_t record;
  std::span<const int> ranks;
  std::span<const uint32_t> peers;  // the same ranks, as indices into the schedule's
};

class Transport;

// How one kind of memory travels between this rank and another. Both have the same view of it.
struct Link {
  int rank;
  Transport* transport = nullptr;
  std::string reason;  // why that one; until there is one, why the last did not take it
  bool same_gpu = false;
};

class Transport {
 public:
  virtual ~Transport() = default;

  virtual gsnccl_transport id() const = 0;
  virtual Traits traits(std::span<const int> ranks) const = 0;

  // Collective, in the making of every plan. Takes those `strangers` that have no transport yet and
  // that it can reach, and tells the others why not. `linked` are the ranks that it serves already.
  virtual void connect(Setup& setup, std::span<const int> linked, std::span<Link> strangers) = 0;

  // Fills in its peers' `ports`, which are by region. Failures go to `setup`.
  virtual std::unique_ptr<Route> open(Setup& setup, const RouteRequest& request,
                                      std::vector<Port>& ports) = 0;

  // For the watchdog's thread. The first throws any failure that it knows of. The second releases
  // kernels of its own, and returns within seconds.
  virtual void poll() {}
  virtual void abort() noexcept {}
};

}  // namespace gsnccl
