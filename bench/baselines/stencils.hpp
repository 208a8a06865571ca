// Solvers' kernels. Each is written once, and gives and takes its halo if it has a view.
#pragma once

#include <cuda_runtime_api.h>
#include <gsnccl_halo.h>

namespace bench {

// A rank's own cells in its arrays: a box whose last axis is the fastest.
struct OwnCells {
  int first;
  int extent[3];  // NOLINT(modernize-avoid-c-arrays): device code
  int stride[2];  // NOLINT(modernize-avoid-c-arrays)
};

// What one step reads and writes. `view` may be null.
struct StencilStep {
  const gsnccl_view* view;
  OwnCells cells;
  const gsnccl_field* now;
  const gsnccl_field* next;
  const int32_t* neighbours;
  cudaStream_t stream;
  bool takes;  // otherwise the arrays have their ghosts already
};

// Seven points, on one f64.
void step_star(const StencilStep& step);

// 27 points that lie two apart, on three components of f64.
void step_wide(const StencilStep& step);

// Triangles with three neighbours each, an f64 and an i32, as in examples/cells.cu.
void step_cells(const StencilStep& step);

// For fields of f64 or i32, with their components outermost.
void fill_with_noise(const gsnccl_field& field, int rank, cudaStream_t stream);
uint64_t checksum_of(const gsnccl_field& field, const OwnCells& cells, cudaStream_t stream);

}  // namespace bench
