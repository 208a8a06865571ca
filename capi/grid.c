/* The process grid. It is MPI's splits and the core's communicators, held together. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "adapter.h"

enum { kScopes = 3 };

struct gsnccl_grid {
  int references;
  gsnccl_grid_info info;
  MPI_Comm mpi[kScopes];
  gsnccl_comm* comm[kScopes];
};

static int refuse(const char* why) { return gsnccl_report(GSNCCL_ERROR_ARGUMENT, why); }

static int check_mpi(int code) {
  return code == MPI_SUCCESS ? GSNCCL_SUCCESS
                             : gsnccl_report(GSNCCL_ERROR_MESSAGING, "an MPI call failed");
}

/* Fails on all ranks if it does on any, with the words of the lowest. */
static int agree(MPI_Comm mpi, int rank, int status) {
  struct {
    int passed, rank;
  } lowest = {status == GSNCCL_SUCCESS, rank};
  struct {
    int status;
    char words[400];
  } cause = {status, ""};
  if (status != GSNCCL_SUCCESS) {
    (void)snprintf(cause.words, sizeof cause.words, "%s", gsnccl_last_error());
  }
  int code = MPI_Allreduce(MPI_IN_PLACE, &lowest, 1, MPI_2INT, MPI_MINLOC, mpi);
  if (code != MPI_SUCCESS || lowest.passed) return check_mpi(code);
  code = MPI_Bcast(&cause, sizeof cause, MPI_BYTE, lowest.rank, mpi);
  return code != MPI_SUCCESS ? check_mpi(code) : gsnccl_report(cause.status, cause.words);
}

/* Collective. Fills in this rank's row and column. */
static int place(MPI_Comm mpi, int order, gsnccl_grid_info* info) {
  const int own[3] = {info->rows, info->columns, order};
  int first[3] = {info->rows, info->columns, order};
  const int status = check_mpi(MPI_Bcast(first, 3, MPI_INT, 0, mpi));
  if (status != GSNCCL_SUCCESS) return status;
  if (memcmp(own, first, sizeof own) != 0)
    return refuse("rows, columns or order differs between ranks");
  if (order != GSNCCL_COLUMN_MAJOR && order != GSNCCL_ROW_MAJOR) {
    return refuse("order is no gsnccl_grid_order");
  }
  if (info->rows < 1 || (int64_t)info->rows * info->columns != info->ranks) {
    char why[100];
    (void)snprintf(why, sizeof why, "rows x columns is %d x %d, but there are %d ranks", info->rows,
                   info->columns, info->ranks);
    return refuse(why);
  }
  const int row_major = order == GSNCCL_ROW_MAJOR;
  info->row = row_major ? info->rank / info->columns : info->rank % info->rows;
  info->column = row_major ? info->rank % info->columns : info->rank / info->rows;
  return GSNCCL_SUCCESS;
}

/* Collective. The caller's config, with a device picked unless it implies one. */
static int configure(MPI_Comm mpi, const gsnccl_comm_config* given, gsnccl_comm_config* config) {
  MPI_Comm host = MPI_COMM_NULL;
  int rank_on_host = 0;
  int32_t gpus = 0;
  const int status =
      check_mpi(MPI_Comm_split_type(mpi, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host));
  if (status != GSNCCL_SUCCESS) return status;
  MPI_Comm_rank(host, &rank_on_host);
  MPI_Comm_free(&host);

  gsnccl_comm_config_init(config, sizeof *config);
  if (given != NULL) {
    if (given->size < sizeof given->size || given->size > sizeof *config) {
      return refuse("config.size is wrong: the struct was not initialised");
    }
    memcpy(config, given, given->size);
    config->size = sizeof *config;
  }
  if (config->device == GSNCCL_CURRENT_DEVICE && config->transport != GSNCCL_TRANSPORT_HOST &&
      config->stream == NULL && config->nccl == NULL) {
    gsnccl_device_count(&gpus);
  }
  if (gpus > 0) config->device = rank_on_host % gpus;
  return GSNCCL_SUCCESS;
}

