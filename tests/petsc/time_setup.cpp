// Times the set-up of a forest beside PETSc's: the least CPU time of many tries, on the slowest
// rank.
#include <algorithm>
#include <ctime>
#include <numeric>
#include <random>

#include "support.hpp"

namespace {

double cpu_microseconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return 1e6 * static_cast<double>(now.tv_sec) + 1e-3 * static_cast<double>(now.tv_nsec);
}

template <class Work>
double time_of(const Work& work) {
  MPI_Barrier(PETSC_COMM_WORLD);
  const double start = cpu_microseconds();
  work();
  double spent = cpu_microseconds() - start;
  MPI_Allreduce(MPI_IN_PLACE, &spent, 1, MPI_DOUBLE, MPI_MAX, PETSC_COMM_WORLD);
  return spent;
}

void race(const gsnccl::Comm& comm, const char* name, const Forest& forest) {
  const auto leaves = static_cast<PetscInt>(forest.rank.size());
  std::vector<PetscSFNode> nodes;
  for (PetscInt k = 0; k < leaves; ++k) nodes.push_back({forest.rank[k], forest.index[k]});
  double ours = HUGE_VAL, theirs = HUGE_VAL;
  for (int tries = leaves < 10'000 ? 500 : 30; tries > 0; --tries) {
    gsnccl::Plan plan;
    PetscSF sf = nullptr;
    ours = std::min(
        ours, time_of([&] { plan = comm.plan_forest(forest.roots, forest.rank, forest.index); }));
    plan.close();
    theirs = std::min(theirs, time_of([&] {
                        ok(PetscSFCreate(PETSC_COMM_WORLD, &sf));
                        ok(PetscSFSetGraph(sf, static_cast<PetscInt>(forest.roots), leaves, nullptr,
                                           PETSC_COPY_VALUES, nodes.data(), PETSC_COPY_VALUES));
                        ok(PetscSFSetUp(sf));
                      }));
    ok(PetscSFDestroy(&sf));
  }
  if (comm.info().rank != 0) return;
  std::printf("| %d | %s | %d | %d | %.0f | %.0f | %.2f |\n", comm.info().ranks, name,
              static_cast<int>(forest.roots), static_cast<int>(leaves), ours, theirs,
              ours / theirs);
}

int time_setups(const gsnccl::Comm& comm) {
  const gsnccl_comm_info info = comm.info();
  if (info.rank == 0)
    std::puts("| ranks | pattern | roots | leaves | gsnccl-us | petsc-us | ratio |");
  std::minstd_rand random(info.rank + 1);
  for (const int leaves : {4096, 262'144}) {
    Forest forest{int64_t{32} * leaves, std::vector(leaves, (info.rank + 1) % info.ranks),
                  std::vector<int32_t>(leaves)};
    std::iota(forest.index.begin(), forest.index.end(), 0);
    race(comm, "a run", forest);
    for (int32_t& index : forest.index) index = static_cast<int32_t>(random() % forest.roots);
    race(comm, "scattered", forest);
    forest.roots = leaves / 4;
    for (int32_t& index : forest.index) index %= leaves / 4;
    race(comm, "4 leaves to a root", forest);
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) { return with_petsc(argc, argv, time_setups); }
