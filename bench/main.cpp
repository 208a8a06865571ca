// gsnccl-bench: checks the library on meshes, and times it beside other designs.
#include <CLI/CLI.hpp>

#include "commands/commands.hpp"
#include "harness/hosts.hpp"
#include "harness/world.hpp"
#include "mesh/workload.hpp"

namespace bench {
namespace {

class CommandLine {
 public:
  CommandLine() {
    app_.require_subcommand(1);
    app_.footer(
        "Options take lists with commas, as in -N 1,3,7. Start several ranks with mpiexec.");

    CLI::App* check =
        command("check", run_check, "Check sums and bits, on the GPU if there is one");
    take_meshes(check);
    list(check, "--expect", options_.expected,
         "POINTS:DISTINCT:MULTIPLICITIES for each mesh and, within a mesh, each order");

    CLI::App* local = command("local", run_local, "Time the rank-local add (a GPU, one rank)");
    take_meshes(local);
    list(local, "--types", options_.types, "f64x3 has three components")
        ->check(CLI::IsMember(options_.types));
    take_race(local, kLocalContenders);

    CLI::App* exchange =
        command("exchange", run_exchange, "Time copies between all ranks (GPUs, several ranks)");
    list(exchange, "--sizes", options_.sizes, "Doubles per peer")->check(CLI::PositiveNumber);
    exchange->add_option("--work-us", options_.work_us, "The work that is to hide the exchange")
        ->check(CLI::Range(0.0, 1e6))
        ->capture_default_str();
    take_race(exchange, kExchangeContenders);

    CLI::App* hosts = command("hosts", run_hosts, "Time copies between hosts (several hosts)");
    list(hosts, "--sizes", options_.remote_sizes, "Doubles per peer")->check(CLI::PositiveNumber);
    hosts->add_option("--pause-ms", options_.pause_ms, "Before single calls, of the first size")
        ->check(CLI::Range(0.0, 1e4))
        ->capture_default_str();
    hosts->add_flag("--plain-only", options_.plain_only, "Leave out the pauses and the graphs");
    take_race(hosts, kHostsContenders);

    CLI::App* heat = command("heat", run_heat, "Time the heat equation (any ranks)");
    list(heat, "--sides", options_.heat_sides, "Cells per rank, each way")
        ->check(CLI::Range(1, 1000));
    take_race(heat, kHeatContenders);

    CLI::App* transfer =
        command("transfer", run_transfer, "Time two arrays against one (any ranks)");
    list(transfer, "--sizes", options_.sizes, "Leaves per peer")->check(CLI::PositiveNumber);
    take_race(transfer, kTransferContenders);

    take_race(command("spmv", run_spmv, "Time a sparse product's exchange (several ranks)"),
              kSpmvContenders);

    CLI::App* whole = command("whole", run_whole, "Time a whole gather-scatter (GPUs, any ranks)");
    take_meshes(whole);
    take_race(whole, kWholeContenders);

    CLI::App* dot = command("dot", run_dot, "Time dot products and sums (GPUs, any ranks)");
    take_meshes(dot);
    take_race(dot, kDotContenders);

    CLI::App* halo = command("halo", run_halo, "Time Cartesian halos (GPUs, any ranks)");
    list(halo, "--sides", options_.sides, "Cells per rank, each way")->check(CLI::Range(1, 1000));
    list(halo, "--widths", options_.widths, "Of the halo")->check(CLI::Range(1, 100));
    list(halo, "--fields", options_.fields, "In one call")->check(CLI::Range(1, kMostComponents));
    take_race(halo, kHaloContenders);

    CLI::App* ghosts =
        command("ghosts", run_ghosts, "Time ghosted variables (GPUs, several ranks)");
    list(ghosts, "--sizes", options_.sizes, "Ghosts per peer")->check(CLI::PositiveNumber);
    ghosts->add_option("--variables", options_.variables, "In one call")
        ->check(CLI::Range(1, kMostComponents))
        ->capture_default_str();
    take_race(ghosts, kGhostContenders);

    CLI::App* steps =
        command("steps", run_steps, "Time stencils that give and take halos (GPUs, several ranks)");
    list(steps, "--sides", options_.step_sides, "Cells per rank, each way")
        ->check(CLI::Range(2, 1000));
    list(steps, "--cases", options_.cases, "Time only these")->check(CLI::IsMember(kStepCases));
    take_race(steps, kStepContenders);

    CLI::App* assembled =
        command("assembled", run_assembled, "Time gather and scatter (a GPU, one rank)");
    take_meshes(assembled);
    take_race(assembled, kAssembledContenders);

    CLI::App* types = command("types", run_types, "Time types and operations (a GPU, one rank)");
    take_meshes(types);
    take_batches(types);

    CLI::App* solver = command("solver", run_solver, "Time a Poisson solver (GPUs, any ranks)");
    list(solver, "--elements", options_.elements, "Each way")->check(CLI::Range(1, 1000));
    take_orders(solver);
    take_race(solver, kSolverContenders);

    CLI::App* host = command("host", run_host, "Time set-up and add in host memory (one rank)");
    take_meshes(host);
    take_race(host, kHostContenders);

    take_batches(command("calls", run_calls, "Time a call from C, C++ and gslib (one rank)"));

    CLI::App* sweep =
        command("sweep", run_sweep, "Time every feature on untuned inputs (any ranks)");
    list(sweep, "--entries", options_.entries, "About so many on all ranks together")
        ->check(CLI::Range(1000, 100'000'000));
    sweep->add_option("--only", options_.pattern, "The cases whose name has this text");
    sweep->add_option("--seed", options_.seed, "For sizes, shuffles and values")
        ->check(CLI::Range(0, 1'000'000))
        ->capture_default_str();
    take_batches(sweep);

    CLI::App* scale =
        command("scale", run_scale, "Count what set-up costs as ranks grow (host, as threads)");
    list(scale, "--ranks", options_.ranks, "Each with the first size")->check(CLI::Range(1, 4096));
    list(scale, "--elements", options_.blocks, "Per rank, each way; each with the first ranks")
        ->check(CLI::Range(1, 100));
  }

