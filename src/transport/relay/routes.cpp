#include "transport/relay/routes.hpp"

#include <cstring>

#include "transport/aside.hpp"
#include "transport/staging.hpp"

namespace gsnccl {
namespace {

// Streams and graphs run a rank's rounds in an order that its peers cannot know, so each route
// receives on a channel of its own. Where the caller moves the messages, they keep the calls' order
// and can share the host exchanges' channel.
class OwnChannel {
 public:
  explicit OwnChannel(RelayOffice& office) : in_use_(office.channels) {
    if (!office.terms.any_thread && !office.terms.device_memory) return;
    auto number = in_use_.empty() ? static_cast<int32_t>(Traffic::kRelay)
                                  : static_cast<int32_t>(*in_use_.rbegin()) + 1;
    if (number > GSNCCL_MAX_TAG) number = static_cast<int32_t>(Traffic::kRelay);
    while (in_use_.contains(Traffic{number})) ++number;
    if (number > GSNCCL_MAX_TAG) {
      fail(GSNCCL_ERROR_MEMORY, "the relay has no channel left: a communicator has ",
           in_use_.size(), ", and a plan takes one for each tag and size that it has room for");
    }
    channel_ = *in_use_.insert(Traffic{number}).first;
  }
  OwnChannel(const OwnChannel&) = delete;
  OwnChannel& operator=(const OwnChannel&) = delete;
  ~OwnChannel() { in_use_.erase(channel_); }

  Traffic get() const { return channel_; }

 private:
  std::set<Traffic>& in_use_;
  Traffic channel_ = Traffic::kExchange;
};

class RelayedRoute final : public Route {
 public:
  explicit RelayedRoute(RelayOffice& office) : office_(office), channel_(office) {
    if (office.terms.may_block) return;
    if (!office.courier) office.courier = Courier::of(office.gpu.device());
    office.courier->make_room();
  }
  ~RelayedRoute() override {
    if (office_.courier) office_.courier->forget(errand_.get());
    std::erase(office_.unfinished, this);
  }

  Traffic channel() const { return channel_.get(); }
  void open_flagged(const RouteRequest& request, const Channels& channels, std::vector<Port>& ports,
                    Protocol outboxes);
  void open_whole(const RouteRequest& request, const Channels& channels, std::vector<Port>& ports,
                  bool on_device);

  void start(const Call& call, Runner& runner, bool overlap) override {
    errand_->announce(call);
    if (office_.courier) office_.courier->expect(*errand_, health(), call.captured);
    // With nothing to do in between, one launch rings and waits.
    has_waited_ = office_.courier && !overlap;
    if (bell_) ring(call, runner);
    if (!office_.courier) send_when_packed(call);
  }

  bool is_ready(const Call& /*call*/) override {
    if (!office_.courier && progress_ == Progress::kUnderWay) progress_ = errand_->advance();
    return progress_ != Progress::kUnderWay;
  }

  void finish(const Call& call) override {
    for (Patience patience; !is_ready(call); std::this_thread::yield()) {
      const int awaited = errand_->awaited();
      ledger().keep_waiting(patience, &call.turns, true, [&] { return std::span(&awaited, 1); });
    }
    std::erase(office_.unfinished, this);
    auto* stream = static_cast<cudaStream_t>(call.stream);
    if (aside_) aside_->rejoin(call);
    if (bell_ && office_.courier && !has_waited_) launch_bell(bell_.get(), 0, escape(), stream);
    if (inboxes_) inboxes_->carry(call, stream);
  }

  int64_t bytes() const override {
    return (on_device_ ? bytes_ : 0) + (inboxes_ ? inboxes_->bytes() : 0) +
           (outboxes_ ? outboxes_->bytes() : 0);
  }

 private:
  Health& health() const { return office_.gpu.messenger().health(); }
  Ledger& ledger() const { return office_.gpu.messenger().ledger(); }
  Escape escape() const { return {vigil_.get(), office_.gpu.failed()}; }

  char* allocate(int64_t bytes);
  void ring(const Call& call, Runner& runner);
  void send_when_packed(const Call& call);

  RelayOffice& office_;
  OwnChannel channel_;
  bool on_device_ = false;
  int64_t bytes_ = 0;
  std::shared_ptr<void> memory_;
  std::shared_ptr<Bell> bell_;  // from here to the errand, all is for whole messages
  std::shared_ptr<Vigil> vigil_;
  std::optional<Staging> inboxes_, outboxes_;
  std::optional<Aside> aside_;
  std::unique_ptr<Errand> errand_;

