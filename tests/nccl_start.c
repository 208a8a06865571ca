/* gsnccl-nccl-start fails|dies|old: NCCL cannot start on the last of three processes, that process
 * dies meanwhile, or its NCCL is too old. The others may then be stuck inside NCCL, and must still
 * name it. For `old`, a second argument is the library that says so. */
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier): libc reads it */
#include <dlfcn.h>
#include <signal.h>
#include <time.h>

#include "processes.h"

enum { LAST = RANKS - 1, SHORT_DEADLINE = 10, LONG_DEADLINE = 60 };

static int sends_to_live = -1;

static int send_or_die(void* context, int32_t peer, int32_t channel, const void* data, size_t bytes,
                       void** handle) {
  if (sends_to_live == 0) raise(SIGKILL);
  if (sends_to_live > 0) --sends_to_live;
  return send_message(context, peer, channel, data, bytes, handle);
}

static void one_fails(int rank, const char* old) {
  if (rank == LAST && old != NULL) EXPECT(dlopen(old, RTLD_NOW) != NULL);
  if (rank == LAST) setenv("NCCL_SOCKET_IFNAME", "=no-such-device", 1);
  const gsnccl_messaging table = table_for(rank, &networks[rank]);
  gsnccl_comm* comm = create(&table, GSNCCL_TRANSPORT_NCCL, LONG_DEADLINE);
  gsnccl_plan* plan = NULL;
  const time_t start = time(NULL);
  const int status = try_share_all(comm, &plan);
  fprintf(stderr, "rank %d is told: %s\n", rank, gsnccl_last_error());
  EXPECT(status == GSNCCL_ERROR_NCCL);
  EXPECT(error_has(old != NULL ? "rank 2: NCCL is too old: it has version 21701"
                               : "rank 2: ncclCommInitRankConfig failed"));
  EXPECT(time(NULL) - start < LONG_DEADLINE / 2);

  /* The communicator goes on working. */
  check(gsnccl_comm_status(comm));
  check(gsnccl_init(comm, 0, NULL, NULL, NULL, &plan));
  check(gsnccl_free(plan));
  check(gsnccl_comm_free(comm));
}

static void one_dies(int rank) {
  gsnccl_messaging table = table_for(rank, &networks[rank]);
  table.send = send_or_die;
  gsnccl_comm* comm = create(&table, GSNCCL_TRANSPORT_NCCL, SHORT_DEADLINE);
  /* Passing NCCL's id round three ranks takes two messages each, and its start-up comes next. */
  if (rank == LAST) sends_to_live = 2;
  void* nccl = NULL;
  const int status = gsnccl_comm_nccl(comm, &nccl);
  fprintf(stderr, "rank %d is told: %s\n", rank, gsnccl_last_error());
  EXPECT(status == GSNCCL_ERROR_TIMEOUT && error_has("rank 2 did not take part"));
  check(gsnccl_comm_free(comm));
}

int main(int argc, char** argv) {
  pid_t processes[RANKS];
  EXPECT(argc >= 2);
  const int dies = strcmp(argv[1], "dies") == 0;
  const int own = fork_ranks(processes);
  if (own != PARENT) {
    dies ? one_dies(own) : one_fails(own, argv[2]);
    return EXIT_SUCCESS;
  }
  int wrong = 0;
  for (int rank = 0; rank < RANKS; ++rank) {
    const int wanted = dies && rank == LAST ? SIGNALLED + SIGKILL : EXIT_SUCCESS;
    wrong += !ends_with(processes[rank], rank, wanted);
  }
  return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
