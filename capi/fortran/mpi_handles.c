#include "mpi_handles.h"

#include "../mpi_running.h"

/* MPI 5's standard ABI has other names for these two. */
#if MPI_ABI_VERSION > 0
#define MPI_Comm_f2c MPI_Comm_fromint
#define MPI_Comm_c2f MPI_Comm_toint
#endif

/* Only a running MPI of our own kind can convert a handle. Without one, the call that gets the
 * result says what is wrong. */
static MPI_Comm from_fortran(int mpi) {
  return gsnccl_check_mpi_running() == GSNCCL_SUCCESS ? MPI_Comm_f2c(mpi) : MPI_COMM_NULL;
}

int gsnccl_comm_create_mpi_f(int mpi, const gsnccl_comm_config* config, gsnccl_comm** comm) {
  return gsnccl_comm_create_mpi(from_fortran(mpi), config, comm);
}

int gsnccl_grid_create_f(int mpi, int32_t rows, int32_t columns, int32_t order,
                         const gsnccl_comm_config* config, gsnccl_grid** grid) {
  return gsnccl_grid_create(from_fortran(mpi), rows, columns, order, config, grid);
}

int gsnccl_grid_mpi_f(const gsnccl_grid* grid, int32_t scope, int* mpi) {
  MPI_Comm found = MPI_COMM_NULL;
  const int status = gsnccl_grid_mpi(grid, scope, mpi != NULL ? &found : NULL);
  if (status == GSNCCL_SUCCESS && mpi != NULL) *mpi = MPI_Comm_c2f(found);
  return status;
}
