// NCCL's handshakes wait for ever for a rank that has failed or died. So they run on a thread that
// we can leave behind, while the ranks go on hearing from each other by host messages. A
// non-blocking NCCL communicator would hand every exchange to a thread instead.
#pragma once

#include <future>
#include <thread>

#include "comm/setup.hpp"

namespace gsnccl {

// `work` must own what it uses.
template <class Work>
std::future<void> run_detached(Work work) {
  std::packaged_task<void()> task(std::move(work));
  std::future<void> done = task.get_future();
  std::thread(std::move(task)).detach();
  return done;
}

// Collective. Returns once every rank's `part` is done; a rank that could not start one has none.
// A rank that fails is named on all ranks by the next vote, and one that is lost by that vote's
// deadline. If only NCCL is silent, the failure is that `task()` is late.
template <class Task>
void await_handshake(Setup& setup, Health& health, double seconds, std::future<void> part,
                     const Task& task) {
  constexpr std::chrono::milliseconds kBetweenVotes{100};
  Stopwatch stopwatch;
  do {
    setup.attempt([&] {
      if (!part.valid()) return;
      if (part.wait_for(kBetweenVotes) == std::future_status::ready) return part.get();
      health.check();
      if (stopwatch.look() <= seconds) return;
      fail(GSNCCL_ERROR_TIMEOUT, "although all ranks answer, NCCL took over ", seconds,
           " s (GSNCCL_TIMEOUT sets the deadline) to ", task());
    });
  } while (setup.agree(part.valid() ? 1 : 0) != 0);
}

}  // namespace gsnccl
