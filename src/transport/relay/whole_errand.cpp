#include <deque>

#include "transport/relay/errand.hpp"

namespace gsnccl {
namespace {

class WholeErrand final : public Errand {
 public:
  WholeErrand(Messenger& messenger, const RouteRequest& request, WholeMessages messages,
              const Channels& channels, Bell& bell, const std::shared_ptr<void>& memory)
      : messages_(std::move(messages)),
        turns_(turns_of(messenger.rank(), request.ranks)),
        bell_(bell),
        receives_(messenger, channels.ours, memory) {
    for (const Traffic channel : channels.theirs) sends_.emplace_back(messenger, channel, memory);
  }

  Progress advance() override {
    if (pairs_.empty()) {
      const uint64_t request = peek(bell_.request);
      if (request == Bell::kAnswered) return Progress::kNotPacked;
      pairs_ = messages_.of(static_cast<Direction>(Bell::direction_in(request)),
                            Bell::record_in(request));
      for (const auto& [rank, peer, out, in] : pairs_)
        receives_.receive(rank, in.data(), in.size());
      for (const size_t p : turns_)
        sends_[p].send(pairs_[p].rank, pairs_[p].out.data(), pairs_[p].out.size());
    }
    bool done = receives_.test();
    for (Transfers& send : sends_) done = send.test() && done;
    if (!done) {
      std::atomic_ref(bell_.awaited).store(awaited(), std::memory_order_relaxed);
      return Progress::kUnderWay;
    }
    pairs_ = {};
    post(bell_.request, Bell::kAnswered);
    return Progress::kDelivered;
  }

  int awaited() const override {
    if (!receives_.is_idle()) return receives_.first_peer();
    return std::ranges::find_if_not(sends_, &Transfers::is_idle)->first_peer();
  }

 private:
  WholeMessages messages_;
  std::span<const WholeMessages::Pair> pairs_;  // of the round that is under way
  std::vector<size_t> turns_;
  Bell& bell_;
  Transfers receives_;
  std::deque<Transfers> sends_;
};

}  // namespace

std::unique_ptr<Errand> make_whole_errand(Messenger& messenger, const RouteRequest& request,
                                          WholeMessages messages, const Channels& channels,
                                          Bell& bell, const std::shared_ptr<void>& memory) {
  return std::make_unique<WholeErrand>(messenger, request, std::move(messages), channels, bell,
                                       memory);
}

}  // namespace gsnccl
