// gsnccl-demo: one checked gather-scatter of a mesh, over all ranks.
#include <cstdlib>
#include <iostream>

#include "harness/gpu.hpp"
#include "harness/library.hpp"
#include "harness/patterns.hpp"
#include "harness/world.hpp"
#include "mesh/workload.hpp"

namespace bench {
namespace {

constexpr int kOrder = 7;
constexpr const char* kDefaultMesh = "turned:4";

void say(const std::string& line) {
  if (world_rank() == 0) std::cout << line << '\n' << std::flush;
}

int run_demo(const std::string& mesh) {
  using std::to_string;
  const Workload workload(mesh, world_rank(), world_size());
  const Counts counts = workload.counts(kOrder);
  say("mesh:    " + workload.name() + " at order " + to_string(kOrder) + ", " +
      to_string(counts.points) + " points, " + to_string(counts.distinct) + " of them distinct");

  const std::optional<Gpu> gpu = select_gpu();
  Communicator comm;
  const gsnccl_comm_info info = comm->info();
  const bool on_device = gpu && info.device >= 0;
  say("memory:  " + (on_device ? "GPU (" + gpu->name + ")"
                               : std::string("host (") + info.host_only_reason + ")"));

  const Points points = workload.points(kOrder);
  const Plan plan = comm->plan_ids(workload.ids(points));
  const int64_t shared = sum_over_ranks(plan->info().shared);
  say("ranks:   " + to_string(info.ranks) + ", sharing " + to_string(shared) +
      " points; transport: " + plan.transport());

  const Reference reference = sum_of_copies(points);
  const auto field = on_device ? device_field(reference) : host_field(reference);
  const int64_t wrong = field->check(plan.apply(GSNCCL_ADD));
  say("result:  " + (wrong == 0 ? "ok, every point has the sum of its copies"
                                : "WRONG at " + to_string(wrong) + " points"));
  return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_ranks(argc, argv, [&] {
    const std::string mesh = argc > 1 ? argv[1] : bench::kDefaultMesh;
    const std::string usage = std::string("usage: gsnccl-demo [MESH]\n") + bench::kMeshHelp;
    if (mesh == "-h" || mesh == "--help") {
      bench::say(usage);
      return EXIT_SUCCESS;
    }
    if (argc > 2) throw std::runtime_error(usage);
    return bench::run_demo(mesh);
  });
}
