// Messages between the ranks' hosts, through the caller's callback table.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "comm/health.hpp"

namespace gsnccl {

class Ledger;
struct Turns;

// Traffic that has no common order keeps to separate channels. Those from kRelay on each belong to
// one route, and carry no warnings. capi/mpi.c knows the numbers of kExchange and kRelay.
enum class Traffic : int32_t { kCollective, kExchange, kGrowth, kLedger, kRelay };

class Messenger {
 public:
  Messenger(const gsnccl_messaging& table, Health& health);
  Messenger(const Messenger&) = delete;
  Messenger& operator=(const Messenger&) = delete;
  ~Messenger();

  // Ranks that may come to wait for this one, and so hear when it fails or frees the communicator.
  void add_contacts(std::span<const int> ranks) noexcept {
    const std::scoped_lock lock(mutex_);
    for (const int rank : ranks) contacts_[rank] = true;
  }

  // After a failure, on a thread that may use the table.
  void warn_contacts() noexcept;

  // The last uses of the table, in this order. The first is collective, and may record a failure.
  void say_farewell() noexcept;
  void close() noexcept;

  int rank() const { return table_.rank; }
  int ranks() const { return table_.ranks; }
  const gsnccl_messaging& table() const { return table_; }
  bool takes_any_thread() const { return table_.any_thread != 0; }
  // Held to send a warning or a note, which the library's threads may do too.
  std::recursive_mutex& mutex() { return mutex_; }
  Health& health() const { return health_; }
  Ledger& ledger() const { return *ledger_; }

  int64_t setup_messages() const { return setup_messages_; }
  int64_t setup_bytes() const { return setup_bytes_; }

 private:
  friend class Transfers;

  void cancel_requests() noexcept;

  gsnccl_messaging table_;
  Health& health_;
  std::recursive_mutex mutex_;
  std::vector<bool> contacts_;   // by rank
  std::vector<void*> warnings_;  // requests
  std::unique_ptr<Ledger> ledger_;
  int64_t setup_messages_ = 0;
  int64_t setup_bytes_ = 0;
};

// Messages in flight together. Any failure among them fails the communicator.
class Transfers {
 public:
  // `buffers` owns the memory of all the messages. If one has to be cancelled, the other side may
  // still read or write it, so that memory is then never freed.
  Transfers(Messenger& messenger, Traffic traffic, std::shared_ptr<void> buffers);
  Transfers(const Transfers&) = delete;
  Transfers& operator=(const Transfers&) = delete;
  ~Transfers();

  void send(int peer, const void* data, size_t bytes);
  // `arrival`, if given, gets the time at which the message is seen to be complete.
  void receive(int peer, void* data, size_t bytes, uint64_t* arrival = nullptr);

  // Whether all are complete.
  bool test();
  // The same as of the last test, and a rank with which one is not.
  bool is_idle() const { return pending_.empty(); }
  int first_peer() const { return pending_.front().peer; }
  // These two keep the deadline, the first for a caller that will ask until they are complete.
  // `exchange` is the one that they belong to, or null in a collective call.
  bool poll(const Turns* exchange);
  void wait(const Turns* exchange);

 private:
  struct Request {
    void* handle;
    int peer;
    const char* inbox;  // null for a send
    size_t bytes;
    uint64_t* arrival;
  };

  template <class Start>
  void start(Request whole, const Start& start_piece);
  void keep_deadline(const Turns* exchange, bool blocked);
  // A `code` of 0 stands for a warning that has arrived.
  [[noreturn]] void raise(const Request& request, int code);

  Messenger& messenger_;
  Traffic traffic_;
  std::unique_ptr<std::shared_ptr<void>> buffers_;
  std::vector<Request> pending_;
  Patience patience_;
};

}  // namespace gsnccl
