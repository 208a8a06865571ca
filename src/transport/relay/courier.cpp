#include "transport/relay/courier.hpp"

#include <sched.h>

#include <fstream>

namespace gsnccl {
namespace {

using namespace std::chrono_literals;

bool has_idle_core() {
  double load = 0;
  unsigned running = 0;
  std::ifstream("/proc/loadavg") >> load >> load >> load >> running;
  return running < std::thread::hardware_concurrency();
}

// Two polling threads on one core take turns, and the system needs many milliseconds to part them.
// But on a full machine, the next core may have a thread that never yields.
void leave_core(int callers_core) {
  const int core = sched_getcpu();
  cpu_set_t allowed;
  if (core < 0 || (core != callers_core && !has_idle_core()) ||
      sched_getaffinity(0, sizeof(allowed), &allowed) != 0)
    return;
  cpu_set_t others = allowed;
  CPU_CLR(core, &others);
  if (callers_core >= 0) CPU_CLR(callers_core, &others);
  if (CPU_COUNT(&others) > 0 && sched_setaffinity(0, sizeof(others), &others) == 0)
    sched_setaffinity(0, sizeof(allowed), &allowed);
}

}  // namespace

Courier::Courier(std::optional<Device> device)
    : thread_([this, device](const std::stop_token& stop) {
        Health::on_own_thread = true;
        const SetupScope scope(device ? &*device : nullptr);
        run(stop);
      }) {}

std::shared_ptr<Courier> Courier::of(const Device& device) {
  static std::mutex mutex;
  static auto& all = *new std::map<uint64_t, std::weak_ptr<Courier>>;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<Courier> courier = all[device.id].lock();
  if (!courier) all[device.id] = courier = std::make_shared<Courier>(device);
  return courier;
}

void Courier::make_room() {
  const std::scoped_lock lock(mutex_);
  if (room_ == entries_.capacity()) {
    spare_.reserve(2 * room_ + 2);
    entries_.reserve(2 * room_ + 2);
  }
  ++room_;
}

void Courier::forget(const Errand* errand) noexcept {
  std::unique_lock lock(mutex_);
  const auto find = [&] { return std::ranges::find(entries_, errand, &Entry::errand); };
  if (find() != entries_.end()) {
    find()->forgotten = has_news_ = true;
    changed_.notify_all();
    changed_.wait(lock, [&] { return find() == entries_.end(); });
  }
  --room_;
}

void Courier::expect(Errand& errand, Health& health, bool captured) {
  callers_core_ = sched_getcpu();
  const std::scoped_lock lock(mutex_);
  auto entry = std::ranges::find(entries_, &errand, &Entry::errand);
  if (entry == entries_.end()) entry = entries_.insert(entry, {&errand, &health});
  entry->captured = entry->captured || captured;
  if (!captured && ++entry->rounds > 1) return;
  has_news_ = true;
  changed_.notify_all();
}

void Courier::take_stock() {
  const std::scoped_lock lock(mutex_);
  has_news_ = false;
  const auto is_over = [](const Entry& entry) {
    return entry.forgotten || (entry.rounds == 0 && !entry.captured) || entry.health->failed();
  };
  if (std::erase_if(entries_, is_over) > 0) changed_.notify_all();
  if (spare_.capacity() > stock_.capacity()) stock_.swap(spare_);
  stock_.assign(entries_.begin(), entries_.end());
  has_work_ = std::ranges::any_of(entries_, &Entry::rounds);
}

// Returns whether a round has ended, one way or another.
bool Courier::run_errands() {
  bool ended = false;
  for (const Entry& entry : stock_) {
    Progress progress = Progress::kDelivered;
    try {
      if (!entry.health->failed()) progress = entry.errand->advance();
    } catch (...) {
      if (!entry.health->failed()) entry.health->record(current_error());
    }
    has_work_ = has_work_ || progress == Progress::kUnderWay;
    if (progress != Progress::kDelivered) continue;
    const std::scoped_lock lock(mutex_);
    uint64_t& rounds = std::ranges::find(entries_, entry.errand, &Entry::errand)->rounds;
    if (rounds > 0) --rounds;
    ended = true;
  }
  return ended;
}

// A yield that takes long has let another thread run. A thread also tends to wake on the core of
// the caller, who will then poll a stream and not yield at all.
void Courier::yield() {
  constexpr uint64_t kLongYieldNs = 3'000, kBetweenMovesNs = 500'000;
  const uint64_t start = nanoseconds_now();
  const bool is_on_callers_core = sched_getcpu() == callers_core_;
  if (!is_on_callers_core || start < last_move_ + kBetweenMovesNs) std::this_thread::yield();
  const uint64_t end = nanoseconds_now();
  shared_yields_ = end - start > kLongYieldNs ? shared_yields_ + 1 : 0;
  if ((shared_yields_ < 2 && !is_on_callers_core) || end < last_move_ + kBetweenMovesNs) return;
  leave_core(callers_core_);
  last_move_ = nanoseconds_now();
}

// A call wakes the thread, but nothing tells it of a graph's launch, or that a late peer or a long
// kernel has got there. For those it takes naps, each a small part of the time that has passed.
void Courier::rest(const std::stop_token& stop, double idle_seconds) {
  const double wakeful_seconds = has_work_ ? 1 : stock_.empty() ? 0.002 : 0.02;
  if (idle_seconds < wakeful_seconds) return yield();
  std::unique_lock lock(mutex_);
  const auto has_news = [&] { return has_news_.load(); };
  if (stock_.empty()) {
    changed_.wait(lock, stop, has_news);
  } else {
    changed_.wait_for(lock, stop, idle_seconds < 1 || has_work_ ? 100us : 1ms, has_news);
  }
}

void Courier::run(const std::stop_token& stop) {
  constexpr uint64_t kBetweenYieldsNs = 20'000;
  uint64_t last_event = nanoseconds_now();
  for (uint64_t last_rest = last_event; !stop.stop_requested();) {
    const bool happened = has_news_ || run_errands();
    if (happened) take_stock();
    const uint64_t now = nanoseconds_now();
    if (happened) last_event = now;
    // Just after a round, the GPU needs some microseconds to begin the next.
    if (!happened && now < last_rest + kBetweenYieldsNs) continue;
    rest(stop, seconds_in(now - last_event));
    last_rest = nanoseconds_now();
  }
}

}  // namespace gsnccl
