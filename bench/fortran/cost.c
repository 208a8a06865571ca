/* The calls that cost.f90 measures its own against. */
#include <gsnccl.h>

int calls_from_c(gsnccl_plan* plan, double* u, int count, int split, int times) {
  const gsnccl_field field = {.data = u, .count = count, .type = GSNCCL_F64};
  int failed = 0;
  for (int i = 0; i < times; ++i) {
    if (split) {
      failed |= gsnccl_nbsend(plan, &field, 1, GSNCCL_OP_LATER, 0, NULL, NULL);
      failed |= gsnccl_nbwait(plan, GSNCCL_MAX, 0, NULL);
    } else {
      failed |= gsnccl_apply(plan, &field, 1, GSNCCL_MAX, NULL);
    }
  }
  return failed;
}
