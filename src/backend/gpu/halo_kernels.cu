#include <algorithm>

#include "backend/gpu/halo_kernels.hpp"
#include "core/integers.hpp"
#include "cuda/check.hpp"
#include "gsnccl_step.cuh"
#include "wire/types.hpp"

namespace gsnccl {
namespace {

using inbox::Place;
using inbox::View;

constexpr uint32_t kThreads = 256;
constexpr size_t kLaunchLanes = 16;

// The grid's x is for moves, and its y for lanes.
struct Batch {
  const Move* moves;
  uint32_t count;
  uint32_t first_lane;
  HaloLane lanes[kLaunchLanes];  // NOLINT(modernize-avoid-c-arrays)
};

// Raw elements may lie anywhere.
__device__ void copy_value(void* to, const void* from, uint32_t log_size) {
  const uintptr_t addresses = reinterpret_cast<uintptr_t>(to) | reinterpret_cast<uintptr_t>(from);
  if (log_size == 3 && addresses % 8 == 0) {
    *static_cast<uint64_t*>(to) = *static_cast<const uint64_t*>(from);
  } else {
    memcpy(to, from, 1U << log_size);
  }
}

// A thread stores one value. A rank that has failed stores none.
__global__ void put_kernel(gsnccl_view given, const __grid_constant__ Batch batch) {
  const View view = inbox::contents_of(given);
  const uint32_t index = blockIdx.x * kThreads + threadIdx.x;
  if (index >= batch.count || load_system(view.failed) != 0) return;
  const Move move = batch.moves[index];
  const HaloLane lane = batch.lanes[blockIdx.y];
  const uint32_t round = inbox::round_of(view);
  uint64_t value = 0;
  copy_value(&value, lane.data + uint64_t{move.entry} * lane.stride, lane.log_size);
  Place::in(move.inbox, move.pitch, round, batch.first_lane + blockIdx.y, move.cell).put(value);
}

// A thread takes one value.
__device__ __forceinline__ void get(const View& view, const Batch& batch, bool keeps) {
  const uint32_t index = blockIdx.x * kThreads + threadIdx.x;
  if (index >= batch.count) return;
  const Move move = batch.moves[index];
  const HaloLane lane = batch.lanes[blockIdx.y];
  const uint32_t round = inbox::round_of(view);
  const auto place_in = [&](uint32_t which) {
    return Place::in(view, which, batch.first_lane + blockIdx.y, move.cell);
  };
  const uint64_t value = inbox::await_value(view.station, place_in(round), round);
  if (keeps) place_in(round + 1).put(value);
  if (move.entry != inbox::kNone)
    copy_value(lane.data + uint64_t{move.entry} * lane.stride, &value, lane.log_size);
}

__global__ void get_kernel(gsnccl_view view, const __grid_constant__ Batch batch, bool keeps) {
  get(inbox::contents_of(view), batch, keeps);
}

__global__ void step_kernel(gsnccl_view view, const __grid_constant__ Batch batch) {
  const inbox::Turn turn(view, inbox::contents_of(view).is_box);
  get(inbox::contents_of(view), batch, true);
}

__global__ void catch_up_kernel(gsnccl_view given) {
  const View view = inbox::contents_of(given);
  view.station->lead = view.station->round - view.count;
}

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), dim3 grid, uint32_t threads, cudaStream_t stream,
            const Arguments&... arguments) {
  const cudaLaunchConfig_t config{.gridDim = grid, .blockDim = threads, .stream = stream};
  GSNCCL_CUDA(cudaLaunchKernelEx(&config, kernel, arguments...));
}

// Calls start(grid, batch) for as many lanes at a time as a launch has room for.
template <class Start>
void in_batches(const HaloCopy& copy, const Start& start) {
  const auto count = static_cast<uint32_t>(copy.moves.size());
  for (uint32_t first = 0; count > 0 && first < copy.lanes.size(); first += kLaunchLanes) {
    const auto lanes = static_cast<uint32_t>(std::min(kLaunchLanes, copy.lanes.size() - first));
    Batch batch{copy.moves.data(), count, first};
    std::copy_n(&copy.lanes[first], lanes, batch.lanes);
    start(dim3(divide_up(count, kThreads), lanes), batch);
  }
}

}  // namespace

void load_halo_kernels() {
  cudaFuncAttributes attributes{};
  GSNCCL_CUDA(cudaFuncGetAttributes(&attributes, put_kernel));
  GSNCCL_CUDA(cudaFuncGetAttributes(&attributes, get_kernel));
  GSNCCL_CUDA(cudaFuncGetAttributes(&attributes, step_kernel));
  GSNCCL_CUDA(cudaFuncGetAttributes(&attributes, catch_up_kernel));
}

void launch_put(const gsnccl_view& view, const HaloCopy& copy, cudaStream_t stream) {
  in_batches(copy, [&](dim3 grid, const Batch& batch) {
    launch(put_kernel, grid, kThreads, stream, view, batch);
  });
}

void launch_get(const gsnccl_view& view, const HaloCopy& copy, cudaStream_t stream) {
  in_batches(copy, [&](dim3 grid, const Batch& batch) {
    launch(get_kernel, grid, kThreads, stream, view, batch, false);
  });
}

// The headers go with the first lanes: they tell a peer that a give which it waits for was left
// out.
void launch_step(const gsnccl_view& view, const HaloCopy& copy, cudaStream_t stream) {
  if (copy.moves.empty())
    launch(step_kernel, bits_as<View>(view).sweepers, kThreads, stream, view, Batch{});
  in_batches(copy, [&](dim3 grid, const Batch& batch) {
    if (batch.first_lane == 0) return launch(step_kernel, grid, kThreads, stream, view, batch);
    launch(get_kernel, grid, kThreads, stream, view, batch, true);
  });
}

void launch_catch_up(const gsnccl_view& view, cudaStream_t stream) {
  launch(catch_up_kernel, 1, 1, stream, view);
}

}  // namespace gsnccl
