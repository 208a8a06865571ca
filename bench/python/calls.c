/* The calls that overhead.py compares Python's with. */
#include <gsnccl.h>

/* Adds up three doubles with the ids 1, 2 and 1, `calls` times. Returns a status. */
int call_from_c(void* data, int memory, int calls) {
  static const int64_t ids[] = {1, 2, 1};
  static gsnccl_comm* comm;
  static gsnccl_plan* plan;
  int status = GSNCCL_SUCCESS;
  if (plan == NULL) {
    status = gsnccl_comm_create_self(NULL, &comm);
    if (status == GSNCCL_SUCCESS) status = gsnccl_init_ids(comm, 3, ids, NULL, &plan);
  }
  const gsnccl_field field = {.data = data, .count = 3, .type = GSNCCL_F64, .memory = memory};
  while (status == GSNCCL_SUCCESS && calls-- > 0) {
    status = gsnccl_apply(plan, &field, 1, GSNCCL_ADD, NULL);
  }
  return status;
}
