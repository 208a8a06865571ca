// Times several contenders on one field, all by the same method.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>

#include "harness/field.hpp"

namespace bench {

// Seconds per call.
struct Timing {
  double median = 0;
  double fastest = 0;
  double slowest = 0;
  int64_t wrong = 0;  // values that failed a check
};

Timing summarize(std::vector<double> seconds);

// By the host's clock.
double seconds_of(const std::function<void()>& work);

struct RaceOptions {
  int batches = 5;
  double batch_ms = 10;
  std::vector<std::string> contenders;  // empty means all
  std::optional<double> pause_ms;       // if given, a batch is one call, after so long without any

  bool wants(const std::string& name) const;
};

class Race {
 public:
  Race(CheckedField& field, RaceOptions options) : field_(field), options_(std::move(options)) {}

  // Does nothing if the options leave the name out. A name may be entered more than once, for the
  // variants of a design; the fastest one counts. An empty call is a design that cannot do the job.
  void enter(const std::string& name, Call call, Outcome outcome = Outcome::kResult);

  // For a call that does part of a job. `whole` does all of it, and is what gets checked.
  void enter_part(const std::string& name, Call part, Call whole);

  // For a call that does the job `times` over, to the same result. It is timed for each.
  void enter_many(const std::string& name, Call call, int times);

  // Collective. Contenders take turns batch by batch, so that a drifting clock favours none. A
  // batch takes as long as its slowest rank. Each contender is checked before and after.
  void run();

  const RaceOptions& options() const { return options_; }
  // Empty if there is no such contender.
  std::optional<Timing> timing(const std::string& name) const;
  // The best median of those that ran.
  std::optional<double> best(std::initializer_list<const char*> names) const;

 private:
  struct Contender {
    std::string name;
    Call call;
    Call checked;
    Outcome outcome;
    int jobs = 1;  // in one call
    int64_t repetitions = 1;
    int64_t wrong = 0;
    std::vector<double> seconds{};
  };

  double time_batch(const Contender& contender);
  void calibrate(Contender& contender);

  CheckedField& field_;
  RaceOptions options_;
  std::vector<Contender> contenders_;
};

}  // namespace bench
