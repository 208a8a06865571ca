// The entry points as a program that was compiled with gslib's headers sees them.
#pragma once

#include <mpi.h>

struct gs_data;
struct comm {
  unsigned id, np;
  MPI_Comm c;
};

enum { gs_double, gs_float, gs_int, gs_long, gs_long_long };
enum { gs_add, gs_mul, gs_min, gs_max, gs_bpr };
enum { gs_auto, gs_pairwise, gs_crystal_router, gs_all_reduce };

extern "C" {
gs_data* gslib_gs_setup(const long long* id, unsigned n, const comm*, int unique, int method,
                        int verbose);
void gslib_gs_unique(long long* id, unsigned n, const comm*);
void gslib_gs_free(gs_data*);
void gslib_gs(void* u, int dom, int op, unsigned transpose, gs_data*, void* buffer);
void gslib_gs_vec(void* u, unsigned vn, int dom, int op, unsigned transpose, gs_data*,
                  void* buffer);
void gslib_gs_many(void* const* u, unsigned vn, int dom, int op, unsigned transpose, gs_data*,
                   void* buffer);
void gslib_igs(void* u, int dom, int op, unsigned transpose, gs_data*, void* buffer, int* handle);
void gslib_igs_vec(void* u, unsigned vn, int dom, int op, unsigned transpose, gs_data*,
                   void* buffer, int* handle);
void gslib_igs_many(void* const* u, unsigned vn, int dom, int op, unsigned transpose, gs_data*,
                    void* buffer, int* handle);
void gslib_gs_wait(int handle);
void gslib_pw_data_nmsg(gs_data*, int* n);
void gslib_pw_data_size(gs_data*, int* n);
gs_data* gslib_gs_hf2c(int handle);

void fgslib_gs_setup_(int* handle, const long long* id, const int& n, const int& comm,
                      const int& np);
void fgslib_gs_op_(const int& handle, void* u, const int& dom, const int& op, const int& transpose);
void fgslib_gs_op_many_(const int& handle, void*, void*, void*, void*, void*, void*, const int& n,
                        const int& dom, const int& op, const int& transpose);
void fgslib_gs_free_(const int& handle);
}

inline comm comm_of(MPI_Comm mpi) {
  int rank = 0, ranks = 0;
  MPI_Comm_rank(mpi, &rank);
  MPI_Comm_size(mpi, &ranks);
  return {static_cast<unsigned>(rank), static_cast<unsigned>(ranks), mpi};
}
