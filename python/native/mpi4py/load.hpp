#pragma once

#include <gsnccl_mpi.h>
#include <nanobind/nanobind.h>

namespace binding {

// Makes the MPI adapter ready for use, and returns the handle of an mpi4py communicator.
MPI_Comm load_mpi(nanobind::handle comm);

}  // namespace binding
