// How the work of one kernel launch is divided among its blocks.
#pragma once

#include "tables/rows.hpp"
#include "tables/tiles.hpp"

namespace gsnccl {

// A set of stages that run together, in this order.
enum Work : uint8_t {
  kSendWork = 1U << kSend,
  kLocalWork = 1U << kLocal,      // with the rank-local groups
  kReceiveWork = 1U << kReceive,  // with the finish stage
};

// A lane's words in shared memory. The odd few put one member's lanes in different banks.
constexpr uint32_t kLaneWords = kTileMembers + 11;
constexpr uint32_t kLaneBytes = kLaneWords * sizeof(uint64_t);
constexpr uint32_t kMostSharedBytes = 3 * kLaneBytes;

// The most blocks of one launch that wait for peers.
constexpr uint32_t kMaxReceiveBlocks = 512;

// One stage's blocks. A TASK is one lane of one slice, and is one warp's work. Each WORKER block
// has a run of tasks, so a task never waits for one in a later block. With peers, one more block
// comes after the send's workers, and one before the receive's: the SIGNALLER, with no tasks of its
// own. But a receive that has tasks and no workers is left to it.
struct Section {
  uint32_t first_slice;
  uint32_t tasks;
  uint32_t worker_tasks;
  uint32_t workers;
  uint32_t blocks;
  uint16_t lanes_together;  // of an interleaved field, the most that one warp takes
  uint16_t lane_by_lane;    // whether a worker has whole slices, and takes all for one lane first
};

struct Task {
  uint32_t slice;  // counted from the section's first
  uint32_t lane;
  uint32_t next_slice;  // for the warp to fetch ahead
};

// The blocks, in order: send, local, tiles, receive.
struct Division {
  Section send, local, receive;
  uint32_t tile_blocks;
  uint32_t lane_shares;  // blocks per tile
  uint32_t block_lanes;  // the most that one of them has
  uint32_t shared_bytes;
  uint32_t lanes;
  uint64_t lane_inverse;  // 2^63 / lanes, rounded up
  uint64_t patience_ns;   // how long a worker waits for a header before it leaves the GPU

  constexpr uint32_t blocks() const {
    return send.blocks + local.blocks + tile_blocks + receive.blocks;
  }

  // tasks / lanes, without a division.
  constexpr uint32_t slices_in(uint32_t tasks) const {
    return static_cast<uint32_t>(__uint128_t{uint64_t{2} * tasks} * lane_inverse >> 64);
  }

  // Task number `task`, of the worker that has those from `start` up to `end`.
  constexpr Task task_at(bool lane_by_lane, uint32_t start, uint32_t end, uint32_t task) const {
    if (lanes == 1) return {task, 0, task + kBlockWarps};
    const uint32_t slice = slices_in(task);
    Task found{slice, task - slice * lanes, slices_in(task + kBlockWarps)};
    if (lane_by_lane) {
      const uint32_t slices = slices_in(end - start);
      found.lane = (task - start) / slices;
      found.next_slice = found.slice = slices_in(start) + (task - start) % slices;
    }
    return found;
  }
};

// What the division depends on: the plan, the call's fields, and the GPU.
struct Workload {
  const StageStarts& stage_start;
  uint32_t tiles;
  bool has_peers;
  uint32_t lanes;
  uint32_t word_bytes;  // the widest
  bool interleaved;     // there is one field, and each entry's lanes lie side by side
  uint32_t sms;
  uint32_t resident_blocks;  // that the GPU holds at once
  uint32_t ranks_on_gpu;
  bool scattered;  // as in RowTables
  bool has_flags;  // which only the signaller reads
  bool in_fields;  // all the work is rows that touch only fields, and the build for those serves it
};

// In these two, `work` is a set of Work.
bool receives_apart(const Workload& load, uint32_t work);  // in a launch of its own
Division divide_work(const Workload& load, uint32_t work);

}  // namespace gsnccl
