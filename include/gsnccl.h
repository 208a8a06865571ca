/* gsnccl: gather-scatter and halo exchange for GPU solvers.
 *
 * A solver keeps copies of one value in several entries of an array, on one rank and on many. A
 * PLAN records which entries belong together. An EXCHANGE combines the copies with an operation
 * and writes the result back. One plan serves every type, operation, component count and layout,
 * in host or device memory.
 *
 * All values are read before any is written. The values of one rank are folded first, in index
 * order (for lists: the entry's own value, then list order). These partial results are then folded
 * in ascending rank order. A fold of up to 64 values runs from left to right. A longer one folds
 * each run of 64 that way, and then the runs' results by the same rule. So results have the same
 * bits on every rank, run and transport, on host and device (a NaN's payload aside).
 *
 * Rules for every function:
 *  - It returns GSNCCL_SUCCESS, which is 0, or a status that gsnccl_last_error() explains.
 *  - A COLLECTIVE one is called by all ranks in the same order, among such calls and among
 *    exchanges. If it fails, it fails on all.
 *  - A NULL config means the defaults. Configs, descriptors, lists and ids are copied.
 *  - A stream is a cudaStream_t and an event a cudaEvent_t. A host exchange waits for both if a GPU
 *    can reach its fields, as it can pinned memory, and then cannot be captured. Otherwise it
 *    ignores them.
 *  - One thread at a time uses a communicator and its plans.
 *  - No NCCL group of the caller's may be open.
 *  - The thread's current CUDA context stays as it was, even if there is none.
 */
#ifndef GSNCCL_H
#define GSNCCL_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GSNCCL_API __attribute__((visibility("default")))

#define GSNCCL_VERSION_MAJOR 0
#define GSNCCL_VERSION_MINOR 1
#define GSNCCL_VERSION_PATCH 0
#define GSNCCL_VERSION \
  (GSNCCL_VERSION_MAJOR * 10000 + GSNCCL_VERSION_MINOR * 100 + GSNCCL_VERSION_PATCH)

/* ---- Constants ---- */

typedef enum {
  GSNCCL_SUCCESS = 0,
  GSNCCL_ERROR_ARGUMENT = 1,  /* a bad argument or setting; nothing changed */
  GSNCCL_ERROR_STATE = 2,     /* a call out of order, such as a wait without a send; likewise */
  GSNCCL_ERROR_BUSY = 3,      /* the handle is still in use and was not freed */
  GSNCCL_ERROR_MEMORY = 4,    /* out of host or device memory */
  GSNCCL_ERROR_CUDA = 5,      /* CUDA failed, or there is no GPU */
  GSNCCL_ERROR_NCCL = 6,      /* NCCL failed */
  GSNCCL_ERROR_MESSAGING = 7, /* MPI, or the callback table, failed */
  GSNCCL_ERROR_TIMEOUT = 8,   /* a rank did not answer within the deadline */
  GSNCCL_ERROR_MISMATCH = 9,  /* ranks disagreed on an exchange, or one skipped it */
  GSNCCL_ERROR_ABORTED = 10,  /* this rank or a peer gave the communicator up */
  GSNCCL_ERROR_INTERNAL = 11  /* a fault in gsnccl */
} gsnccl_status;

typedef enum {
  GSNCCL_F32 = 1,
  GSNCCL_F64 = 2,
  GSNCCL_I32 = 3,
  GSNCCL_I64 = 4,
  GSNCCL_BYTES = 5,       /* elements of any size and alignment; no arithmetic */
  GSNCCL_COMPLEX_F32 = 6, /* the real part and then the imaginary; aligned like one of them */
  GSNCCL_COMPLEX_F64 = 7,
  GSNCCL_F16 = 8, /* these two are folded in f32, and the result is rounded once */
  GSNCCL_BF16 = 9,
  GSNCCL_U8 = 10,
  GSNCCL_U32 = 11,
  GSNCCL_U64 = 12
} gsnccl_type;

enum { GSNCCL_WITH_SIGNS = 0x100 /* or-ed with a field's floating type: see gsnccl_set_signs */ };

/* One operation, optionally or-ed with one direction. Integers wrap. Min and max pass NaN on, and
 * put -0 below +0; complex types have neither. Copy is refused, on all ranks, if any entry would
 * have two sources. A complex product is (ac - bd, ad + bc), with each step rounded, except that a
 * factor of (1, +0) changes no bit. */
