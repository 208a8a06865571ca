// The relay's thread. It runs the errands that the GPU has been given work for, and sleeps when
// there are none.
#pragma once

#include <condition_variable>
#include <thread>

#include "transport/relay/errand.hpp"

namespace gsnccl {

class Courier {
 public:
  // `device` is the one whose context the messaging tables may need, if any.
  explicit Courier(std::optional<Device> device);

  // The communicators of a context share one, so that they need only one core between them.
  static std::shared_ptr<Courier> of(const Device& device);

  // `forget` must follow. In between, `expect` allocates nothing.
  void make_room();
  // Once this returns, the thread has no more to do with the errand, which may be null.
  void forget(const Errand* errand) noexcept;

  // A round of the errand has been queued, or has been captured and may then come at any time. It
  // is run until `health` fails, as it does if the errand does.
  void expect(Errand& errand, Health& health, bool captured);

 private:
  struct Entry {
    Errand* errand;
    Health* health;
    uint64_t rounds;  // that are queued; with a graph's replays among them, too few
    bool captured;
    bool forgotten;
  };

  void run(const std::stop_token& stop);
  void take_stock();
  bool run_errands();
  void yield();
  void rest(const std::stop_token& stop, double idle_seconds);

  std::mutex mutex_;
  std::condition_variable_any changed_;
  size_t room_ = 0;
  std::vector<Entry> entries_;
  std::vector<Entry> spare_;  // room for the next `stock_`
  std::atomic<bool> has_news_ = false;
  std::atomic<int> callers_core_ = -1;

  // Only the thread uses these.
  std::vector<Entry> stock_;  // a copy of the entries
  bool has_work_ = false;     // a round is queued or under way
  int shared_yields_ = 0;     // in a row
  uint64_t last_move_ = 0;

  std::jthread thread_;  // last, so that it ends first
};

}  // namespace gsnccl
