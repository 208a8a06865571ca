// The heat equation on a 3D grid, in two forms. In one, each step updates a block's interior while
// its halos travel. In the other, a step is one kernel, which gives and takes the halos itself.
#include <gsnccl_device.cuh>
#include <utility>

#include "compare.cuh"

namespace {

constexpr int kSteps = 40;

struct Cell {
  int64_t entry;
  int64_t number;  // in the whole grid
  bool on_rim;     // next to a halo
};

struct Block {
  gsnccl_box box;
  gsnccl_block block;

  int64_t cells() const { return block.extent[0] * block.extent[1] * block.extent[2]; }

  __host__ __device__ Cell operator[](int64_t i) const {
    Cell cell{block.first, 0, false};
    for (int a = 2; a >= 0; i /= block.extent[a--]) {
      const int64_t at = i % block.extent[a];
      cell.entry += at * block.stride[a];
      cell.number = cell.number * box.extent[a] + block.offset[a] + at;
      cell.on_rim |= at == 0 || at == block.extent[a] - 1;
    }
    return cell;
  }
};

// at(a, step) is the value that lies `step` cells away along the axis a.
template <class At>
__host__ __device__ double diffused(const At& at) {
  double flux = 0;
  for (int a = 0; a < 3; ++a) flux += at(a, -1) + at(a, 1) - 2 * at(a, 0);
  return at(0, 0) + flux / 8;
}

struct Diffuse {
  Block cells;
  bool rim;
  const double* u;
  double* next;

  __host__ __device__ void operator()(int64_t i) const {
    const Cell cell = cells[i];
    if (cell.on_rim != rim) return;
    next[cell.entry] =
        diffused([&](int a, int step) { return u[cell.entry + step * cells.block.stride[a]]; });
  }
};

// A thread updates one cell.
__global__ void diffuse_kernel(gsnccl_view view, gsnccl_block block, const double* u,
                               double* next) {
  const gsnccl::device::Box box(view);
  const int i = blockIdx.z;
  const int j = blockIdx.y * blockDim.y + threadIdx.y;
  const int k = blockIdx.x * blockDim.x + threadIdx.x;
  if (j >= block.extent[1] || k >= block.extent[2]) return;
  const double value = box.stencil(i, j, k, [&](auto take) {
    return diffused([&](int a, int step) {
      return take(u, a == 0 ? step : 0, a == 1 ? step : 0, a == 2 ? step : 0);
    });
  });
  next[block.first + i * block.stride[0] + j * block.stride[1] + k] = value;
  box.give(i, j, k, value);
}

template <bool kInKernel>
uint64_t solve(const gsnccl::Comm& comm, int rank, int ranks) {
  // Periodic along two axes. Halos beyond the ends of the last stay 0, which makes cold walls.
  gsnccl_box box = gsnccl::box();
  box.dimensions = 3;
  for (int a = 0; a < 3; ++a) {
    box.extent[a] = 37 - 4 * a;
    box.below[a] = box.above[a] = 1;
    box.periodic[a] = a < 2 ? 1 : 0;
  }
  const Block cells{box, gsnccl::block(box, ranks, rank)};
  const gsnccl::Plan plan = comm.plan_box(box);

  std::vector<double> start(cells.block.count);
  for (int64_t i = 0; i < cells.cells(); ++i) start[cells[i].entry] = cells[i].number % 97 / 97.0;
  Array<double> even(start), odd(start);
  Array<double>*u = &even, *next = &odd;

  if (kInKernel) {
    const gsnccl::Halo halo = plan.halo(*u);
    const dim3 threads(32, 4);
    const int64_t* extent = cells.block.extent;
    const dim3 blocks((extent[2] + 31) / 32, (extent[1] + 3) / 4, extent[0]);
    halo.give(*u);
    for (int step = 0; step < kSteps; ++step, std::swap(u, next)) {
      diffuse_kernel<<<blocks, threads>>>(halo.step(), cells.block, u->data(), next->data());
      check_cuda(cudaGetLastError());
    }
  } else {
    for (int step = 0; step < kSteps; ++step, std::swap(u, next)) {
      plan.nbsend(*u, GSNCCL_COPY);
      loop(cells.cells(), Diffuse{cells, false, u->data(), next->data()});
      plan.nbwait(GSNCCL_COPY);
      loop(cells.cells(), Diffuse{cells, true, u->data(), next->data()});
    }
  }

  const std::vector<double>& result = u->download();
  uint64_t sum = 0;
  for (int64_t i = 0; i < cells.cells(); ++i) {
    sum += checksum(cells[i].number, result[cells[i].entry]);
  }
  return sum;
}

}  // namespace

int main(int argc, char** argv) { return compare_runs(argc, argv, solve<false>, solve<true>); }
