// Reads the options, starts the ranks, and hands each test to them.
#include <catch2/catch_session.hpp>
#include <cstdio>
#include <cstdlib>

#include "gpu.hpp"
#include "rank_test.hpp"

namespace test {
namespace {

constexpr int kSkipped = 77;  // to Meson

// A rank of this process, with what it keeps from test to test.
struct Resident {
  Rank rank;
  std::unique_ptr<Stream> stream;
  std::unique_ptr<Comm> comm;
};

struct Job {
  std::unique_ptr<Team> team;
  std::vector<Resident> residents;  // by rank
  gsnccl_mesh* mesh = nullptr;
  uint32_t seed = 0;

  void run(const std::function<void(Resident&)>& body) {
    team->run([&](int index) {
      Resident& resident = residents[index];
      resident.rank.act([&] { body(resident); });
    });
  }

  void start() {
    residents.resize(team->ranks());
    for (int index = 0; index < team->ranks(); ++index) {
      residents[index].rank = {.team = team.get(), .index = index, .ranks = team->ranks()};
    }
    if (options().mesh) {
      const gsnccl_comm_config config = residents[0].rank.config();
      ok(gsnccl_mesh_create(team->ranks(), nullptr, &config, &mesh));
    }
    run([&](Resident& resident) {
      if (on_device()) load_kernels();
      resident.stream = std::make_unique<Stream>();
      resident.rank.stream = *resident.stream;
      resident.rank.barrier();
      if (mesh != nullptr) {
        gsnccl_mesh_info member{};
        ok(gsnccl_mesh_query(mesh, resident.rank.index, &member, sizeof member));
        resident.rank.mesh = mesh;
        resident.rank.comm = member.comm;
      } else {
        resident.comm = std::make_unique<Comm>(resident.rank, resident.rank.config());
        resident.rank.comm = resident.comm->get();
      }
      const gsnccl_comm_info info = query(resident.rank.comm);
      if (on_device() && info.device < 0) end_job(info.host_only_reason);
    });
  }

  void finish() {
    if (mesh != nullptr) ok(gsnccl_mesh_free(mesh));
    run([](Resident& resident) {
      resident.comm.reset();
      resident.stream.reset();
    });
  }

  // The text of each process. Between tests, thread ranks do not exist.
  [[nodiscard]] std::vector<std::string> gather(const std::string& text) const {
    if (options().threads > 0) return {text};
    return team->gather(team->first_rank_here(), text);
  }

