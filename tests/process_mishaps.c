/* gsnccl-process-mishaps MISHAP host|device: what happens to a whole process, on three of them.
 *
 *   slow       the last rank is late, and each other one says so once
 *   suspended  the job is stopped for longer than the deadline, and goes on afterwards
 *   exits      ranks disagree, synchronise and exit; the handler must still run (device)
 *   reset      cudaDeviceReset, with the communicator alive (device)
 *   replans    two threads, each with a communicator, make and free plans in no order (device)
 *   old-gpu    the GPU can run none of the library's kernels (device) */
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier): libc reads it */
#include <pthread.h>
#include <signal.h>
#include <time.h>

#include "processes.h"

enum { LAST = RANKS - 1, DEADLINE = 3, HEARD = 42 };

static Network second_networks[RANKS];
static int ready[2], resumed[2]; /* pipes to the parent, and from it */

static void pause_ms(long ms) {
  const struct timespec time = {ms / 1000, ms % 1000 * 1000000};
  nanosleep(&time, NULL);
}

static void expect_sum(gsnccl_comm* comm, gsnccl_plan* plan, void* on_device) {
  double sum = 0;
  check(add_ones(comm, plan, on_device, &sum));
  EXPECT(sum == RANKS);
}

/* The last rank comes only once the others have spoken, which they do on a pipe. */
static void slow(int rank, gsnccl_comm* comm, gsnccl_plan* plan, void* on_device) {
  char said[1000] = "";
  const int usual = dup(STDERR_FILENO);
  check(gsnccl_profile_name(plan, "pressure"));
  if (rank == LAST) {
    for (size_t at = 0, lines = 0; lines < LAST; lines += said[at++] == '\n') {
      EXPECT(at + 1 < sizeof said && read(ready[0], &said[at], 1) == 1);
    }
    EXPECT(strstr(said, "rank 0 has waited") && strstr(said, "rank 1 has waited"));
    EXPECT(strstr(said, "rank 2") && strstr(said, "pressure"));
    pause_ms(200); /* for them to say it again, if they would */
  } else {
    dup2(ready[1], STDERR_FILENO);
  }
  expect_sum(comm, plan, on_device);
  dup2(usual, STDERR_FILENO);
  EXPECT(rank != LAST || (write(ready[1], ".", 1) == 1 && read(ready[0], said, sizeof said) == 1));
}

static void suspended(int rank, gsnccl_comm* comm, gsnccl_plan* plan, void* on_device) {
  char byte = 0;
  EXPECT(write(ready[1], &byte, 1) == 1);
  if (rank == LAST) EXPECT(read(resumed[0], &byte, 1) == 1);
  expect_sum(comm, plan, on_device);
}

static void suspend(const pid_t processes[RANKS]) {
  char byte = 0;
  for (int rank = 0; rank < RANKS; ++rank) EXPECT(read(ready[0], &byte, 1) == 1);
  pause_ms(300);
  for (int rank = 0; rank < RANKS; ++rank) kill(processes[rank], SIGSTOP);
  pause_ms(DEADLINE * 1000 + 200);
  for (int rank = 0; rank < RANKS; ++rank) kill(processes[rank], SIGCONT);
  pause_ms(100);
  EXPECT(write(resumed[1], &byte, 1) == 1);
}

static void leave(void* context, int status, const char* message) {
  (void)context, (void)message;
  _exit(status == GSNCCL_ERROR_MISMATCH ? HEARD : EXIT_FAILURE);
}

static void exits(int rank, gsnccl_plan* plan, void* on_device) {
  const gsnccl_field field = {.data = on_device, .count = ENTRIES, .type = GSNCCL_I32};
  check(gsnccl_apply(plan, &field, 1, rank == LAST ? GSNCCL_MAX : GSNCCL_ADD, NULL));
  EXPECT(cudaDeviceSynchronize() == cudaSuccess);
  exit(EXIT_SUCCESS);
}

static void reset(gsnccl_comm* comm, gsnccl_plan* plan) {
  void* handle = NULL;
  double sum = 0;
  check(gsnccl_comm_stream(comm, &handle));
  EXPECT(cudaDeviceReset() == cudaSuccess);
  pause_ms(100); /* for the library's thread to look at what is gone */
  expect_sum(comm, plan, NULL);
  EXPECT(cudaMalloc(&handle, ENTRIES * sizeof(double)) == cudaSuccess);
  EXPECT(add_ones(comm, plan, handle, &sum) == GSNCCL_ERROR_CUDA && error_has("cudaDeviceReset"));
  EXPECT(try_share_all(comm, &plan) == GSNCCL_ERROR_CUDA && error_has("cudaDeviceReset"));
}

typedef struct {
  gsnccl_comm* comm;
  void* on_device;
  cudaStream_t stream;
  int rank, thread;
} Planner;

