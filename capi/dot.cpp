#include "boundary.hpp"
#include "exchange/reducer.hpp"

using namespace gsnccl;

int gsnccl_dot(gsnccl_plan* plan, const gsnccl_field* x, const gsnccl_field* y, int npairs,
               double* result, void* stream) {
  return guard([&] { given(plan, "plan").reducer().dot(x, {y, npairs, result}, stream); });
}

int gsnccl_apply_dot(gsnccl_plan* plan, const gsnccl_field* fields, const gsnccl_field* y,
                     int nfields, int op, double* result, void* stream) {
  return guard([&] {
    Exchange& exchange =
        given(plan, "plan")
            .read(kExchange, {fields, nfields}, op, GSNCCL_TAG_APPLY, nullptr, stream);
    plan->reducer().dot_after(exchange, {y, nfields, result}, stream,
                              [&] { exchange.start(Step::kWhole); });
  });
}

int gsnccl_nbwait_dot(gsnccl_plan* plan, const gsnccl_field* y, int nfields, int op, int tag,
                      double* result, void* stream) {
  return guard([&] {
    given(plan, "plan");
    check_tag(tag);
    Exchange& exchange = plan->exchange_on(tag);
    const auto wait = [&] { exchange.wait(op, stream); };
    // The wait has the last word on these, and ends the exchange of a failed communicator.
    if (!exchange.was_sent() || plan->comm().health().failed()) wait();
    plan->reducer().dot_after(exchange, {y, nfields, result}, stream, wait);
  });
}

int gsnccl_allreduce(gsnccl_plan* plan, double* values, int nvalues, int op, void* stream) {
  return guard([&] { given(plan, "plan").reducer().allreduce(values, nvalues, op, stream); });
}
