// The one kernel that runs every exchange, and its launch.
#include <algorithm>
#include <climits>
#include <span>

#include "backend/gpu/early_launch.hpp"
#include "backend/gpu/rows.cuh"
#include "backend/gpu/tile.cuh"

namespace gsnccl {
namespace {

// One thread's part of a slice.
struct Seat {
  uint32_t lane;
  uint32_t first_row;
};

// The tasks of `together` adjacent lanes share them out by rows instead.
__device__ __forceinline__ Seat interleave(Seat seat, uint32_t together, uint32_t lanes) {
  const uint32_t first = seat.lane / together * together;
  const uint32_t count = min(together, lanes - first);
  const uint32_t word = (seat.lane - first) * kWarpThreads + seat.first_row;
  return {first + word % count, word / count};
}

// Runs the tasks that fall to the worker `block`, a warp each.
template <class Build>
__device__ __forceinline__ void run_tasks(const typename Build::Arguments& arguments,
                                          const Section& section, uint32_t block, Ticket ticket) {
  const Launch& launch = arguments.launch;
  const uint32_t start = block * section.worker_tasks;
  const uint32_t end = min(start + section.worker_tasks, section.tasks);
  for (uint32_t task = uniform(start + threadIdx.x / kWarpThreads); task < end;
       task += kBlockWarps) {
    const bool lane_by_lane = !Build::kInterleaved && section.lane_by_lane != 0;
    const Task own = launch.task_at(lane_by_lane, start, end, task);
    Seat seat{own.lane, threadIdx.x % kWarpThreads};
    const Slice slice = load_constant(&launch.flow.slices[section.first_slice + own.slice]);
    if (task + kBlockWarps < end) prefetch_slice(launch, section.first_slice + own.next_slice);
    if (Build::kInterleaved && !is_wide(slice))
      seat = interleave(seat, section.lanes_together, launch.lanes);
    Build::with_lane(arguments, seat.lane, [&]<class Access>(const Access& access) {
      RowThread<Access, Build::kRows>(launch, slice, section.first_slice + own.slice, access,
                                      ticket.round, seat.first_row)
          .run(ticket.failed);
    });
  }
}

// Does the block's signalling, and tells all its threads the outcome.
template <bool kRemote>
__device__ __forceinline__ Orders get_orders(const Launch& launch, Stage stage, uint32_t block) {
  const DeviceWorkspace& workspace = launch.workspace;
  const bool signaller = stage == kSend && block == launch.send.workers;
  if (stage == kLocal || (stage == kSend && !signaller && !workspace.counts_rounds()))
    return {{}, block};

  __shared__ Orders posted;
  const bool acknowledges =
      signaller && workspace.inboxes.has(Protocol::kPolled) && threadIdx.x < kWarpThreads;
  if (acknowledges) release_fence();
  // Another warp, so that neither the headers nor the acknowledgements wait for this load.
  const bool checks = signaller && workspace.counts_rounds() && threadIdx.x == kWarpThreads;
  const uint32_t next_wait = checks ? load_system(&workspace.counters->receive_ticket) >> 32 : 0;
  if (is_signal_warp()) {
    const Orders orders =
        stage == kSend ? begin_send(launch, block) : await_peers<kRemote>(launch, block);
    if (threadIdx.x % kWarpThreads == 0) posted = orders;
  }
  __syncthreads();
  if (acknowledges && !posted.ticket.failed) acknowledge(launch, posted.ticket.round);
  if (checks) check_last_wait(launch, next_wait, posted.ticket.round);
  return posted;
}

// A block waits only for peers and for blocks with lower numbers, which the GPU starts first.
template <class Build>
__device__ __forceinline__ void run_rows(const typename Build::Arguments& arguments, Stage stage,
                                         uint32_t block) {
  const Launch& launch = arguments.launch;
  const Section& section = stage == kSend    ? launch.send
                           : stage == kLocal ? launch.local
                                             : launch.receive;
  const bool works = block < (Build::kRemote ? max(section.workers, 1U) : section.workers);
  // The other warps prefetch nothing: that many requests hold up the rows more than they help them.
  if (stage != kLocal && is_signal_warp()) {
    // Arguments have to be fetched too. The test always holds, but makes the warp read these now.
    const uint32_t peer = min(threadIdx.x % kWarpThreads, launch.workspace.peers - 1);
    if (header_for(launch, peer, 0).bits != ~uint64_t{0} - launch.record)
      prefetch(&launch.workspace.ports[inbox_region(peer)]);
  }
  await_earlier_kernels();
  if (block == 0)
    stamp_once(launch, stage == kSend ? kPackBegin : stage == kLocal ? kLocalBegin : kWaitBegin);

  const Orders orders = get_orders<Build::kRemote>(launch, stage, block);
  admit_next_kernel();
  for (uint32_t share = orders.share; share != kEndOfList;
       share = works ? kEndOfList : load_system(&launch.workspace.counters->next_leaver[share])) {
    run_tasks<Build>(arguments, section, share, orders.ticket);
  }
  if (Build::kRemote && stage == kSend && launch.workspace.vouches)
    end_send(launch, orders.ticket.round);
  stamp_once(launch, stage == kSend ? kPackEnd : stage == kLocal ? kLocalEnd : kUnpackEnd);
  if (stage != kLocal || launch.blocks_done == nullptr) return;
  __syncthreads();
  count_off(launch);
}

template <class Build>
__global__ __launch_bounds__(kBlockThreads, Build::kBlocksPerSm) void exchange_kernel(
    const __grid_constant__ typename Build::Arguments arguments) {
  if (Build::kRows == RowKinds::kInFields) return run_rows<Build>(arguments, kLocal, blockIdx.x);
  const Launch& launch = arguments.launch;
  const uint32_t first_local = launch.send.blocks;
  const uint32_t first_tile = first_local + launch.local.blocks;
  const uint32_t first_receive = first_tile + launch.tile_blocks;
  const uint32_t block = blockIdx.x;
  // Only exchanges in place have tiles.
  if constexpr (Build::kKinds != LaneKinds::kTwoArrays) {
    if (block >= first_tile && block < first_receive)
      return combine_tile<Build>(arguments, block - first_tile);
  }
  const Stage stage = block < first_local ? kSend : block < first_tile ? kLocal : kReceive;
  // A signaller has the number after its workers'. The receive's runs before them, since they may
  // wait for work that others have left to it.
  const uint32_t first = stage == kSend ? 0 : stage == kLocal ? first_local : first_receive + 1;
  run_rows<Build>(arguments, stage, block < first ? launch.receive.workers : block - first);
}

__global__ void delivery_kernel(Vigil* vigil) { report_transfer(vigil, 0); }

// Calls visit(build) for each, until one returns true. The last serves every call.
template <class Visit>
void for_each_build(const Visit& visit) {
  (void)(visit(LightBuild<RowKinds::kInFields, kInterleavedFields>{}) ||
         visit(LightBuild<RowKinds::kInFields, kUsualFields>{}) ||
         visit(LightBuild<RowKinds::kMoves, kInterleavedFields>{}) ||
         visit(LightBuild<RowKinds::kMoves, kUsualFields>{}) ||
         visit(Build<LaneKinds::kNumbers, kInterleavedFields>{}) ||
         visit(Build<LaneKinds::kNumbers, kUsualFields, true>{}) ||
         visit(Build<LaneKinds::kNumbers, kUsualFields>{}) ||
         visit(Build<LaneKinds::kTwoArrays, kInterleavedFields>{}) ||
         visit(Build<LaneKinds::kTwoArrays, kUsualFields>{}) ||
         visit(Build<LaneKinds::kNumbers, kInterleavedFields, false, true>{}) ||
         visit(Build<LaneKinds::kNumbers, kUsualFields, true, true>{}) ||
         visit(Build<LaneKinds::kNumbers, kUsualFields, false, true>{}) ||
         visit(Build<LaneKinds::kGeneral, 64>{}) ||
         visit(Build<LaneKinds::kAny, kInterleavedFields>{}) ||
         visit(Build<LaneKinds::kAny, kUsualFields, true>{}) ||
         visit(Build<LaneKinds::kAny, kUsualFields>{}) ||
         visit(Build<LaneKinds::kAny, GSNCCL_MAX_FIELDS>{}));
}

}  // namespace

KernelSetup load_kernels() {
  KernelSetup setup{};
  cudaFuncAttributes attributes{};
  GSNCCL_CUDA(cudaFuncGetAttributes(&attributes, delivery_kernel));
  int per_sm = INT_MAX;
  for_each_build([&]<class Build>(Build) {
    const auto kernel = exchange_kernel<Build>;
    int blocks = 0;
    setup.builds.push_back(load_kernel(kernel));
    GSNCCL_CUDA(
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, kBlockThreads, kLaneBytes));
    per_sm = std::min(per_sm, blocks);
    if constexpr (Build::kInterleaved) {
      // Blocks with several lanes then run fewer at a time, and their lines stay in L2.
      constexpr int kSharedPercent = 43;
      GSNCCL_CUDA(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                       kMostSharedBytes));
      GSNCCL_CUDA(cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout,
                                       kSharedPercent));
    }
    return false;
  });
  int device = 0;
  int sms = 0;
  int driver_version = 0;
  GSNCCL_CUDA(cudaGetDevice(&device));
  GSNCCL_CUDA(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, device));
  GSNCCL_CUDA(cudaDeviceGetAttribute(&setup.cache_bytes, cudaDevAttrL2CacheSize, device));
  GSNCCL_CUDA(cudaDriverGetVersion(&driver_version));
  setup.sms = sms;
  setup.resident_blocks = sms * per_sm;
  // Only code compiled for Hopper has the wait, and graphs can hold such launches since CUDA 12.3.
  setup.early_launch = attributes.ptxVersion >= 90 && driver_version >= 12030;
  return setup;
}

