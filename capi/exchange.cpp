#include "boundary.hpp"

using namespace gsnccl;

namespace {

// Where the caller wants the findings of a debugging call.
struct Findings {
  int64_t* found;
  int64_t* list;
  int64_t room;

  void check(const char* list_name) const {
    given(found, "found");
    require(room >= 0, "room is ", room);
    require(list != nullptr || room == 0, list_name, " is NULL, but room is ", room);
  }

  void write(const std::vector<int64_t>& all, int base) const {
    *found = std::ssize(all);
    for (int64_t k = 0; k < std::min(room, *found); ++k) list[k] = all[k] + base;
  }
};

int apply(gsnccl_plan* plan, Job job, FieldList&& fields, int op, void* stream) {
  return guard([&] {
    given(plan, "plan")
        .read(job, fields, op, GSNCCL_TAG_APPLY, nullptr, stream)
        .start(Step::kWhole);
  });
}

// The plan of a call that names a tag.
Plan& healthy(gsnccl_plan* plan, int tag, int lowest_tag = 0) {
  given(plan, "plan").comm().health().check();
  check_tag(tag, lowest_tag);
  return *plan;
}

int send(gsnccl_plan* plan, Job job, FieldList&& fields, int op, int tag, void* deps,
         void* stream) {
  return guard(
      [&] { healthy(plan, tag).read(job, fields, op, tag, deps, stream).start(Step::kSend); });
}

}  // namespace

int gsnccl_apply(gsnccl_plan* plan, const gsnccl_field* fields, int nfields, int op, void* stream) {
  return apply(plan, kExchange, {fields, nfields}, op, stream);
}

int gsnccl_nbsend(gsnccl_plan* plan, const gsnccl_field* fields, int nfields, int op, int tag,
                  void* deps, void* stream) {
  return send(plan, kExchange, {fields, nfields}, op, tag, deps, stream);
}

int gsnccl_nbrecv(gsnccl_plan* plan, int tag) {
  return guard([&] { healthy(plan, tag); });
}

int gsnccl_nbwait(gsnccl_plan* plan, int op, int tag, void* stream) {
  return guard([&] {
    given(plan, "plan");
    check_tag(tag);
    plan->exchange_on(tag).wait(op, stream);
  });
}

int gsnccl_test(gsnccl_plan* plan, int tag, void* stream, int* done) {
  return guard([&] {
    int& answer = given(done, "done");
    answer = healthy(plan, tag, GSNCCL_TAG_APPLY).exchange_on(tag).test(stream) ? 1 : 0;
  });
}

int gsnccl_reserve(gsnccl_plan* plan, int64_t entry_bytes, int tag) {
  return guard([&] { given(plan, "plan").reserve(entry_bytes, tag); });
}

// ---- Transfers ----

int gsnccl_transfer(gsnccl_plan* plan, const gsnccl_field* from, const gsnccl_field* to,
                    int nfields, int op, void* stream) {
  return apply(plan, kExchange, {from, nfields, to, true}, op, stream);
}

int gsnccl_nbtransfer(gsnccl_plan* plan, const gsnccl_field* from, const gsnccl_field* to,
                      int nfields, int op, int tag, void* deps, void* stream) {
  return send(plan, kExchange, {from, nfields, to, true}, op, tag, deps, stream);
}

// ---- Assembled vectors ----

int gsnccl_gather(gsnccl_plan* plan, const gsnccl_field* from, const gsnccl_field* to, int nfields,
                  int op, void* stream) {
  return apply(plan, kGather, {from, nfields, to}, op, stream);
}

int gsnccl_scatter(gsnccl_plan* plan, const gsnccl_field* from, const gsnccl_field* to, int nfields,
                   int op, void* stream) {
  return apply(plan, kScatter, {from, nfields, to}, op, stream);
}

int gsnccl_nbgather(gsnccl_plan* plan, const gsnccl_field* from, const gsnccl_field* to,
                    int nfields, int op, int tag, void* deps, void* stream) {
  return send(plan, kGather, {from, nfields, to}, op, tag, deps, stream);
}

int gsnccl_nbscatter(gsnccl_plan* plan, const gsnccl_field* from, const gsnccl_field* to,
                     int nfields, int op, int tag, void* deps, void* stream) {
  return send(plan, kScatter, {from, nfields, to}, op, tag, deps, stream);
}

// ---- Debugging ----

int gsnccl_check_ghosts(gsnccl_plan* plan, const gsnccl_field* fields, int nfields, int64_t* found,
                        int64_t* entries, int64_t room, void* stream) {
  return guard([&] {
    const Findings findings{found, entries, room};
    given(plan, "plan");
    findings.check("entries");
    findings.write(plan->stale_entries({fields, nfields}, stream), plan->index_base());
  });
}

int gsnccl_watch(gsnccl_plan* plan, int on) {
  return guard([&] {
    given(plan, "plan").check_idle();
    plan->watch().turn(on != 0);
  });
}

int gsnccl_watch_report(gsnccl_plan* plan, int64_t* found, int64_t* exchanges, int64_t room) {
  return guard([&] {
    const Findings findings{found, exchanges, room};
    Setup setup = setup_on(given(plan, "plan"), Purpose::kReport);
    setup.attempt([&] {
      findings.check("exchanges");
      plan->check_idle();
    });
    findings.write(plan->watch().report(setup), 0);
  });
}
