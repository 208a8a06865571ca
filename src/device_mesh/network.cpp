#include "device_mesh/network.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "comm/messenger.hpp"

namespace gsnccl {

Network::Network(int ranks) : endpoints_(ranks) {
  for (Endpoint& endpoint : endpoints_) endpoint.all = endpoints_.data();
}

gsnccl_messaging Network::table(int rank) {
  static constexpr auto endpoint = [](void* context) { return static_cast<Endpoint*>(context); };
  static constexpr auto own = [](void* context) {
    return static_cast<int>(endpoint(context) - endpoint(context)->all);
  };
  gsnccl_messaging table{.size = sizeof(table),
                         .context = &endpoints_[rank],
                         .rank = rank,
                         .ranks = static_cast<int32_t>(endpoints_.size())};
  table.send = [](void* self, int peer, int channel, const void* data, size_t bytes, void** out) {
    return endpoint(self)->start(own(self), peer, channel, data, nullptr, bytes, out);
  };
  table.receive = [](void* self, int peer, int channel, void* data, size_t bytes, void** out) {
    return endpoint(self)->start(peer, own(self), channel, nullptr, data, bytes, out);
  };
  table.test = [](void* self, void* request, int* done) {
    return endpoint(self)->test(*static_cast<Request*>(request), done);
  };
  table.cancel = [](void* self, void* request) {
    endpoint(self)->cancel(*static_cast<Request*>(request));
  };
  table.release = [](void* self) { endpoint(self)->absent = endpoint(self)->released = true; };
  return table;
}

int Network::Endpoint::start(int from, int to, int channel, const void* source, void* destination,
                             size_t bytes, void** handle) noexcept {
  try {
    Request* request =
        idle != nullptr ? std::exchange(idle, idle->next_idle) : &requests.emplace_back();
    *handle = new (request)
        Request{from, to, channel, source, destination, bytes, State::kWaiting, nullptr};
    all[to].match(*request);
    return GSNCCL_SUCCESS;
  } catch (...) {
    return GSNCCL_ERROR_MEMORY;
  }
}

void Network::Endpoint::match(Request& request) {
  const std::scoped_lock lock(mutex);
  const bool sending = request.source != nullptr;
  const auto found = std::ranges::find_if(unmatched, [&](const Request* other) {
    return other->from == request.from && other->channel == request.channel &&
           (other->source != nullptr) != sending;
  });
  if (found == unmatched.end()) return unmatched.push_back(&request);
  Request& send = sending ? request : **found;
  Request& receive = sending ? **found : request;
  unmatched.erase(found);
  std::memcpy(receive.destination, send.source, std::min(send.bytes, receive.bytes));
  receive.state = send.bytes > receive.bytes ? State::kTruncated : State::kDone;
  send.state = State::kDone;
}

int Network::Endpoint::test(Request& request, int* done) {
  // Read first: whatever the peer did before it left is then visible.
  // A receive for notes stays open while nobody waits for it, so an absence does not end it.
  const Endpoint& peer = all[request.source != nullptr ? request.to : request.from];
  const bool hopeless =
      request.channel == static_cast<int>(Traffic::kLedger) ? peer.released : peer.absent;
  const State state = request.state;
  *done = state == State::kDone ? 1 : 0;
  if (state != State::kWaiting) {
    recycle(request);
    return state == State::kDone ? GSNCCL_SUCCESS : GSNCCL_ERROR_MISMATCH;
  }
  if (!hopeless) return GSNCCL_SUCCESS;
  cancel(request);
  return GSNCCL_ERROR_ABORTED;
}

void Network::Endpoint::cancel(Request& request) {
  Endpoint& receiver = all[request.to];
  const std::scoped_lock lock(receiver.mutex);
  std::erase(receiver.unmatched, &request);
  recycle(request);
}

void Network::Endpoint::recycle(Request& request) {
  request.next_idle = std::exchange(idle, &request);
}

}  // namespace gsnccl
