#include <gsnccl_device.cuh>

#include "baselines/stencils.hpp"
#include "harness/launch.cuh"
#include "mesh/hash.hpp"

namespace bench {
namespace {

using gsnccl::device::Box;
using gsnccl::device::Halo;

constexpr int kThreads = 256;

// Stands in for a Box or a Halo, in a kernel that has no view.
struct NoHalo {
  struct View {};

  __device__ explicit NoHalo(View) {}
  template <class... Arguments>
  __device__ void give(Arguments...) const {}
};

// A block has a part of one plane, and a thread one cell.
struct Point {
  int i, j, k;

  __device__ Point()
      : i(blockIdx.z),
        j(blockIdx.y * blockDim.y + threadIdx.y),
        k(blockIdx.x * blockDim.x + threadIdx.x) {}
  __device__ bool is_outside(const OwnCells& cells) const {
    return j >= cells.extent[1] || k >= cells.extent[2];
  }
  __device__ int entry(const OwnCells& cells) const {
    return cells.first + i * cells.stride[0] + j * cells.stride[1] + k;
  }
};

// body(take), with ghosts from the halo or from the arrays.
template <bool kTakes, class Ghosts, class Body>
__device__ auto around(const Ghosts& box, const OwnCells& cells, Point p, const Body& body) {
  if constexpr (kTakes) {
    return box.stencil(p.i, p.j, p.k, body);
  } else {
    return body([&](const double* u, int di, int dj, int dk, int) {
      return u[p.entry(cells) + di * cells.stride[0] + dj * cells.stride[1] + dk];
    });
  }
}

template <class Ghosts, class View, bool kTakes>
__global__ void __launch_bounds__(kThreads, 8)
    star_kernel(View view, OwnCells cells, const double* __restrict__ u,
                double* __restrict__ next) {
  const Ghosts box(view);
  const Point p;
  if (p.is_outside(cells)) return;
  const double value = around<kTakes>(box, cells, p, [&](auto take) {
    return (take(u, 0, 0, -1, 0) + take(u, 0, 0, 1, 0) + take(u, 0, -1, 0, 0) +
            take(u, 0, 1, 0, 0) + take(u, -1, 0, 0, 0) + take(u, 1, 0, 0, 0) +
            2 * take(u, 0, 0, 0, 0)) /
           8;
  });
  next[p.entry(cells)] = value;
  box.give(p.i, p.j, p.k, value);
}

template <class Ghosts>
__device__ void average(const Ghosts& box, const OwnCells& cells, int64_t count, const double* u,
                        double* next) {
  const Point p;
  if (p.is_outside(cells)) return;
  double3 sum{};
#pragma unroll
  for (int row = 0; row < 9; ++row) {
#pragma unroll
    for (int dk = -2; dk <= 2; dk += 2) {
      const int di = row / 3 * 2 - 2, dj = row % 3 * 2 - 2;
      const int other = p.entry(cells) + di * cells.stride[0] + dj * cells.stride[1] + dk;
      sum.x += u[other];
      sum.y += (u + count)[other];
      sum.z += (u + 2 * count)[other];
    }
  }
  const double3 mean{sum.x * (1.0 / 27), sum.y * (1.0 / 27), sum.z * (1.0 / 27)};
  next[p.entry(cells)] = mean.x;
  next[count + p.entry(cells)] = mean.y;
  next[2 * count + p.entry(cells)] = mean.z;
  box.give(p.i, p.j, p.k, mean.x, mean.y, mean.z);
}

template <class Ghosts, class View>
__global__ void __launch_bounds__(kThreads, 6)
    wide_kernel(View view, OwnCells cells, int64_t count, const double* __restrict__ u,
                double* __restrict__ next) {
  average(Ghosts(view), cells, count, u, next);
}

__global__ void __launch_bounds__(kThreads, 5)
    taking_wide_kernel(gsnccl_view view, OwnCells cells, int64_t count, double* u,
                       double* __restrict__ next) {
  const Box box(view);
  box.take_all(u, u + count, u + 2 * count);
  average(box, cells, count, u, next);
}

struct State {
  double dye;
  int32_t distance;
};

template <class Ghosts, class View, bool kTakes>
__global__ void __launch_bounds__(kThreads, 8)
    cells_kernel(View view, int owned, const int32_t* __restrict__ neighbours,
                 const double* __restrict__ dye, const int32_t* __restrict__ distance,
                 double* __restrict__ next_dye, int32_t* __restrict__ next_distance) {
  const Ghosts halo(view);
  const int own = static_cast<int>(thread_index());
  if (own >= owned) return;
  const auto body = [&](auto take, int cell) {
    double flux = 0;
    int32_t least = distance[cell];
#pragma unroll
    for (int e = 0; e < 3; ++e) {
      const int32_t other = neighbours[3 * cell + e];
      flux += take(dye, other, 0) - dye[cell];
      const int32_t theirs = take(distance, other, 1);
      if (theirs < least) least = theirs + 1;
    }
    return State{dye[cell] + flux / 4, least};
  };
  State state{};
  if constexpr (kTakes) {
    state = halo.stencil(own, body);
  } else {
    state = body([](auto* array, int entry, int) { return array[entry]; }, own);
  }
  next_dye[own] = state.dye;
  next_distance[own] = state.distance;
  halo.give(own, state.dye, state.distance);
}

__global__ void noise_kernel(gsnccl_field field, int rank) {
  const unsigned i = thread_index();
  if (i >= field.count * field.components) return;
  const auto value = static_cast<int32_t>(noise(rank, i) % 1'000'000);
  if (field.type == GSNCCL_F64) {
    static_cast<double*>(field.data)[i] = value;
  } else {
    static_cast<int32_t*>(field.data)[i] = value;
  }
}

// A thread adds up some cells, a grid's width apart.
__global__ void checksum_kernel(gsnccl_field field, OwnCells cells, unsigned long long* total) {
  const int rows = cells.extent[1], row = cells.extent[2];
  uint64_t sum = 0;
  for (int n = static_cast<int>(thread_index()); n < cells.extent[0] * rows * row;
       n += static_cast<int>(gridDim.x * blockDim.x)) {
    int64_t at =
        cells.first + n / row / rows * cells.stride[0] + n / row % rows * cells.stride[1] + n % row;
    for (int c = 0; c < field.components; ++c, at += field.count) {
      sum += scramble(at + (field.type == GSNCCL_F64 ? static_cast<uint64_t*>(field.data)[at]
                                                     : static_cast<uint32_t*>(field.data)[at]));
    }
  }
  atomicAdd(total, sum);
}

template <class... Parameters, class... Arguments>
void on_tiles(void (*kernel)(Parameters...), const StencilStep& step, Arguments... arguments) {
  const int* extent = step.cells.extent;
  const int row = extent[2] > 16 ? 32 : 16;
  const dim3 threads(row, kThreads / row);
  const dim3 blocks(blocks_for(extent[2], threads.x), blocks_for(extent[1], threads.y), extent[0]);
  kernel<<<blocks, threads, 0, step.stream>>>(arguments...);
  check_cuda(cudaGetLastError(), "a kernel launch");
}

double* doubles(const gsnccl_field* field) { return static_cast<double*>(field->data); }
int32_t* integers(const gsnccl_field* field) { return static_cast<int32_t*>(field->data); }

}  // namespace

void step_star(const StencilStep& step) {
  const auto run = [&](auto kernel, auto view) {
    on_tiles(kernel, step, view, step.cells, doubles(step.now), doubles(step.next));
  };
  if (step.view == nullptr) return run(star_kernel<NoHalo, NoHalo::View, false>, NoHalo::View{});
  run(step.takes ? star_kernel<Box, gsnccl_view, true> : star_kernel<Box, gsnccl_view, false>,
      *step.view);
}

void step_wide(const StencilStep& step) {
  const auto run = [&](auto kernel, auto view) {
    on_tiles(kernel, step, view, step.cells, step.now->count, doubles(step.now),
             doubles(step.next));
  };
  if (step.view == nullptr) return run(wide_kernel<NoHalo, NoHalo::View>, NoHalo::View{});
  if (step.takes) return run(taking_wide_kernel, *step.view);
  run(wide_kernel<Box, gsnccl_view>, *step.view);
}

void step_cells(const StencilStep& step) {
  const int owned = step.cells.extent[2];
  const auto run = [&](auto kernel, auto view) {
    launch(kernel, blocks_for(owned, kThreads), kThreads, step.stream, view, owned, step.neighbours,
           doubles(step.now), integers(step.now + 1), doubles(step.next), integers(step.next + 1));
  };
  if (step.view == nullptr) return run(cells_kernel<NoHalo, NoHalo::View, false>, NoHalo::View{});
  run(step.takes ? cells_kernel<Halo, gsnccl_view, true> : cells_kernel<Halo, gsnccl_view, false>,
      *step.view);
}

void fill_with_noise(const gsnccl_field& field, int rank, cudaStream_t stream) {
  launch(noise_kernel, blocks_for(field.count * field.components, kThreads), kThreads, stream,
         field, rank);
}

uint64_t checksum_of(const gsnccl_field& field, const OwnCells& cells, cudaStream_t stream) {
  const DeviceArray<unsigned long long> total(1);
  BENCH_CUDA(cudaMemsetAsync(total.data(), 0, sizeof(uint64_t), stream));
  launch(checksum_kernel, 256, kThreads, stream, field, cells, total.data());
  return total.download(stream)[0];
}

}  // namespace bench
