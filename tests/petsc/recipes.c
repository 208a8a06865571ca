/* The recipes of docs/moving.md, "From PETSc", give the values of the calls that they replace. */
#include <gsnccl_mpi.h>
#include <petscdmda.h>
#include <petscsf.h>

#include "../users/expect.h"
#include "recipes.inc"

#define OK(call) EXPECT((call) == 0)

static gsnccl_comm* comm;
static int rank;

/* Small integers, so that the order of a sum does not matter. */
static void fill(Vec vector) {
  static unsigned drawn = 0;
  PetscInt size = 0;
  PetscScalar* values = NULL;
  OK(VecGetLocalSize(vector, &size));
  OK(VecGetArray(vector, &values));
  for (PetscInt i = 0; i < size; ++i) values[i] = (++drawn * 7919U + 101U * rank) % 1009;
  OK(VecRestoreArray(vector, &values));
}

static Vec copy_of(Vec vector) {
  Vec copy = NULL;
  OK(VecDuplicate(vector, &copy));
  OK(VecCopy(vector, copy));
  return copy;
}

/* Destroys `ours`. */
static void expect_equal(Vec ours, Vec theirs) {
  PetscBool equal = PETSC_FALSE;
  OK(VecEqual(ours, theirs, &equal));
  EXPECT(equal);
  OK(VecDestroy(&ours));
}

static void compare(gsnccl_plan* plan, VecScatter sf, Vec from, Vec to, int block,
                    InsertMode insert, ScatterMode mode) {
  fill(from);
  fill(to);
  Vec ours = copy_of(to);
  OK(scatter(plan, from, ours, block, insert, mode));
  OK(VecScatterBegin(sf, from, to, insert, mode));
  OK(VecScatterEnd(sf, from, to, insert, mode));
  expect_equal(ours, to);
}

/* A reverse insert has one answer only if no root has two leaves. */
static void compare_scatter(VecScatter sf, Vec x, Vec y, int block, int one_to_one) {
  gsnccl_plan* plan = NULL;
  OK(plan_of_sf(comm, sf, &plan));
  compare(plan, sf, x, y, block, INSERT_VALUES, SCATTER_FORWARD);
  compare(plan, sf, x, y, block, ADD_VALUES, SCATTER_FORWARD);
  compare(plan, sf, y, x, block, ADD_VALUES, SCATTER_REVERSE);
  if (one_to_one) compare(plan, sf, y, x, block, INSERT_VALUES, SCATTER_REVERSE);
  OK(gsnccl_free(plan));
}

/* From a parallel vector to every other block of a sequential one, or of a parallel one. */
static void vectors(int block, int is_parallel) {
  enum { kBlocks = 20, kListed = 7 };
  int ranks = 0;
  MPI_Comm_size(PETSC_COMM_WORLD, &ranks);
  Vec x = NULL, y = NULL;
  OK(VecCreateMPI(PETSC_COMM_WORLD, kBlocks * block, PETSC_DETERMINE, &x));
  OK(is_parallel ? VecDuplicate(x, &y) : VecCreateSeq(PETSC_COMM_SELF, kBlocks * block, &y));
  PetscInt from[kListed], to[kListed];
  for (int k = 0; k < kListed; ++k) {
    from[k] = 7 * (k + (is_parallel ? kListed * rank : 0)) % (kBlocks * ranks);
    to[k] = 2 * k + (is_parallel ? (rank + 1) % ranks * kBlocks : 0);
  }
  IS ix = NULL, iy = NULL;
  VecScatter sf = NULL;
  OK(ISCreateBlock(PETSC_COMM_SELF, block, kListed, from, PETSC_COPY_VALUES, &ix));
  OK(ISCreateBlock(PETSC_COMM_SELF, block, kListed, to, PETSC_COPY_VALUES, &iy));
  OK(VecScatterCreate(x, ix, y, iy, &sf));
  compare_scatter(sf, x, y, block, is_parallel);
  OK(VecScatterDestroy(&sf) || ISDestroy(&ix) || ISDestroy(&iy) || VecDestroy(&y));

  OK((is_parallel ? VecScatterCreateToZero : VecScatterCreateToAll)(x, &sf, &y));
  compare_scatter(sf, x, y, 1, is_parallel);
  OK(VecScatterDestroy(&sf) || VecDestroy(&x) || VecDestroy(&y));
}

