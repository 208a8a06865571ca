// The ranks of MPI_COMM_WORLD. MPI ends the job on an error, so its calls go unchecked.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <functional>
#include <span>

namespace bench {

int world_rank();
int world_size();

// Whether MPI gave MPI_THREAD_MULTIPLE, which the relay's thread needs.
bool mpi_takes_threads();

// These are collective.
int64_t sum_over_ranks(int64_t value);
double max_over_ranks(double value);
void reduce_over_ranks(std::span<int32_t> values, MPI_Op op);
void reduce_over_ranks(std::span<uint64_t> values, MPI_Op op);

// Runs a program's body inside MPI and returns its exit status. An exception ends all ranks, and is
// printed only once if they all have one.
int run_ranks(int& argc, char**& argv, const std::function<int()>& body);

}  // namespace bench
