/* The MPI adapter: fills in the messaging table. It is the only code that depends on which MPI. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier,cert-dcl*): for the lock */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "adapter.h"
#include "mpi_running.h"

/* The library's Traffic::kExchange. Those from GSNCCL_CHANNELS on carry exchanges too. */
enum { EXCHANGE_CHANNEL = 1 };

typedef struct {
  MPI_Comm comm;
  MPI_Request duplication; /* of the caller's communicator; `comm` exists once it is over */
  int unfinished;          /* a message was given up */
  int any_thread;
  int lengths; /* that tags can tell apart, or 0 if they need not */
} Context;

typedef struct {
  MPI_Request request;
  int started;
  int peer, tag, bytes;
  const void* from; /* NULL for a receive */
  void* to;
} Request;

static int status_of(int code) {
  int kind = MPI_SUCCESS;
  if (code == MPI_SUCCESS) return GSNCCL_SUCCESS;
  MPI_Error_class(code, &kind);
  return kind == MPI_ERR_TRUNCATE ? GSNCCL_ERROR_MISMATCH : GSNCCL_ERROR_MESSAGING;
}

/* Open MPI writes all of a long message into a receive that is too short for it, as one is when
 * ranks disagree on an exchange. So there a long message has its length in its tag, and matches no
 * other's receive. The library then finds the slip when the wait becomes slow. */
static int tag_of(const Context* context, int channel, int bytes) {
  enum { SAFE_BYTES = 1024 };
  const int of_exchange = channel == EXCHANGE_CHANNEL || channel >= GSNCCL_CHANNELS;
  if (context->lengths == 0 || bytes <= SAFE_BYTES || !of_exchange) return channel;
  return channel + (GSNCCL_MAX_TAG + 1) * (1 + bytes % context->lengths);
}

/* An odd number, since most lengths are multiples of a power of two. */
static int lengths_in_tags(void) {
  char version[8192]; /* the longest that any MPI writes */
  int length = 0;
  int* highest = NULL;
  int found = 0;
  MPI_Get_library_version(version, &length);
  if (strstr(version, "Open MPI") == NULL) return 0;
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, (void*)&highest, &found);
  const int classes = found ? *highest / (GSNCCL_MAX_TAG + 1) : 0;
  return classes > 2 ? (classes - 2) | 1 : 0;
}

/* Starts the message if the communicator exists. Until then the library's first send and receive
 * just stay unfinished, so its deadline covers a rank that never joins the duplication. */
static int try_to_start(Context* context, Request* r) {
  if (context->duplication != MPI_REQUEST_NULL) {
    int done = 0;
    const int code = MPI_Test(&context->duplication, &done, MPI_STATUS_IGNORE);
    if (code != MPI_SUCCESS || !done) return code;
    MPI_Comm_set_errhandler(context->comm, MPI_ERRORS_RETURN);
  }
  r->started = 1;
  return r->from == NULL
             ? MPI_Irecv(r->to, r->bytes, MPI_BYTE, r->peer, r->tag, context->comm, &r->request)
             : MPI_Isend(r->from, r->bytes, MPI_BYTE, r->peer, r->tag, context->comm, &r->request);
}

/* The library's threads may be in MPI, or about to be, when the program calls MPI_Finalize. That
 * first deletes the attributes of MPI_COMM_SELF, and one of ours then shuts other threads out. */
static pthread_rwlock_t door = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static int is_shut;
static pthread_t finalizer;

/* NOLINTNEXTLINE(bugprone-easily-swappable-parameters): MPI fixes them. */
static int shut_door(MPI_Comm comm, int key, void* value, void* state) {
  (void)comm, (void)key, (void)value, (void)state;
  pthread_rwlock_wrlock(&door);
  is_shut = 1;
  finalizer = pthread_self();
  pthread_rwlock_unlock(&door);
  return MPI_SUCCESS;
}

/* NOLINTNEXTLINE(bugprone-easily-swappable-parameters): likewise. */
static int copy_nothing(MPI_Comm comm, int key, void* state, void* value, void* copy, int* copied) {
  (void)comm, (void)key, (void)state, (void)value, (void)copy;
  *copied = 0;
  return MPI_SUCCESS;
}

static int watches_finalize;

static void watch_finalize(void) {
  int key = 0;
  watches_finalize = MPI_Comm_create_keyval(copy_nothing, shut_door, &key, NULL) == MPI_SUCCESS &&
                     MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL) == MPI_SUCCESS;
}

static int takes_any_thread(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  int level = 0;
  MPI_Query_thread(&level);
  if (level != MPI_THREAD_MULTIPLE) return 0;
  pthread_once(&once, watch_finalize);
  return watches_finalize;
}

/* Returns whether MPI may be called, until `leave`, which must follow either way. A program's
 * static objects may free a communicator after MPI has ended. */
static int enter(const Context* context) {
  if (context->any_thread) {
    pthread_rwlock_rdlock(&door);
    if (is_shut && !pthread_equal(finalizer, pthread_self())) return 0;
  }
  int finalized = 0;
  MPI_Finalized(&finalized);
  return !finalized;
}

static void leave(const Context* context) {
  if (context->any_thread) pthread_rwlock_unlock(&door);
}

