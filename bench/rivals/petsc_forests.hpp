// PETSc's star forests, for the benchmark and for the tests that compare with it.
#pragma once

#include <petscdmplex.h>
#include <petscsf.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string>
#include <vector>

namespace bench {

// PETSc has printed the cause by now.
inline void ok(PetscErrorCode code) {
  if (code != PETSC_SUCCESS) throw std::runtime_error("PETSc has failed");
}

// The arguments of gsnccl_init_forest.
struct Forest {
  int64_t roots;
  std::vector<int32_t> rank, index;
};

inline Forest forest_of(PetscSF sf) {
  PetscInt roots = 0, leaves = 0, last = 0;
  const PetscInt* local = nullptr;
  const PetscSFNode* remote = nullptr;
  ok(PetscSFGetGraph(sf, &roots, &leaves, &local, &remote));
  ok(PetscSFGetLeafRange(sf, nullptr, &last));
  const PetscInt count = std::max(last + 1, 0);
  Forest forest{roots, std::vector<int32_t>(count, -1), std::vector<int32_t>(count)};
  for (PetscInt k = 0; k < leaves; ++k) {
    const PetscInt leaf = local != nullptr ? local[k] : k;
    forest.rank[leaf] = remote[k].rank;
    forest.index[leaf] = remote[k].index;
  }
  return forest;
}

// Distributes a box of hexahedra, and calls visit(forest, name) for its "migration", its "points"
// and its "section". One rank has nothing to distribute, and so only the last.
template <class Visit>
void for_each_plex_forest(std::array<PetscInt, 3> faces, PetscInt overlap, const Visit& visit) {
  DM dm = nullptr, distributed = nullptr;
  PetscSF sf = nullptr;
  ok(DMPlexCreateBoxMesh(PETSC_COMM_WORLD, 3, PETSC_FALSE, faces.data(), nullptr, nullptr, nullptr,
                         PETSC_TRUE, 0, PETSC_TRUE, &dm));
  ok(DMPlexDistribute(dm, overlap, &sf, &distributed));
  if (distributed != nullptr) {
    visit(sf, std::string("migration"));
    ok(PetscSFDestroy(&sf));
    ok(DMDestroy(&dm));
    dm = distributed;
    ok(DMGetPointSF(dm, &sf));
    visit(sf, std::string("points"));
  }
  // Cubic elements.
  const PetscInt components = 1;
  const std::array<PetscInt, 4> values_per_point{1, 2, 4, 8};
  PetscSection section = nullptr;
  ok(DMSetNumFields(dm, 1));
  ok(DMPlexCreateSection(dm, nullptr, &components, values_per_point.data(), 0, nullptr, nullptr,
                         nullptr, nullptr, &section));
  ok(DMSetLocalSection(dm, section));
  ok(DMGetSectionSF(dm, &sf));
  visit(sf, std::string("section"));
  ok(PetscSectionDestroy(&section));
  ok(DMDestroy(&dm));
}

}  // namespace bench
