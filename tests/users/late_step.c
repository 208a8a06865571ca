/* late-step BEFORE AFTER, on 3 ranks. Each step is an exchange and an MPI_Allreduce. Rank 2 is
 * BEFORE milliseconds late for the exchange, and rank 1 is AFTER milliseconds late for the sum. */
#include <gsnccl_mpi.h>
#include <poll.h>
#include <stdlib.h>

#include "expect.h"

enum { kSteps = 4 };

int main(int argc, char** argv) {
  EXPECT(argc == 3);
  const int before = (int)strtol(argv[1], NULL, 10);
  const int after = (int)strtol(argv[2], NULL, 10);
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);

  const int64_t id = 1;
  double u = 1;
  const gsnccl_field field = {.data = &u, .count = 1, .type = GSNCCL_F64};
  gsnccl_comm* comm;
  gsnccl_plan* plan;
  EXPECT(gsnccl_comm_create_mpi(MPI_COMM_WORLD, NULL, &comm) == GSNCCL_SUCCESS);
  EXPECT(gsnccl_init_ids(comm, 1, &id, NULL, &plan) == GSNCCL_SUCCESS);
  for (int step = 0; step < kSteps; ++step) {
    if (rank == 2) poll(NULL, 0, before);
    EXPECT(gsnccl_apply(plan, &field, 1, GSNCCL_MAX, NULL) == GSNCCL_SUCCESS);
    if (rank == 1) poll(NULL, 0, after);
    MPI_Allreduce(MPI_IN_PLACE, &u, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  }
  EXPECT(gsnccl_free(plan) == GSNCCL_SUCCESS);
  EXPECT(gsnccl_comm_free(comm) == GSNCCL_SUCCESS);
  MPI_Finalize();
  return 0;
}