enum {
  GSNCCL_ADD = 1,
  GSNCCL_MUL = 2,
  GSNCCL_MIN = 3,
  GSNCCL_MAX = 4,
  GSNCCL_COPY = 5,
  GSNCCL_OP_LATER = 6, /* all but id plans: gsnccl_nbwait will name the operation */
  GSNCCL_AND = 7,      /* these three are bitwise, for integers and GSNCCL_BYTES */
  GSNCCL_OR = 8,
  GSNCCL_XOR = 9,
  GSNCCL_FIRST = 10,   /* a copy that takes the first of several sources, in fold order */
  GSNCCL_AVERAGE = 11, /* floating types: what add gives, divided by the number of values added */

  GSNCCL_TRANSPOSE = 0x100,
  GSNCCL_SYMMETRIC = 0x200 /* id plans only */
};

typedef enum {
  GSNCCL_MEMORY_AUTO = 0,
  GSNCCL_MEMORY_HOST = 1,
  GSNCCL_MEMORY_DEVICE = 2
} gsnccl_memory;

typedef enum {
  GSNCCL_TRANSPORT_AUTO = 0,   /* direct on one GPU and over NVLink; elsewhere the fastest way */
  GSNCCL_TRANSPORT_DIRECT = 1, /* kernels store into the peer's memory */
  GSNCCL_TRANSPORT_NCCL = 2,
  GSNCCL_TRANSPORT_HOST = 3,        /* host memory only: the communicator never uses a GPU */
  GSNCCL_TRANSPORT_RELAY = 4,       /* through pinned host memory and the messaging table */
  GSNCCL_TRANSPORT_RELAY_DEVICE = 5 /* the same from device memory; needs config.may_block */
} gsnccl_transport;

enum {
  GSNCCL_CURRENT_DEVICE = -1,
  GSNCCL_TAG_APPLY = -1, /* gsnccl_apply's private tag, for gsnccl_reserve and gsnccl_test */
  GSNCCL_MAX_DIMENSIONS = 3,
  GSNCCL_MAX_TAG = 32767,
  GSNCCL_MAX_FIELDS = 512,         /* in one call, sources and destinations together */
  GSNCCL_MAX_ENTRY_BYTES = 1 << 20 /* of one entry, over all fields and components of a call */
};

/* GSNCCL_VERSION of the library that is loaded. */
GSNCCL_API int gsnccl_version(void);

/* This thread's last failure, in words. Valid until the thread's next failure. */
GSNCCL_API const char* gsnccl_last_error(void);

/* For adapters and bindings: makes `message` this thread's last failure, and returns `status`. */
GSNCCL_API int gsnccl_report(int status, const char* message);

/* ---- Communicators: ranks, their devices and transports, shared by all their plans ---- */

typedef struct gsnccl_comm gsnccl_comm;

/* Called once, on any thread, when a communicator fails: at the latest as it is freed, or as the
 * process exits. It must not call gsnccl or CUDA. */
typedef void (*gsnccl_error_handler)(void* context, int status, const char* message);

typedef struct {
  size_t size;       /* set by gsnccl_comm_config_init */
  int32_t device;    /* a CUDA device, or GSNCCL_CURRENT_DEVICE (the default) */
  int32_t transport; /* a gsnccl_transport, the same on all ranks. With AUTO (the default), the
                        variable GSNCCL_TRANSPORT decides: auto, direct, nccl, host, relay or
                        relay-device. */
  double timeout;    /* seconds to wait for a rank. With 0 (the default), the variable
                        GSNCCL_TIMEOUT decides, or it is 1800. */
  gsnccl_error_handler error_handler; /* NULL (the default) prints a line to standard error */
  void* error_context;
  int64_t direct_domain;    /* ranks map each other's memory only if this is equal; default 0 */
  int64_t graphs_end_first; /* 1 promises that no CUDA graph is launched after a plan that it
                               captured is freed. CUDA then need not track the graphs for us, which
                               takes microseconds off each launch. Default 0. */
  void* nccl;   /* an ncclComm_t of the same ranks, to use in place of our own; on all ranks or on
                   none. It decides the default device, must outlive the communicator, may be
                   non-blocking, and is never aborted or destroyed. Default NULL. */
  void* stream; /* for gsnccl_comm_stream to hand out; never destroyed. Default NULL. */
  int32_t remote_transport; /* as `transport`, but only for the peers that direct does not serve:
                               NCCL or a relay. The variable is GSNCCL_REMOTE_TRANSPORT. */
  int32_t may_block; /* 1 lets device exchanges block the host, so that the relay can serve without
                        a thread. With 0 (the default), the variable GSNCCL_MAY_BLOCK decides. */
} gsnccl_comm_config;