static void* replan(void* argument) {
  const Planner* self = argument;
  const gsnccl_field field = {.data = self->on_device, .count = ENTRIES, .type = GSNCCL_I64};
  for (int cycle = 0; cycle < 20; ++cycle) {
    gsnccl_plan* used = share_all(self->comm);
    gsnccl_plan* idle = share_all(self->comm);
    /* Each thread's kernel then waits for a rank whose other thread is freeing. */
    if (self->rank == self->thread) pause_ms(5);
    check(gsnccl_free(idle));
    check(gsnccl_apply(used, &field, 1, GSNCCL_ADD, self->stream));
    check(gsnccl_free(used));
  }
  return NULL;
}

static void replans(int rank, gsnccl_comm* comm) {
  const gsnccl_messaging table = table_for(rank, &second_networks[rank]);
  Planner planners[2] = {{.comm = comm}, {.comm = create(&table, GSNCCL_TRANSPORT_AUTO, DEADLINE)}};
  pthread_t threads[2];
  for (int t = 0; t < 2; ++t) {
    planners[t].rank = rank;
    planners[t].thread = t;
    EXPECT(!cudaMalloc(&planners[t].on_device, ENTRIES * sizeof(int64_t)));
    EXPECT(!cudaStreamCreateWithFlags(&planners[t].stream, cudaStreamNonBlocking));
  }
  for (int t = 0; t < 2; ++t) EXPECT(!pthread_create(&threads[t], NULL, replan, &planners[t]));
  for (int t = 0; t < 2; ++t) EXPECT(!pthread_join(threads[t], NULL));
  check(gsnccl_comm_free(planners[1].comm));
}

static int run_rank(int rank, const char* mishap, int device) {
  const gsnccl_messaging table = table_for(rank, &networks[rank]);
  const int is_old = strcmp(mishap, "old-gpu") == 0;
  gsnccl_comm_config config;
  gsnccl_comm_info info;
  gsnccl_comm* comm = NULL;
  void* on_device = NULL;
  if (is_old && rank == LAST) {
    /* The driver then takes no machine code, and compiles none. */
    setenv("CUDA_FORCE_PTX_JIT", "1", 1);
    setenv("CUDA_DISABLE_PTX_JIT", "1", 1);
  }
  if (device && !is_old) EXPECT(cudaMalloc(&on_device, ENTRIES * sizeof(double)) == cudaSuccess);
  check(gsnccl_comm_config_init(&config, sizeof config));
  const int is_timed = strcmp(mishap, "slow") == 0 || strcmp(mishap, "suspended") == 0;
  config.timeout = is_timed ? DEADLINE : PATIENCE_SECONDS;
  if (strcmp(mishap, "exits") == 0) config.error_handler = leave;
  check(gsnccl_comm_create(&table, &config, &comm));
  gsnccl_plan* plan = share_all(comm);
  expect_sum(comm, plan, on_device);

  check(gsnccl_comm_query(comm, &info, sizeof info));
  if (is_old) EXPECT(info.device < 0 && strstr(info.host_only_reason, "compute capability"));
  if (strcmp(mishap, "slow") == 0) slow(rank, comm, plan, on_device);
  if (strcmp(mishap, "suspended") == 0) suspended(rank, comm, plan, on_device);
  if (strcmp(mishap, "exits") == 0) exits(rank, plan, on_device);
  if (strcmp(mishap, "replans") == 0) replans(rank, comm);
  if (strcmp(mishap, "reset") == 0) reset(comm, plan);
  check(gsnccl_free(plan));
  check(gsnccl_comm_free(comm));
  if (strcmp(mishap, "reset") != 0) return EXIT_SUCCESS;

  EXPECT(cudaMalloc(&on_device, ENTRIES * sizeof(double)) == cudaSuccess);
  check(gsnccl_comm_create(&table, &config, &comm));
  expect_sum(comm, plan = share_all(comm), on_device);
  check(gsnccl_free(plan));
  check(gsnccl_comm_free(comm));
  return EXIT_SUCCESS;
}

int main(int argc, char** argv) {
  pid_t processes[RANKS];
  EXPECT(argc == 3 && pipe(ready) == 0 && pipe(resumed) == 0 && connect_all(second_networks));
  const int own = fork_ranks(processes);
  if (own != PARENT) return run_rank(own, argv[1], strcmp(argv[2], "device") == 0);
  close(ready[1]);
  if (strcmp(argv[1], "suspended") == 0) suspend(processes);
  const int wanted = strcmp(argv[1], "exits") == 0 ? HEARD : EXIT_SUCCESS;
  int wrong = 0;
  for (int rank = 0; rank < RANKS; ++rank) wrong += !ends_with(processes[rank], rank, wanted);
  return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
