/* Rank 0 calls MPI_Finalize while the relay's thread polls for a message that never comes. */
#include <cuda_runtime_api.h>
#include <gsnccl_mpi.h>
#include <stdio.h>
#include <string.h>

#include "users/expect.h"

int main(int argc, char** argv) {
  int level = 0, rank = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  gsnccl_comm_config config;
  gsnccl_comm_config_init(&config, sizeof config);
  config.transport = GSNCCL_TRANSPORT_RELAY;
  config.timeout = 20;
  gsnccl_comm* comm = NULL;
  gsnccl_plan* plan = NULL;
  const int64_t id = 1;
  gsnccl_field field = {.count = 1, .type = GSNCCL_F64};
  EXPECT(gsnccl_comm_create_mpi(MPI_COMM_WORLD, &config, &comm) == GSNCCL_SUCCESS);
  EXPECT(gsnccl_init_ids(comm, 1, &id, NULL, &plan) == GSNCCL_SUCCESS);
  EXPECT(cudaMalloc(&field.data, sizeof(double)) == cudaSuccess);
  if (rank == 0) EXPECT(gsnccl_apply(plan, &field, 1, GSNCCL_ADD, NULL) == GSNCCL_SUCCESS);
  for (const double start = MPI_Wtime(); MPI_Wtime() < start + 0.05;) continue;
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  if (rank != 0) return 0;

  EXPECT(cudaDeviceSynchronize() == cudaSuccess);
  EXPECT(gsnccl_comm_status(comm) == GSNCCL_ERROR_MESSAGING);
  EXPECT(strstr(gsnccl_last_error(), "MPI_Finalize") != NULL);
  EXPECT(gsnccl_free(plan) == GSNCCL_SUCCESS);
  EXPECT(gsnccl_comm_free(comm) == GSNCCL_SUCCESS);
  return 0;
}
