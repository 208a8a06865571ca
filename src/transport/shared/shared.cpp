#include "transport/shared/shared.hpp"

#include <thread>

namespace gsnccl {
namespace {

// Polls before the first yield, which lets ranks that outnumber the cores make progress. They take
// a few microseconds.
constexpr int kEagerPolls = 128;

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

// Starts to fetch the first lines of a message, all at once and not one miss after another.
#if defined(__x86_64__)
__attribute__((target("prfchw")))
#endif
void prefetch(const char* message, size_t bytes, bool for_writing) {
  constexpr size_t kLine = 64;
  constexpr size_t kMost = 16 * kLine;
  for (size_t at = 0; at < std::min(bytes, kMost); at += kLine)
    for_writing ? __builtin_prefetch(message + at, 1) : __builtin_prefetch(message + at);
}

// Each peer has two inboxes, for even and odd rounds. A sender fills one, and then posts the round
// in its acknowledgement word. It fills that inbox again only after its wait of the next round,
// whose message the peer sends once it has read this one.
class SharedRoute final : public Route {
 public:
  SharedRoute(Messenger& messenger, const RouteRequest& request, std::vector<Port>& ports)
      : messenger_(messenger), schedule_(request.schedule) {
    for (size_t r = 0; r < request.ranks.size(); ++r) {
      const Account& account = messenger.ledger().account(request.ranks[r]);
      const auto open = [&](PairMemory::Side side, uint32_t region) {
        Layout layout(request.record);
        const Placement placement =
            layout.add(request.schedule.most_slots(region), Protocol::kWhole, true);
        char* piece = pieces_.emplace_back(account.memory->take(side, layout.bytes())).get();
        if (side == PairMemory::kIncoming) bytes_ += layout.bytes();
        return ports[region] = placement.in(piece, account.rank);
      };
      const uint32_t peer = request.peers[r];
      peers_.push_back({open(PairMemory::kIncoming, inbox_region(peer)),
                        open(PairMemory::kOutgoing, outbox_region(peer)), &account, peer});
      messenger.ledger().listen_to(account.rank);  // so that a wait need not allocate
    }
  }

  void start(const Call& /*call*/, Runner& /*runner*/, bool /*overlap*/) override {
    ++round_;
    for (const Peer& peer : peers_) post(*peer.outbox.acknowledgement(round_), round_);
    missing_ = peers_.size();
    is_polled_ = false;
  }

  // Every exchange asks once, and has better things to do then than to look at the clock.
  bool is_ready(const Call& call) override {
    if (!std::exchange(is_polled_, true)) {
      patience_ = {};
      return has_all(call);
    }
    if (has_all(call)) return true;
    keep_waiting(call, false);
    return false;
  }

  void finish(const Call& call) override {
    for (int poll = 0; poll < kEagerPolls; ++poll, relax()) {
      if (has_all(call)) return;
    }
    for (patience_ = {}; !has_all(call); std::this_thread::yield()) keep_waiting(call, true);
  }

  int64_t bytes() const override { return bytes_; }

 private:
  struct Peer {
    Port inbox, outbox;
    const Account* account;
    uint32_t index;  // among the schedule's
  };

  bool has_sent(const Peer& peer) const {
    return peek(*peer.inbox.acknowledgement(round_)) == round_;
  }

  // The peer is done with the round before, so the next round's lines can come back to this core.
  void note_arrival(const Peer& peer, const Call& call) const {
    const std::vector<uint32_t>& slots = schedule_.flows[call.direction]->slots;
    const size_t record = call.record;
    prefetch(peer.inbox.buffer(round_), slots[inbox_region(peer.index)] * record, false);
    prefetch(peer.outbox.buffer(round_ + 1) - kHeaderBytes, sizeof(Header), true);
    prefetch(peer.outbox.buffer(round_ + 1), slots[outbox_region(peer.index)] * record, true);
    if (call.stamps != nullptr) call.stamps[kPeerArrivals + peer.index] = nanoseconds_now();
  }

  bool has_all(const Call& call) {
    for (size_t p = missing_; p-- > 0;) {
      if (!has_sent(peers_[p])) continue;
      note_arrival(peers_[p], call);
      if (p != --missing_) std::swap(peers_[p], peers_[missing_]);
    }
    return missing_ == 0;
  }

  // A peer may be held up by a message of the application's, which needs this rank's MPI to move.
  void keep_waiting(const Call& call, bool blocked) {
    const std::span missing = std::span(peers_).first(missing_);
    messenger_.health().critical([&] {
      const Peer& peer = missing[turn_++ % missing.size()];
      messenger_.ledger().listen_to(peer.account->rank);
      if (peek(peer.account->theirs->absent) != 0 && !has_sent(peer)) {
        fail(GSNCCL_ERROR_ABORTED, "rank ", peer.account->rank,
             " has given up a call that this rank waits for");
      }
    });
    messenger_.ledger().keep_waiting(patience_, &call.turns, blocked, [&] {
      std::vector<int> ranks;
      for (const Peer& peer : missing) ranks.push_back(peer.account->rank);
      return ranks;
    });
  }

  Messenger& messenger_;
  const Schedule& schedule_;
  std::vector<std::shared_ptr<char>> pieces_;
  int64_t bytes_ = 0;
  std::vector<Peer> peers_;  // first the `missing_` ones, whose messages have not been seen
  size_t missing_ = 0;
  uint32_t round_ = 0;
  bool is_polled_ = false;
  size_t turn_ = 0;
  Patience patience_;
};

const char* reason_for(const Account& account) {
  if (account.memory) return "shared host memory: the peer is on this host";
  if (!account.nearness.same_host) return "messages: the peer is on another host";
  if (!account.nearness.same_domain) return "messages: the peer has another direct_domain";
  if (!account.shared) return "messages: the system hides the two processes from each other";
  return "messages: a limit on open files or on their size, or the system, forbids shared memory";
}

class SharedTransport final : public Transport {
 public:
  explicit SharedTransport(Messenger& messenger) : messenger_(messenger) {}

  gsnccl_transport id() const override { return GSNCCL_TRANSPORT_HOST; }

  Traits traits(const RouteRequest& /*request*/) const override {
    return {.driven_by_kernels = false, .blocks_host = true, .uncapturable = "the host sends them"};
  }

  void connect(Setup& setup, std::span<const int> /*linked*/, std::span<Link> strangers) override {
    setup.attempt([&] {
      for (Link& link : strangers) {
        const Account& account = messenger_.ledger().account(link.rank);
        link.reason = reason_for(account);
        if (account.memory) link.transport = this;
      }
    });
  }

  // It sends nothing, since a send in host memory never waits for a peer.
  std::unique_ptr<Route> open(Setup& setup, const RouteRequest& request,
                              std::vector<Port>& ports) override {
    std::unique_ptr<Route> route;
    setup.attempt([&] { route = std::make_unique<SharedRoute>(messenger_, request, ports); });
    return route;
  }

 private:
  Messenger& messenger_;
};

}  // namespace

std::unique_ptr<Transport> make_shared_transport(Messenger& messenger) {
  return std::make_unique<SharedTransport>(messenger);
}

}  // namespace gsnccl
