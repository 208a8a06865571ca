// What the comparison with PETSc and the timing beside it share.
#pragma once

#include <gsnccl_mpi.h>

#include <cstdio>
#include <gsnccl.hpp>

#include "../../bench/rivals/petsc_forests.hpp"

using bench::Forest;
using bench::forest_of;
using bench::ok;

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
