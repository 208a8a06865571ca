// Forests and boxes give the values that PETSc gives. These are small integers, so that the order
// of a fold does not matter.
#include <petscdmda.h>
#include <petscdmstag.h>

#include <algorithm>
#include <array>
#include <random>
#include <string>

#include "support.hpp"

namespace {

using Values = std::vector<double>;
using Triple = std::array<PetscInt, 3>;

Values values_of(Vec vector) {
  PetscInt size = 0;
  const double* data = nullptr;
  ok(VecGetLocalSize(vector, &size));
  ok(VecGetArrayRead(vector, &data));
  Values values(data, data + size);
  ok(VecRestoreArrayRead(vector, &data));
  return values;
}

// Where a PETSc array has the points of one field: `width` values per point, and ours at `slot`.
struct LocalLayout {
  Triple first{}, size{};
  PetscInt width = 1, slot = 0;

  size_t at(const std::array<int64_t, 3>& point) const {
    int64_t index = 0;
    for (int a = 2; a >= 0; --a) index = index * size[a] + point[a] - first[a];
    return index * width + slot;
  }
};

class Comparison {
 public:
  explicit Comparison(const gsnccl::Comm& comm)
      : comm_(comm), rank_(comm.info().rank), ranks_(comm.info().ranks) {}

  void plex(int overlap);
  void matrix();
  void dmda(int dimensions, std::array<DMBoundaryType, 3> ends, DMDAStencilType stencil, int width);
  void stag(std::array<DMBoundaryType, 3> ends, int width);

  int report() {
    MPI_Allreduce(MPI_IN_PLACE, &failures_, 1, MPI_INT, MPI_SUM, PETSC_COMM_WORLD);
    if (rank_ == 0)
      std::printf("%d ranks: %d comparisons, %d failed\n", ranks_, checks_, failures_);
    return failures_ == 0 ? 0 : 1;
  }

 private:
  void expect_equal(const Values& ours, const Values& theirs, const char* what) {
    ++checks_;
    if (ours == theirs) return;
    ++failures_;
    (void)std::fprintf(stderr, "rank %d: %s differs for %s\n", rank_, what, name_.c_str());
  }

  // From 1 to `most`, with no pattern that a wrong index would repeat.
  Values draw(size_t count, unsigned most = 1000) {
    Values values(count);
    for (double& value : values) value = static_cast<double>(1 + random_() % most);
    return values;
  }

  void fill(Vec vector) {
    double* data = nullptr;
    const Values values = draw(values_of(vector).size());
    ok(VecGetArrayWrite(vector, &data));
    std::ranges::copy(values, data);
    ok(VecRestoreArrayWrite(vector, &data));
  }

  void forest(PetscSF sf, const std::string& name);
  void ghosts(PetscSF sf);
  Values local_values(DM dm);
  gsnccl::Plan halos(const gsnccl_box& box, const Values& local, const LocalLayout& layout);