/* Fills in the defaults. `size` is the caller's sizeof(gsnccl_comm_config). */
GSNCCL_API int gsnccl_comm_config_init(gsnccl_comm_config* config, size_t size);

/* How the library reaches other ranks' hosts. gsnccl_mpi.h fills this in for MPI. Callbacks return
 * 0 on success and never block. Without `any_thread` they run only on a thread that is inside a
 * gsnccl call. Messages from one rank to another on one channel match in the order they were
 * started. A message has 1 to 2^30 bytes, and no rank sends to itself. Start from a zeroed struct.
 */
typedef struct {
  size_t size; /* sizeof(gsnccl_messaging) */
  void* context;
  int32_t rank;
  int32_t ranks;
  int (*send)(void* context, int32_t peer, int32_t channel, const void* data, size_t bytes,
              void** request);
  /* A shorter message may arrive. A longer one makes `test` return GSNCCL_ERROR_MISMATCH. */
  int (*receive)(void* context, int32_t peer, int32_t channel, void* data, size_t bytes,
                 void** request);
  /* Makes progress. The request is gone once this sets *done to 1 or fails.
     GSNCCL_ERROR_ABORTED says that the peer is known to have given up. */
  int (*test)(void* context, void* request, int* done);
  /* Gives a request up, after a failure. The library never frees the request's data. Unless this
     has been called, no message to this rank is left when the communicator is freed. A send should
     still arrive if it can, since that is how peers hear of the failure. */
  void (*cancel)(void* context, void* request);
  /* Optional. The last call, made when the communicator is freed. */
  void (*release)(void* context);
  int32_t any_thread;    /* 1 if threads of the library may call it too, at the same time */
  int32_t device_memory; /* 1 if `data` may lie on the communicator's device */
} gsnccl_messaging;

/* Channels run from 0 to GSNCCL_CHANNELS - 1. For a table that sets `any_thread` or
 * `device_memory`, they run to GSNCCL_MAX_TAG. */
enum { GSNCCL_CHANNELS = 4 };

/* COLLECTIVE. Without a GPU on every rank, the communicator serves host memory only. If this fails,
 * `release` is not called. */
GSNCCL_API int gsnccl_comm_create(const gsnccl_messaging* messaging,
                                  const gsnccl_comm_config* config, gsnccl_comm** comm);

/* One rank, no MPI. */
GSNCCL_API int gsnccl_comm_create_self(const gsnccl_comm_config* config, gsnccl_comm** comm);

/* COLLECTIVE, unless the communicator has failed. Busy, at once and on this rank alone, while a
 * plan of it lives or a CUDA graph that captured one of its exchanges; call it again after that.
 * Otherwise it frees the communicator, checks that its peers have made the same exchanges, and
 * returns any failure that no call has yet returned. */
GSNCCL_API int gsnccl_comm_free(gsnccl_comm* comm);

/* The error that the communicator has failed with, or 0. It never blocks; any thread may call it.
 * After a failure every set-up and exchange call returns that error; queries and free still work.
 */
GSNCCL_API int gsnccl_comm_status(const gsnccl_comm* comm);

/* Fails the communicator on this rank and releases whatever waits. Any thread may call it. */
GSNCCL_API int gsnccl_comm_abort(gsnccl_comm* comm);

typedef struct {
  int32_t rank;
  int32_t ranks;
  int32_t device;         /* -1 if the communicator serves host memory only */
  int32_t uses_nccl;      /* 1 once NCCL is chosen or lent. All ranks must then start this
                             communicator's device exchanges in one order with all other uses of NCCL,
                             from whichever threads. */
  int64_t setup_messages; /* sent by this rank so far, outside exchanges */
  int64_t setup_bytes;
  int64_t pool_bytes;           /* device memory held for the plans' buffers */
  const char* host_only_reason; /* why device is -1, or ""; lives as long as the communicator */
  int64_t plans;                /* that have not been freed */
} gsnccl_comm_info;

/* `size` is the caller's sizeof(gsnccl_comm_info), as with the other queries. */
GSNCCL_API int gsnccl_comm_query(const gsnccl_comm* comm, gsnccl_comm_info* info, size_t size);

/* The GPUs that this process can use; 0 if it has no driver. */
GSNCCL_API int gsnccl_device_count(int32_t* count);

/* These four are for the application's own work on the communicator's device. Each is made when it
 * is first asked for, and lasts as long as the communicator. Without a device they fail. */

/* COLLECTIVE the first time. The ncclComm_t that exchanges use, with the communicator's ranks. Our
 * own is aborted when the communicator fails, and must not be used after that. */