static void grid(int dimensions, int dof, const DMBoundaryType ends[3], DMDAStencilType stencil) {
  int ranks = 0;
  MPI_Comm_size(PETSC_COMM_WORLD, &ranks);
  EXPECT(ranks <= 3);
  const PetscInt uneven[3][3] = {{12}, {4, 8}, {3, 5, 4}};
  DM da = NULL;
  OK(DMDACreate(PETSC_COMM_WORLD, &da) || DMSetDimension(da, dimensions) || DMDASetDof(da, dof));
  OK(DMDASetSizes(da, 12, dimensions > 1 ? 7 : 1, dimensions > 2 ? 6 : 1));
  OK(DMDASetNumProcs(da, ranks, 1, 1) || DMDASetOwnershipRanges(da, uneven[ranks - 1], NULL, NULL));
  OK(DMDASetBoundaryType(da, ends[0], ends[1], ends[2]));
  OK(DMDASetStencilType(da, stencil) || DMDASetStencilWidth(da, 2) || DMSetUp(da));
  Vec global = NULL, local = NULL;
  VecScatter sf = NULL;
  OK(DMCreateGlobalVector(da, &global) || DMCreateLocalVector(da, &local));
  OK(DMDAGetScatter(da, &sf, NULL));
  compare_scatter(sf, global, local, dof, 0);

  gsnccl_plan* plan = NULL;
  OK(plan_of_dmda(comm, da, &plan));
  fill(local);
  Vec ours = copy_of(local);
  PetscInt size = 0;
  PetscScalar* values = NULL;
  OK(VecGetLocalSize(ours, &size) || VecGetArray(ours, &values));
  const gsnccl_field field = {.data = values,
                              .count = size / dof,
                              .type = GSNCCL_F64,
                              .components = dof,
                              .component_stride = 1,
                              .entry_stride = dof};
  OK(gsnccl_apply(plan, &field, 1, GSNCCL_COPY, NULL) || VecRestoreArray(ours, &values));
  OK(DMLocalToLocalBegin(da, local, INSERT_VALUES, local));
  OK(DMLocalToLocalEnd(da, local, INSERT_VALUES, local));
  expect_equal(ours, local);
  OK(gsnccl_free(plan) || VecDestroy(&global) || VecDestroy(&local) || DMDestroy(&da));
}

int main(int argc, char** argv) {
  OK(PetscInitialize(&argc, &argv, NULL, NULL));
  MPI_Comm_rank(PETSC_COMM_WORLD, &rank);
  OK(gsnccl_comm_create_mpi(PETSC_COMM_WORLD, NULL, &comm));
  const DMBoundaryType ends[] = {DM_BOUNDARY_PERIODIC, DM_BOUNDARY_NONE, DM_BOUNDARY_GHOSTED,
                                 DM_BOUNDARY_PERIODIC};
  const DMBoundaryType mirrors[] = {DM_BOUNDARY_MIRROR, DM_BOUNDARY_MIRROR, DM_BOUNDARY_NONE};
  for (int block = 1; block <= 3; block += 2) {
    vectors(block, 0);
    vectors(block, 1);
    for (int dimensions = 1; dimensions <= 3; ++dimensions) {
      grid(dimensions, block, ends, DMDA_STENCIL_BOX);
      grid(dimensions, block, ends + 1, DMDA_STENCIL_STAR);
      grid(dimensions, block, mirrors, DMDA_STENCIL_STAR);
    }
  }
  OK(gsnccl_comm_free(comm));
  return PetscFinalize();
}
