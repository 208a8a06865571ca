#include "backend/gpu/watchdog.hpp"

#include "comm/suspects.hpp"

namespace gsnccl {

Watchdog::Watchdog(Messenger& messenger, std::function<void()> poll, std::function<void()> release)
    : messenger_(messenger),
      health_(messenger.health()),
      ledger_(messenger.ledger()),
      poll_(std::move(poll)),
      release_(std::move(release)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

std::shared_ptr<Vigil> Watchdog::watch(const Peers& peers, std::vector<int> whole_peers) {
  if (idle_.empty()) {
    for (Vigil& vigil : *pinned_.emplace_back(allocate_pinned<Vigils>())) idle_.push_back({&vigil});
  }
  const auto entry = idle_.begin();
  *entry = {entry->vigil, &peers, std::move(whole_peers)};
  *entry->vigil = {};
  const auto move = [this, entry](std::list<Watched>& from, std::list<Watched>& to) {
    const std::scoped_lock lock(mutex_);
    to.splice(to.end(), from, entry);
  };
  move(idle_, watched_);
  return {entry->vigil, [this, move](Vigil*) { move(watched_, idle_); }};
}

// A connection can also fail while no exchange is pending.
void Watchdog::poll() {
  try {
    poll_();
  } catch (const Error& error) {
    Suspects awaited, idle;
    for (const Watched& entry : watched_) {
      // The ledger may know why the peer has closed the connection.
      for (const int peer : entry.whole_peers) ledger_.audit(peer);
      (peek(entry.vigil->transfer) != 0 ? awaited : idle).add(entry.whole_peers);
    }
    throw(awaited.empty() ? idle : awaited).blamed_for(error);
  }
}

// On a further thread, unless the last is still at it. A waiting kernel can hold up an MPI that
// calls CUDA, and with it all its callers. Only this thread can then release that kernel.
template <class Work>
void Watchdog::use_table(Work work) noexcept {
  using namespace std::chrono_literals;
  if (!messenger_.takes_any_thread() ||
      (table_user_.valid() && table_user_.wait_for(10ms) != std::future_status::ready))
    return;
  try {
    table_user_ = std::async(std::launch::async, [this, work = std::move(work)] {
      Health::on_own_thread = true;
      try {
        work();
      } catch (...) {
        if (!health_.failed()) health_.record(current_error());
      }
    });
    table_user_.wait_for(10ms);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the deadline still holds.
  }
}

void Watchdog::look_at(Watched& entry) {
  const Vigil now{peek(entry.vigil->transfer), std::atomic_ref(entry.vigil->peer),
                  std::atomic_ref(entry.vigil->ticks)};
  const Vigil last = std::exchange(entry.seen, now);
  const bool is_polling = now.ticks != last.ticks;
  if (!is_polling && now.transfer == 0) return;
  // A thread that has waited for less time than we have counted is in another wait.
  constexpr double kSlack = 0.05;
  if (is_polling ? seconds_in(now.ticks * Vigil::kTickNs) + kSlack < entry.patience.seconds()
                 : now.transfer != last.transfer)
    entry.patience = {};
  if (!entry.patience.is_due(health_)) return;

  use_table([this, peers = *entry.peers] { ledger_.correspond(peers); });
  health_.check();
  // A thread that waits for a partial result names its own rank, and any peer may be the cause.
  const bool is_indirect = is_polling && now.peer == messenger_.rank();
  std::vector<int> awaited = is_polling ? std::vector{now.peer} : entry.whole_peers;
  if (is_indirect) awaited.clear();
  for (const Account* account : entry.peers->accounts) {
    ledger_.compare(account->rank);
    if (is_indirect) awaited.push_back(account->rank);
  }
  for (const int peer : awaited) {
    ledger_.audit(peer, awaited.size() == 1 ? entry.patience.seconds() : 0, is_polling);
  }
  entry.patience.keep_deadline(health_, Suspects(awaited).names(),
                               "an exchange of " + entry.peers->plan_name());
}

void Watchdog::run(const std::stop_token& stop) {
  constexpr std::chrono::milliseconds kPeriod{20};
  Health::on_own_thread = true;
  try {
    std::unique_lock lock(mutex_);
    while (!health_.failed()) {
      if (wake_.wait_for(lock, stop, kPeriod, [&] { return stop.stop_requested(); })) return;
      poll();
      for (Watched& entry : watched_) look_at(entry);
    }
  } catch (...) {
    if (!health_.failed()) health_.record(current_error());
  }
  {
    const std::scoped_lock lock(mutex_);
    for (Watched& entry : watched_) std::atomic_ref(entry.vigil->abort) = health_.status();
  }
  if (table_user_.valid()) table_user_.wait_for(std::chrono::seconds(1));
  use_table([this] { messenger_.warn_contacts(); });
  release_();
}

}  // namespace gsnccl
