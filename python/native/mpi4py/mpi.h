/* Stands in for mpi.h, so that the library's own MPI adapter runs on the MPI that mpi4py has
 * loaded, whichever that is. Functions and constants are variables, which load_mpi() fills in.
 * When capi/mpi.c needs another, add it to the lists below.
 *
 * A handle is an int in some MPIs and a pointer in others. On the little-endian machines that CUDA
 * serves, a uintptr_t passes for either, but not in an array. */
#ifndef GSNCCL_PYTHON_MPI_H
#define GSNCCL_PYTHON_MPI_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef uintptr_t MPI_Comm, MPI_Datatype, MPI_Errhandler, MPI_Request;

/* Each MPI has its own way to ignore a status, so we give it room for one. */
typedef struct {
  int64_t room[16];
} MPI_Status;
#define MPI_STATUS_IGNORE (&(MPI_Status){{0}})

typedef int MPI_Copy(MPI_Comm, int, void*, void*, void*, int*);
typedef int MPI_Delete(MPI_Comm, int, void*, void*);

enum { MPI_SUCCESS = 0 };

#define GSNCCL_MPI_HANDLES(X) \
  X(BYTE) X(COMM_NULL) X(COMM_SELF) X(COMM_WORLD) X(ERRORS_RETURN) X(REQUEST_NULL)
#define GSNCCL_MPI_NUMBERS(X) X(ERR_TRUNCATE) X(TAG_UB) X(THREAD_MULTIPLE)
#define GSNCCL_MPI_FUNCTIONS(X)                                              \
  X(Cancel, MPI_Request*)                                                    \
  X(Comm_create_keyval, MPI_Copy*, MPI_Delete*, int*, void*)                 \
  X(Comm_free, MPI_Comm*)                                                    \
  X(Comm_get_attr, MPI_Comm, int, void*, int*)                               \
  X(Comm_idup, MPI_Comm, MPI_Comm*, MPI_Request*)                            \
  X(Comm_rank, MPI_Comm, int*)                                               \
  X(Comm_set_attr, MPI_Comm, int, void*)                                     \
  X(Comm_set_errhandler, MPI_Comm, MPI_Errhandler)                           \
  X(Comm_size, MPI_Comm, int*)                                               \
  X(Comm_test_inter, MPI_Comm, int*)                                         \
  X(Error_class, int, int*)                                                  \
  X(Finalized, int*)                                                         \
  X(Get_library_version, char*, int*)                                        \
  X(Initialized, int*)                                                       \
  X(Irecv, void*, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request*)       \
  X(Isend, const void*, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request*) \
  X(Query_thread, int*)                                                      \
  X(Request_free, MPI_Request*)                                              \
  X(Test, MPI_Request*, int*, MPI_Status*)                                   \
  X(Wait, MPI_Request*, MPI_Status*)

#define GSNCCL_HANDLE(name) extern uintptr_t MPI_##name;
#define GSNCCL_NUMBER(name) extern int MPI_##name;
#define GSNCCL_FUNCTION(name, ...) extern int (*MPI_##name)(__VA_ARGS__);
GSNCCL_MPI_HANDLES(GSNCCL_HANDLE)
GSNCCL_MPI_NUMBERS(GSNCCL_NUMBER)
GSNCCL_MPI_FUNCTIONS(GSNCCL_FUNCTION)

#ifdef __cplusplus
}
#endif

#endif
