// One collective set-up call, which fails on all ranks or on none.
//
// A rank whose own work fails must not leave the others waiting. So local work runs in `attempt`,
// which keeps the first error, and the rank goes on through the same message steps with nothing to
// say until `agree` throws that error everywhere.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "comm/messenger.hpp"
#include "comm/words.hpp"

namespace gsnccl {

// What the ranks are doing together. Each begins with a vote, which compares it.
enum class Purpose : uint8_t {
  kComm,
  kLend,
  kPlan,
  kDerivedPlan,
  kAssemble,
  kReport,
  kHalo,
  kReduce
};

class Setup {
 public:
  Setup(Messenger& messenger, Purpose purpose) : messenger_(messenger), purpose_(purpose) {}
  // For an exchange that makes room with its peers. Other ranks take no part, so there is no vote.
  Setup(Messenger& messenger, const Turns& exchange)
      : messenger_(messenger), exchange_(&exchange) {}

  int rank() const { return messenger_.rank(); }
  int ranks() const { return messenger_.ranks(); }

  // Skipped once something has failed on this rank.
  template <class Work>
  void attempt(const Work& work) {
    if (error_) return;
    try {
      work();
    } catch (...) {
      error_ = current_error();
    }
  }

  // Sends outgoing[i] to targets[i], and returns what each source sent. `outgoing` may be short.
  // Where a source has failed, this rank's further attempts are skipped.
  std::vector<Words> exchange(std::span<const int> targets, std::vector<Words> outgoing,
                              std::span<const int> sources);

  // Sends make(i) to peers[i], and then attempts take(i, its answer).
  template <class T, class Make, class Take>
  void trade(std::span<const int> peers, const Make& make, const Take& take) {
    std::vector<Words> outgoing;
    attempt([&] {
      outgoing.resize(peers.size());
      for (size_t i = 0; i < peers.size(); ++i) append<T>(outgoing[i], make(i));
    });
    const std::vector<Words> incoming = exchange(peers, std::move(outgoing), peers);
    attempt([&] {
      for (size_t i = 0; i < peers.size(); ++i) take(i, read_as<T>(incoming[i].data()));
    });
  }

  // Throws the error of the lowest rank that failed, on all ranks. Returns the or of all `flags`.
  uint64_t agree(uint64_t flags = 0);

  // As `agree`, and refuses a value that differs between ranks.
  void agree_on(const char* what, int64_t value);

  // As `agree`, and returns the highest of all ranks' values.
  int64_t highest(int64_t value);

  // The text of the lowest rank that has one, or "". It holds a few hundred bytes.
  std::string first(const std::string& own);

  // For a step among neighbours, where no agreement can follow.
  void throw_if_failed() const {
    if (error_) throw Error(*error_);
  }

 private:
  struct Vote;

  Vote vote(Vote own);

  Messenger& messenger_;
  Purpose purpose_{};
  const Turns* exchange_ = nullptr;
  bool has_voted_ = false;
  std::optional<Error> error_;
  bool error_is_ours_ = true;
};

}  // namespace gsnccl