GSNCCL_API int gsnccl_comm_nccl(gsnccl_comm* comm, void** nccl);

/* config.stream, or else an ordinary stream. */
GSNCCL_API int gsnccl_comm_stream(gsnccl_comm* comm, void** stream);

/* An event without timing. */
GSNCCL_API int gsnccl_comm_event(gsnccl_comm* comm, void** event);

/* A cublasHandle_t that is bound to that stream. Only this call loads cuBLAS. */
GSNCCL_API int gsnccl_comm_cublas(gsnccl_comm* comm, void** cublas);

/* ---- Plans ---- */

typedef struct gsnccl_plan gsnccl_plan;

typedef struct {
  size_t size;        /* set by gsnccl_plan_config_init */
  int32_t index_base; /* indices of entries, in and out, count from 0 (the default) or 1 */
  int32_t zero_is_id; /* ids: 1 makes 0 an ordinary id; default 0 */
  int32_t unique; /* ids: 1 treats all but one positive entry of each id as negative, like gslib's
                     flag. gsnccl_plan_primary says which one is left. Default 0. */
  /* 1 makes results the same, bit for bit, for any number of ranks, partition and order of entries.
     A floating sum is then exact and rounded once, and a product takes its factors in an order that
     their values decide. GSNCCL_FIRST is refused wherever a copy is. Default 0. */
  int32_t any_partition;
  int32_t host_only; /* 1 builds nothing on the device, and refuses fields there. Default 0. */
} gsnccl_plan_config;

/* Fills in the defaults. A plan's config must be the same on all ranks. */
GSNCCL_API int gsnccl_plan_config_init(gsnccl_plan_config* config, size_t size);

/* Peer rank[p] has the entries index[offset[p]] to index[offset[p + 1] - 1]. */
typedef struct {
  int32_t peers;
  const int32_t* rank;
  const int64_t* offset; /* peers + 1 values */
  const int32_t* index;
} gsnccl_lists;

/* COLLECTIVE. A plan over `count` entries (below 2^31), from lists; NULL is an empty list.
 *
 * The k-th entry that rank a sends to b is the k-th that b receives from a. What arrives is folded
 * with the entry's own value; copy replaces it. Transposed, the two lists swap roles. Peers come in
 * any order, and may be the rank itself, one-way, empty, or listed twice (joined in list order). */
GSNCCL_API int gsnccl_init(gsnccl_comm* comm, int64_t count, const gsnccl_lists* send,
                           const gsnccl_lists* recv, const gsnccl_plan_config* config,
                           gsnccl_plan** plan);

/* COLLECTIVE. A plan from one global id per entry; INT64_MIN is not an id.
 *
 * Entries of equal |id| form a group, and each gets the fold of the group. An entry with a negative
 * id does not contribute but receives; transposed, it contributes and does not receive; symmetric,
 * signs are ignored. Where nothing contributes, the result is the operation's identity (0, 1, the
 * largest or the smallest value, infinite for floats, all bits for and, 0 for an average), and copy
 * and first change nothing. An entry with id 0 is left alone. */
GSNCCL_API int gsnccl_init_ids(gsnccl_comm* comm, int64_t count, const int64_t* ids,
                               const gsnccl_plan_config* config, gsnccl_plan** plan);

/* COLLECTIVE. A plan from a global id and an owner rank per entry. Any value is an ordinary id.
 *
 * An id's first entry on its owner is the OWNED one. Its other entries, there and elsewhere, are
 * GHOSTS. Copy overwrites ghosts with the owned value, and another operation folds that into them.
 * Transposed, ghosts are folded into the owned entry and keep their values. With `owners` NULL on
 * all ranks, a hash of the id picks one of the ranks that hold it; gsnccl_plan_owner says which. */
GSNCCL_API int gsnccl_init_ghosts(gsnccl_comm* comm, int64_t count, const int64_t* ids,
                                  const int32_t* owners, const gsnccl_plan_config* config,
                                  gsnccl_plan** plan);

/* COLLECTIVE. A plan between two arrays, of `roots` and of `leaves` entries, for gsnccl_transfer.
 *
 * Leaf k belongs to root index[k] of rank[k], or to none if rank[k] is -1. Its memory and set-up
 * time grow with the leaves, not the roots. It acts like lists that send roots to their leaves, in
 * the leaves' order. Calls that take one array see both in it, from its start, and so a ghost plan.
 * An exchange in one array is refused if, on any rank, a root with a leaf is a leaf with a root. */
