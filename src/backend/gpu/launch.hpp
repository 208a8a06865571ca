// The one device kernel, as the host sees it.
#pragma once

#include <cuda_runtime_api.h>

#include <algorithm>

#include "backend/call.hpp"
#include "tables/work.hpp"
#include "wire/layout.hpp"

namespace gsnccl {

// In device memory, because a graph replay freezes a kernel's arguments.
struct Counters {
  // The round in the high half, and in the low half the blocks that have read it so far.
  alignas(128) uint64_t send_ticket;
  uint64_t* outbox_flag;  // that the flagged outboxes share, if there are any
  uint32_t packed;        // the sending blocks that have ended so far
  alignas(128) uint64_t receive_ticket;
  uint64_t transfer_began;  // of the last whole messages, by the GPU's clock
  // Blocks that have tired of waiting leave their work to one that stays.
  uint64_t leavers;
  uint32_t next_leaver[kMaxReceiveBlocks];  // NOLINT(modernize-avoid-c-arrays): device code
  alignas(128) uint32_t arrived;  // the last round in which the signaller has seen all headers
};

struct DeviceFlow {
  const Slice* slices;
  const Column* columns;
  const uint32_t* indices;
  StageStarts stage_start;
  bool scattered;
  bool only_moves;
  const Column* divisors;
};

struct DeviceTiles {
  const TileWarp* warps;
  const uint32_t* segments;
  const char* pool;
  uint32_t count;
  uint32_t has_negatives;
  uint32_t dense;
};

// Everything is null for a plan that needs neither messages nor scratch.
struct DeviceWorkspace {
  const Port* ports;
  Counters* counters;
  Vigil* vigil;
  uint32_t* failed;  // the communicator's status
  Alarm* alarm;
  uint32_t peers;
  Protocols inboxes;
  bool vouches;  // whether a send ends with `end_send`

  constexpr bool has_whole_peers() const { return inboxes.has(Protocol::kWhole); }
  constexpr bool counts_rounds() const {
    return inboxes.has(Protocol::kPolled) || inboxes.has(Protocol::kFlagged);
  }
};

constexpr uint32_t kUsualFields = 8;
constexpr uint32_t kInterleavedFields = 2;  // one, and its destination
constexpr LaneKinds kLightKinds = LaneKinds::kTwoArrays;

// Whether a build for those `kinds`, with room for `most` fields, can take a call's fields.
inline bool serves_all(LaneKinds kinds, uint32_t most, std::span<const Field> fields, int op) {
  const auto is_served = [&](const Field& field) { return serves(kinds, field, op); };
  return fields.size() <= most && std::ranges::all_of(fields, is_served);
}

// Arguments are copied with every launch, so they have room for this many peers' pasts. A slip that
// only further peers would show is found by the ledger, at a slow wait or when it closes.
constexpr uint32_t kMostPasts = 64;

struct Launch : Division {
  DeviceFlow flow;
  DeviceTiles tiles;
  DeviceWorkspace workspace;
  uint64_t* stamps;
  uint64_t* blocks_done;  // unless it is null, each block adds 1 at its end
  Signature signature;
  uint32_t fields;
  uint32_t record;
  int32_t op;  // a basic one
  uint32_t direction;
  bool in_fields;  // as in the Workload
  // Threads that read different arguments take turns. Usually all peers have the first one's past.
  bool pasts_differ;
  std::array<uint16_t, kMostPasts> pasts;  // each a Past, in one load
  int32_t named_op;
  const int8_t* signs;
};

// What the kernels need to know of the device that they were loaded on.
struct KernelSetup {
  std::vector<cudaFunction_t> builds;
  std::vector<cudaFunction_t> any_order_builds, reduction_builds, tile_dot_builds;
  int cache_bytes;  // of L2
  uint32_t sms;
  uint32_t resident_blocks;  // on the whole device
  bool early_launch;         // whether they may start while the one before them ends
};

// Why the current device cannot run our kernels, or "".
std::string kernel_obstacle();

// Loads every kernel now: loading one later could wait for a kernel that waits for it.
KernelSetup load_kernels();

void launch_exchange(const KernelSetup& setup, const Launch& launch, std::span<const Field> fields,
                     bool interleaved, cudaStream_t stream);

// Tells the watchdog that the transfer is over.
void launch_delivery_note(Vigil* vigil, cudaStream_t stream);

}  // namespace gsnccl