  const gsnccl::Comm& comm_;
  int rank_, ranks_;
  std::minstd_rand random_{static_cast<unsigned>(rank_) + 1};
  std::string name_;
  int checks_ = 0, failures_ = 0;
};

// ---- Forests ----

void Comparison::forest(PetscSF sf, const std::string& name) {
  name_ = name;
  const Forest given = forest_of(sf);
  const gsnccl::Plan plan = comm_.plan_forest(given.roots, given.rank, given.index);
  const std::array<std::pair<int, MPI_Op>, 5> operations{{{GSNCCL_COPY, MPI_REPLACE},
                                                          {GSNCCL_ADD, MPI_SUM},
                                                          {GSNCCL_MUL, MPI_PROD},
                                                          {GSNCCL_MIN, MPI_MIN},
                                                          {GSNCCL_MAX, MPI_MAX}}};
  for (const auto& [op, mpi_op] : operations) {
    const Values roots = draw(given.roots);
    const Values leaves = draw(given.rank.size());
    Values ours = leaves, theirs = leaves;
    plan.transfer(roots, ours, op);
    ok(PetscSFBcastBegin(sf, MPI_DOUBLE, roots.data(), theirs.data(), mpi_op));
    ok(PetscSFBcastEnd(sf, MPI_DOUBLE, roots.data(), theirs.data(), mpi_op));
    expect_equal(ours, theirs, "a broadcast");
    if (op == GSNCCL_COPY) continue;
    ours = theirs = roots;
    plan.nbtransfer(leaves, ours, op | GSNCCL_TRANSPOSE);
    plan.nbwait(op);
    ok(PetscSFReduceBegin(sf, MPI_DOUBLE, leaves.data(), theirs.data(), mpi_op));
    ok(PetscSFReduceEnd(sf, MPI_DOUBLE, leaves.data(), theirs.data(), mpi_op));
    expect_equal(ours, theirs, "a reduction");
  }
}

// Roots and leaves in one array.
void Comparison::ghosts(PetscSF sf) {
  const Forest given = forest_of(sf);
  Values ours = draw(given.roots), theirs = ours;
  comm_.plan_forest(given.roots, given.rank, given.index).apply(ours, GSNCCL_COPY);
  ok(PetscSFBcastBegin(sf, MPI_DOUBLE, theirs.data(), theirs.data(), MPI_REPLACE));
  ok(PetscSFBcastEnd(sf, MPI_DOUBLE, theirs.data(), theirs.data(), MPI_REPLACE));
  expect_equal(ours, theirs, "a broadcast in one array");
}

void Comparison::plex(int overlap) {
  bench::for_each_plex_forest({4, 3, 5}, overlap, [&](PetscSF sf, const std::string& part) {
    forest(sf, "a DMPlex's " + part);
    if (part == "points") ghosts(sf);
  });
}

// PETSc multiplies the two blocks of each rank's rows, and a forest takes its scatter's place.
void Comparison::matrix() {
  name_ = "a matrix";
  constexpr PetscInt kRows = 500, kPerRow = 6;
  Mat matrix = nullptr, diagonal = nullptr, rest = nullptr;
  PetscInt first = 0, end = 0;
  ok(MatCreate(PETSC_COMM_WORLD, &matrix));
  ok(MatSetSizes(matrix, PETSC_DECIDE, PETSC_DECIDE, kRows, kRows));
  ok(MatSetType(matrix, MATMPIAIJ));
  ok(MatMPIAIJSetPreallocation(matrix, kPerRow, nullptr, kPerRow, nullptr));
  ok(MatGetOwnershipRange(matrix, &first, &end));
  for (PetscInt row = first; row < end; ++row) {
    for (const double value : draw(kPerRow, kRows)) {
      ok(MatSetValue(matrix, row, static_cast<PetscInt>(value) - 1, value, ADD_VALUES));
    }
  }
  ok(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
  ok(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));

  const PetscInt* columns = nullptr;
  PetscInt ghosts = 0;
  PetscLayout layout = nullptr;
  PetscSF sf = nullptr;
  ok(MatMPIAIJGetSeqAIJ(matrix, &diagonal, &rest, &columns));
  ok(MatGetSize(rest, nullptr, &ghosts));
  ok(MatGetLayouts(matrix, nullptr, &layout));
  ok(PetscSFCreate(PETSC_COMM_WORLD, &sf));
  ok(PetscSFSetGraphLayout(sf, layout, ghosts, nullptr, PETSC_COPY_VALUES, columns));
  const Forest given = forest_of(sf);
  const gsnccl::Plan plan = comm_.plan_forest(given.roots, given.rank, given.index);

  const auto product = [](Mat block, auto multiply, const Values& in, PetscInt size) {
    Values out(size);
    Vec x = nullptr, y = nullptr;
    ok(VecCreateSeqWithArray(PETSC_COMM_SELF, 1, static_cast<PetscInt>(in.size()), in.data(), &x));
    ok(VecCreateSeqWithArray(PETSC_COMM_SELF, 1, size, out.data(), &y));
    ok(multiply(block, x, y));
    for (Vec* vector : {&x, &y}) ok(VecDestroy(vector));
    return out;
  };
  Vec x = nullptr, y = nullptr;
  ok(MatCreateVecs(matrix, &x, &y));
  fill(x);
  const Values own = values_of(x);
  Values remote(ghosts);
  plan.transfer(own, remote, GSNCCL_COPY);
  Values ours = product(diagonal, MatMult, own, end - first);
  std::ranges::transform(ours, product(rest, MatMult, remote, end - first), ours.begin(),
                         std::plus());
  ok(MatMult(matrix, x, y));
  expect_equal(ours, values_of(y), "the product");

  ours = product(diagonal, MatMultTranspose, own, end - first);
  plan.transfer(product(rest, MatMultTranspose, own, ghosts), ours, GSNCCL_ADD | GSNCCL_TRANSPOSE);
  ok(MatMultTranspose(matrix, x, y));
  expect_equal(ours, values_of(y), "the transposed product");
  for (Vec* vector : {&x, &y}) ok(VecDestroy(vector));
  ok(PetscSFDestroy(&sf));
  ok(MatDestroy(&matrix));
}

// ---- Boxes ----

constexpr Triple kExtent{13, 11, 10};
constexpr double kUnset = -1;

gsnccl_box box_like(int dimensions, const Triple& grid, std::array<DMBoundaryType, 3> ends,
                    int width) {
  gsnccl_box box = gsnccl::box();
  box.dimensions = dimensions;
  box.order = box.rank_order = GSNCCL_ORDER_FORTRAN;
  box.corners = 1;
  // In three dimensions, PETSc's mirror repeats the last point.
  const int mirror = dimensions == 3 ? GSNCCL_END_REFLECT : GSNCCL_END_MIRROR;
  for (int a = 0; a < dimensions; ++a) {
    box.extent[a] = kExtent[a];
    box.grid[a] = grid[a];
    box.below[a] = box.above[a] = width;
    box.periodic[a] = ends[a] == DM_BOUNDARY_PERIODIC ? 1 : 0;
    box.lower_end[a] = box.upper_end[a] = ends[a] == DM_BOUNDARY_NONE     ? GSNCCL_END_BARE
                                          : ends[a] == DM_BOUNDARY_MIRROR ? mirror
                                                                          : GSNCCL_END_OPEN;
  }
  return box;
}

std::string name_of(const char* kind, int dimensions, std::array<DMBoundaryType, 3> ends,
                    int width) {
  std::string name = std::string(kind) + " of width " + std::to_string(width);
  for (int a = 0; a < dimensions; ++a) name += std::string(" ") + DMBoundaryTypes[ends[a]];
  return name;
}

// A rank's array, with halos as PETSc fills them.
Values Comparison::local_values(DM dm) {
  Vec global = nullptr, local = nullptr;
  ok(DMCreateGlobalVector(dm, &global));
  ok(DMCreateLocalVector(dm, &local));
  fill(global);
  ok(VecSet(local, kUnset));
  ok(DMGlobalToLocal(dm, global, INSERT_VALUES, local));
  Values values = values_of(local);
  for (Vec* vector : {&global, &local}) ok(VecDestroy(vector));
  return values;
}

// Takes the points that the rank owns from `local`, and must come up with the others.
gsnccl::Plan Comparison::halos(const gsnccl_box& box, const Values& local,
                               const LocalLayout& layout) {
  const gsnccl_block block = gsnccl::block(box, ranks_, rank_);
  Values ours, theirs;
  for (int64_t entry = 0; entry < block.count; ++entry) {
    std::array<int64_t, 3> point{};
    bool owned = true;
    for (int a = 0; a < 3; ++a) {
      const int64_t length = block.below[a] + block.extent[a] + block.above[a];
      const int64_t i = entry / block.stride[a] % length - block.below[a];
      const bool has_next = box.periodic[a] != 0 || block.position[a] + 1 < block.grid[a];
      owned = owned && i >= 0 && i < block.extent[a] - (has_next ? box.nodal[a] : 0);
      point[a] = block.offset[a] + i;
    }
    theirs.push_back(local.at(layout.at(point)));
    ours.push_back(owned ? theirs.back() : kUnset);
  }
  gsnccl::Plan plan = comm_.plan_box(box);
  plan.apply(ours, GSNCCL_COPY);
  expect_equal(ours, theirs, "the halo");
  return plan;
}

void Comparison::dmda(int dimensions, std::array<DMBoundaryType, 3> ends, DMDAStencilType stencil,
                      int width) {
  name_ =
      name_of(stencil == DMDA_STENCIL_BOX ? "a DMDA box" : "a DMDA star", dimensions, ends, width);
  DM dm = nullptr;
  ok(DMDACreate(PETSC_COMM_WORLD, &dm));
  ok(DMSetDimension(dm, dimensions));
  ok(DMDASetSizes(dm, kExtent[0], dimensions > 1 ? kExtent[1] : 1,
                  dimensions > 2 ? kExtent[2] : 1));
  ok(DMDASetBoundaryType(dm, ends[0], ends[1], ends[2]));
  ok(DMDASetDof(dm, 1));
  ok(DMDASetStencilType(dm, stencil));
  ok(DMDASetStencilWidth(dm, width));
  ok(DMSetUp(dm));
  Triple grid{};
  LocalLayout layout;
  auto& [first, size, values_per_point, slot] = layout;
  ok(DMDAGetInfo(dm, nullptr, nullptr, nullptr, nullptr, grid.data(), &grid[1], &grid[2], nullptr,
                 nullptr, nullptr, nullptr, nullptr, nullptr));
  ok(DMDAGetGhostCorners(dm, first.data(), &first[1], &first[2], size.data(), &size[1], &size[2]));
  gsnccl_box box = box_like(dimensions, grid, ends, width);
  box.corners = stencil == DMDA_STENCIL_BOX ? 1 : 0;
  const gsnccl::Plan plan = halos(box, local_values(dm), layout);

  // The plan serves PETSc's own array, whose owned entries are in the global vector's order.
  Vec global = nullptr, local = nullptr;
  ok(DMCreateGlobalVector(dm, &global));
  ok(DMCreateLocalVector(dm, &local));
  fill(local);
  Values all = values_of(local), owned;
  plan.apply(all, GSNCCL_ADD | GSNCCL_TRANSPOSE);
  const gsnccl_block block = gsnccl::block(box, ranks_, rank_);
  for (int64_t row = 0; row < block.extent[1] * block.extent[2]; ++row) {
    const int64_t start = block.first + row % block.extent[1] * block.stride[1] +
                          row / block.extent[1] * block.stride[2];
    owned.insert(owned.end(), &all[start], &all[start] + block.extent[0]);
  }
  ok(VecSet(global, 0));
  ok(DMLocalToGlobal(dm, local, ADD_VALUES, global));
  expect_equal(owned, values_of(global), "the sum of halos");
  for (Vec* vector : {&global, &local}) ok(VecDestroy(vector));
  ok(DMDestroy(&dm));
}

// An element has the vertex, edges and faces on its lower sides. Each of those is a box of its own.
void Comparison::stag(std::array<DMBoundaryType, 3> ends, int width) {
  DM dm = nullptr;
  ok(DMStagCreate3d(PETSC_COMM_WORLD, ends[0], ends[1], ends[2], kExtent[0], kExtent[1], kExtent[2],
                    PETSC_DECIDE, PETSC_DECIDE, PETSC_DECIDE, 1, 1, 1, 1, DMSTAG_STENCIL_BOX, width,
                    nullptr, nullptr, nullptr, &dm));
  ok(DMSetUp(dm));
  Triple grid{};
  LocalLayout layout;
  auto& [first, size, values_per_point, slot] = layout;
  ok(DMStagGetNumRanks(dm, grid.data(), &grid[1], &grid[2]));
  ok(DMStagGetGhostCorners(dm, first.data(), &first[1], &first[2], size.data(), &size[1],
                           &size[2]));
  ok(DMStagGetEntriesPerElement(dm, &values_per_point));
  const Values local = local_values(dm);
  // By a bit for each nodal axis.
  constexpr std::array kLocations{DMSTAG_ELEMENT,   DMSTAG_LEFT,          DMSTAG_DOWN,
                                  DMSTAG_DOWN_LEFT, DMSTAG_BACK,          DMSTAG_BACK_LEFT,
                                  DMSTAG_BACK_DOWN, DMSTAG_BACK_DOWN_LEFT};
  for (int nodal = 0; nodal < std::ssize(kLocations); ++nodal) {
    name_ =
        name_of("a DMStag", 3, ends, width) + " at " + DMStagStencilLocations[kLocations[nodal]];
    ok(DMStagGetLocationSlot(dm, kLocations[nodal], 0, &slot));
    gsnccl_box box = box_like(3, grid, ends, width);
    for (int a = 0; a < 3; ++a) {
      box.nodal[a] = nodal >> a & 1;
      box.above[a] -= box.nodal[a];  // PETSc counts the shared plane as halo
    }
    halos(box, local, layout);
  }
  ok(DMDestroy(&dm));
}

int compare(const gsnccl::Comm& comm) {
  Comparison comparison(comm);
  for (const int overlap : {0, 1}) comparison.plex(overlap);
  comparison.matrix();
  constexpr std::array kEnds{DM_BOUNDARY_NONE, DM_BOUNDARY_GHOSTED, DM_BOUNDARY_PERIODIC};
  for (const int width : {1, 2}) {
    for (int mix = 0; mix < 3 * 3 * 3; ++mix) {
      const std::array ends{kEnds[mix % 3], kEnds[mix / 3 % 3], kEnds[mix / 9]};
      for (int dimensions = mix < 3 ? 1 : mix < 9 ? 2 : 3; dimensions <= 3; ++dimensions) {
        comparison.dmda(dimensions, ends, DMDA_STENCIL_BOX, width);
        comparison.dmda(dimensions, ends, DMDA_STENCIL_STAR, width);
      }
      comparison.stag(ends, width);
    }
    // PETSc has mirrors for star stencils only.
    for (int dimensions = 1; dimensions <= 3; ++dimensions) {
      for (int mirrored = 1; mirrored < 1 << dimensions; ++mirrored) {
        std::array ends = kEnds;
        for (int a = 0; a < dimensions; ++a) {
          if ((mirrored >> a & 1) != 0) ends[a] = DM_BOUNDARY_MIRROR;
        }
        comparison.dmda(dimensions, ends, DMDA_STENCIL_STAR, width);
      }
    }
  }
  return comparison.report();
}

}  // namespace

int main(int argc, char** argv) { return with_petsc(argc, argv, compare); }
