/* A device mesh: one process drives many GPUs, with no MPI. gsnccl.h includes this header.
 *
 * Each rank of a mesh has a device, a stream and a gsnccl_comm. Either give each rank a thread,
 * which uses gsnccl.h as an MPI rank would, or make the calls below from one thread for all. */
#ifndef GSNCCL_MESH_H
#define GSNCCL_MESH_H

#include "gsnccl.h" /* NOLINT(misc-header-include-cycle): either may be included first */

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gsnccl_mesh gsnccl_mesh;

/* Rank r gets devices[r], and a device may be listed many times. With `devices` NULL, the ranks
 * take the visible GPUs in turn, or serve host memory if there is none; `ranks` 0 then means one
 * for each GPU. config.device, config.nccl and config.stream must have their defaults. */
GSNCCL_API int gsnccl_mesh_create(int32_t ranks, const int32_t* devices,
                                  const gsnccl_comm_config* config, gsnccl_mesh** mesh);

/* Frees all that the mesh has handed out. It is busy, or returns a failure, as
 * gsnccl_comm_free does. */
GSNCCL_API int gsnccl_mesh_free(gsnccl_mesh* mesh);

/* Any thread may make these four calls at any time. */

GSNCCL_API int gsnccl_mesh_size(const gsnccl_mesh* mesh, int32_t* ranks);

typedef struct {
  gsnccl_comm* comm;
  void* stream;    /* NULL without a device */
  int32_t device;  /* -1 if the mesh serves host memory only */
  int32_t sharers; /* the ranks on that device, this one included */
} gsnccl_mesh_info;

GSNCCL_API int gsnccl_mesh_query(const gsnccl_mesh* mesh, int32_t rank, gsnccl_mesh_info* info,
                                 size_t size);

/* *can is 1 if the device of `rank` is that of `peer`, or can map its memory. */
GSNCCL_API int gsnccl_mesh_can_access(const gsnccl_mesh* mesh, int32_t rank, int32_t peer,
                                      int* can);

/* The rank's ncclComm_t, for the application's own calls. The first call makes those of all ranks.
 * GSNCCL_ERROR_NCCL if ranks share a device and NCCL cannot serve that; exchanges still work. */
GSNCCL_API int gsnccl_mesh_nccl(gsnccl_mesh* mesh, int32_t rank, void** nccl);

/* ---- All ranks from one thread ---- */

/* Returns a status. It runs on a thread of its own, with the rank's device current. */
typedef int (*gsnccl_mesh_work)(void* context, int32_t rank, gsnccl_comm* comm);

/* Runs `work` for all ranks side by side, so it may make any collective call. Returns when all have
 * returned, with the status and last error of the first rank that failed. Ranks that wait for
 * that one fail too, and so do their communicators. */
GSNCCL_API int gsnccl_mesh_run(gsnccl_mesh* mesh, gsnccl_mesh_work work, void* context);

/* The calls of gsnccl.h, with an array of one value per rank in place of each rank's own argument.
 * `send`, `recv` and `owners` may be NULL. Free each plan with gsnccl_free. */
GSNCCL_API int gsnccl_mesh_init(gsnccl_mesh* mesh, const int64_t* counts, const gsnccl_lists* send,
                                const gsnccl_lists* recv, const gsnccl_plan_config* config,
                                gsnccl_plan** plans);
GSNCCL_API int gsnccl_mesh_init_ids(gsnccl_mesh* mesh, const int64_t* counts,
                                    const int64_t* const* ids, const gsnccl_plan_config* config,
                                    gsnccl_plan** plans);
GSNCCL_API int gsnccl_mesh_init_ghosts(gsnccl_mesh* mesh, const int64_t* counts,
                                       const int64_t* const* ids, const int32_t* const* owners,
                                       const gsnccl_plan_config* config, gsnccl_plan** plans);
GSNCCL_API int gsnccl_mesh_init_box(gsnccl_mesh* mesh, const gsnccl_box* box,
                                    const gsnccl_plan_config* config, gsnccl_plan** plans);

/* Rank r has plans[r], streams[r], deps[r], and the `nfields` fields from fields[r * nfields] on.
 * NULL `streams` are the mesh's own, and `deps` may be NULL. Nothing starts unless the arguments of
 * all ranks are good. These run on the calling thread, except to make room. */
GSNCCL_API int gsnccl_mesh_apply(gsnccl_mesh* mesh, gsnccl_plan* const* plans,
                                 const gsnccl_field* fields, int nfields, int op,
                                 void* const* streams);
GSNCCL_API int gsnccl_mesh_nbsend(gsnccl_mesh* mesh, gsnccl_plan* const* plans,
                                  const gsnccl_field* fields, int nfields, int op, int tag,
                                  void* const* deps, void* const* streams);
GSNCCL_API int gsnccl_mesh_nbwait(gsnccl_mesh* mesh, gsnccl_plan* const* plans, int op, int tag,
                                  void* const* streams);
GSNCCL_API int gsnccl_mesh_gather(gsnccl_mesh* mesh, gsnccl_plan* const* plans,
                                  const gsnccl_field* from, const gsnccl_field* to, int nfields,
                                  int op, void* const* streams);
GSNCCL_API int gsnccl_mesh_scatter(gsnccl_mesh* mesh, gsnccl_plan* const* plans,
                                   const gsnccl_field* from, const gsnccl_field* to, int nfields,
                                   int op, void* const* streams);

#ifdef __cplusplus
}
#endif

#endif
