// A relayed route: its buffers, and what the caller's thread does for a round.
#pragma once

#include <set>

#include "transport/relay/courier.hpp"
#include "transport/relay/relay.hpp"

namespace gsnccl {

// What the routes of both relays share.
struct RelayOffice {
  Gpu& gpu;
  RelayTerms terms;
  std::shared_ptr<Courier> courier;  // from the first route on, unless exchanges may block
  std::set<Traffic> channels;        // in use
  std::vector<Route*> unfinished;    // if the caller moves the messages: those that it has sent
  std::shared_ptr<Pool> pool = std::make_shared<Pool>(gpu.device().ordinal);
};

enum class Buffers : uint8_t {
  kPolled,  // in host memory, like the next two; the name is that of the outboxes' protocol
  kFlagged,
  kWhole,
  kOnDevice
};

// The peers make the same call. Failures go to `setup`.
std::unique_ptr<Route> open_relayed(Setup& setup, RelayOffice& office, Buffers buffers,
                                    const RouteRequest& request, std::vector<Port>& ports);

}  // namespace gsnccl