GSNCCL_API int gsnccl_init_forest(gsnccl_comm* comm, int64_t roots, int64_t leaves,
                                  const int32_t* rank, const int32_t* index,
                                  const gsnccl_plan_config* config, gsnccl_plan** plan);

/* COLLECTIVE. A plan whose entry k stands for the parent's entry entries[k], or for none if that is
 * index_base - 1. It keeps the connections that have both ends in it, in the parent's fold order.
 * The parent is any plan but one from ids, and may be freed first. */
GSNCCL_API int gsnccl_init_subset(const gsnccl_plan* parent, int64_t count, const int32_t* entries,
                                  const gsnccl_plan_config* config, gsnccl_plan** plan);

/* Local, and once for a plan. Gives the first `count` entries a sign each, +1 or -1. In a field
 * whose type has GSNCCL_WITH_SIGNS, entry i is multiplied by signs[i] as it is read and as it is
 * written. Of the two arrays of a transfer, gather or scatter, each says so for itself. */
GSNCCL_API int gsnccl_set_signs(gsnccl_plan* plan, int64_t count, const int8_t* signs);

/* Local. Busy between a gsnccl_nbsend and its gsnccl_nbwait. It waits for the plan's own queued
 * exchanges, and for no other work. A CUDA graph that captured its exchanges stays valid. */
GSNCCL_API int gsnccl_free(gsnccl_plan* plan);

typedef struct {
  int64_t count;
  int64_t peers;      /* other ranks that this one sends to or receives from */
  int64_t shared;     /* entries that gsnccl_plan_shared marks */
  int64_t host_bytes; /* tables and buffers */
  int64_t device_table_bytes;
  int64_t device_buffer_bytes;
  const char*
      choice; /* the ways to its remote peers, in words: which won, their times, and why
                 others were not open. It may be "", and lives as long as the communicator. */
} gsnccl_plan_info;

GSNCCL_API int gsnccl_plan_query(const gsnccl_plan* plan, gsnccl_plan_info* info, size_t size);

typedef struct {
  int32_t rank;
  int32_t transport; /* for device memory, and up to 24 bytes per entry; HOST without a device */
  int64_t sent;      /* values per component, in an exchange without a direction flag */
  int64_t received;
  const char* reason; /* why this transport; lives as long as the communicator */
} gsnccl_peer_info;

/* `peer` runs from 0 to peers - 1, in ascending rank. */
GSNCCL_API int gsnccl_plan_peer(const gsnccl_plan* plan, int32_t peer, gsnccl_peer_info* info,
                                size_t size);

/* These four fill a host array that has one value per entry. */

/* 1 if the entry has a copy on another rank (lists: is sent to or received from one), else 0. */
GSNCCL_API int gsnccl_plan_shared(const gsnccl_plan* plan, uint8_t* shared);

/* The copies on all ranks, this one and negative ones included; 1 for an entry that is left alone.
 * Lists: 1 + the values it receives. */
GSNCCL_API int gsnccl_plan_multiplicity(const gsnccl_plan* plan, int64_t* multiplicity);

/* Ghosts and boxes: the rank with the owned entry. Ids: the lowest rank with a positive copy or, if
 * there is none, with any copy. Lists: the lowest of the ranks that send into the entry, and this
 * rank if it sends the entry. An entry that is left alone is this rank's. */
GSNCCL_API int gsnccl_plan_owner(const gsnccl_plan* plan, int32_t* owner);

/* 1 for the one entry, on all ranks, that stands for its copies; else 0. Ids: the owner's first
 * positive entry, if there is one. Other plans: an entry that receives nothing, such as an owned
 * one; or, of entries that send to each other, the first. One left alone stands for itself. */
GSNCCL_API int gsnccl_plan_primary(const gsnccl_plan* plan, uint8_t* primary);

/* ---- Boxes: the halos of a Cartesian grid ---- */

typedef enum {
  GSNCCL_ORDER_C = 0,      /* the last axis is the fastest in memory */
  GSNCCL_ORDER_FORTRAN = 1 /* the first is */
} gsnccl_order;

/* What lies beyond an end of an axis that is not periodic. */
typedef enum {
  GSNCCL_END_OPEN = 0,   /* a halo that is left alone */
  GSNCCL_END_BARE = 1,   /* nothing: arrays stop at the end, so their halos are narrower there */
  GSNCCL_END_MIRROR = 2, /* a halo that mirrors the grid in its last entry: c b | a b c */
  GSNCCL_END_REFLECT = 3 /* the same, but with the last entry repeated: b a | a b c */
} gsnccl_end;

