#include "baselines/exchange.hpp"
#include "baselines/local.hpp"
#include "commands/cases.hpp"
#include "harness/library.hpp"
#include "harness/nccl.hpp"
#include "harness/report.hpp"
#include "harness/world.hpp"

namespace bench {
namespace {

void enter_baselines(Race& race, const Points& points, Nccl& nccl) {
  const bool per_peer = race.options().wants("per-peer");
  const bool one_group = race.options().wants("one-group");
  if (!per_peer && !one_group) return;

  const SplitRows rows(points);
  if (per_peer) race.enter("per-peer", per_peer_sum(nccl.get(), rows));
  if (!one_group) return;
  const RowDesigns local(rows.local);
  for (const Call& blocked : local.blocked) {
    if (sum_over_ranks(!blocked) > 0) continue;  // all ranks must enter the same contenders
    for (bool overlap : {true, false}) {
      race.enter("one-group", one_group_sum(nccl.get(), rows, blocked, overlap));
    }
  }
}

}  // namespace

int run_whole(const Options& options) {
  const Gpu gpu = require_gpu();
  const Cases cases(options);
  Report report(
      "whole", options.json, gpu,
      {std::string("add in f64; ") + kTimingLegend,
       "gsnccl is gsnccl_apply; split is send and wait; nccl is apply forced to NCCL",
       "per-peer is the Neko design, with its two-pass kernels; one-group has the blocked "
       "kernel, beside its exchange or after it",
       "shared counts the entries with a copy on another rank; x-NAME is gsnccl's speed-up"});
  Communicator comm, nccl_comm(GSNCCL_TRANSPORT_NCCL);
  Nccl nccl;

  cases.for_each([&](const Case& c) {
    c.progress("making the plans");
    const std::vector<int64_t> ids = c.ids();
    const Plan plan = comm->plan_ids(ids);
    const auto field = device_field(sum_of_copies(c.points));
    Race race(*field, options.race);
    race.enter("gsnccl", plan.apply(GSNCCL_ADD));
    race.enter("split", plan.split(GSNCCL_ADD));
    if (options.race.wants("nccl"))
      race.enter("nccl", Plan(nccl_comm->plan_ids(ids)).apply(GSNCCL_ADD));
    c.progress("making the baselines' tables");
    enter_baselines(race, c.points, nccl);
    race.run();

    report.add(c.row()
                   .add("shared", sum_over_ranks(plan->info().shared))
                   .add("peers", plan.transport())
                   .add_timings(race, kWholeContenders)
                   .add_speed_ups(race, {"per-peer", "one-group"}));
  });
  return report.finish();
}

}  // namespace bench