  int run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return world_rank() == 0 ? app_.exit(error) : error.get_exit_code();
    }
    choose_hosts(options_.ranks_per_host);
    return chosen_(options_);
  }

 private:
  using Command = int (*)(const Options&);

  CLI::App* command(const char* name, Command run, const char* description) {
    CLI::App* app = app_.add_subcommand(name, description);
    app->callback([this, run] { chosen_ = run; });
    app->add_option("--json", options_.json, "Write JSON here too; with -, in place of the table")
        ->type_name("FILE");
    app->add_option("--ranks-per-host", options_.ranks_per_host,
                    "Pretend that so many form a host; by default, hosts are the real ones")
        ->check(CLI::Range(1, INT32_MAX))
        ->envname("GSNCCL_RANKS_PER_HOST");
    return app;
  }

  template <class T>
  static CLI::Option* list(CLI::App* app, const char* name, std::vector<T>& values,
                           const char* description) {
    // One word a time, or a list would swallow the meshes that follow it.
    CLI::Option* option =
        app->add_option(name, values, description)->delimiter(',')->allow_extra_args(false);
    return values.empty() ? option : option->capture_default_str();
  }

  void take_orders(CLI::App* app) {
    list(app, "-N,--orders", options_.orders, "Polynomial orders")->check(CLI::Range(1, kMaxOrder));
  }

  void take_meshes(CLI::App* app) {
    app->add_option("meshes", options_.meshes, "See below")->required();
    take_orders(app);
    app->footer(kMeshHelp);
  }

  void take_race(CLI::App* app, const Names& contenders) {
    list(app, "--contenders", options_.race.contenders, "Time only these")
        ->check(CLI::IsMember(contenders));
    take_batches(app);
  }

  void take_batches(CLI::App* app) {
    app->add_option("--batches", options_.race.batches, "Timed batches of each contender")
        ->check(CLI::Range(1, 1000))
        ->capture_default_str();
    app->add_option("--batch-ms", options_.race.batch_ms, "How long a batch should take")
        ->check(CLI::Range(0.01, 1e5))
        ->capture_default_str();
  }

  CLI::App app_{"Checks gsnccl on meshes, and times it beside other designs.", "gsnccl-bench"};
  Options options_;
  Command chosen_ = nullptr;
};

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_ranks(argc, argv, [&] { return bench::CommandLine().run(argc, argv); });
}