/* The grid is cut into a block per rank. Along each axis, a rank's array has the halo `below`, its
 * block, the halo `above` and then `padding`. Only `padding` may differ between ranks. All defaults
 * are 0, and values for axes beyond `dimensions` are ignored. */
typedef struct {
  size_t size;                             /* set by gsnccl_box_init */
  int32_t dimensions;                      /* 1 to 3 */
  int32_t order;                           /* a gsnccl_order */
  int32_t corners;                         /* 0 for faces only; 1 for edges and corners too */
  int32_t periodic[GSNCCL_MAX_DIMENSIONS]; /* 0 or 1 */
  int32_t below[GSNCCL_MAX_DIMENSIONS];    /* halo widths, which may exceed a block's length */
  int32_t above[GSNCCL_MAX_DIMENSIONS];
  int32_t padding[GSNCCL_MAX_DIMENSIONS];
  int32_t grid[GSNCCL_MAX_DIMENSIONS];   /* blocks; where 0, chosen for the least traffic */
  int64_t extent[GSNCCL_MAX_DIMENSIONS]; /* cells of the whole grid, without halos */
  /* Optional: the lengths of an axis's grid[axis] blocks. By default the first are one longer. */
  const int64_t* lengths[GSNCCL_MAX_DIMENSIONS];
  int32_t lower_end[GSNCCL_MAX_DIMENSIONS]; /* a gsnccl_end */
  int32_t upper_end[GSNCCL_MAX_DIMENSIONS];
  /* 1 puts the entries on the nodes between cells, so a block of n cells has n + 1. Its last plane
     is a ghost of the next block's first, if there is one. Halos lie beyond that plane. */
  int32_t nodal[GSNCCL_MAX_DIMENSIONS];
  int32_t rank_order; /* a gsnccl_order: which axis ranks run through fastest */
} gsnccl_box;

GSNCCL_API int gsnccl_box_init(gsnccl_box* box, size_t size);

/* Cell (i, j, k) of a block, counted from its first own cell, is the entry
 * first + i * stride[0] + j * stride[1] + k * stride[2], counted from 0. */
typedef struct {
  int32_t grid[GSNCCL_MAX_DIMENSIONS];
  int32_t position[GSNCCL_MAX_DIMENSIONS]; /* by default as in MPI_Cart_create */
  int64_t offset[GSNCCL_MAX_DIMENSIONS];   /* of the first own cell, in the whole grid */
  int64_t extent[GSNCCL_MAX_DIMENSIONS];   /* cells, or nodes; may be 0; 1 beyond `dimensions` */
  int64_t stride[GSNCCL_MAX_DIMENSIONS];
  int64_t first;
  int64_t count;                        /* the array's entries, which are the plan's */
  int32_t below[GSNCCL_MAX_DIMENSIONS]; /* halo widths: the box's, or less near a bare end */
  int32_t above[GSNCCL_MAX_DIMENSIONS];
} gsnccl_block;

/* The block of any rank out of `ranks`. It needs no communicator. */
GSNCCL_API int gsnccl_box_query(const gsnccl_box* box, int32_t ranks, int32_t rank,
                                gsnccl_block* block, size_t size);

/* COLLECTIVE. A plan in which halo cells are ghosts of the cells that they stand for. All arrive in
 * one round. Its memory and set-up time grow with the blocks' surface, not their volume. */
GSNCCL_API int gsnccl_init_box(gsnccl_comm* comm, const gsnccl_box* box,
                               const gsnccl_plan_config* config, gsnccl_plan** plan);

/* ---- Exchanges ---- */

/* Component c of entry i is element data[c * component_stride + i * entry_stride]. Start from a
 * zeroed struct: 0 in an optional member means its default. */
typedef struct {
  void* data;               /* may be NULL if count is 0 */
  int64_t count;            /* entries; any beyond the plan's are never touched */
  int32_t type;             /* a gsnccl_type, perhaps with GSNCCL_WITH_SIGNS */
  int32_t components;       /* optional; default 1 */
  int64_t component_stride; /* default count; required with an entry_stride. Interleaved: 1 */
  int64_t entry_stride;     /* optional; default 1. Interleaved: components */
  int32_t memory;           /* optional; a gsnccl_memory, by default found from the pointer */
  int32_t element_size;     /* bytes; required for GSNCCL_BYTES, else optional */
  int64_t reserved[2];      /* must be 0 */
} gsnccl_field;

