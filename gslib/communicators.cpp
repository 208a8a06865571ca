#include "communicators.hpp"

#include <cstdio>
#include <cstdlib>
#include <set>
#include <thread>
#include <utility>
#include <vector>

#include "entry.hpp"

#if MPI_ABI_VERSION > 0
#define MPI_Comm_f2c MPI_Comm_fromint  // its name in the standard ABI of MPI 5
#endif

namespace gsnccl::gslib {
namespace {

struct Shared {
  MPI_Group group;
  gsnccl_comm* comm;
};

struct Registry {
  std::vector<Shared> shared;  // in the order of their making, in which ranks cannot deadlock
  std::set<gsnccl_plan**> plans;
  gsnccl_comm* serial = nullptr;
  int world_rank = 0;
};

// A gslib that was built without MPI has a `struct comm` too, of one rank.
bool has_mpi() {
  int started = 0;
  MPI_Initialized(&started);
  return started != 0;
}

gsnccl_comm_config host_config() {
  gsnccl_comm_config config;
  check(gsnccl_comm_config_init(&config, sizeof config));
  config.transport = GSNCCL_TRANSPORT_HOST;
  config.error_handler = [](void*, int, const char*) {};  // the call that fails says why
  return config;
}

// Freeing a communicator also finds a rank that has skipped an exchange.
int free_all(MPI_Comm /*self*/, int /*key*/, void* /*value*/, void* /*context*/) {
  return enter("MPI_Finalize", [] {
    auto& registry = lasting<Registry>();
    for (gsnccl_plan** plan : std::exchange(registry.plans, {})) {
      const int status = gsnccl_free(std::exchange(*plan, nullptr));
      if (status == GSNCCL_ERROR_BUSY) refuse("an exchange is in flight: gs_wait comes first");
      check(status);
    }
    for (Shared& shared : std::exchange(registry.shared, {})) {
      check(gsnccl_comm_free(shared.comm));
      MPI_Group_free(&shared.group);
    }
    return MPI_SUCCESS;
  });
}

// MPI_Finalize deletes the attributes of MPI_COMM_SELF first, while all of MPI still works.
void free_at_finalize() {
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_all, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
  MPI_Comm_free_keyval(&key);
}

gsnccl_comm* find(const std::vector<Shared>& all, MPI_Comm mpi) {
  if (all.empty() || mpi == MPI_COMM_NULL) return nullptr;
  gsnccl_comm* found = nullptr;
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Comm_group(mpi, &group);
  for (const Shared& shared : all) {
    int likeness = MPI_UNEQUAL;
    MPI_Group_compare(group, shared.group, &likeness);
    if (likeness == MPI_IDENT) found = shared.comm;
  }
  MPI_Group_free(&group);
  return found;
}

}  // namespace

Comm from_fortran(int mpi, int ranks) {
  if (!has_mpi()) return {0, static_cast<unsigned>(ranks), MPI_COMM_NULL};
  Comm comm{0, static_cast<unsigned>(ranks), MPI_Comm_f2c(mpi)};
  gsnccl_comm_info info;
  check(gsnccl_comm_query(shared_comm(comm), &info, sizeof info));
  if (info.ranks != ranks) refuse("np is %d, but the communicator has %d ranks", ranks, info.ranks);
  comm.rank = info.rank;
  return comm;
}

gsnccl_comm* shared_comm(const Comm& comm) {
  auto& registry = lasting<Registry>();
  const gsnccl_comm_config config = host_config();
  if (!has_mpi()) {
    if (comm.ranks != 1) refuse("np is %u, but MPI has not been started", comm.ranks);
    if (registry.serial == nullptr) check(gsnccl_comm_create_self(&config, &registry.serial));
    return registry.serial;
  }
  if (gsnccl_comm* found = find(registry.shared, comm.mpi)) return found;
  Shared made{};
  check(gsnccl_comm_create_mpi(comm.mpi, &config, &made.comm));
  MPI_Comm_group(comm.mpi, &made.group);
  if (registry.shared.empty()) {
    MPI_Comm_rank(MPI_COMM_WORLD, &registry.world_rank);
    free_at_finalize();
  }
  return registry.shared.emplace_back(made).comm;
}

Plan::Plan(gsnccl_comm* comm, int64_t count, const int64_t* ids) {
  check(gsnccl_init_ids(comm, count, ids, nullptr, &plan_));
  lasting<Registry>().plans.insert(&plan_);
}

Plan::~Plan() {
  if (lasting<Registry>().plans.erase(&plan_) != 0) check(gsnccl_free(plan_));
}

int world_rank() { return lasting<Registry>().world_rank; }

// A launcher may miss a plain exit, as MPICH's does once in a hundred times, and the other ranks
// then wait for ever. An abort can end it before it has passed our output on, hence the pause.
void end_job() {
  int ended = 0, ranks = 1;
  MPI_Finalized(&ended);
  if (has_mpi() && ended == 0) MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks > 1) {
    (void)std::fflush(nullptr);
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }
  std::exit(EXIT_FAILURE);
}

}  // namespace gsnccl::gslib
