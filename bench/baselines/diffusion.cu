#include "baselines/diffusion.hpp"
#include "harness/launch.cuh"

namespace bench {
namespace {

constexpr int kThreads = 256;

__host__ __device__ void diffuse_cell(unsigned cell, unsigned side, Cells cells, const double* u,
                                      double* next) {
  const unsigned x = cell / side / side, y = cell / side % side, z = cell % side;
  const auto at_end = [side](unsigned i) { return i == 0 || i == side - 1; };
  const bool on_rim = at_end(x) || at_end(y) || at_end(z);
  if (cells == (on_rim ? Cells::kInterior : Cells::kRim)) return;
  const unsigned row = side + 2, plane = row * row, at = (x + 1) * plane + (y + 1) * row + z + 1;
  const double around =
      u[at - plane] + u[at + plane] + u[at - row] + u[at + row] + u[at - 1] + u[at + 1];
  next[at] = u[at] + (around - 6 * u[at]) / 8;
}

// A thread updates one cell.
__global__ void diffuse_kernel(unsigned side, Cells cells, const double* __restrict__ u,
                               double* __restrict__ next) {
  const unsigned cell = thread_index();
  if (cell < side * side * side) diffuse_cell(cell, side, cells, u, next);
}

}  // namespace

Call diffuse(int side, Cells cells, void* one, void* other) {
  const unsigned count = side * side * side;
  return [=](const gsnccl_field& field, cudaStream_t stream) {
    const auto* u = static_cast<const double*>(field.data);
    auto* next = static_cast<double*>(field.data == one ? other : one);
    if (field.memory == GSNCCL_MEMORY_HOST) {
      for (unsigned cell = 0; cell < count; ++cell) diffuse_cell(cell, side, cells, u, next);
    } else {
      launch(diffuse_kernel, blocks_for(count, kThreads), kThreads, stream, side, cells, u, next);
    }
  };
}

}  // namespace bench
