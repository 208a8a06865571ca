// What an interface adds to a call. It does the same work for any memory, so this takes a tiny
// exchange on the host, which has no launch to blur the difference.
#include <mpi.h>

#include <array>

#include "commands/cases.hpp"
#include "harness/library.hpp"
#include "harness/report.hpp"

#define BENCH_PASTE(a, b) a##b
#define BENCH_JOIN(a, b) BENCH_PASTE(a, b)
#define BENCH_GSLIB(name) BENCH_JOIN(GSNCCL_GSLIB_PREFIX, name)

namespace bench {

struct GslibComm {
  unsigned rank, ranks;
  MPI_Comm mpi;
};

// As gslib's headers declare them. A constant of 0 is gs_double, gs_add or gs_auto.
extern "C" {
void* BENCH_GSLIB(gs_setup)(const int64_t* ids, unsigned count, const GslibComm* comm, int unique,
                            int method, int verbose);
void BENCH_GSLIB(gs)(void* u, int domain, int op, unsigned transpose, void* handle, void* buffer);
void BENCH_GSLIB(gs_free)(void* handle);
}

int run_calls(const Options& options) {
  require_one_rank("calls");
  Report report("calls", options.json, std::nullopt,
                {std::string("an add of three entries; ") + kTimingLegend,
                 "C++ deduces its field from a span; more-ns is the time beyond C's"});
  constexpr std::array<int64_t, 3> kIds{1, 2, 1};
  const Reference reference{{1, 2, 4}, {5, 2, 5}};
  const auto field = host_field(reference);
  const std::span u(static_cast<double*>(field->descriptor().data), kIds.size());
  Communicator comm(GSNCCL_TRANSPORT_HOST);
  const gsnccl::Plan plan = comm->plan_ids(kIds);
  const GslibComm world{0, 1, MPI_COMM_WORLD};
  const std::shared_ptr<void> handle(
      BENCH_GSLIB(gs_setup)(kIds.data(), kIds.size(), &world, 0, 0, 0), BENCH_GSLIB(gs_free));

  Race race(*field, options.race);
  race.enter("C", [&](const gsnccl_field& given, cudaStream_t) {
    gsnccl::check(gsnccl_apply(plan.get(), &given, 1, GSNCCL_ADD, nullptr));
  });
  race.enter("C++", [&](const gsnccl_field&, cudaStream_t) { plan.apply(u, GSNCCL_ADD); });
  race.enter("gslib", [&](const gsnccl_field&, cudaStream_t) {
    BENCH_GSLIB(gs)(u.data(), 0, 0, 0, handle.get(), nullptr);
  });
  race.run();
  for (const char* name : {"C", "C++", "gslib"}) {
    report.add(Row()
                   .add("interface", name)
                   .add("call", *race.timing(name))
                   .add("ns", *race.best({name}) * 1e9)
                   .add("more-ns", (*race.best({name}) - *race.best({"C"})) * 1e9));
  }
  return report.finish();
}

}  // namespace bench
