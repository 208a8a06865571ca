/* gsnccl-lost-rank dies|stops|exits|aborts host|apart|device: the last of three processes goes
 * missing, and the others must find out: at once if it aborts, and else within GSNCCL_TIMEOUT. They
 * use no MPI, whose launcher would end them all. Every process keeps all the sockets open, so no
 * closed one gives the loss away. With `apart` they share no memory, so host memory travels in
 * messages. */
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier): libc reads it */
#include <math.h>
#include <signal.h>
#include <string.h>

#include "processes.h"

enum { LOST = RANKS - 1 };

static int run_rank(int rank, const char* fate, const char* where) {
  const int device = strcmp(where, "device") == 0;
  const int apart = strcmp(where, "apart") == 0;
  void* on_device = NULL;
  if (device) EXPECT(cudaMalloc(&on_device, ENTRIES * sizeof(double)) == cudaSuccess);

  const gsnccl_messaging table = table_for(rank, &networks[rank]);
  gsnccl_comm* comm = NULL;
  double sum = 0;
  gsnccl_comm_config config;
  check(gsnccl_comm_config_init(&config, sizeof config));
  if (apart) config.direct_domain = rank;
  /* Apart, the first survivor to give up tells the other. This settles which that is. */
  const int is_told = apart && rank == 1;
  if (is_told) config.timeout = 60;
  check(gsnccl_comm_create(&table, &config, &comm));
  gsnccl_plan* plan = share_all(comm);
  check(add_ones(comm, plan, on_device, &sum));
  EXPECT(sum == RANKS);
  gsnccl_plan* second = share_all(comm); /* so all have finished that exchange */

  if (strcmp(fate, "aborts") == 0) {
    if (rank == LOST) check(gsnccl_comm_abort(comm));
    EXPECT(add_ones(comm, plan, on_device, &sum) == GSNCCL_ERROR_ABORTED);
    check(gsnccl_free(second));
    check(gsnccl_free(plan));
    check(gsnccl_comm_free(comm));
    return EXIT_SUCCESS;
  }
  if (rank == LOST) {
    if (strcmp(fate, "exits") != 0) raise(strcmp(fate, "stops") == 0 ? SIGSTOP : SIGKILL);
    return EXIT_SUCCESS; /* without freeing anything */
  }
  /* NCCL may see a closed connection first, here or on the other rank that is left. */
  const int status = add_ones(comm, plan, on_device, &sum);
  const int by_nccl = device && (status == GSNCCL_ERROR_NCCL || status == GSNCCL_ERROR_ABORTED);
  EXPECT(status == (is_told ? GSNCCL_ERROR_ABORTED : GSNCCL_ERROR_TIMEOUT) || by_nccl);
  EXPECT(error_has(status != GSNCCL_ERROR_ABORTED ? "rank 2" : rank == 0 ? "rank 1" : "rank 0"));
  EXPECT(isnan(sum) || (by_nccl && sum == 1));
  check(gsnccl_free(second));
  check(gsnccl_free(plan));
  check(gsnccl_comm_free(comm));

  check(gsnccl_comm_create_self(NULL, &comm));
  plan = share_all(comm);
  check(add_ones(comm, plan, on_device, &sum));
  EXPECT(sum == 1);
  check(gsnccl_free(plan));
  check(gsnccl_comm_free(comm));
  return EXIT_SUCCESS;
}

int main(int argc, char** argv) {
  pid_t processes[RANKS];
  EXPECT(argc == 3);
  const int own = fork_ranks(processes);
  if (own != PARENT) return run_rank(own, argv[1], argv[2]);
  const int exits = strcmp(argv[1], "exits") == 0 || strcmp(argv[1], "aborts") == 0;
  int wrong = 0;
  for (int rank = 0; rank < RANKS; ++rank) {
    const int killed = rank == LOST && !exits;
    if (killed) kill(processes[rank], SIGKILL);
    wrong += !ends_with(processes[rank], rank, killed ? SIGNALLED + SIGKILL : EXIT_SUCCESS);
  }
  return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
