// Forests and boxes beside PETSc's star forest, which it calls directly.
#include <petscdmda.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <random>

#include "harness/world.hpp"
#include "rivals/duel.hpp"
#include "rivals/petsc_forests.hpp"

namespace bench {
namespace {

constexpr int kBack = GSNCCL_TRANSPOSE;
constexpr std::array kVariants{
    Variant{"broadcast", GSNCCL_COPY},
    Variant{"broadcast mul", GSNCCL_MUL},
    Variant{"broadcast 3", GSNCCL_COPY, GSNCCL_F64, 3},
    Variant{"broadcast 9", GSNCCL_COPY, GSNCCL_F64, 9},
    Variant{"reduce add", GSNCCL_ADD | kBack},
    Variant{"reduce max", GSNCCL_MAX | kBack},
    Variant{"reduce min i32", GSNCCL_MIN | kBack, GSNCCL_I32},
    Variant{"reduce or i32", GSNCCL_OR | kBack, GSNCCL_I32},
    Variant{"reduce add 4", GSNCCL_ADD | kBack, GSNCCL_F64, 4},
};

// With one array, `plan` exchanges in place. Otherwise they are the roots and the leaves.
void duel_on(Duels& duels, const Duels::Case& c, PetscSF sf, const gsnccl::Plan& plan) {
  const std::map<int, MPI_Op> operations{{GSNCCL_COPY, MPI_REPLACE}, {GSNCCL_ADD, MPI_SUM},
                                         {GSNCCL_MUL, MPI_PROD},     {GSNCCL_MIN, MPI_MIN},
                                         {GSNCCL_MAX, MPI_MAX},      {GSNCCL_OR, MPI_BOR}};
  const size_t leaves = c.counts.size() - 1;
  for (const Variant& variant : kVariants) {
    const bool reduces = (variant.op & kBack) != 0;
    const size_t from = reduces ? leaves : 0, to = leaves - from;
    MPI_Op op = operations.at(variant.op & ~kBack);
    MPI_Datatype unit = variant.type == GSNCCL_F64 ? MPI_DOUBLE : MPI_INT;
    if (variant.components > 1) {
      MPI_Type_contiguous(variant.components, unit, &unit);
      MPI_Type_commit(&unit);
    }
    const auto ours = [=, plan = plan.get()](const gsnccl_field& first, cudaStream_t) {
      gsnccl::check(
          leaves == 0 ? gsnccl_apply(plan, &first, 1, variant.op, nullptr)
                      : gsnccl_transfer(plan, &first + from, &first + to, 1, variant.op, nullptr));
    };
    // Told where the arrays are, it need not ask.
    const auto begin = reduces ? PetscSFReduceWithMemTypeBegin : PetscSFBcastWithMemTypeBegin;
    const auto end = reduces ? PetscSFReduceEnd : PetscSFBcastEnd;
    const auto theirs = [=](const gsnccl_field& first, cudaStream_t) {
      void* source = (&first)[from].data;
      void* target = (&first)[to].data;
      ok(begin(sf, unit, PETSC_MEMTYPE_HOST, source, PETSC_MEMTYPE_HOST, target, op));
      ok(end(sf, unit, source, target, op));
    };
    duels.run(c, variant, ours, theirs);
    if (variant.components > 1) MPI_Type_free(&unit);
  }
}

void duel_on_forest(Duels& duels, const std::string& name, PetscSF sf, bool is_small = false) {
  if (!duels.wants(name, kVariants)) return;
  const auto [roots, rank, index] = forest_of(sf);
  duel_on(duels, {name, {roots, std::ssize(rank)}, is_small}, sf,
          duels.comm().plan_forest(roots, rank, index));
}

PetscSF make_forest(int64_t roots, PetscInt* leaves, std::vector<PetscSFNode> nodes) {
  PetscSF sf = nullptr;
  ok(PetscSFCreate(PETSC_COMM_WORLD, &sf));
  ok(PetscSFSetGraph(sf, static_cast<PetscInt>(roots), static_cast<PetscInt>(nodes.size()), leaves,
                     PETSC_COPY_VALUES, nodes.data(), PETSC_COPY_VALUES));
  return sf;
}

// A matrix's: the ghosts are some of the next rank's entries, in their order.
void scatter(Duels& duels, PetscInt ghosts, bool is_run) {
  std::vector<PetscInt> entries(32 * static_cast<size_t>(ghosts));
  std::iota(entries.begin(), entries.end(), 0);
  std::vector<PetscInt> chosen(entries.begin(), entries.begin() + ghosts);
  if (!is_run) std::ranges::sample(entries, chosen.begin(), ghosts, std::minstd_rand(ghosts));
  std::vector<PetscSFNode> nodes;
  for (const PetscInt entry : chosen) nodes.push_back({(world_rank() + 1) % world_size(), entry});
  PetscSF sf = make_forest(std::ssize(entries), nullptr, nodes);
  duel_on_forest(duels, "scatter of " + std::to_string(ghosts) + (is_run ? " in a run" : ""), sf,
                 ghosts <= 100 && world_size() > 1);
  ok(PetscSFDestroy(&sf));
}

void plex(Duels& duels, PetscInt side, PetscInt overlap) {
  const std::string name = "DMPlex " + std::to_string(side) + "^3+" + std::to_string(overlap);
  const auto is_wanted = [&](const char* part) { return duels.wants(name + part, kVariants); };
  if (!is_wanted(" migration") && !is_wanted(" points") && !is_wanted(" section")) return;
  for_each_plex_forest({side, side, side}, overlap, [&](PetscSF sf, const std::string& part) {
    duel_on_forest(duels, name + ' ' + part, sf);
  });
}

// From a global vector to a local one, which copies the interior too.
void dmda(Duels& duels, PetscInt side, DMBoundaryType ends, DMDAStencilType stencil) {
  const std::string name = "DMDA " + std::to_string(side) + "^3" +
                           (stencil == DMDA_STENCIL_BOX ? " box " : " star ") +
                           DMBoundaryTypes[ends];
  if (!duels.wants(name, kVariants)) return;
  DM dm = nullptr;
  VecScatter global_to_local = nullptr;
  ok(DMDACreate3d(PETSC_COMM_WORLD, ends, ends, ends, stencil, side, side, side, PETSC_DECIDE,
                  PETSC_DECIDE, PETSC_DECIDE, 1, 1, nullptr, nullptr, nullptr, &dm));
  ok(DMSetUp(dm));
  ok(DMDAGetScatter(dm, &global_to_local, nullptr));
  duel_on_forest(duels, name, global_to_local);
  ok(DMDestroy(&dm));
}

// In one array. PETSc gets a forest of the halo alone, which is less than its grids would move.
void halo(Duels& duels, int side, int width, bool nodal) {
  const std::string name =
      "halo " + std::to_string(side) + "^3+" + std::to_string(width) + (nodal ? " nodal" : "");
  if (!duels.wants(name, kVariants)) return;
  gsnccl_box box = gsnccl::box();
  box.dimensions = 3;
  box.corners = 1;
  for (int a = 0; a < 3; ++a) {
    box.extent[a] = side;
    box.periodic[a] = 1;
    box.below[a] = box.above[a] = width;
    box.nodal[a] = nodal ? 1 : 0;
  }
  const gsnccl::Plan plan = duels.comm().plan_box(box);
  const int64_t count = plan.info().count;
  std::vector<int32_t> rank(count, world_rank()), index(count);
  std::iota(index.begin(), index.end(), 0);
  plan.apply({rank, index}, GSNCCL_COPY);
  std::vector<PetscInt> leaves;
  std::vector<PetscSFNode> nodes;
  for (PetscInt entry = 0; entry < count; ++entry) {
    if (rank[entry] == world_rank() && index[entry] == entry) continue;
    leaves.push_back(entry);
    nodes.push_back({rank[entry], index[entry]});
  }
  PetscSF sf = make_forest(count, leaves.data(), nodes);
  duel_on(duels, {name, {count}}, sf, plan);
  ok(PetscSFDestroy(&sf));
}

}  // namespace

void duel_with_petsc(Duels& duels) {
  ok(PetscInitializeNoArguments());
  for (const PetscInt ghosts : {1, 8, 100, 4096, 100'000}) scatter(duels, ghosts, false);
  for (const PetscInt ghosts : {100, 4096, 100'000}) scatter(duels, ghosts, true);
  plex(duels, 4, 0);
  plex(duels, 24, 1);
  dmda(duels, 12, DM_BOUNDARY_PERIODIC, DMDA_STENCIL_BOX);
  dmda(duels, 64, DM_BOUNDARY_NONE, DMDA_STENCIL_BOX);
  dmda(duels, 128, DM_BOUNDARY_PERIODIC, DMDA_STENCIL_STAR);
  halo(duels, 12, 1, false);
  halo(duels, 64, 1, true);
  halo(duels, 128, 2, false);
  ok(PetscFinalize());
}

}  // namespace bench
