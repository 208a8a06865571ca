#include <algorithm>
#include <gsnccl_device.cuh>

#include "halo_kernels.hpp"

namespace test::kernels {
namespace {

using gsnccl::device::Box;
using gsnccl::device::Halo;

__device__ uint64_t number_of(const HaloStep& step) { return step.step + *step.replayed; }

// take(array, lane) gives the entry's value.
template <class Take>
__device__ bool is_wrong(const HaloStep& step, int entry, const Take& take) {
  const int64_t origin = step.origins[entry];
  const uint64_t right =
      origin >= 0 ? value_of(origin, number_of(step)) : value_of(label_of(step.rank, entry), 0);
  const Lanes& lanes = step.lanes;
  return take(lanes.wide, 0) != right || take(lanes.word, 1) != static_cast<uint32_t>(right) ||
         take(lanes.half, 2) != static_cast<uint16_t>(right) ||
         take(lanes.byte, 3) != static_cast<uint8_t>(right);
}

template <class Ghosts>
__device__ void take_all(const Ghosts& ghosts, const Lanes& lanes) {
  ghosts.take_all(lanes.wide, lanes.word, lanes.half, lanes.byte);
}

// `where` is the entry, or its coordinates.
template <class Ghosts, class... Where>
__device__ void give_next(const HaloStep& step, int entry, const Ghosts& ghosts, Where... where) {
  if (step.delay_microseconds > 0 && blockIdx.x == hash(number_of(step), 0) % gridDim.x) {
    const uint64_t end = gsnccl::protocol::nanoseconds() + uint64_t{1000} * step.delay_microseconds;
    while (gsnccl::protocol::nanoseconds() < end) __nanosleep(200);
  }
  if (entry == step.left_out) return;
  const uint64_t value = value_of(label_of(step.rank, entry), number_of(step) + 1);
  const auto word = static_cast<uint32_t>(value);
  const auto half = static_cast<uint16_t>(value);
  const auto byte = static_cast<uint8_t>(value);
  if (step.in_bulk) return ghosts.give(where..., value, word, half, byte);
  ghosts.give_lane(where..., step.last_lane, byte);
  ghosts.give_lane(where..., 2, half);
  ghosts.give(where..., value, word);
}

// A thread takes two entries, so that each ghost has two takers, and gives one.
__global__ void entries_kernel(gsnccl_view view, HaloStep step) {
  const Halo halo(view);
  if (step.all_first) take_all(halo, step.lanes);
  const int own = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  for (int turn = 0; turn < 2 && own < step.taken; ++turn) {
    const int entry = turn == 0 ? own : step.taken - 1 - own;
    const auto check = [&](const auto& take, int) {
      return is_wrong(step, entry, [&](auto* array, int lane) { return take(array, entry, lane); });
    };
    const auto take = [&](auto* array, int at, int lane) {
      return step.all_first ? array[at] : halo.take(array, at, lane);
    };
    if (step.in_bulk ? halo.stencil(own, check) : check(take, own)) atomicAdd(step.wrong, 1);
  }
  // Either way must do, since a give of any other entry is harmless.
  if (own < step.given && (step.in_bulk || halo.on_boundary(own))) give_next(step, own, halo, own);
}

// A thread takes all that lies within the halo's widths of its cell, and gives that cell.
__global__ void __launch_bounds__(256)
    box_kernel(gsnccl_view view, HaloStep step, gsnccl_block block) {
  const Box box(view);
  const int3 own =
      make_int3(blockIdx.z * blockDim.z + threadIdx.z, blockIdx.y * blockDim.y + threadIdx.y,
                blockIdx.x * blockDim.x + threadIdx.x);
  if (step.all_first) take_all(box, step.lanes);
  if (own.x >= block.extent[0] || own.y >= block.extent[1] || own.z >= block.extent[2]) return;
  const auto entry_of = [&](int i, int j, int k) {
    return static_cast<int>(block.first + i * block.stride[0] + j * block.stride[1] +
                            k * block.stride[2]);
  };
  // take(array, di, dj, dk, lane)
  const auto count_wrong = [&](const auto& take) {
    int wrong = 0;
    for (int i = -block.below[0]; i <= block.above[0]; ++i) {
      for (int j = -block.below[1]; j <= block.above[1]; ++j) {
        for (int k = -block.below[2]; k <= block.above[2]; ++k) {
          wrong += is_wrong(step, entry_of(own.x + i, own.y + j, own.z + k),
                            [&](auto* array, int lane) { return take(array, i, j, k, lane); });
        }
      }
    }
    return wrong;
  };
  const auto one_by_one = [&](auto* array, int i, int j, int k, int lane) {
    return !step.all_first && box.on_boundary(own.x, own.y, own.z)
               ? box.take(array, own.x + i, own.y + j, own.z + k, lane)
               : array[entry_of(own.x + i, own.y + j, own.z + k)];
  };
  const bool is_owned = step.origins[entry_of(own.x, own.y, own.z)] < 0;
  const int wrong = step.in_bulk && is_owned ? box.stencil(own.x, own.y, own.z, count_wrong)
                                             : count_wrong(one_by_one);
  if (wrong > 0) atomicAdd(step.wrong, wrong);
  give_next(step, entry_of(own.x, own.y, own.z), box, own.x, own.y, own.z);
}

__global__ void count_kernel(uint64_t* replayed, uint64_t steps) { *replayed += steps; }

// Even a rank without entries takes part in a step.
unsigned blocks_for(int64_t items, unsigned threads) {
  return static_cast<unsigned>(std::max<int64_t>((items + threads - 1) / threads, 1));
}

}  // namespace

cudaError_t load_halo_kernels() {
  cudaFuncAttributes attributes;
  cudaError_t status = cudaFuncGetAttributes(&attributes, entries_kernel);
  if (status == cudaSuccess) status = cudaFuncGetAttributes(&attributes, box_kernel);
  if (status == cudaSuccess) status = cudaFuncGetAttributes(&attributes, count_kernel);
  return status;
}

cudaError_t step_entries(const gsnccl_view& view, const HaloStep& step, int threads,
                         cudaStream_t stream) {
  const unsigned blocks = blocks_for(std::max(step.given, step.taken), threads);
  entries_kernel<<<blocks, threads, 0, stream>>>(view, step);
  return cudaGetLastError();
}

cudaError_t step_box(const gsnccl_view& view, const HaloStep& step, const gsnccl_block& block,
                     dim3 threads, cudaStream_t stream) {
  const dim3 blocks(blocks_for(block.extent[2], threads.x), blocks_for(block.extent[1], threads.y),
                    blocks_for(block.extent[0], threads.z));
  box_kernel<<<blocks, threads, 0, stream>>>(view, step, block);
  return cudaGetLastError();
}

cudaError_t count_steps(uint64_t* replayed, uint64_t steps, cudaStream_t stream) {
  count_kernel<<<1, 1, 0, stream>>>(replayed, steps);
  return cudaGetLastError();
}

}  // namespace test::kernels
