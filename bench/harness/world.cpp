#include "harness/world.hpp"

#include <chrono>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <iostream>
#include <string>
#include <thread>

namespace bench {
namespace {

using namespace std::chrono_literals;

// Whether the other ranks get here too, and are not waiting for this one somewhere else.
bool all_ranks_join(MPI_Comm failed) {
  MPI_Request barrier = MPI_REQUEST_NULL;
  MPI_Ibarrier(failed, &barrier);
  const auto deadline = std::chrono::steady_clock::now() + 3s;
  int done = 0;
  while (done == 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(1ms);
    MPI_Test(&barrier, &done, MPI_STATUS_IGNORE);
  }
  return done != 0;
}

// MPICH's blocking form moves a few kilobytes at a time with all ranks in lockstep. With more ranks
// than cores, that takes minutes for a large mesh.
void reduce_array(void* values, size_t count, MPI_Datatype type, MPI_Op op) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, values, static_cast<int>(count), type, op, MPI_COMM_WORLD, &request);
  for (int done = 0; done == 0; std::this_thread::yield()) {
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  }
}

}  // namespace

int world_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

int world_size() {
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  return size;
}

bool mpi_takes_threads() {
  int level = 0;
  MPI_Query_thread(&level);
  return level == MPI_THREAD_MULTIPLE;
}

int64_t sum_over_ranks(int64_t value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
  return value;
}

double max_over_ranks(double value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return value;
}

void reduce_over_ranks(std::span<int32_t> values, MPI_Op op) {
  reduce_array(values.data(), values.size(), MPI_INT32_T, op);
}

void reduce_over_ranks(std::span<uint64_t> values, MPI_Op op) {
  reduce_array(values.data(), values.size(), MPI_UINT64_T, op);
}

int run_ranks(int& argc, char**& argv, const std::function<int()>& body) {
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm failed = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &failed);
  int status = EXIT_FAILURE;
  try {
    status = body();
  } catch (const std::exception& error) {
    const std::string program = std::filesystem::path(argv[0]).filename();
    if (!all_ranks_join(failed)) {
      std::cerr << program + ", rank " + std::to_string(world_rank()) + ": " + error.what() + '\n';
      MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
    if (world_rank() == 0) std::cerr << program + ": " + error.what() + '\n';
  }
  MPI_Comm_free(&failed);
  MPI_Finalize();
  return status;
}

}  // namespace bench
