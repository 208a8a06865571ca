/* gsnccl-no-ipc users|containers: three ranks that are kept apart.
 *
 * As three users they may not map each other's memory. They must fall back to NCCL, or say why the
 * direct transport cannot be had. In a PID namespace each, as in containers, they cannot read each
 * other's pages, and must still exchange directly. It is skipped if the host refuses either. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): libc reads it */
#include <dlfcn.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/prctl.h>

#include "processes.h"

enum { DEADLINE = 30, FIRST_USER = 60000 };

static int refused(const char* what) {
  fprintf(stderr, "Skipped: the host refuses %s: %s\n", what, strerror(errno));
  return 0;
}

/* Only a child goes on from here, unless it returns 0. CUDA needs a /proc that shows the process.
 */
static int enter_container(void) {
  if (unshare(CLONE_NEWPID | CLONE_NEWNS) != 0) return refused("new namespaces");
  if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0) return refused("private mounts");
  const pid_t child = fork();
  EXPECT(child >= 0);
  if (child > 0) exit(outcome_of(child));
  /* A namespace's first process ignores alarms, so it ends with the one that has the alarm. */
  EXPECT(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0);
  return mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) == 0 ||
         refused("a new /proc");
}

static void exchanges_by(int transport, const gsnccl_messaging* table, void* on_device) {
  gsnccl_comm* comm = create(table, GSNCCL_TRANSPORT_AUTO, DEADLINE);
  gsnccl_plan* plan = share_all(comm);
  for (int peer = 0; peer < RANKS - 1; ++peer) {
    gsnccl_peer_info info;
    check(gsnccl_plan_peer(plan, peer, &info, sizeof info));
    fprintf(stderr, "rank %d to rank %d: %s\n", table->rank, info.rank, info.reason);
    EXPECT(info.transport == transport);
    EXPECT(transport == GSNCCL_TRANSPORT_DIRECT || strstr(info.reason, "another user") != NULL);
  }
  double sum = 0;
  check(add_ones(comm, plan, on_device, &sum));
  EXPECT(sum == RANKS);
  check(gsnccl_free(plan));
  check(gsnccl_comm_free(comm));
}

static void refuses_direct(const gsnccl_messaging* table) {
  gsnccl_comm* comm = create(table, GSNCCL_TRANSPORT_DIRECT, DEADLINE);
  gsnccl_plan* plan = NULL;
  const int status = try_share_all(comm, &plan);
  fprintf(stderr, "rank %d is told: %s\n", table->rank, gsnccl_last_error());
  EXPECT(status == GSNCCL_ERROR_CUDA && error_has("cannot reach rank 1") &&
         error_has("another user"));
  check(gsnccl_comm_status(comm));
  check(gsnccl_comm_free(comm));
}

static int run_rank(int rank, int as_users) {
  void* on_device = NULL;
  if (!as_users && !enter_container()) return SKIPPED;
  EXPECT(cudaMalloc(&on_device, ENTRIES * sizeof(double)) == cudaSuccess);
  const gsnccl_messaging table = table_for(rank, &networks[rank]);
  if (as_users) {
    /* NCCL is loaded first, from a folder that the new user may be unable to read. */
    EXPECT(dlopen("libnccl.so.2", RTLD_NOW) != NULL);
    if (seteuid(FIRST_USER + rank) != 0 && !refused("another user id")) return SKIPPED;
    refuses_direct(&table);
  }
  exchanges_by(as_users ? GSNCCL_TRANSPORT_NCCL : GSNCCL_TRANSPORT_DIRECT, &table, on_device);
  return EXIT_SUCCESS;
}

int main(int argc, char** argv) {
  pid_t processes[RANKS];
  EXPECT(argc == 2);
  unsetenv("GSNCCL_TRANSPORT");
  const int own = fork_ranks(processes);
  if (own != PARENT) return run_rank(own, strcmp(argv[1], "users") == 0);
  const int outcome = outcome_of(processes[0]);
  int wrong = 0;
  for (int rank = 1; rank < RANKS; ++rank) wrong += !ends_with(processes[rank], rank, outcome);
  return wrong == 0 ? outcome : EXIT_FAILURE;
}
