/* The kernels of a spectral-element Poisson solver: -laplace(u) = f in the unit cube, u = 0 on its
 * faces, by conjugate gradients with a Jacobi preconditioner. They know nothing of other ranks.
 * The drivers, main.c and main.f90, put the exchanges between them. One iteration is:
 *
 *   poisson_update, then *rz = r . z
 *   poisson_turn
 *   poisson_operator, then add up the copies of each point in w, and *pw = w . p
 *
 * All are queued on one stream, and none waits for the GPU. A failure ends the job. */
#ifndef POISSON_H
#define POISSON_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct poisson poisson;

/* What a driver exchanges. `ids` is in host memory; the others are where the solver runs. */
typedef struct {
  int64_t points;
  const int64_t* ids;
  const double* r;
  const double* z;
  const double* p;
  double* w;
  double* rz;
  double* pw;
  void* stream;
} poisson_data;

/* The RIM is the elements that touch another rank's. */
enum { POISSON_RIM = 1, POISSON_INTERIOR = 2, POISSON_ALL = POISSON_RIM | POISSON_INTERIOR };

/* Makes a GPU current, if there is one. */
void poisson_select_gpu(int rank);

/* This rank's share of elements^3 elements, ready for the first iteration. */
poisson* poisson_create(int elements, int order, int rank, int ranks, int on_device,
                        poisson_data* data);
void poisson_destroy(poisson* solver);
void poisson_restart(poisson* solver);

void poisson_update(poisson* solver);             /* x += alpha p, r -= alpha w, z = jacobi r */
void poisson_turn(poisson* solver);               /* p = z + beta p */
void poisson_operator(poisson* solver, int part); /* w = A p, element by element */

/* For the benchmark's baselines. They leave this rank's share of a weighted dot product. */
void poisson_advance(poisson* solver);   /* the update, and rz */
void poisson_curvature(poisson* solver); /* pw */

/* Device only. What is queued between the first two becomes a CUDA graph, which the third runs. */
void poisson_begin_graph(poisson* solver);
void poisson_end_graph(poisson* solver);
void poisson_launch_graph(poisson* solver);

/* These two wait for the stream. */
double poisson_residual(poisson* solver);      /* the square root of *rz */
double poisson_squared_error(poisson* solver); /* this rank's share, against the exact solution */

#ifdef __cplusplus
}
#endif

#endif
