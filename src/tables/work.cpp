#include "tables/work.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/integers.hpp"

namespace gsnccl {
namespace {

// Low enough for the blocks of all stages to fit in one launch.
uint32_t checked_count(uint64_t count) {
  require(count <= INT32_MAX / 2,
          "the exchange has too many values for one call: split its fields");
  return static_cast<uint32_t>(count);
}

// As many blocks as give each warp one task.
Section section_of(const Workload& load, Stage stage) {
  const uint32_t end = load.stage_start[stage == kReceive ? kStages : stage + 1];
  const uint32_t slices = end - load.stage_start[stage];
  const uint32_t tasks = checked_count(uint64_t{slices} * load.lanes);
  const auto blocks = divide_up(tasks, kBlockWarps);
  // A message keeps each lane's words together. A warp that took many lanes of few rows would
  // touch it in small pieces, so outside the local stage it takes four lanes at most.
  const uint16_t together = stage == kLocal ? kWarpThreads : 4;
  return {load.stage_start[stage], tasks, kBlockWarps, blocks, blocks, together, 0};
}

void limit_workers(Section& section, uint32_t most) {
  if (section.workers <= std::max(most, 1U)) return;
  section.worker_tasks = divide_up(section.tasks, std::max(most, 1U));
  section.blocks = section.workers = divide_up(section.tasks, section.worker_tasks);
}

// Scattered rows use a part of each cache line that they load. If all workers finish one lane
// before they start the next, the rest of the line is still in L2 when another row needs it. That
// is done only if each warp has a slice of its own in every lane.
void order_by_lane(Section& section, const Workload& load) {
  if (!load.scattered || load.interleaved || load.lanes == 1 ||
      section.worker_tasks / load.lanes < kBlockWarps)
    return;
  section.worker_tasks = round_up(section.worker_tasks, load.lanes);
  section.blocks = section.workers = divide_up(section.tasks, section.worker_tasks);
  section.lane_by_lane = 1;
}

void add_local_work(const Workload& load, Division& division) {
  // A warp's start-up costs about as much as a task, so in a large stage it takes two. With more,
  // neighbouring rows would run so far apart in time that their lines had left the cache.
  // The build for rows in fields starts so quickly that one is best.
  constexpr uint32_t kTasksPerWarp = 2;
  Section& local = division.local = section_of(load, kLocal);
  if (!load.in_fields && local.workers > 8 * load.resident_blocks)
    limit_workers(local, divide_up(local.workers, kTasksPerWarp));
  if (load.tiles == 0) return;

  // A block takes one lane of a tile. Several lanes of an interleaved field share their cache
  // lines, so a block takes as many of those as fit, while half the SMs still get a block.
  const uint64_t lanes_to_spare =
      load.interleaved ? uint64_t{2} * load.tiles * load.lanes / load.sms : 0;
  const auto most_lanes = static_cast<uint32_t>(
      std::clamp<uint64_t>(lanes_to_spare, 1, kMostSharedBytes / kLaneWords / load.word_bytes));
  division.lane_shares = divide_up(load.lanes, most_lanes);
  division.block_lanes = divide_up(load.lanes, division.lane_shares);
  division.shared_bytes = division.block_lanes * kLaneWords * load.word_bytes;
  division.tile_blocks = checked_count(uint64_t{load.tiles} * division.lane_shares);
}

}  // namespace

// Waiting blocks hold room that other ranks on the GPU could work in, and no link is kept busy
// meanwhile. With much work, that costs more than a launch.
bool receives_apart(const Workload& load, uint32_t work) {
  if (load.ranks_on_gpu == 1 || (work & kReceiveWork) == 0 || work == kReceiveWork) return false;
  const uint64_t share = load.resident_blocks / load.ranks_on_gpu;
  const uint32_t sending = (work & kSendWork) != 0 ? section_of(load, kSend).workers : 0;
  return 2 * uint64_t{sending} > 5 * share || uint64_t{load.tiles} * load.lanes > 8 * share;
}

Division divide_work(const Workload& load, uint32_t work) {
  Division division{.lanes = load.lanes,
                    .lane_inverse = divide_up<uint64_t>(uint64_t{1} << 63, load.lanes)};
  if ((work & kLocalWork) != 0) add_local_work(load, division);
  if (!load.has_peers) return division;

  // Ranks on one GPU make progress together if each stage keeps to its rank's share of the blocks
  // that fit at once. A stage that exceeds it gets half, if the launch has the other stage too. A
  // send by itself can have more, since no waiting blocks follow it.
  const bool sends = (work & kSendWork) != 0;
  const bool receives = (work & kReceiveWork) != 0;
  const uint32_t share = load.resident_blocks / load.ranks_on_gpu;
  if (sends) {
    Section& send = division.send = section_of(load, kSend);
    if (send.workers > share) limit_workers(send, receives ? share / 2 : 2 * share);
    order_by_lane(send, load);
    ++send.blocks;
  }
  if (receives) {
    Section& receive = division.receive = section_of(load, kReceive);
    // A worker that leaves hands its tasks to the signaller, which runs them one block at a time.
    // It first waits several times as long as that would take, so leaving costs little.
    constexpr uint64_t kPatiencePerBlockNs = 20'000;
    constexpr uint64_t kLeastPatienceNs = 200'000;
    division.patience_ns = kLeastPatienceNs + kPatiencePerBlockNs * receive.workers;
    const bool halved = sends && receive.workers > share;
    // Where ranks share the GPU, a late one's own share is room enough for its send.
    const bool fills_share = !sends && load.ranks_on_gpu > 1 && share > 0;
    const uint32_t most = halved ? share / 2 : fills_share ? share - 1 : share * 7 / 8;
    limit_workers(receive, std::min(most, kMaxReceiveBlocks));
    order_by_lane(receive, load);
    // Handing so little on would take the signaller longer than doing it.
    if (load.has_flags && receive.tasks <= kBlockWarps) receive.blocks = receive.workers = 0;
    ++receive.blocks;
  }
  return division;
}

}  // namespace gsnccl
