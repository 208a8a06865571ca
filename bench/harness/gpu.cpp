#include "harness/gpu.hpp"

#include <algorithm>
#include <cstring>

#include "harness/cuda.hpp"
#include "harness/hosts.hpp"
#include "harness/world.hpp"

namespace bench {
namespace {

// By UUID, because a launcher may show each rank a different GPU as its device 0.
int ranks_using(const cudaUUID_t& uuid, MPI_Comm node) {
  int ranks = 0;
  MPI_Comm_size(node, &ranks);
  std::vector<cudaUUID_t> all(ranks);
  MPI_Allgather(&uuid, sizeof uuid, MPI_BYTE, all.data(), sizeof uuid, MPI_BYTE, node);
  return static_cast<int>(std::ranges::count_if(
      all, [&](const cudaUUID_t& other) { return std::memcmp(&other, &uuid, sizeof uuid) == 0; }));
}

}  // namespace

std::string Gpu::sharing() const {
  if (sharers == 1) return "a GPU per rank";
  return std::to_string(sharers) + " ranks share a GPU, " +
         (mps ? "under MPS: timings show launch and protocol cost, not NVLink or a network"
              : "without MPS: they take turns, so timings show only that");
}

std::optional<Gpu> select_gpu() {
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess) devices = 0;
  if (sum_over_ranks(devices == 0) > 0 || devices == 0) return std::nullopt;

  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, real_hosts().of_rank[world_rank()], 0, &node);
  int local_rank = 0;
  MPI_Comm_rank(node, &local_rank);
  BENCH_CUDA(cudaSetDevice(local_rank % devices));
  cudaDeviceProp properties{};
  BENCH_CUDA(cudaGetDeviceProperties(&properties, local_rank % devices));

  Gpu gpu{properties.name, static_cast<int>(max_over_ranks(ranks_using(properties.uuid, node)))};
  MPI_Comm_free(&node);
#if CUDART_VERSION >= 12030
  // An older driver does not know the attribute.
  int mps = 0;
  if (cudaDeviceGetAttribute(&mps, cudaDevAttrMpsEnabled, local_rank % devices) != cudaSuccess) {
    cudaGetLastError();
  }
  gpu.mps = mps != 0;
#endif
  return gpu;
}

Gpu require_gpu() {
  if (const std::optional<Gpu> gpu = select_gpu()) return *gpu;
  int devices = 0;
  const cudaError_t status = cudaGetDeviceCount(&devices);
  throw std::runtime_error(std::string("this needs a GPU on every rank, and ") +
                           (devices > 0 ? "another rank has none" : "CUDA finds none: ") +
                           (devices > 0 ? "" : cudaGetErrorString(status)));
}

}  // namespace bench
