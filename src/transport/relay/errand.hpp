// An ERRAND is the host's part of one relayed route: it notices that the GPU has packed a round of
// messages, moves them through the messaging table, and tells the GPU. It makes no call of CUDA.
// docs/protocol.md explains both kinds.
#pragma once

#include <numeric>

#include "transport/whole_messages.hpp"
#include "wire/bell.hpp"

namespace gsnccl {

enum class Progress : uint8_t {
  kNotPacked,
  kUnderWay,  // all the round's messages have been started
  kDelivered  // said once for each round
};

class Errand {
 public:
  virtual ~Errand() = default;

  // On the caller's thread, for each call that starts or captures a round.
  virtual void announce(const Call& /*call*/) {}
  // These two run on one thread at a time, and never wait.
  virtual Progress advance() = 0;
  virtual int awaited() const = 0;
};

// A route receives on one channel, and each of its peers on one of their own choice.
struct Channels {
  Traffic ours;
  std::vector<Traffic> theirs;
};

// Indices of `ranks`, from the first above `own` on, so that not all ranks turn to one peer at
// once.
inline std::vector<size_t> turns_of(int own, std::span<const int> ranks) {
  std::vector<size_t> turns(ranks.size());
  std::iota(turns.begin(), turns.end(), 0);
  std::ranges::rotate(turns,
                      turns.begin() + (std::ranges::upper_bound(ranks, own) - ranks.begin()));
  return turns;
}

// For those that the exchange's own kernel waits for. The request's `ports` lie in `memory`, on the
// host. Its inboxes are flagged, and its outboxes are polled or flagged.
std::unique_ptr<Errand> make_flagged_errand(Messenger& messenger, const RouteRequest& request,
                                            const Channels& channels,
                                            const std::vector<Port>& ports,
                                            const std::shared_ptr<void>& memory);

// For large ones, which come and go between launches. `memory` owns the messages' buffers.
std::unique_ptr<Errand> make_whole_errand(Messenger& messenger, const RouteRequest& request,
                                          WholeMessages messages, const Channels& channels,
                                          Bell& bell, const std::shared_ptr<void>& memory);

}  // namespace gsnccl
