#include "boundary.hpp"
#include "core/sized.hpp"
#include "profile/preloaded.hpp"

using namespace gsnccl;

int gsnccl_profile_start(void) { return guard(Recorder::start); }

int gsnccl_profile_stop(void) { return guard(Recorder::stop); }

int gsnccl_profile_count(int32_t* count) {
  return guard([&] { given(count, "count") = Recorder::starts(); });
}

int gsnccl_profile_name(gsnccl_plan* plan, const char* name) {
  return guard([&] {
    Recorder& recorder = given(plan, "plan").comm().recorder();
    recorder.rename(plan->profile(), &given(name, "name"));
  });
}

int gsnccl_profile_comm(const gsnccl_comm* comm, gsnccl_profile_totals* totals, size_t size) {
  return guard(
      [&] { write_sized(given(comm, "comm").recorder().totals(), totals, size, "totals"); });
}

int gsnccl_profile_plan(const gsnccl_plan* plan, gsnccl_profile_totals* totals, size_t size) {
  return guard([&] {
    Recorder& recorder = given(plan, "plan").comm().recorder();
    write_sized(recorder.totals(plan->profile(), kAllPeers), totals, size, "totals");
  });
}

int gsnccl_profile_peer(const gsnccl_plan* plan, int32_t peer, gsnccl_profile_totals* totals,
                        size_t size) {
  return guard([&] {
    const int rank = given(plan, "plan").peer_info(peer).rank;
    write_sized(plan->comm().recorder().totals(plan->profile(), rank), totals, size, "totals");
  });
}

int gsnccl_profile_reset(gsnccl_comm* comm) {
  return guard([&] { given(comm, "comm").recorder().reset(); });
}

int gsnccl_profile_write(const gsnccl_comm* comm, const char* folder) {
  return guard([&] {
    given(comm, "comm").recorder().write(&given(folder, "folder"));
    preloaded::write(folder);
  });
}