std::string kernel_obstacle() {
  cudaFuncAttributes attributes{};
  const cudaError_t result = cudaFuncGetAttributes(&attributes, delivery_kernel);
  return result == cudaSuccess || result == cudaErrorMemoryAllocation ? ""
                                                                      : cudaGetErrorString(result);
}

void launch_exchange(const KernelSetup& setup, const Launch& launch, std::span<const Field> fields,
                     bool interleaved, cudaStream_t stream) {
  const bool remote = launch.workspace.vouches || launch.workspace.inboxes.has(Protocol::kFlagged);
  auto function = setup.builds.begin();
  for_each_build([&]<class Build>(Build) {
    if ((remote && !Build::kRemote) || !Build::suits(setup, launch, fields, interleaved)) {
      ++function;
      return false;
    }
    typename Build::Arguments arguments{launch, {}};
    std::ranges::copy(fields, arguments.fields);
    launch_early(setup, *function, launch.blocks(), launch.shared_bytes, &arguments, stream);
    return true;
  });
}

void launch_delivery_note(Vigil* vigil, cudaStream_t stream) {
  const cudaLaunchConfig_t config{.gridDim = 1, .blockDim = 1, .stream = stream};
  GSNCCL_CUDA(cudaLaunchKernelEx(&config, delivery_kernel, vigil));
}

}  // namespace gsnccl
