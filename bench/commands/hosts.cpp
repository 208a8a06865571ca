// Copies between hosts: each way that gsnccl has, beside NCCL, MPI and the bare wire.
#include "harness/hosts.hpp"

#include <cstdlib>

#include "baselines/exchange.hpp"
#include "baselines/over_mpi.hpp"
#include "commands/commands.hpp"
#include "harness/library.hpp"
#include "harness/nccl.hpp"
#include "harness/report.hpp"
#include "harness/world.hpp"

namespace bench {
namespace {

// An environment variable's value for as long as this lives.
class Setting {
 public:
  Setting(const char* name, const char* value) : name_(name) {
    if (const char* before = std::getenv(name)) before_ = before;
    setenv(name, value, 1);
  }
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;
  ~Setting() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

// A communicator that has one way to the other hosts.
struct Forced {
  std::string name, transport;
  Communicator comm{};
};

// All are made before any plan is, since NCCL's threads may read the environment at any time.
std::vector<Forced> forced_ways(const RaceOptions& options) {
  std::vector<Forced> ways;
  const auto force = [&](const char* name, const char* transport, const char* may_block) {
    if (!options.wants(name)) return;
    const Setting remote("GSNCCL_REMOTE_TRANSPORT", transport),
        blocks("GSNCCL_MAY_BLOCK", may_block);
    ways.emplace_back(Forced{name, transport}).comm.get();
  };
  if (mpi_takes_threads()) force("relay", "relay", "0");
  force("blocking", "relay", "1");
  if (mpi_is_gpu_aware()) force("relay-device", "relay-device", "1");
  force("nccl", "nccl", "0");
  return ways;
}

struct Method {
  bool replays = false;
  std::optional<double> pause_ms{};
};

// Pauses take long, and the rows after the plain ones ask only what a sleeping thread costs.
bool takes_part(const std::string& name, const Method& method) {
  if (name == "gsnccl" || name == "relay" || name == "one-group") return true;
  return !method.replays && (!method.pause_ms || name == "staged");
}

std::optional<double> above_wire(const Race& race, const char* name) {
  const auto time = race.best({name}), wire = race.best({"wire"});
  return time && wire ? std::optional((*time - *wire) * 1e6) : std::nullopt;
}

class Contest {
 public:
  Contest(RaceOptions options, Communicator& comm) : options_(std::move(options)), comm_(comm) {
    if (comm.on_device()) forced_ = forced_ways(options_);
  }

  Row run(int32_t size, const Method& method) {
    const bool on_device = comm_.on_device();
    const AllToAll pattern(size, hosts().of_rank);
    const auto field = field_in(on_device, pattern.reference);
    const int64_t count = field->descriptor().count;
    options_.pause_ms = method.pause_ms;
    Race race(*field, options_);
    const auto wanted = [&](const std::string& name) {
      return options_.wants(name) && takes_part(name, method);
    };
    const auto enter = [&](const std::string& name, const Call& call) {
      if (wanted(name)) race.enter(name, method.replays ? replayed(call, *field) : call);
    };

    std::optional<Plan> made;
    MPI_Barrier(MPI_COMM_WORLD);
    const double set_up = seconds_of([&] { made = halo_plan(comm_, count, pattern.halo); });
    const Plan plan = made.value();
    enter("gsnccl", plan.apply(GSNCCL_COPY));
    for (Forced& way : forced_) {
      if (!wanted(way.name)) continue;
      try {
        const Plan forced = halo_plan(way.comm, count, pattern.halo);
        // GSNCCL_TRANSPORT may have overruled it, and a column must be what its name says.
        if (forced.transport() == way.transport) enter(way.name, forced.apply(GSNCCL_COPY));
      } catch (const gsnccl::Error& error) {
        if (error.status() != GSNCCL_ERROR_ARGUMENT) throw;  // that says that it is not open
      }
    }
    if (on_device && wanted("one-group")) {
      enter("one-group", one_group_copy(nccl_.get(), pattern.halo));
    }
    const Packing packing = on_device ? copy_packing(pattern.halo) : host_packing(pattern.halo);
    for (const auto& [name, route] : mpi_designs(on_device)) {
      if (wanted(name)) enter(name, over_mpi(packing, route));
    }
    if (wanted("wire")) race.enter("wire", bare_wire(pattern.halo), Outcome::kInput);
    race.run();

    const auto ours = above_wire(race, "gsnccl"), theirs = above_wire(race, "one-group");
    return Row()
        .add("doubles", size)
        .add("call", method.replays ? "graph" : "plain")
        .add_number("pause-ms", method.pause_ms)
        .add("peers", plan.transport())
        .add_timings(race, kHostsContenders)
        .add_speed_ups(race, {"one-group", "staged", "gpu-aware"})
        .add_ratio("x-forced", race.best({"relay", "nccl"}), race.best({"gsnccl"}))
        .add_ratio("nccl-x-one-group", race.best({"one-group"}), race.best({"nccl"}))
        .add_number("above-wire", ours)
        .add_number("group-above-wire", theirs)
        .add_ratio("share", ours, theirs)
        .add("plan-ms", max_over_ranks(set_up) * 1e3)
        .add("choice", plan->info().choice);
  }

 private:
  RaceOptions options_;
  Communicator& comm_;
  std::vector<Forced> forced_;
  Nccl nccl_;
};

}  // namespace

int run_hosts(const Options& options) {
  if (hosts().count() < 2) {
    throw std::runtime_error(
        "all ranks are on one host; start them on several, or pretend with --ranks-per-host");
  }
  Communicator comm;
  Report report(
      "hosts", options.json, select_gpu_for(comm),
      {std::string("every rank copies to every rank of the other hosts; ") + kTimingLegend,
       "gsnccl has default settings; a way that is not open is blank",
       "relay, nccl and blocking are forced; blocking is the relay on the calling thread",
       "relay-device blocks too, and gives a GPU-aware MPI device memory",
       "staged is MPI from pinned memory; wire is the same messages between host buffers",
       "x-NAME is gsnccl's speed-up; x-forced is that over its best forced way that does not block",
       "share is gsnccl's time above the wire over one-group's",
       "a row with a pause times single calls, each up to the end of its stream",
       "plan-ms is the making of gsnccl's plan, which may start NCCL"});
  Contest contest(options.race, comm);
  for (const int32_t size : options.remote_sizes) report.add(contest.run(size, {}));
  if (options.plain_only) return report.finish();

  // Graphs come last, because a capture slows down all later calls of an NCCL communicator.
  const int32_t size = options.remote_sizes.front();
  for (const bool replays : {false, true}) {
    if (replays && !comm.on_device()) break;
    if (replays) report.add(contest.run(size, {replays}));
    for (const double pause : {0.0, options.pause_ms}) {
      report.add(contest.run(size, {replays, pause}));
    }
  }
  return report.finish();
}

}  // namespace bench
