#include "baselines/local.hpp"
#include "baselines/rows.hpp"
#include "commands/cases.hpp"
#include "harness/library.hpp"
#include "harness/report.hpp"

namespace bench {
namespace {

// Each design has an assembled vector of its own, so only both halves together can be checked.
void enter(Race& race, const std::string& prefix, const Halves& halves) {
  race.enter_part(prefix + "gather", halves.gather, halves.both());
  race.enter_part(prefix + "scatter", halves.scatter, halves.both());
}

}  // namespace

int run_assembled(const Options& options) {
  require_one_rank("assembled");
  const Gpu gpu = require_gpu();
  const Cases cases(options);
  Report report(
      "assembled", options.json, gpu,
      {std::string("an f64 field to its assembled vector, and back; ") + kTimingLegend,
       "blocked is the libParanumal design; x-gather and x-scatter are gsnccl's speed-ups; "
       "table is the device bytes per entry, and seconds the time, that assembling adds"});
  Communicator comm;

  cases.for_each([&](const Case& c) {
    c.progress("making the plan and the baseline's tables");
    const Plan plan = comm->plan_ids(c.ids());
    const int64_t table_before = plan->info().device_table_bytes;
    Halves ours;
    const double seconds = seconds_of([&] { ours = plan.assemble(); });
    const Reference reference = sum_of_copies(c.points);
    const auto field = device_field(reference);

    Race race(*field, options.race);
    enter(race, "", ours);
    for (const Halves& shape : blocked_halves(rows_of(c.points))) enter(race, "blocked-", shape);
    race.run();
    report.add(
        c.row()
            .add_timings(race, kAssembledContenders)
            .add_ratio("x-gather", race.best({"blocked-gather"}), race.best({"gather"}))
            .add_ratio("x-scatter", race.best({"blocked-scatter"}), race.best({"scatter"}))
            .add("table", 1.0 * (plan->info().device_table_bytes - table_before) / c.counts.points)
            .add("seconds", seconds));
  });
  return report.finish();
}

}  // namespace bench
