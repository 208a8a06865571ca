#include "thread_network.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <mutex>
#include <vector>

#include "allocations.hpp"
#include "check.hpp"

namespace test {
namespace {

enum class Progress : uint8_t { kWaiting, kDone, kTruncated };

struct Request {
  int from;
  int to;
  int channel;
  const void* source;  // null for a receive
  void* destination;   // null for a send
  size_t bytes;
  std::atomic<Progress> progress = Progress::kWaiting;
};

struct Endpoint {
  ThreadNetwork::Port port;
  int rank = 0;
  std::vector<Endpoint>* all = nullptr;
  std::mutex mutex;
  std::vector<Request*> unmatched;                  // messages to this rank, oldest first
  std::vector<std::unique_ptr<Request>> cancelled;  // sends among those, which may still arrive
};

Endpoint& enter(void* context) {
  auto& self = *static_cast<Endpoint*>(context);
  if (current_rank() != self.rank) end_job("a callback ran outside its rank's gsnccl call");
  if (self.port.releases > 0) end_job("a callback ran after release");
  return self;
}

void check_message(const Endpoint& self, int peer, int channel, size_t bytes) {
  if (peer < 0 || peer >= std::ssize(*self.all) || peer == self.rank || channel < 0 ||
      channel >= GSNCCL_CHANNELS || bytes < 1 || bytes > (size_t{1} << 30U)) {
    end_job("a message of " + std::to_string(bytes) + " bytes for peer " + std::to_string(peer) +
            " on channel " + std::to_string(channel));
  }
}

void deliver(Request& send, Request& receive) {
  std::memcpy(receive.destination, send.source, std::min(send.bytes, receive.bytes));
  receive.progress = send.bytes > receive.bytes ? Progress::kTruncated : Progress::kDone;
  send.progress = Progress::kDone;
}

Request* post(Endpoint& self, Request* request) {
  ++self.port.open_requests;
  Endpoint& receiver = (*self.all)[request->to];
  const std::scoped_lock lock(receiver.mutex);
  const bool sending = request->source != nullptr;
  const auto match = std::ranges::find_if(receiver.unmatched, [&](const Request* other) {
    return other->from == request->from && other->channel == request->channel &&
           (other->source != nullptr) != sending;
  });
  if (match == receiver.unmatched.end()) {
    receiver.unmatched.push_back(request);
  } else {
    deliver(sending ? *request : **match, sending ? **match : *request);
    receiver.unmatched.erase(match);
  }
  return request;
}

int send(void* context, int32_t peer, int32_t channel, const void* data, size_t bytes,
         void** request) {
  const UnwatchedAllocations unwatched;
  Endpoint& self = enter(context);
  check_message(self, peer, channel, bytes);
  if (self.port.messages++ == self.port.failing_message) return 1;
  self.port.bytes += static_cast<int64_t>(bytes);
  *request = post(self, new Request{self.rank, peer, channel, data, nullptr, bytes});
  return 0;
}

int receive(void* context, int32_t peer, int32_t channel, void* data, size_t bytes,
            void** request) {
  const UnwatchedAllocations unwatched;
  Endpoint& self = enter(context);
  check_message(self, peer, channel, bytes);
  *request = post(self, new Request{peer, self.rank, channel, nullptr, data, bytes});
  return 0;
}

void discard(void* context, void* handle) {
  Endpoint& self = enter(context);
  const UnwatchedAllocations unwatched;
  std::unique_ptr<Request> request(static_cast<Request*>(handle));
  Endpoint& receiver = (*self.all)[request->to];
  const std::scoped_lock lock(receiver.mutex);
  if (request->source != nullptr && request->progress == Progress::kWaiting) {
    receiver.cancelled.push_back(std::move(request));
  } else {
    std::erase(receiver.unmatched, request.get());
  }
  --self.port.open_requests;
}

int poll(void* context, void* handle, int* done) {
  enter(context);
  const Progress progress = static_cast<Request*>(handle)->progress;
  *done = progress == Progress::kDone ? 1 : 0;
  if (progress != Progress::kWaiting) discard(context, handle);
  return progress == Progress::kTruncated ? GSNCCL_ERROR_MISMATCH : 0;
}

void release(void* context) {
  ThreadNetwork::Port& port = enter(context).port;
  EXPECT_THAT(port.open_requests, ==, 0);
  ++port.releases;
}

}  // namespace

struct ThreadNetwork::State {
  std::vector<Endpoint> endpoints;
};

ThreadNetwork::ThreadNetwork(int ranks)
    : state_(std::make_unique<State>(State{std::vector<Endpoint>(ranks)})) {
  for (int rank = 0; rank < ranks; ++rank) {
    state_->endpoints[rank].rank = rank;
    state_->endpoints[rank].all = &state_->endpoints;
  }
}

ThreadNetwork::~ThreadNetwork() = default;

gsnccl_messaging ThreadNetwork::table(int rank) {
  return {.size = sizeof(gsnccl_messaging),
          .context = &state_->endpoints[rank],
          .rank = rank,
          .ranks = static_cast<int32_t>(state_->endpoints.size()),
          .send = send,
          .receive = receive,
          .test = poll,
          .cancel = discard,
          .release = release};
}

ThreadNetwork::Port& ThreadNetwork::port(int rank) { return state_->endpoints[rank].port; }

}  // namespace test