/* An exchange sends all its fields as one message per peer. The fields lie all in host or all in
 * device memory and do not overlap. Peers pass the same memory, types and component counts in the
 * same order; layouts may differ. On one communicator, ranks start exchanges in the same order
 * (graph launches included) and wait for them in any order. A rank without peers may skip one.
 *
 * On device memory, and without config.may_block, no call blocks the host or allocates, and all can
 * be captured in a CUDA graph, with a send, its wait and the recording of `deps` in one capture. A
 * plan starts with room for 24 bytes per entry, for gsnccl_apply and tag 0. The first exchange that
 * needs more allocates it and waits for the plan's peers, as gsnccl_reserve does. */

/* The whole exchange, in stream order. */
GSNCCL_API int gsnccl_apply(gsnccl_plan* plan, const gsnccl_field* fields, int nfields, int op,
                            void* stream);

/* Takes the outgoing values, after `stream`'s earlier work and the optional event `deps`, and
 * starts the transfer. It writes to no field. Until the wait, the caller may read every entry, and
 * write every entry except those that both go to another rank and get a folded result. */
GSNCCL_API int gsnccl_nbsend(gsnccl_plan* plan, const gsnccl_field* fields, int nfields, int op,
                             int tag, void* deps, void* stream);

/* Optional, before or after the send: the send itself makes the rank ready to receive. */
GSNCCL_API int gsnccl_nbrecv(gsnccl_plan* plan, int tag);

/* Finishes the exchange, after `stream`'s earlier work. Only now are rank-local groups and a rank's
 * messages to itself read. `op` repeats the send's operation, or names one that was left for later;
 * a direction, if given, must be the send's. */
GSNCCL_API int gsnccl_nbwait(gsnccl_plan* plan, int op, int tag, void* stream);

/* Polls, for a caller that must keep its own MPI traffic moving. *done is 1 if the tag's last
 * exchange has nothing left to wait for. Host memory: its messages have arrived. Device memory:
 * `stream` has drained. */
GSNCCL_API int gsnccl_test(gsnccl_plan* plan, int tag, void* stream, int* done);

/* Makes room on the device for exchanges on `tag` of up to `entry_bytes` per entry: the sum over
 * all components of their element size, each rounded up to 4. The plan's peers make the same call,
 * in its place in the order of exchanges. */
GSNCCL_API int gsnccl_reserve(gsnccl_plan* plan, int64_t entry_bytes, int tag);

/* ---- Transfers: exchanges from one array to another, on any plan but one from ids ---- */

/* Folds from[f] into to[f]; copy replaces. It leads from roots to leaves, or from the entries that
 * are sent to those that receive; with GSNCCL_TRANSPOSE, back. Entries of `to` that nothing reaches
 * keep their values. A pair has the same type and components, and any layouts.
 *
 * With a forest, the arrays need `roots` and `leaves` entries. With another plan, each needs those
 * up to the highest that is listed for it. If each to[f] is from[f] again, this is gsnccl_apply. */
GSNCCL_API int gsnccl_transfer(gsnccl_plan* plan, const gsnccl_field* from, const gsnccl_field* to,
                               int nfields, int op, void* stream);

/* The same, started as by gsnccl_nbsend and finished by gsnccl_nbwait. Values for other ranks are
 * read now. Only the wait reads the rest of `from`, and reads and writes `to`. */
GSNCCL_API int gsnccl_nbtransfer(gsnccl_plan* plan, const gsnccl_field* from,
                                 const gsnccl_field* to, int nfields, int op, int tag, void* deps,
                                 void* stream);

/* ---- Assembled vectors: one value per id, on the rank that gsnccl_plan_owner names ---- */

/* COLLECTIVE. Numbers the ids of a plan from ids, and builds the tables for the calls below. A
 * second call does nothing. gsnccl_reserve covers gathers and scatters from then on. */
GSNCCL_API int gsnccl_assemble(gsnccl_plan* plan);

typedef struct {
  int64_t owned;  /* ids that this rank owns; their indices come first */
  int64_t ghosts; /* ids that it holds and others own; their indices follow, by ascending owner */
  int64_t offset; /* ids that lower ranks own */
  int64_t total;  /* ids on all ranks */
} gsnccl_assembled_info;

GSNCCL_API int gsnccl_assembled_query(const gsnccl_plan* plan, gsnccl_assembled_info* info,
                                      size_t size);

/* Fills a host array with each entry's assembled index; index_base - 1 if it is left alone. */
GSNCCL_API int gsnccl_assembled_index(const gsnccl_plan* plan, int32_t* index);

/* COLLECTIVE. A ghost plan over the owned + ghosts assembled indices of `parent`. */
GSNCCL_API int gsnccl_init_assembled(const gsnccl_plan* parent, const gsnccl_plan_config* config,
                                     gsnccl_plan** plan);

