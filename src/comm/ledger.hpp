// Keeps two ranks' exchanges in step, whatever their plans, tags, memory and transports.
//
// Each rank numbers the exchanges that it starts with each peer. A digest of that past travels in
// every header, so no exchange takes another's values. But ranks that disagree may wait in
// different places and never see a header. So a rank also writes its exchanges on a Page for the
// peer, and compares the two pages when a wait is slow, and when the communicator is freed. Peers
// on one host share their pages. Others send each other NOTES of them.
//
// Nobody sees a graph's replays, and a peer may match them with plain calls. So once either rank
// has captured an exchange, unequal pages prove nothing unless both ranks are stuck as well.
#pragma once

#include <deque>
#include <map>

#include "comm/pages.hpp"

namespace gsnccl {

// The ledger's record of one peer.
struct Account : Pages {
  int rank = 0;
  int64_t unnamed = 0;  // exchanges in flight whose operation is left for their wait
};

// The peers of one Schedule, by ascending rank.
struct Peers {
  std::vector<Account*> accounts;
  std::function<std::string()> plan_name;  // for any thread
  // Whether a thread that may send notes sees every slow wait on the device. If not, each exchange
  // sends one as it starts.
  bool are_attended = false;
};

// One exchange's place among those with each of its peers.
struct Turns {
  const Peers* peers = nullptr;
  std::vector<uint64_t> numbers;
  std::vector<uint64_t> host_numbers;  // among those in host memory; 0 if it is on the device
  std::vector<Past> pasts;

  // Whether the peer has launched its send. True also if we cannot tell.
  bool is_queued_by(size_t peer) const;
};

// Any thread may call `compare`, `audit` and `mark_failed`. The other calls may send messages.
class Ledger {
 public:
  explicit Ledger(Messenger& messenger) : messenger_(messenger) {}

  // Opens accounts for ranks that this one has had no exchange with. They make the same call.
  void connect(Setup& setup, std::span<const int> strangers, int64_t domain);
  Account& account(int rank) { return accounts_.at(rank); }

  // An exchange's three entries. The last is for one that was started with GSNCCL_OP_LATER.
  void start(const Peers& peers, Signature signature, bool captured, Turns& turns);
  static void mark_queued(const Turns& turns);
  static void name_operation(const Turns& turns, int op);

  void enter_collective();
  void mark_failed(int status) noexcept;
  void mark_absent(bool absent) noexcept;

  // Throws if the pages prove that the peer has started other exchanges than this rank.
  void compare(int peer) const;
  // The same for a peer that is being waited for, and throws too if it will never come. `seconds`
  // is 0 unless the device certainly waits for this peer, and `is_polling` if a kernel of ours
  // does.
  void audit(int peer, double seconds = 0, bool is_polling = false) const;

  // For a thread that is blocked until the exchange ends. Throws if one of its peers has gone on to
  // a collective call without it.
  void check_not_left_behind(const Turns& exchange);

  // For each turn of a loop in which the calling thread waits for the ranks that `awaited()` lists,
  // the likeliest first. Fails the communicator if the wait is hopeless or past the deadline.
  // `exchange` is null in a collective call. A caller that only polls is not `blocked`.
  template <class Awaited>
  void keep_waiting(Patience& patience, const Turns* exchange, bool blocked,
                    const Awaited& awaited) {
    Health& health = messenger_.health();
    health.critical([&] {
      health.check();
      if (patience.is_due(health)) look_into(patience, exchange, blocked, awaited());
    });
  }

  // Takes in the notes that have arrived, for `audit` to see.
  void read_notes();
  // The same for one peer. A receive from it stays open, so this always makes the table progress.
  void listen_to(int peer) { line_to(peer); }
  // In a slow wait: sends these peers the notes that they lack, and takes in theirs.
  void correspond(const Peers& peers);

  // Collective. Once it has returned, the ranks have made the same exchanges, and no message to
  // this one is left. `contacts` are all that it has had messages with.
  void close(std::span<const int> contacts);
  void cancel_notes() noexcept { lines_.clear(); }

 private:
  struct PageNote {
    Standing standing;
    uint64_t entries;
    std::array<uint64_t, 256> recent;  // of Page::recent, those that no earlier note had

    size_t bytes() const { return offsetof(PageNote, recent) + entries * sizeof(uint64_t); }
  };

  // The notes between this rank and another.
  struct Line {
    Line(Messenger& messenger, int peer);

    std::shared_ptr<PageNote> inbox = std::make_shared<PageNote>();
    Transfers incoming;
    std::deque<Transfers> outgoing;
    Standing heard{};
    uint64_t exchanges_told = 0;
    uint64_t collectives_told = 0;
  };

  const Account* find(int rank) const;
  Line& line_to(int peer);
  void tell(int peer);
  void read_notes(int peer, Line& line);
  void look_into(Patience& patience, const Turns* exchange, bool blocked,
                 std::span<const int> awaited);
  void look_into_collective(std::span<const int> awaited);

  Messenger& messenger_;
  mutable std::mutex mutex_;  // for the set of accounts, which only grows
  std::map<int, Account> accounts_;
  std::map<int, Line> lines_;  // the messenger's mutex guards these three
  uint64_t collectives_ = 0;
  uint64_t closed_at_ = 0;
};

}  // namespace gsnccl