static void leave_unfinished(Context* context) {
  __atomic_store_n(&context->unfinished, 1, __ATOMIC_RELAXED);
}

static int start(void* context, int32_t peer, int32_t channel, const void* from, void* to,
                 size_t bytes, void** handle) {
  Request* request = malloc(sizeof *request);
  if (request == NULL) return GSNCCL_ERROR_MEMORY;
  const int tag = tag_of(context, channel, (int)bytes);
  *request = (Request){MPI_REQUEST_NULL, 0, peer, tag, (int)bytes, from, to};
  const int status =
      enter(context) ? status_of(try_to_start(context, request)) : GSNCCL_ERROR_STATE;
  leave(context);
  if (status == GSNCCL_SUCCESS) {
    *handle = request;
  } else {
    free(request);
  }
  return status;
}

static int send_message(void* context, int32_t peer, int32_t channel, const void* data,
                        size_t bytes, void** handle) {
  return start(context, peer, channel, data, NULL, bytes, handle);
}

static int receive_message(void* context, int32_t peer, int32_t channel, void* data, size_t bytes,
                           void** handle) {
  return start(context, peer, channel, NULL, data, bytes, handle);
}

static int test(void* context, void* handle, int* done) {
  Request* request = handle;
  *done = 0;
  int status = GSNCCL_ERROR_STATE;
  if (enter(context)) {
    status = status_of(request->started ? MPI_Test(&request->request, done, MPI_STATUS_IGNORE)
                                        : try_to_start(context, request));
  }
  leave(context);
  if (status != GSNCCL_SUCCESS) leave_unfinished(context);
  if (status != GSNCCL_SUCCESS || *done) free(request);
  return status;
}

static void cancel(void* context, void* handle) {
  Request* request = handle;
  leave_unfinished(context);
  if (enter(context) && request->started) {
    if (request->from == NULL) MPI_Cancel(&request->request);
    MPI_Request_free(&request->request);
  }
  leave(context);
  free(request);
}

/* MPI hands a freed communicator's identity to the next one, which would then get any message that
 * is left over from a failure. So in that case we keep it. A duplication cannot be cancelled, and
 * may still write to the context. */
static void release(void* opaque) {
  Context* context = opaque;
  if (context->duplication != MPI_REQUEST_NULL) return;
  if (enter(context) && !context->unfinished) MPI_Comm_free(&context->comm);
  leave(context);
  free(context);
}

/* Open MPI and MPICH have a query for this, but it does not know if UCX has been told to leave CUDA
 * out. */
static int takes_device_memory(void) {
  /* NOLINTBEGIN(concurrency-mt-unsafe): we never set a variable. */
  const char* said = getenv("GSNCCL_GPU_AWARE_MPI");
  const char* ucx = getenv("UCX_TLS");
  /* NOLINTEND(concurrency-mt-unsafe) */
  if (said != NULL && strpbrk(said, "01") != NULL) return strchr(said, '1') != NULL;
  if (ucx != NULL && !strstr(ucx, "all") && (strstr(ucx, "cuda") != NULL) == (ucx[0] == '^'))
    return 0;
  int (*query)(void) = NULL;
  *(void**)&query = dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support");
  return query != NULL && query() == 1;
}

int check_communicator(MPI_Comm mpi) {
  int inter = 0;
  const int status = gsnccl_check_mpi_running();
  if (status != GSNCCL_SUCCESS) return status;
  if (mpi == MPI_COMM_NULL) return gsnccl_report(GSNCCL_ERROR_ARGUMENT, "mpi is MPI_COMM_NULL");
  MPI_Comm_test_inter(mpi, &inter);
  return inter ? gsnccl_report(GSNCCL_ERROR_ARGUMENT, "mpi is an intercommunicator")
               : GSNCCL_SUCCESS;
}

int gsnccl_comm_create_mpi(MPI_Comm mpi, const gsnccl_comm_config* config, gsnccl_comm** comm) {
  if (comm != NULL) *comm = NULL;
  int status = check_communicator(mpi);
  if (status != GSNCCL_SUCCESS) return status;

  Context* context = calloc(1, sizeof *context);
  if (context == NULL) return gsnccl_report(GSNCCL_ERROR_MEMORY, "out of host memory");
  if (MPI_Comm_idup(mpi, &context->comm, &context->duplication) != MPI_SUCCESS) {
    free(context);
    return gsnccl_report(GSNCCL_ERROR_MESSAGING, "MPI_Comm_idup failed");
  }

  context->any_thread = takes_any_thread();
  context->lengths = lengths_in_tags();
  gsnccl_messaging table = {.size = sizeof table,
                            .context = context,
                            .send = send_message,
                            .receive = receive_message,
                            .test = test,
                            .cancel = cancel,
                            .release = release,
                            .any_thread = context->any_thread,
                            .device_memory = takes_device_memory()};
  MPI_Comm_rank(mpi, &table.rank);
  MPI_Comm_size(mpi, &table.ranks);
  if (table.ranks == 1) MPI_Wait(&context->duplication, MPI_STATUS_IGNORE);
  status = gsnccl_comm_create(&table, config, comm);
  if (status != GSNCCL_SUCCESS) release(context);
  return status;
}