/* These are exchanges that read from[f] and write to[f]. The two have the same type and components,
 * and any layouts. An assembled field needs `owned` entries, and no others of it are touched. A
 * gather and then a scatter in one direction write what gsnccl_apply would, bit for bit. */

/* Folds each id's contributing entries into its assembled value. */
GSNCCL_API int gsnccl_gather(gsnccl_plan* plan, const gsnccl_field* from, const gsnccl_field* to,
                             int nfields, int op, void* stream);

/* Copies each assembled value to its id's receiving entries. The operation is GSNCCL_COPY. */
GSNCCL_API int gsnccl_scatter(gsnccl_plan* plan, const gsnccl_field* from, const gsnccl_field* to,
                              int nfields, int op, void* stream);

/* The same, started as by gsnccl_nbsend and finished by gsnccl_nbwait, which alone writes `to`. In
 * `from`, the values of shared ids must be ready now and stay; the others, only at the wait. */
GSNCCL_API int gsnccl_nbgather(gsnccl_plan* plan, const gsnccl_field* from, const gsnccl_field* to,
                               int nfields, int op, int tag, void* deps, void* stream);
GSNCCL_API int gsnccl_nbscatter(gsnccl_plan* plan, const gsnccl_field* from, const gsnccl_field* to,
                                int nfields, int op, int tag, void* deps, void* stream);

/* ---- Dot products and reductions ----
 *
 * ALL ranks make these calls, each in its place in the order of exchanges, and get the same bits.
 * `result` lies where the fields do. On device memory it is written in stream order, and the calls
 * can be captured. A plan's first one waits for all ranks, and allocates. */

/* result[p] = x[p] . y[p] over all ranks and components, with each id counted once: at the entry
 * that gsnccl_plan_primary marks or, if all its copies are negative, at its owner's first. Of a box
 * only cells count, and of a forest that needs two arrays, the roots. A pair has one floating type
 * and the same components, and may overlap. Each product is rounded to f64, and added in f64. For
 * complex fields, this is the real part of the inner product. */
GSNCCL_API int gsnccl_dot(gsnccl_plan* plan, const gsnccl_field* x, const gsnccl_field* y,
                          int npairs, double* result, void* stream);

/* gsnccl_apply, and then result[f] = fields[f] . y[f], in one pass where that is quicker. It may
 * read y at any positive copy of an id, so those must be equal once the exchange is done. */
GSNCCL_API int gsnccl_apply_dot(gsnccl_plan* plan, const gsnccl_field* fields,
                                const gsnccl_field* y, int nfields, int op, double* result,
                                void* stream);

/* The same for the fields of a gsnccl_nbsend, in place of its gsnccl_nbwait. */
GSNCCL_API int gsnccl_nbwait_dot(gsnccl_plan* plan, const gsnccl_field* y, int nfields, int op,
                                 int tag, double* result, void* stream);

/* Replaces each of a few values, in host or device memory, with its fold over all ranks. `op` is
 * GSNCCL_ADD, GSNCCL_MIN or GSNCCL_MAX. */
GSNCCL_API int gsnccl_allreduce(gsnccl_plan* plan, double* values, int nvalues, int op,
                                void* stream);

/* ---- Debugging: these block the host, and copy whole fields to it ----
 *
 * Values are compared bit for bit. *found is the number of findings, and the first `room` of them
 * go to a host array, in ascending order. */

/* Finds this rank's ghosts that differ from their owner in any field: the entries that a copy would
 * change. It writes to no field. Peers make the same call, in its place in the order of exchanges.
 */
GSNCCL_API int gsnccl_check_ghosts(gsnccl_plan* plan, const gsnccl_field* fields, int nfields,
                                   int64_t* found, int64_t* entries, int64_t room, void* stream);

/* Local, with no exchange in flight. While on, the plan numbers its exchanges from 0 as they start,
 * and notes whether each changes anything. One that is captured in a graph counts as a change. */
GSNCCL_API int gsnccl_watch(gsnccl_plan* plan, int on);

/* COLLECTIVE, with no exchange in flight. Finds the watched exchanges that changed nothing on any
 * rank; no rank may have skipped one. Numbers then start from 0 again. */
GSNCCL_API int gsnccl_watch_report(gsnccl_plan* plan, int64_t* found, int64_t* exchanges,
                                   int64_t room);

#ifdef __cplusplus
}
#endif

#include "gsnccl_halo.h" /* NOLINT(misc-header-include-cycle): either may be included first */
#include "gsnccl_mesh.h"
#include "gsnccl_profile.h"

#endif
