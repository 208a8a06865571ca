// What the comparison with PETSc and the timing beside it share.
#pragma once

#include <gsnccl_mpi.h>
#include <petscsf.h>

#include <cstdio>
#include <gsnccl.hpp>
#include <vector>

// PETSc has printed the cause by now.
inline void ok(PetscErrorCode code) {
  if (code != PETSC_SUCCESS) MPI_Abort(MPI_COMM_WORLD, 1);
}

// The arguments of gsnccl_init_forest.
struct Forest {
  int64_t roots;
  std::vector<int32_t> rank, index;
};

// Returns run(a communicator for host memory), with PETSc started.
inline int with_petsc(int argc, char** argv, int (*run)(const gsnccl::Comm&)) {
  ok(PetscInitialize(&argc, &argv, nullptr, nullptr));
  int status = 1;
  try {
    gsnccl_comm_config config = gsnccl::comm_config();
    config.transport = GSNCCL_TRANSPORT_HOST;
    status = run(gsnccl::Comm(PETSC_COMM_WORLD, config));
  } catch (const std::exception& error) {
    (void)std::fprintf(stderr, "%s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  ok(PetscFinalize());
  return status;
}