  bool has_waited_ = false;
  Progress progress_ = Progress::kDelivered;  // if the caller runs the errand
};

char* RelayedRoute::allocate(int64_t bytes) {
  bytes_ = bytes;
  if (!on_device_) {
    memory_ = allocate_pinned_bytes(bytes);
    return static_cast<char*>(std::memset(memory_.get(), kEmptyByte, bytes));
  }
  // After a failure the table may go on using the block, and so the pool, beyond the communicator.
  const auto owner =
      std::make_shared<std::pair<std::shared_ptr<Pool>, std::shared_ptr<const Pool::Block>>>(
          office_.pool, office_.pool->allocate(bytes));
  memory_ = owner;
  fill_and_wait(owner->second->data, kEmptyByte, bytes);
  return owner->second->data;
}

void RelayedRoute::open_flagged(const RouteRequest& request, const Channels& channels,
                                std::vector<Port>& ports, Protocol outboxes) {
  WholeMessages buffers(request, Protocol::kFlagged, outboxes);
  buffers.place(allocate(buffers.bytes()), ports);
  errand_ = make_flagged_errand(office_.gpu.messenger(), request, channels, ports, memory_);
}

void RelayedRoute::open_whole(const RouteRequest& request, const Channels& channels,
                              std::vector<Port>& ports, bool on_device) {
  on_device_ = on_device;
  WholeMessages messages(request);
  messages.place(allocate(messages.bytes()), ports);
  bell_ = allocate_pinned<Bell>();
  bell_->awaited = request.ranks[0];
  vigil_ = office_.gpu.watchdog().watch(request.accounts, {});
  // Every receiving block reads the headers, which would take long in host memory.
  if (!on_device) inboxes_.emplace(office_.gpu, request, Staging::kInboxes, ports);
  if (office_.courier && Staging::frees_stream_for(request)) {
    outboxes_.emplace(office_.gpu, request, Staging::kOutboxes, ports);
    office_.gpu.side_stream();
    aside_.emplace(office_.gpu.device());
  }
  errand_ = make_whole_errand(office_.gpu.messenger(), request, std::move(messages), channels,
                              *bell_, memory_);
}

void RelayedRoute::ring(const Call& call, Runner& runner) {
  const StreamState side = aside_ ? aside_->leave(call, office_.gpu.side_stream()) : StreamState();
  auto* stream = aside_ ? side.stream : static_cast<cudaStream_t>(call.stream);
  if (outboxes_) outboxes_->carry(call, stream);
  has_waited_ = has_waited_ && !aside_;
  launch_bell(bell_.get(), Bell::request_for(call.direction, call.record),
              has_waited_ ? escape() : Escape{}, stream);
  // The caller's work until the wait must not count against the deadline.
  if (call.tag != GSNCCL_TAG_APPLY) runner.note_delivery(stream);
  if (aside_) aside_->mark(side);
}

// The stream may be waiting for a peer that needs this rank's earlier messages to move.
void RelayedRoute::send_when_packed(const Call& call) {
  for (Patience patience; (progress_ = errand_->advance()) == Progress::kNotPacked;) {
    health().check();
    for (Route* earlier : office_.unfinished) earlier->is_ready(call);
    if (!patience.is_due(health())) continue;
    ledger().correspond(*call.turns.peers);
    const cudaError_t state = cudaStreamQuery(static_cast<cudaStream_t>(call.stream));
    if (state != cudaErrorNotReady) check_cuda(state, "the stream's earlier work");
  }
  office_.unfinished.push_back(this);
}

}  // namespace

std::unique_ptr<Route> open_relayed(Setup& setup, RelayOffice& office, Buffers buffers,
                                    const RouteRequest& request, std::vector<Port>& ports) {
  std::unique_ptr<RelayedRoute> route;
  Channels channels{};
  setup.attempt([&] {
    route = std::make_unique<RelayedRoute>(office);
    channels.ours = route->channel();
  });
  setup.trade<Traffic>(
      request.ranks, [&](size_t) { return channels.ours; },
      [&](size_t, Traffic theirs) { channels.theirs.push_back(theirs); });
  setup.attempt([&] {
    if (buffers >= Buffers::kWhole)
      return route->open_whole(request, channels, ports, buffers == Buffers::kOnDevice);
    route->open_flagged(request, channels, ports,
                        buffers == Buffers::kPolled ? Protocol::kPolled : Protocol::kFlagged);
  });
  return route;
}

}  // namespace gsnccl
