// A communicator's sticky error and its deadline. Any thread may use it.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>

#include "comm/config.hpp"
#include "core/clock.hpp"
#include "core/error.hpp"
#include "wire/header.hpp"

namespace gsnccl {

class Health {
 public:
  explicit Health(int rank) : rank_(rank) {}

  void configure(const gsnccl_comm_config& config) { config_ = config; }

  // Takes failures from kernels too. `alarm` is null once they can raise none.
  void listen(Alarm* alarm);

  // `recorded` runs on any thread, at the first failure. `raised` runs on a thread that may use the
  // messaging table.
  void on_failure(std::function<void(int status)> recorded, std::function<void()> raised);

  int rank() const { return rank_; }
  double timeout() const { return config_.timeout; }

  bool failed() noexcept {
    return failed_.load(std::memory_order_acquire) ||
           (alarm_ != nullptr && std::atomic_ref<uint32_t>(alarm_->status).load() != 0 &&
            record_alarm());
  }
  int status() noexcept { return failed() ? error_->status() : GSNCCL_SUCCESS; }

  // Throws the error that the communicator has failed with, if any.
  void check() {
    if (!failed()) return;
    mark_known();
    throw Error(*error_);
  }

  // Only the first failure counts, and calls the handler. Returns whether this was it.
  bool record(const Error& error) noexcept;

  [[noreturn]] void raise(const Error& error);

  // Runs work whose failure would leave the ranks out of step, and so must stick.
  template <class Work>
  void critical(const Work& work) {
    try {
      work();
    } catch (...) {
      raise(current_error());
    }
  }

  // Whether the caller knows of the failure, by its own abort or from a call that returned it.
  bool is_known() const { return known_; }
  void mark_known(bool known = true) {
    if (!on_own_thread) known_ = known;
  }

  // Set by the library's threads, whose failures reach no caller.
  static inline thread_local bool on_own_thread = false;

 private:
  bool record_alarm() noexcept;

  int rank_;
  gsnccl_comm_config config_ = [] {
    gsnccl_comm_config config = kDefaultCommConfig;
    config.timeout = kDefaultTimeout;
    return config;
  }();
  Alarm* alarm_ = nullptr;
  std::function<void(int)> recorded_;
  std::function<void()> raised_;
  std::recursive_mutex mutex_;  // a handler may call exit(), which looks for failures
  std::atomic<bool> failed_ = false, known_ = false;
  std::optional<Error> error_;  // constant once failed_ is set
};

// One wait for other ranks, up to the deadline.
class Patience {
 public:
  // Whether the wait is slow enough for its cause to be looked into, and that was not just done.
  bool is_due(const Health& health);
  double seconds() const { return seconds_; }

  // Throws at the deadline, and says once before it what the wait is for. `who` is as in "rank 3",
  // and `what` as in "a collective call".
  void keep_deadline(const Health& health, const std::string& who, const std::string& what);

 private:
  Stopwatch stopwatch_;
  double seconds_ = 0;
  double next_look_ = 0;
  bool has_spoken_ = false;
};

// For a rank that has heard that its peer failed with `status`.
Error failure_on(int peer, uint32_t status);

// Says how the exchange that `peer` started differs from ours, or that the peer has failed.
Error disagreement(int peer, Header ours, Header theirs);

}  // namespace gsnccl
