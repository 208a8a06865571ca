#include "baselines/local.hpp"

#include <future>

#include "baselines/floors.hpp"
#include "baselines/rows.hpp"
#include "commands/cases.hpp"
#include "harness/library.hpp"
#include "harness/report.hpp"

namespace bench {
namespace {

using Entrants = std::vector<std::pair<std::string, Call>>;

// Their tables serve every type.
Entrants baselines(const Points& points, const RaceOptions& race) {
  Entrants entrants;
  const bool whole_rows = race.wants("row") || race.wants("blocked");
  if (!whole_rows && !race.wants("two-pass") && !race.wants("pruned")) return entrants;

  const Groups rows = rows_of(points);
  const Groups pruned = without_single_members(rows);
  if (race.wants("two-pass")) entrants.emplace_back("two-pass", two_pass(pairs_last(pruned)));
  const auto enter = [&](const RowDesigns& designs, const char* row, const char* blocked) {
    entrants.emplace_back(row, designs.row);
    for (const Call& shape : designs.blocked) entrants.emplace_back(blocked, shape);
  };
  if (whole_rows) enter(RowDesigns(rows), "row", "blocked");
  if (race.wants("pruned")) enter(RowDesigns(pruned), "pruned", "pruned");
  return entrants;
}

}  // namespace

int run_local(const Options& options) {
  require_one_rank("local");
  const Gpu gpu = require_gpu();
  const Cases cases(options);
  Report report(
      "local", options.json, gpu,
      {kTimingLegend,
       "two-pass is the Neko design, row the nekRS design, blocked the libParanumal "
       "design; published is the fastest of these",
       "x-published and x-pruned are gsnccl's speed-ups; over-stream is its time over the "
       "stream's; table is its device tables' bytes per entry"});
  Communicator comm;

  cases.for_each([&](const Case& c) {
    c.progress("making the plan and the baselines' tables");
    // Set-up takes longer than the timings, so the baselines get a thread of their own. It starts
    // on device 0, which is that of the only rank.
    auto tables = std::async(std::launch::async, baselines, std::cref(c.points), options.race);
    std::optional<Plan> plan;
    if (options.race.wants("gsnccl")) plan.emplace(comm->plan_ids(c.ids()));
    const Reference reference = sum_of_copies(c.points);
    const Entrants entrants = tables.get();

    for (const std::string& type : options.types) {
      const auto field = device_field(
          reference, outer(type == "f32" ? GSNCCL_F32 : GSNCCL_F64, type == "f64x3" ? 3 : 1));
      Race race(*field, options.race);
      if (plan) race.enter("gsnccl", plan->apply(GSNCCL_ADD));
      for (const auto& [name, call] : entrants) race.enter(name, call);
      race.enter("stream", stream_through, Outcome::kNegatedInput);
      race.enter("empty", empty_launch, Outcome::kInput);
      race.run();

      const std::optional<double> ours = race.best({"gsnccl"});
      report.add(
          c.row()
              .add("type", type)
              .add_timings(race, kLocalContenders)
              .add_ratio("x-published", race.best({"two-pass", "row", "blocked"}), ours)
              .add_ratio("x-pruned", race.best({"pruned"}), ours)
              .add_ratio("over-stream", ours, race.best({"stream"}))
              .add("table", plan ? Value(1.0 * (*plan)->info().device_table_bytes / c.counts.points)
                                 : Value()));
    }
  });
  return report.finish();
}

}  // namespace bench