/* Collective. MPI's own calls have no deadline, so a communicator of ours meets the ranks first. */
static int await_all_ranks(MPI_Comm mpi, const gsnccl_comm_config* given) {
  gsnccl_comm_config config;
  gsnccl_comm* comm = NULL;
  gsnccl_comm_config_init(&config, sizeof config);
  config.transport = GSNCCL_TRANSPORT_HOST;
  if (given != NULL && given->size > offsetof(gsnccl_comm_config, error_context)) {
    config.timeout = given->timeout;
    config.error_handler = given->error_handler;
    config.error_context = given->error_context;
  }
  const int status = gsnccl_comm_create_mpi(mpi, &config, &comm);
  return status != GSNCCL_SUCCESS ? status : gsnccl_comm_free(comm);
}

/* Collective. Rows and columns get the device and the stream of the whole. */
static int connect_scopes(gsnccl_grid* grid, MPI_Comm mpi, gsnccl_comm_config config) {
  gsnccl_grid_info* info = &grid->info;
  const int colours[kScopes] = {0, info->row, info->column};
  const int keys[kScopes] = {info->rank, info->column, info->row};
  info->owns_stream = config.stream == NULL;
  for (int scope = 0; scope < kScopes; ++scope) {
    gsnccl_comm_info made = {0};
    int status = check_mpi(MPI_Comm_split(mpi, colours[scope], keys[scope], &grid->mpi[scope]));
    if (!status) status = gsnccl_comm_create_mpi(grid->mpi[scope], &config, &grid->comm[scope]);
    if (!status) status = gsnccl_comm_query(grid->comm[scope], &made, sizeof made);
    if (!status && made.device >= 0) status = gsnccl_comm_stream(grid->comm[scope], &config.stream);
    status = agree(mpi, info->rank, status);
    if (status != GSNCCL_SUCCESS) return status;
    info->device = made.device;
    config.nccl = NULL;
    if (made.device >= 0) {
      config.device = made.device;
    } else {
      config.transport = GSNCCL_TRANSPORT_HOST;
    }
  }
  return GSNCCL_SUCCESS;
}

/* If a communicator is busy, a second call goes on from there. After any other failure it is gone.
 */
static int destroy(gsnccl_grid* grid) {
  int failure = GSNCCL_SUCCESS;
  int finalized = 0;
  MPI_Finalized(&finalized);
  for (int scope = kScopes - 1; scope >= 0; --scope) {
    const int status = grid->comm[scope] ? gsnccl_comm_free(grid->comm[scope]) : GSNCCL_SUCCESS;
    if (status == GSNCCL_ERROR_BUSY) return status;
    if (status != GSNCCL_SUCCESS) failure = status;
    grid->comm[scope] = NULL;
    if (!finalized && grid->mpi[scope] != MPI_COMM_NULL) MPI_Comm_free(&grid->mpi[scope]);
  }
  free(grid);
  return failure;
}

int gsnccl_grid_create(MPI_Comm mpi, int32_t rows, int32_t columns, int32_t order,
                       const gsnccl_comm_config* config, gsnccl_grid** grid) {
  if (grid != NULL) *grid = NULL;
  int status = check_communicator(mpi);
  if (status != GSNCCL_SUCCESS) return status;

  gsnccl_grid_info info = {.rows = rows, .columns = columns};
  gsnccl_comm_config settings = {0};
  MPI_Comm_rank(mpi, &info.rank);
  MPI_Comm_size(mpi, &info.ranks);
  status = await_all_ranks(mpi, config);
  if (!status) status = agree(mpi, info.rank, place(mpi, order, &info));
  if (!status) status = agree(mpi, info.rank, configure(mpi, config, &settings));
  if (status != GSNCCL_SUCCESS) return status;

  gsnccl_grid* made = malloc(sizeof *made);
  if (grid == NULL) status = refuse("grid is NULL");
  if (made == NULL) status = gsnccl_report(GSNCCL_ERROR_MEMORY, "out of host memory");
  status = agree(mpi, info.rank, status);
  if (made == NULL) return status;
  *made = (gsnccl_grid){1, info, {MPI_COMM_NULL, MPI_COMM_NULL, MPI_COMM_NULL}, {NULL}};
  if (!status) status = connect_scopes(made, mpi, settings);
  if (status != GSNCCL_SUCCESS || grid == NULL) {
    destroy(made);
  } else {
    *grid = made;
  }
  return status;
}