  [[nodiscard]] int64_t sum(int64_t value) const {
    int64_t total = 0;
    for (const std::string& text : gather(std::to_string(value))) total += std::stoll(text);
    return total;
  }
};

Job job;

const char* missing_for(const std::string& tags) {
  const bool threads = options().threads > 0;
  const bool alone = job.team->ranks() == 1;
  if ((mentions(tags, "[gpu]") || mentions(tags, "[graph]")) && !on_device()) return "a GPU";
  if (mentions(tags, "[graph]") && threads && !alone) return "a process for each rank";
  if (mentions(tags, "[graph]") && options().relay == "caller")
    return "exchanges that do not block";
  if (mentions(tags, "[relay]") &&
      (threads || alone || !on_device() || options().relay != "thread"))
    return "--relay thread, a GPU and two processes";
  if (mentions(tags, "[caller]") && options().relay == "thread") return "MPI without threads";
  if (mentions(tags, "[ipc]") && (threads || options().transport != "direct"))
    return "--transport direct, between processes";
  if (mentions(tags, "[peers]") && alone) return "two ranks";
  if (mentions(tags, "[threads]") && !threads) return "--threads";
  if (mentions(tags, "[mesh]") && !options().mesh) return "--mesh";
  if (mentions(tags, "[mpi]") && threads) return "MPI";
  return nullptr;
}

void add_options(Catch::Session& session) {
  using Catch::Clara::Opt;
  Options& chosen = options();
  session.cli(session.cli() | Opt(chosen.memory, "host|device")["--memory"]("where fields lie") |
              Opt(chosen.transport, "name|mixed|apart")["--transport"](
                  "mixed takes each pair of ranks for a host, and apart each rank") |
              Opt(chosen.remote, "name")["--remote"]("the transport between those hosts") |
              Opt(chosen.relay, "off|thread|caller")["--relay"]("what may run the relay") |
              Opt(chosen.threads, "ranks")["--threads"]("run ranks as threads, without MPI") |
              Opt(chosen.mesh)["--mesh"]("the threads are the ranks of a device mesh") |
              Opt(chosen.cases, "number")["--cases"]("of each [property] test") |
              Opt(chosen.exchanges, "number")["--exchanges"]("of the [soak] test") |
              Opt(chosen.cycles, "number")["--cycles"]("of the [leaks] tests") |
              Opt(chosen.deadline, "seconds")["--deadline"]("the timeout in [faults] tests"));
}

bool options_are_valid() {
  const std::string& transport = options().transport;
  return (on_device() || options().memory == "host") &&
         (!options().mesh || options().threads > 0) &&
         (transport_named(transport) >= 0 || transport == "mixed" || transport == "apart") &&
         transport_named(options().remote) >= 0 &&
         (options().relay == "off" || options().relay == "thread" || options().relay == "caller");
}

void prepare_environment() {
  for (const char* name :
       {"GSNCCL_TRANSPORT", "GSNCCL_REMOTE_TRANSPORT", "GSNCCL_MAY_BLOCK", "GSNCCL_TIMEOUT"})
    unsetenv(name);
  // NCCL refuses two ranks on one GPU, unless it is told not to or takes them for two hosts.
  if (on_device() && job.team->processes_on_node() > device_count() &&
      std::getenv("NCCL_MULTI_RANK_GPU_ENABLE") == nullptr) {
    setenv("NCCL_HOSTID", ("rank" + std::to_string(job.team->first_rank_here())).c_str(), 0);
  }
}

int run_tests(Catch::Session& session) {
  const bool prints = job.team->first_rank_here() == 0;
  if (on_device() && job.sum(device_count() == 0 ? 1 : 0) > 0) {
    const char* required = std::getenv("GSNCCL_REQUIRE_GPU");
    if (prints) std::puts("No GPU, so the device tests cannot run.");
    return required != nullptr && std::string(required) == "1" ? EXIT_FAILURE : kSkipped;
  }
  prepare_environment();
  Catch::ConfigData config = session.configData();
  config.rngSeed = job.seed = std::stoul(job.gather(std::to_string(config.rngSeed))[0]);
  if (!prints) config.defaultOutputFilename = "/dev/null";
  session.useConfigData(config);

  job.start();
  const int status = session.run();
  job.finish();
  return take_tally().failures > 0 ? EXIT_FAILURE : status;
}

}  // namespace

void on_every_rank(const std::string& name, const std::string& tags, void (*body)(Rank&)) {
  if (const char* missing = missing_for(tags)) SKIP("needs " << missing);
  job.run([&](Resident& resident) {
    const Note note("\"" + name + "\"");
    resident.rank.random = Random(hash(job.seed, std::hash<std::string>()(name)));
    body(resident.rank);
    synchronize(resident.rank.stream);
    ok(gsnccl_comm_status(resident.rank.comm));
  });
  const Tally here = take_tally();
  const int64_t checks = job.sum(here.checks);
  const int64_t failures = job.sum(here.failures);
  INFO("the ranks made " << checks << " checks; standard error has the failures");
  CHECK((checks > 0 && failures == 0));
}

}  // namespace test

int main(int argc, char** argv) {
  Catch::Session session;
  test::add_options(session);
  session.configData().runOrder = Catch::TestRunOrder::Declared;
  session.configData().rngSeed = 1;
  if (const int status = session.applyCommandLine(argc, argv)) return status;
  if (session.configData().showHelp) return EXIT_SUCCESS;
  if (!test::options_are_valid()) {
    std::fputs("An option has an unknown value, or --mesh lacks --threads; see --help.\n", stderr);
    return EXIT_FAILURE;
  }
  const int threads = test::options().threads;
  test::job.team = threads > 0 ? test::thread_team(threads) : test::mpi_team();
  const int status = test::run_tests(session);
  test::job.team.reset();
  return status;
}
