/* A halo exchange in which rank 1 is late for every step: something for the profiler to find. */
#include <poll.h>

#include "check.h"

enum { kSteps = 20, kLateMilliseconds = 100 };

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  gsnccl_comm* comm;
  gsnccl_comm_info info;
  check(gsnccl_comm_create_mpi(MPI_COMM_WORLD, NULL, &comm));
  check(gsnccl_comm_query(comm, &info, sizeof info));

  gsnccl_box box;
  gsnccl_block block;
  gsnccl_plan* plan;
  check(gsnccl_box_init(&box, sizeof box));
  box.dimensions = 2;
  for (int axis = 0; axis < 2; ++axis) {
    box.extent[axis] = 256;
    box.periodic[axis] = box.below[axis] = box.above[axis] = 1;
  }
  check(gsnccl_box_query(&box, info.ranks, info.rank, &block, sizeof block));
  check(gsnccl_init_box(comm, &box, NULL, &plan));
  check(gsnccl_profile_name(plan, argc > 1 ? argv[1] : "halo"));

  const int on_gpu = info.device >= 0;
  gsnccl_field field = {.count = block.count, .type = GSNCCL_F64};
  if (on_gpu) {
    check_cuda(cudaMalloc(&field.data, block.count * sizeof(double)));
  } else {
    field.data = calloc(block.count, sizeof(double));
  }
  for (int step = 0; step < kSteps; ++step) {
    if (info.rank == 1) poll(NULL, 0, kLateMilliseconds);
    check(gsnccl_apply(plan, &field, 1, GSNCCL_COPY, NULL));
  }

  check(gsnccl_free(plan));
  check(gsnccl_comm_free(comm)); /* writes the trace */
  if (on_gpu) {
    check_cuda(cudaFree(field.data));
  } else {
    free(field.data);
  }
  MPI_Finalize();
  return 0;
}
