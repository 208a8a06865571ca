/* Copies that a program's own kernel makes. gsnccl.h includes this header.
 *
 * A HALO carries some fields of a plan from one launch to the next. Each launch is a STEP: it takes
 * the ghosts that the last step gave, and gives the values for the next. gsnccl_device.cuh has the
 * kernel's side. A halo's calls are exchanges: peers make the same ones, in one order with all
 * others. They and the launches must run in that order on the device, as they do on one stream. */
#ifndef GSNCCL_HALO_H
#define GSNCCL_HALO_H

#ifndef __CUDACC_RTC__
#include "gsnccl.h" /* NOLINT(misc-header-include-cycle): either may be included first */
#endif

enum { GSNCCL_VIEW_VERSION = 1 };

/* What one launch needs to know of a halo. Pass it to the kernel by value. */
typedef struct {
  int version;
  int contents[71];
} gsnccl_view;

#ifndef __CUDACC_RTC__
#ifdef __cplusplus
extern "C" {
#endif

typedef struct gsnccl_halo gsnccl_halo;

/* COLLECTIVE. For a plan that can copy and is not from ids; it may be freed first. Only the types
 * and components of `fields` count, and elements have 1, 2, 4 or 8 bytes. Each component is a LANE,
 * and lanes count from 0 through all fields. `version` is the kernels' GSNCCL_VIEW_VERSION. */
GSNCCL_API int gsnccl_halo_create(const gsnccl_plan* plan, const gsnccl_field* fields, int nfields,
                                  int version, gsnccl_halo** halo);

/* Local. It waits for all queued work on the device, as cudaFree does. Busy while a CUDA graph
 * that captured one of its calls exists, unless the communicator has `graphs_end_first`. */
GSNCCL_API int gsnccl_halo_free(gsnccl_halo* halo);

/* Gives the fields' values, in place of any that were given before. It comes before the first step.
 * With a forest, these are the roots. */
GSNCCL_API int gsnccl_halo_give(gsnccl_halo* halo, const gsnccl_field* fields, int nfields,
                                void* stream);

/* Fills in the view for exactly one launch, which follows on `stream`. With direct peers in other
 * processes it queues no work. For any other peer, it queues the transfer of the last gives. */
GSNCCL_API int gsnccl_halo_step(gsnccl_halo* halo, gsnccl_view* view, size_t size, void* stream);

/* Writes the values that were given last into the fields' ghosts, or into a forest's leaves. The
 * next step can still take them. */
GSNCCL_API int gsnccl_halo_take(gsnccl_halo* halo, const gsnccl_field* fields, int nfields,
                                void* stream);

#ifdef __cplusplus
}
#endif
#endif

#endif
