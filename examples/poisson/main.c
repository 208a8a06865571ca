/* Drives the Poisson solver from C, at rising orders. docs/solver.md has the options. */
#include <gsnccl_mpi.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "poisson.h"

enum { ELEMENTS = 3, HIGHEST_ORDER = 10, MOST_ITERATIONS = 1000, BETWEEN_CHECKS = 10 };

typedef struct {
  poisson* kernels;
  poisson_data data;
  gsnccl_plan* points;
} Solver;

typedef struct {
  int graph, any_partition, residuals;
} Options;

static void check(int status) {
  if (status == GSNCCL_SUCCESS) return;
  fprintf(stderr, "poisson: %s\n", gsnccl_last_error());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static gsnccl_field field_of(const Solver* s, const double* vector) {
  return (gsnccl_field){.data = (void*)vector, .count = s->data.points, .type = GSNCCL_F64};
}

static void iterate(const Solver* s) {
  const gsnccl_field r = field_of(s, s->data.r), z = field_of(s, s->data.z);
  const gsnccl_field p = field_of(s, s->data.p), w = field_of(s, s->data.w);
  poisson_update(s->kernels);
  check(gsnccl_dot(s->points, &r, &z, 1, s->data.rz, s->data.stream));
  poisson_turn(s->kernels);

  poisson_operator(s->kernels, POISSON_RIM);
  check(gsnccl_nbsend(s->points, &w, 1, GSNCCL_ADD, 0, NULL, s->data.stream));
  poisson_operator(s->kernels, POISSON_INTERIOR);
  check(gsnccl_nbwait_dot(s->points, &p, 1, GSNCCL_ADD, 0, s->data.pw, s->data.stream));
}

static void solve(gsnccl_comm* comm, int order, Options options) {
  gsnccl_comm_info info;
  gsnccl_plan_config config;
  Solver s;
  check(gsnccl_comm_query(comm, &info, sizeof info));
  const int on_device = info.device >= 0, graph = on_device && options.graph;
  s.kernels = poisson_create(ELEMENTS, order, info.rank, info.ranks, on_device, &s.data);
  check(gsnccl_plan_config_init(&config, sizeof config));
  config.any_partition = options.any_partition;
  check(gsnccl_init_ids(comm, s.data.points, s.data.ids, &config, &s.points));

  iterate(&s);
  const double goal = 1e-14 * poisson_residual(s.kernels);
  if (graph) {
    poisson_begin_graph(s.kernels);
    iterate(&s);
    poisson_end_graph(s.kernels);
  }
  int iterations = 0;
  while (iterations < MOST_ITERATIONS && poisson_residual(s.kernels) > goal) {
    for (int i = 0; i < BETWEEN_CHECKS; ++i, ++iterations) {
      graph ? poisson_launch_graph(s.kernels) : iterate(&s);
      if (options.residuals && info.rank == 0) printf("residual %a\n", poisson_residual(s.kernels));
    }
  }

  double error = poisson_squared_error(s.kernels);
  MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (info.rank == 0) {
    printf("order %2d  error %.8E  iterations %4d  %s\n", order, sqrt(error), iterations,
           on_device ? "device" : "host");
  }
  poisson_destroy(s.kernels);
  check(gsnccl_free(s.points));
}

int main(int argc, char** argv) {
  Options options = {0};
  for (int a = 1; a < argc; ++a) {
    options.graph |= strcmp(argv[a], "--graph") == 0;
    options.any_partition |= strcmp(argv[a], "--any-partition") == 0;
    options.residuals |= strcmp(argv[a], "--residuals") == 0;
  }
  if (options.graph + options.any_partition + options.residuals != argc - 1) {
    fprintf(stderr, "usage: %s [--graph] [--any-partition] [--residuals]\n", argv[0]);
    return 2;
  }
  int rank;
  gsnccl_comm* comm;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  poisson_select_gpu(rank);
  check(gsnccl_comm_create_mpi(MPI_COMM_WORLD, NULL, &comm));
  const int highest = options.residuals ? 4 : HIGHEST_ORDER;
  for (int order = 2; order <= highest; order += 2) solve(comm, order, options);
  check(gsnccl_comm_free(comm));
  MPI_Finalize();
  return 0;
}
