#include "harness/race.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "harness/world.hpp"

namespace bench {
namespace {

// As a solver's thread does. One that slept would add its own waking to the time.
void stay_busy(double milliseconds) {
  const auto end =
      std::chrono::steady_clock::now() + std::chrono::duration<double, std::milli>(milliseconds);
  while (std::chrono::steady_clock::now() < end) {
  }
}

}  // namespace

Timing summarize(std::vector<double> seconds) {
  std::ranges::sort(seconds);
  const size_t count = seconds.size();
  return {(seconds[(count - 1) / 2] + seconds[count / 2]) / 2, seconds.front(), seconds.back()};
}

double seconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

bool RaceOptions::wants(const std::string& name) const {
  return contenders.empty() || std::ranges::count(contenders, name) > 0;
}

void Race::enter(const std::string& name, Call call, Outcome outcome) {
  if (call && options_.wants(name)) contenders_.push_back({name, call, std::move(call), outcome});
}

void Race::enter_part(const std::string& name, Call part, Call whole) {
  if (!part || !options_.wants(name)) return;
  contenders_.push_back({name, std::move(part), std::move(whole), Outcome::kResult});
}

void Race::enter_many(const std::string& name, Call call, int times) {
  if (!options_.wants(name)) return;
  contenders_.push_back({name, call, std::move(call), Outcome::kResult, times});
}

// Repeated sums may overflow within a batch. Infinity costs a GPU or a CPU no more than any value.
double Race::time_batch(const Contender& contender) {
  field_.fill(1);
  field_.run(contender.call);  // brings its tables back into the cache
  field_.synchronize();
  if (options_.pause_ms) stay_busy(*options_.pause_ms);
  MPI_Barrier(MPI_COMM_WORLD);
  return max_over_ranks(seconds_of([&] {
    for (int64_t i = 0; i < contender.repetitions; ++i) field_.run(contender.call);
    field_.synchronize();
  }));
}

// All ranks see the same times, so they choose the same count.
void Race::calibrate(Contender& contender) {
  const double budget = options_.batch_ms * 1e-3;
  double seconds = time_batch(contender);
  while (seconds < budget / 8) {
    contender.repetitions *= 4;
    seconds = time_batch(contender);
  }
  contender.repetitions = static_cast<int64_t>(std::ceil(contender.repetitions * budget / seconds));
}

void Race::run() {
  for (Contender& contender : contenders_) {
    contender.wrong = field_.check(contender.checked, contender.outcome);
    if (!options_.pause_ms) calibrate(contender);
  }
  for (int batch = 0; batch < options_.batches; ++batch) {
    for (Contender& contender : contenders_) {
      contender.seconds.push_back(time_batch(contender) / contender.repetitions / contender.jobs);
    }
  }
  for (Contender& contender : contenders_) {
    contender.wrong += field_.check(contender.checked, contender.outcome);
  }
}

std::optional<Timing> Race::timing(const std::string& name) const {
  std::optional<Timing> best;
  int64_t wrong = 0;
  for (const Contender& contender : contenders_) {
    if (contender.name != name) continue;
    const Timing timing = summarize(contender.seconds);
    if (!best || timing.median < best->median) best = timing;
    wrong += contender.wrong;
  }
  if (best) best->wrong = wrong;
  return best;
}

std::optional<double> Race::best(std::initializer_list<const char*> names) const {
  std::optional<double> best;
  for (const char* name : names) {
    const std::optional<Timing> found = timing(name);
    if (found && (!best || found->median < *best)) best = found->median;
  }
  return best;
}

}  // namespace bench
