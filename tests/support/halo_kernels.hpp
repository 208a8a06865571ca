// Users' kernels that take ghosts, count the wrong ones, and give the next values.
#pragma once

#include <cuda_runtime_api.h>
#include <gsnccl_halo.h>

#include "random.hpp"

namespace test::kernels {

// An entry on some rank.
constexpr int64_t label_of(int rank, int entry) { return int64_t{rank} << 32 | entry; }

// An entry's value in a step, cut to each lane's size. In every third step, many look like an
// empty word, like half of one, or like a failure. A kernel reads those in a slower way.
constexpr uint64_t value_of(int64_t label, uint64_t step) {
  const uint64_t bits = hash(step, label);
  switch (step % 3 == 1 ? bits >> 60 : 4) {
    case 0:
      return 0xf5f5f5f5f5f5f5f5;
    case 1:
      return ~uint64_t{0};
    case 2:
      return bits >> 32 | 0xf5f5f5f500000000;
    case 3:
      return bits << 32 | 0xf5f5f5f5;
    default:
      return bits;
  }
}

// The four lanes of the tests' halos.
struct Lanes {
  uint64_t* wide;
  uint32_t* word;
  uint16_t* half;
  uint8_t* byte;
};

struct HaloStep {
  Lanes lanes;             // entries that are no ghosts keep the values of step 0
  const int64_t* origins;  // per entry that is taken: the label of its source, or -1
  int rank;
  int given, taken;  // entries
  uint64_t step;
  uint64_t* replayed;  // steps of graphs, which are added to `step`
  unsigned long long* wrong;

  bool in_bulk = false;        // by `stencil`, and with one give
  bool all_first = false;      // or else by `take_all`, and then from the arrays
  int delay_microseconds = 0;  // in one block, before it gives
  int left_out = -1;           // an entry that is not given
  int last_lane = 3;
};

cudaError_t load_halo_kernels();
cudaError_t step_entries(const gsnccl_view& view, const HaloStep& step, int threads,
                         cudaStream_t stream);
cudaError_t step_box(const gsnccl_view& view, const HaloStep& step, const gsnccl_block& block,
                     dim3 threads, cudaStream_t stream);
cudaError_t count_steps(uint64_t* replayed, uint64_t steps, cudaStream_t stream);

}  // namespace test::kernels
