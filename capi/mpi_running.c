#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier,cert-dcl*): for dladdr */
#include "mpi_running.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "gsnccl_mpi.h"

/* There are three kinds of MPI, whose handles differ: MPICH's, Open MPI's and the standard ABI of
 * MPI 5. We trust an MPI that is none of them. */
static const char standard_abi[] = "MPI's standard ABI";
#if MPI_ABI_VERSION > 0
static const char* const built_for = standard_abi;
static const char* const other_kind[] = {"MPICH",    "MVAPICH",      "Intel(R) MPI",
                                         "Open MPI", "Spectrum MPI", NULL};
#elif defined(OPEN_MPI)
static const char* const built_for = "Open MPI";
static const char* const other_kind[] = {"MPICH", "MVAPICH", "Intel(R) MPI", NULL};
#elif defined(MPICH_VERSION)
static const char* const built_for = "MPICH";
static const char* const other_kind[] = {"Open MPI", "Spectrum MPI", NULL};
#else
static const char* const built_for = "another MPI";
static const char* const other_kind[] = {NULL};
#endif

/* MPICH's MPI_MAX_LIBRARY_VERSION_STRING. Ours may be less than what the running MPI writes. */
enum { LONGEST_VERSION = 8192 };

/* An MPI gives the same version through its own ABI and the standard one, but the standard fixes
 * the name of the library. Profilers stand in for MPI's functions, and not for PMPI's. */
static int runs_standard_abi(void) {
  Dl_info library;
  return dladdr(dlsym(RTLD_DEFAULT, "PMPI_Initialized"), &library) &&
         strstr(basename(library.dli_fname), "mpi_abi") != NULL;
}

/* The kind of the program's MPI, if it is not ours. */
static const char* foreign_kind(void) {
  if (runs_standard_abi()) return built_for == standard_abi ? NULL : standard_abi;
  char version[LONGEST_VERSION + MPI_MAX_LIBRARY_VERSION_STRING] = "";
  int length = 0;
  MPI_Get_library_version(version, &length);
  version[strcspn(version, "\n,")] = '\0';
  const char* const* name = other_kind;
  while (*name != NULL && strstr(version, *name) == NULL) ++name;
  return *name;
}

static int check_kind(void) {
  const char* kind = foreign_kind();
  if (kind == NULL) return GSNCCL_SUCCESS;
  char message[256];
  (void)snprintf(message, sizeof message,
                 "libgsnccl_mpi.so was built for %s, but the program runs %s: rebuild it with "
                 "the program's mpicc",
                 built_for, kind);
  return gsnccl_report(GSNCCL_ERROR_MESSAGING, message);
}

int gsnccl_check_mpi_running(void) {
  const int status = check_kind();
  if (status != GSNCCL_SUCCESS) return status;
  int initialized = 0;
  int finalized = 0;
  MPI_Initialized(&initialized);
  MPI_Finalized(&finalized);
  return initialized && !finalized
             ? GSNCCL_SUCCESS
             : gsnccl_report(GSNCCL_ERROR_STATE, "MPI is not running: call MPI_Init first");
}
