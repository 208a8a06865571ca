/* Runs the recipes of docs/moving.md, "From gslib". */
#include <gsnccl_mpi.h>

#include "expect.h"
#include "recipes.inc"

int main(void) {
  gsnccl_comm* comm = NULL;
  gsnccl_plan* plan = NULL;
  int ranks = 0;
  MPI_Init(NULL, NULL);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  EXPECT(gsnccl_comm_create_mpi(MPI_COMM_WORLD, NULL, &comm) == 0);

  int64_t id[] = {5, -5, 5};
  double pairs[] = {1, 10, 2, 20, 3, 30};
  EXPECT(set_up(comm, id, 3, 0, &plan) == 0 && add_vectors(plan, pairs, 3, 2, 1) == 0);
  EXPECT(pairs[0] == 6 * ranks && pairs[1] == 60 * ranks && pairs[2] == 2 && pairs[3] == 20);
  EXPECT(pairs[4] == pairs[0] && pairs[5] == pairs[1] && gsnccl_free(plan) == 0);

  double u[] = {1, 2, 3};
  EXPECT(set_up(comm, id, 3, 1, &plan) == 0 && add_vectors(plan, u, 3, 1, 0) == 0);
  EXPECT(u[0] == 1 && u[1] == 1 && u[2] == 1);

  uint8_t kept[3];
  EXPECT(flag_copies(plan, id, 3, kept) == 0 && (id[0] == 5 || id[0] == -5));
  EXPECT(id[1] == -5 && id[2] == -5);
  int positive = id[0] > 0;
  MPI_Allreduce(MPI_IN_PLACE, &positive, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  EXPECT(positive == 1 && gsnccl_free(plan) == 0 && gsnccl_comm_free(comm) == 0);
  return MPI_Finalize();
}
