// A main program that compares a solver's run on all ranks with its run on one.
#pragma once

#include <cstdio>
#include <cstring>
#include <gsnccl.hpp>

#include "anywhere.cuh"

// One cell's share of a checksum. The shares are added up, in any order.
inline uint64_t checksum(int64_t cell, double value) {
  uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  bits = (bits + cell) * 0x9e3779b97f4a7c15;
  return bits ^ bits >> 29;
}

// Returns the checksum of the rank's own cells.
using Solver = uint64_t (*)(const gsnccl::Comm& comm, int rank, int ranks);

// `in_kernel` is a second form of the solver, for GPUs alone, which must give the same bits too.
inline int compare_runs(int argc, char** argv, Solver solve, Solver in_kernel = nullptr) {
  int rank = 0, ranks = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  select_gpu(rank);

  gsnccl::Comm comm(MPI_COMM_WORLD);
  on_gpu = comm.info().device >= 0;
  const int forms = on_gpu && in_kernel != nullptr ? 2 : 1;
  uint64_t together[2] = {solve(comm, rank, ranks), forms == 2 ? in_kernel(comm, rank, ranks) : 0};
  comm.close();
  MPI_Allreduce(MPI_IN_PLACE, together, forms, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);

  bool same = true;
  if (rank == 0) {
    const uint64_t alone = solve(gsnccl::Comm(), 0, 1);
    for (int form = 0; form < forms; ++form) {
      same = same && together[form] == alone;
      std::printf("%d ranks, %s memory%s: checksum %016llx, %s on one rank\n", ranks,
                  on_gpu ? "device" : "host", form == 1 ? ", from the kernel" : "",
                  static_cast<unsigned long long>(together[form]),
                  together[form] == alone ? "the same as" : "NOT the same as");
    }
  }
  MPI_Finalize();
  return same ? 0 : 1;
}
