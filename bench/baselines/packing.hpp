// The two ends of an exchange of f64 values, for designs that move the messages themselves.
#pragma once

#include "baselines/rows.hpp"
#include "harness/field.hpp"

namespace bench {

struct Packing {
  using Step = std::function<void(double* data, double* box, cudaStream_t)>;

  Halo halo;
  Step pack, unpack;
};

// Each step is one kernel. A box may lie in pinned memory.
Packing copy_packing(const Halo& halo);

// The same for an addition, of the shared rows only.
Packing sum_packing(const SplitRows& rows);

// Loops, for a field in host memory.
Packing host_packing(const Halo& halo);

}  // namespace bench
