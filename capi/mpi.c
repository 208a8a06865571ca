/* The MPI adapter: fills in the messaging table. It is the only code that depends on which MPI. */
#include <stdlib.h>

#include "adapter.h"
#include "mpi_running.h"

typedef struct {
  MPI_Comm comm;
  MPI_Request duplication; /* of the caller's communicator; `comm` exists once it is over */
  int unfinished;          /* a message was given up */
} Context;

typedef struct {
  MPI_Request request;
  int started;
  int peer, channel, bytes;
  const void* from; /* NULL for a receive */
  void* to;
} Request;

static int status_of(int code) {
  int kind = MPI_SUCCESS;
  if (code == MPI_SUCCESS) return GSNCCL_SUCCESS;
  MPI_Error_class(code, &kind);
  return kind == MPI_ERR_TRUNCATE ? GSNCCL_ERROR_MISMATCH : GSNCCL_ERROR_MESSAGING;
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
             ? MPI_Irecv(r->to, r->bytes, MPI_BYTE, r->peer, r->channel, context->comm, &r->request)
             : MPI_Isend(r->from, r->bytes, MPI_BYTE, r->peer, r->channel, context->comm,
                         &r->request);
}

/* A program's static objects may free a communicator after MPI has ended. */
static int has_ended(void) {
  int finalized = 0;
  MPI_Finalized(&finalized);
  return finalized;
}

static int start(void* context, int32_t peer, int32_t channel, const void* from, void* to,
                 size_t bytes, void** handle) {
  if (has_ended()) return GSNCCL_ERROR_STATE;
  Request* request = malloc(sizeof *request);
  if (request == NULL) return GSNCCL_ERROR_MEMORY;
  *request = (Request){MPI_REQUEST_NULL, 0, peer, channel, (int)bytes, from, to};
  const int code = try_to_start(context, request);
  if (code == MPI_SUCCESS) {
    *handle = request;
  } else {
    free(request);
  }
  return status_of(code);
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
  if (!has_ended()) {
    status = status_of(request->started ? MPI_Test(&request->request, done, MPI_STATUS_IGNORE)
                                        : try_to_start(context, request));
  }
  if (status != GSNCCL_SUCCESS) ((Context*)context)->unfinished = 1;
  if (status != GSNCCL_SUCCESS || *done) free(request);
  return status;
}

static void cancel(void* context, void* handle) {
  Request* request = handle;
  ((Context*)context)->unfinished = 1;
  if (request->started && !has_ended()) {
    if (request->from == NULL) MPI_Cancel(&request->request);
    MPI_Request_free(&request->request);
  }
  free(request);
}

/* MPI hands a freed communicator's identity to the next one, which would then get any message that
 * is left over from a failure. So in that case we keep it. A duplication cannot be cancelled, and
 * may still write to the context. */
static void release(void* opaque) {
  Context* context = opaque;
  if (context->duplication != MPI_REQUEST_NULL) return;
  if (!has_ended() && !context->unfinished) MPI_Comm_free(&context->comm);
  free(context);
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

  gsnccl_messaging table = {.size = sizeof table,
                            .context = context,
                            .send = send_message,
                            .receive = receive_message,
                            .test = test,
                            .cancel = cancel,
                            .release = release};
  MPI_Comm_rank(mpi, &table.rank);
  MPI_Comm_size(mpi, &table.ranks);
  if (table.ranks == 1) MPI_Wait(&context->duplication, MPI_STATUS_IGNORE);
  status = gsnccl_comm_create(&table, config, comm);
  if (status != GSNCCL_SUCCESS) release(context);
  return status;
}
