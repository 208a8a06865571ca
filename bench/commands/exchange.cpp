#include "baselines/exchange.hpp"

#include "baselines/floors.hpp"
#include "commands/commands.hpp"
#include "harness/library.hpp"
#include "harness/nccl.hpp"
#include "harness/report.hpp"

namespace bench {
namespace {

// The share of the split exchange's time that work between its two calls makes disappear.
Value hidden_share(const Race& race) {
  const auto alone = race.best({"split"}), work = race.best({"work"}),
             both = race.best({"overlap"});
  return alone && work && both ? Value((*alone + *work - *both) / *alone) : Value();
}

Call profiled(Call call) {
  return [call = std::move(call)](const gsnccl_field& field, cudaStream_t stream) {
    gsnccl::check(gsnccl_profile_start());
    call(field, stream);
    gsnccl::check(gsnccl_profile_stop());
  };
}

}  // namespace

int run_exchange(const Options& options) {
  const Gpu gpu = require_gpu();
  Report report("exchange", options.json, gpu,
                {std::string("every rank copies to every other; ") + kTimingLegend,
                 "gsnccl is gsnccl_apply; split is send and wait; graph replays apply, and graph10 "
                 "ten of them "
                 "(for each)",
                 "nccl is apply forced to NCCL; profiled is apply with the profiler on; per-peer "
                 "is the Neko design",
                 "overlap is split with work between; hidden is (split + work - overlap) / split; "
                 "x-NAME is gsnccl's speed-up, and nccl-x-NAME that of nccl"});
  Communicator comm, nccl_comm(GSNCCL_TRANSPORT_NCCL);
  Nccl nccl;
  const Call work = busy_work(options.work_us, gpu.sharers);
  const RaceOptions& chosen = options.race;

  for (int32_t size : options.sizes) {
    const AllToAll pattern(size);
    const auto field = device_field(pattern.reference);
    const int64_t count = field->descriptor().count;
    const Plan plan = halo_plan(comm, count, pattern.halo);

    Race race(*field, chosen);
    race.enter("gsnccl", plan.apply(GSNCCL_COPY));
    race.enter("profiled", profiled(plan.apply(GSNCCL_COPY)));
    race.enter("split", plan.split(GSNCCL_COPY));
    if (chosen.wants("graph")) race.enter("graph", replayed(plan.apply(GSNCCL_COPY), *field));
    if (chosen.wants("graph10")) {
      race.enter_many("graph10", replayed(repeated(plan.apply(GSNCCL_COPY), 10), *field), 10);
    }
    if (chosen.wants("nccl")) {
      race.enter("nccl", Plan(halo_plan(nccl_comm, count, pattern.halo)).apply(GSNCCL_COPY));
    }
    if (chosen.wants("per-peer")) race.enter("per-peer", per_peer_copy(nccl.get(), pattern.halo));
    if (chosen.wants("one-group"))
      race.enter("one-group", one_group_copy(nccl.get(), pattern.halo));
    race.enter("empty", empty_launch, Outcome::kInput);
    race.enter("work", work, Outcome::kInput);
    race.enter("overlap", plan.split(GSNCCL_COPY, work));
    race.run();

    report.add(Row()
                   .add("doubles", size)
                   .add("peers", plan.transport())
                   .add_timings(race, kExchangeContenders)
                   .add("hidden", hidden_share(race))
                   .add_speed_ups(race, {"per-peer", "one-group"})
                   .add_ratio("nccl-x-per-peer", race.best({"per-peer"}), race.best({"nccl"}))
                   .add_ratio("nccl-x-one-group", race.best({"one-group"}), race.best({"nccl"})));
  }
  return report.finish();
}

}  // namespace bench