int gsnccl_grid_retain(gsnccl_grid* grid) {
  if (grid == NULL) return refuse("grid is NULL");
  __atomic_add_fetch(&grid->references, 1, __ATOMIC_RELAXED);
  return GSNCCL_SUCCESS;
}

int gsnccl_grid_free(gsnccl_grid* grid) {
  if (grid == NULL) return refuse("grid is NULL");
  if (__atomic_sub_fetch(&grid->references, 1, __ATOMIC_ACQ_REL) > 0) return GSNCCL_SUCCESS;
  grid->references = 1;
  for (int scope = 0; scope < kScopes; ++scope) {
    gsnccl_comm_info info = {0};
    if (grid->comm[scope] != NULL) gsnccl_comm_query(grid->comm[scope], &info, sizeof info);
    if (info.plans > 0) {
      return gsnccl_report(GSNCCL_ERROR_BUSY, "the grid still has live plans: free them first");
    }
  }
  return destroy(grid);
}

int gsnccl_grid_query(const gsnccl_grid* grid, gsnccl_grid_info* info, size_t size) {
  if (grid == NULL) return refuse("grid is NULL");
  if (info == NULL) return refuse("info is NULL");
  if (size < sizeof size || size > sizeof *info) return refuse("size is wrong: pass sizeof(*info)");
  memcpy(info, &grid->info, size);
  return GSNCCL_SUCCESS;
}

static int check_scope(const gsnccl_grid* grid, int32_t scope) {
  if (grid == NULL) return refuse("grid is NULL");
  return scope >= 0 && scope < kScopes ? GSNCCL_SUCCESS : refuse("scope is no gsnccl_grid_scope");
}

int gsnccl_grid_mpi(const gsnccl_grid* grid, int32_t scope, MPI_Comm* mpi) {
  const int status = mpi != NULL ? check_scope(grid, scope) : refuse("mpi is NULL");
  if (grid != NULL && mpi != NULL && !status) *mpi = grid->mpi[scope];
  return status;
}

int gsnccl_grid_comm(const gsnccl_grid* grid, int32_t scope, gsnccl_comm** comm) {
  const int status = comm != NULL ? check_scope(grid, scope) : refuse("comm is NULL");
  if (grid != NULL && comm != NULL && !status) *comm = grid->comm[scope];
  return status;
}

static int lend(const gsnccl_grid* grid, int32_t scope, int (*get)(gsnccl_comm*, void**),
                void** handle) {
  gsnccl_comm* comm = NULL;
  const int status = gsnccl_grid_comm(grid, scope, &comm);
  return status != GSNCCL_SUCCESS ? status : get(comm, handle);
}

int gsnccl_grid_nccl(const gsnccl_grid* grid, int32_t scope, void** nccl) {
  return lend(grid, scope, gsnccl_comm_nccl, nccl);
}

int gsnccl_grid_stream(const gsnccl_grid* grid, void** stream) {
  return lend(grid, GSNCCL_GRID_ALL, gsnccl_comm_stream, stream);
}

int gsnccl_grid_event(const gsnccl_grid* grid, void** event) {
  return lend(grid, GSNCCL_GRID_ALL, gsnccl_comm_event, event);
}

int gsnccl_grid_cublas(const gsnccl_grid* grid, void** cublas) {
  return lend(grid, GSNCCL_GRID_ALL, gsnccl_comm_cublas, cublas);
}
