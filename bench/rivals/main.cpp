#include <CLI/CLI.hpp>
#include <map>

#include "harness/world.hpp"
#include "rivals/duel.hpp"

namespace bench {
namespace {

int run(int argc, char** argv) {
  std::map<std::string, void (*)(Duels&)> rivals;
#ifdef WITH_GSLIB
  rivals["gslib"] = duel_with_gslib;
#endif
#ifdef WITH_PETSC
  rivals["petsc"] = duel_with_petsc;
#endif
  std::string rival, only, json;
  RaceOptions options{.batches = 7, .batch_ms = 3};
  CLI::App app("Times host exchanges beside a real library.", "gsnccl-rivals");
  app.add_option("rival", rival, "One that the build was given")
      ->required()
      ->check(CLI::IsMember(rivals));
  app.add_option("--only", only, "Run the cases that have this in \"CASE, VARIANT\"");
  app.add_option("--json", json, "Write JSON here too; with -, in place of the table");
  app.add_option("--batches", options.batches, "Timed batches of each contender")
      ->check(CLI::Range(1, 1000));
  app.add_option("--batch-ms", options.batch_ms, "How long a batch should take")
      ->check(CLI::Range(0.01, 1e5));
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return world_rank() == 0 ? app.exit(error) : error.get_exit_code();
  }
  Duels duels(rival, options, only, json);
  rivals[rival](duels);
  return duels.finish();
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_ranks(argc, argv, [&] { return bench::run(argc, argv); });
}
