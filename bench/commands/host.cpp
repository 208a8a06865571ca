#include "baselines/host.hpp"

#include "commands/cases.hpp"
#include "harness/library.hpp"
#include "harness/memory.hpp"
#include "harness/report.hpp"

namespace bench {
namespace {

// Times gsnccl_init_ids and the sort, in turns, and returns the last plan.
Plan time_setup(const Case& c, Communicator& comm, const RaceOptions& chosen, Row& row) {
  const std::vector<int64_t> ids = c.ids();
  std::optional<Plan> plan;
  std::optional<double> peak;
  std::vector<double> init, sort;
  for (int batch = 0; batch < chosen.batches; ++batch) {
    c.progress("set-up " + std::to_string(batch + 1) + " of " + std::to_string(chosen.batches));
    if (chosen.wants("sort")) sort.push_back(seconds_to_sort(ids));
    if (plan && !chosen.wants("init")) continue;
    plan.reset();
    const PeakMemory memory;
    init.push_back(seconds_of([&] { plan.emplace(comm->plan_ids(ids)); }));
    peak = std::max<std::optional<double>>(peak, memory.bytes());
  }

  const Timing init_time = summarize(init);
  std::optional<double> sort_time;
  if (chosen.wants("init")) row.add("init", init_time);
  if (chosen.wants("sort")) {
    row.add("sort", summarize(sort));
    sort_time = summarize(sort).median;
  }
  row.add_ratio("x-sort", sort_time, init_time.median)
      .add_ratio("init-ns", init_time.median * 1e9, c.counts.points)
      .add_ratio("peak-bytes", peak, c.counts.points);
  return *plan;
}

}  // namespace

int run_host(const Options& options) {
  require_one_rank("host");
  const Cases cases(options);
  Report report("host", options.json, std::nullopt,
                {kTimingLegend,
                 "init is gsnccl_init_ids and sort one std::sort of the (id, index) pairs; init-ns "
                 "and peak-bytes are init's, per entry",
                 "gsnccl adds in f64; gsnccl-rivals times that beside gslib and PETSc"});
  Communicator comm(GSNCCL_TRANSPORT_HOST);
  comm.get();  // outside the first timing

  cases.for_each([&](const Case& c) {
    Row row = c.row();
    const Plan plan = time_setup(c, comm, options.race, row);

    const Reference reference = sum_of_copies(c.points);
    const auto field = host_field(reference);
    Race race(*field, options.race);
    race.enter("gsnccl", plan.apply(GSNCCL_ADD));
    race.run();
    report.add(row.add_timings(race, {"gsnccl"}));
  });
  return report.finish();
}

}  // namespace bench
