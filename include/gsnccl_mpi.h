/* Makes a gsnccl communicator from an MPI one. Link libgsnccl_mpi.so, built for your MPI. */
#ifndef GSNCCL_MPI_H
#define GSNCCL_MPI_H

#include <mpi.h>

#include "gsnccl.h"

#ifdef __cplusplus
extern "C" {
#endif

/* COLLECTIVE over `mpi`, which may be any intracommunicator. The library works on a duplicate, so
 * its messages never meet the application's. It calls MPI from threads of its own only under
 * MPI_THREAD_MULTIPLE. Free the result before MPI_Finalize. */
GSNCCL_API int gsnccl_comm_create_mpi(MPI_Comm mpi, const gsnccl_comm_config* config,
                                      gsnccl_comm** comm);

/* ---- Process grids: rows x columns of ranks, with communicators along both ---- */

typedef struct gsnccl_grid gsnccl_grid;

typedef enum {
  GSNCCL_COLUMN_MAJOR = 0, /* row = rank % rows, column = rank / rows */
  GSNCCL_ROW_MAJOR = 1     /* row = rank / columns, column = rank % columns */
} gsnccl_grid_order;

typedef enum {
  GSNCCL_GRID_ALL = 0,   /* all ranks, numbered as in the grid's `mpi` */
  GSNCCL_GRID_ROW = 1,   /* the `columns` ranks in this rank's row, numbered by their column */
  GSNCCL_GRID_COLUMN = 2 /* the `rows` ranks in this rank's column, numbered by their row */
} gsnccl_grid_scope;

/* COLLECTIVE. rows x columns must be the number of ranks. Unless the config names a device, a
 * stream or an NCCL communicator (which serves GSNCCL_GRID_ALL), the ranks of a host take its
 * visible GPUs in turn. The current device stays as it was. */
GSNCCL_API int gsnccl_grid_create(MPI_Comm mpi, int32_t rows, int32_t columns, int32_t order,
                                  const gsnccl_comm_config* config, gsnccl_grid** grid);

/* Takes another reference, which needs a gsnccl_grid_free of its own. Any thread may call it. */
GSNCCL_API int gsnccl_grid_retain(gsnccl_grid* grid);

/* Drops a reference. For the last one it is COLLECTIVE, frees all that the grid has handed out, and
 * returns as gsnccl_comm_free does. If it is busy, the reference stays. */
GSNCCL_API int gsnccl_grid_free(gsnccl_grid* grid);

typedef struct {
  int32_t rank;
  int32_t ranks;
  int32_t rows;
  int32_t columns;
  int32_t row;         /* the row colour */
  int32_t column;      /* the column colour */
  int32_t device;      /* -1 if the grid serves host memory only */
  int32_t owns_stream; /* 0 if the stream is config.stream */
} gsnccl_grid_info;

GSNCCL_API int gsnccl_grid_query(const gsnccl_grid* grid, gsnccl_grid_info* info, size_t size);

/* The communicators of a gsnccl_grid_scope. The first call for an ncclComm_t is COLLECTIVE over the
 * ranks of that scope. */
GSNCCL_API int gsnccl_grid_mpi(const gsnccl_grid* grid, int32_t scope, MPI_Comm* mpi);
GSNCCL_API int gsnccl_grid_comm(const gsnccl_grid* grid, int32_t scope, gsnccl_comm** comm);
GSNCCL_API int gsnccl_grid_nccl(const gsnccl_grid* grid, int32_t scope, void** nccl);

/* As gsnccl_comm_stream, gsnccl_comm_event and gsnccl_comm_cublas. */
GSNCCL_API int gsnccl_grid_stream(const gsnccl_grid* grid, void** stream);
GSNCCL_API int gsnccl_grid_event(const gsnccl_grid* grid, void** event);
GSNCCL_API int gsnccl_grid_cublas(const gsnccl_grid* grid, void** cublas);

#ifdef __cplusplus
}
#endif

#endif
