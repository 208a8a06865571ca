#include "backend/gpu/any_order.hpp"

#include <algorithm>

#include "backend/gpu/atomics.cuh"
#include "backend/gpu/early_launch.hpp"
#include "backend/gpu/tile.cuh"

namespace gsnccl {
namespace {

template <class Build>
struct Arguments {
  typename Build::Arguments exchange;
  Piles piles;
  uint32_t blocks_per_lane;  // of piles
};

// A thread folds one lane of one pile. Those blocks come first, since a pile may be long.
template <class Build>
__global__ __launch_bounds__(kBlockThreads, Build::kBlocksPerSm) void any_order_kernel(
    const __grid_constant__ Arguments<Build> arguments) {
  const Launch& launch = arguments.exchange.launch;
  const uint32_t pile_blocks = arguments.blocks_per_lane * launch.lanes;
  if (blockIdx.x >= pile_blocks)
    return combine_tile<Build, true>(arguments.exchange, blockIdx.x - pile_blocks);

  const uint32_t lane = blockIdx.x / arguments.blocks_per_lane;
  const uint32_t pile = blockIdx.x % arguments.blocks_per_lane * kBlockThreads + threadIdx.x;
  if (pile < arguments.piles.count) prefetch(&arguments.piles.piles[pile]);
  await_earlier_kernels();
  admit_next_kernel();
  if (pile >= arguments.piles.count) return;
  const bool failed = load_system(launch.workspace.failed) != 0;
  Build::with_lane(arguments.exchange, lane, [&](const auto& access) {
    fold_pile(arguments.piles, pile, access, launch.named_op, failed);
  });
}

// Calls visit(build) for each, until one returns true. The last serves every call.
template <class Visit>
void for_each_build(const Visit& visit) {
  (void)(visit(Build<LaneKinds::kTwoArrays, kInterleavedFields>{}) ||
         visit(Build<LaneKinds::kNumbers, kUsualFields, true>{}) ||
         visit(Build<LaneKinds::kNumbers, kUsualFields>{}) ||
         visit(Build<LaneKinds::kAny, kUsualFields>{}) ||
         visit(Build<LaneKinds::kAny, GSNCCL_MAX_FIELDS>{}));
}

}  // namespace

void load_any_order_kernels(KernelSetup& setup) {
  for_each_build([&]<class Build>(Build) {
    setup.any_order_builds.push_back(load_kernel(any_order_kernel<Build>));
    if constexpr (Build::kInterleaved) {
      GSNCCL_CUDA(cudaFuncSetAttribute(
          any_order_kernel<Build>, cudaFuncAttributeMaxDynamicSharedMemorySize, kMostSharedBytes));
    }
    return false;
  });
}

void launch_in_any_order(const KernelSetup& setup, const Launch& launch, const Piles& piles,
                         std::span<const Field> fields, bool interleaved, cudaStream_t stream) {
  const uint32_t blocks_per_lane = divide_up(piles.count, kBlockThreads);
  auto function = setup.any_order_builds.begin();
  for_each_build([&]<class Build>(Build) {
    if (!Build::suits(setup, launch, fields, interleaved)) {
      ++function;
      return false;
    }
    Arguments<Build> arguments{{launch, {}}, piles, blocks_per_lane};
    std::ranges::copy(fields, arguments.exchange.fields);
    launch_early(setup, *function, blocks_per_lane * launch.lanes + launch.tile_blocks,
                 launch.shared_bytes, &arguments, stream);
    return true;
  });
}

}  // namespace gsnccl
