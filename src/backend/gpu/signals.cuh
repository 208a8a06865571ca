// Rounds, and the signals of a block. gsnccl_protocol.cuh has the waiting and failing that they are
// made of, and docs/protocol.md the argument for their safety.
#pragma once

#include "backend/gpu/atomics.cuh"
#include "backend/gpu/stamps.cuh"

namespace gsnccl {

// The last warp of a block does its signalling, being the least likely to have rows.
__device__ __forceinline__ bool is_signal_warp() {
  return threadIdx.x / kWarpThreads == kBlockWarps - 1;
}

struct Ticket {
  uint32_t round;
  bool failed;
};

// The signal warp. Each of the `takers` reads the round, and the last to do so advances it.
__device__ __forceinline__ Ticket take_ticket(const Launch& launch, uint64_t* counter,
                                              uint32_t takers) {
  const uint32_t failed = load_system(launch.workspace.failed);
  if (!launch.workspace.counts_rounds()) return {0, failed != 0};
  uint64_t drawn = 0;
  if (threadIdx.x % kWarpThreads == 0) {
    auto* count = reinterpret_cast<unsigned long long*>(counter);
    drawn = atomicAdd(count, 1);
    if (static_cast<uint32_t>(drawn) == takers - 1) atomicAdd(count, (uint64_t{1} << 32) - takers);
  }
  return {uniform(drawn >> 32), uniform(failed) != 0};
}

__device__ __forceinline__ Header header_for(const Launch& launch, uint32_t peer, uint32_t round) {
  const uint32_t index = launch.pasts_differ ? peer : 0;
  const uint16_t past = index < kMostPasts ? launch.pasts[index] : 0;
  return Header::of(round, bits_as<Past>(past), launch.signature);
}

// The sending signaller's signal warp. A header says that all our sending blocks are running.
__device__ __forceinline__ void send_headers(const Launch& launch, const Ticket& ticket) {
  const DeviceWorkspace& workspace = launch.workspace;
  for (uint32_t peer = threadIdx.x % kWarpThreads; peer < workspace.peers; peer += kWarpThreads) {
    const Port port = load_constant(&workspace.ports[outbox_region(peer)]);
    store_system(port.header(ticket.round),
                 ticket.failed ? failure_header(ticket.round, load_system(workspace.failed)).bits
                               : header_for(launch, peer, ticket.round).bits);
    if (!port.is_whole()) continue;
    // A transfer that is aborted leaves the inbox as it was, and that must not pass as new.
    const Port inbox = load_constant(&workspace.ports[inbox_region(peer)]);
    store_system(inbox.header(0), failure_header(ticket.round, GSNCCL_ERROR_ABORTED).bits);
  }
}

// The sending signaller's first warp, after its release fence: we have emptied the other inbox.
// This is not the header's job because the fence takes a microsecond, which the data need not wait
// for.
__device__ __forceinline__ void acknowledge(const Launch& launch, uint32_t round) {
  for (uint32_t peer = threadIdx.x; peer < launch.workspace.peers; peer += kWarpThreads) {
    const Port port = load_constant(&launch.workspace.ports[outbox_region(peer)]);
    if (load_constant(&launch.workspace.ports[inbox_region(peer)]).is_polled())
      store_system(port.acknowledgement(round), uint64_t{round});
  }
}

// All threads of a sending block, after its tasks. A worker that knows of a failure packs nothing,
// and the signaller may not have known yet. So where no word shows whether it has been packed, the
// last block to end vouches for all.
__device__ __forceinline__ void end_send(const Launch& launch, uint32_t round) {
  const DeviceWorkspace& workspace = launch.workspace;
  __syncthreads();
  if (!is_signal_warp()) return;
  bool must_recall = false;
  if (threadIdx.x % kWarpThreads == 0) {
    const uint32_t last = launch.send.blocks - 1;
    uint64_t* flag = workspace.counters->outbox_flag;
    __threadfence();
    if (atomicInc(&workspace.counters->packed, last) == last) {
      release_fence();
      must_recall = load_system(workspace.failed) != 0;
      if (!must_recall && flag != nullptr) store_system(flag, uint64_t{round});
    }
  }
  __syncwarp();
  if (uniform(must_recall ? 1 : 0) != 0) send_headers(launch, {round, true});
}

// The sending signaller. Only a graph can send with the last round's wait left out.
__device__ __forceinline__ void check_last_wait(const Launch& launch, uint32_t next_wait,
                                                uint32_t round) {
  if (next_wait + 1 == round) raise_fault(launch.workspace, GSNCCL_ERROR_STATE, kWaitLeftOut);
}

// The receiving signaller's signal warp. Our next send overwrites the inboxes that the peers have
// now emptied.
__device__ __forceinline__ void await_acknowledgements(const Launch& launch, uint32_t round) {
  for (uint32_t peer = threadIdx.x % kWarpThreads; peer < launch.workspace.peers;
       peer += kWarpThreads) {
    const Port port = load_constant(&launch.workspace.ports[inbox_region(peer)]);
    uint64_t start = 0;
    for (uint32_t poll = 1; port.is_polled() && load_acquire(port.acknowledgement(round)) != round;
         ++poll) {
      if (poll % kPollsPerLook != 0) continue;
      if (start == 0) start = nanoseconds();
      if (must_give_up(launch.workspace, port.rank, ticks_in(start))) return;
    }
  }
}

// The signal warp, with one thread per peer. Only the signaller waits for as long as it takes.
template <bool kHasFlags = false>
__device__ __forceinline__ Arrival await_headers(const Launch& launch, uint32_t round,
                                                 bool signaller) {
  const auto is_late = [&](uint64_t start) {
    return !signaller && nanoseconds() - start > launch.patience_ns;
  };
  Arrival arrival = Arrival::kArrived;
  for (uint32_t peer = threadIdx.x % kWarpThreads;
       peer < launch.workspace.peers && arrival == Arrival::kArrived; peer += kWarpThreads) {
    const Port port = load_constant(&launch.workspace.ports[inbox_region(peer)]);
    const auto read = [&] {
      return kHasFlags && port.is_flagged() ? load_acquire(port.flag())
                                            : load_system(port.header(round));
    };
    arrival = await_header(launch.workspace, port.rank, header_for(launch, peer, round),
                           port.is_whole(), read, is_late);
    if (signaller && !port.is_whole()) stamp(launch, kPeerArrivals + peer);
  }
  return static_cast<Arrival>(__reduce_max_sync(kAllThreads, static_cast<uint32_t>(arrival)));
}

// A worker's signal warp, in place of that if there are flags. They lie in host memory, where reads
// of one line take turns, of about a microsecond each.
__device__ __forceinline__ Arrival await_signaller(const Launch& launch, uint32_t round) {
  const uint64_t start = nanoseconds();
  for (uint32_t poll = 1; uniform(load_published(&launch.workspace.counters->arrived)) != round;
       ++poll) {
    if (poll % kPollsPerLook != 0) continue;
    if (uniform(load_system(launch.workspace.failed)) != 0) return Arrival::kFailed;
    if (uniform(nanoseconds() - start > launch.patience_ns ? 1 : 0) != 0) return Arrival::kLate;
  }
  return Arrival::kArrived;
}

// Waiting blocks could keep the blocks that they wait for off the GPU. So when a peer is late, they
// put their numbers on a list and exit, and the signaller does their work once the peer has come.
// The list's head is a round and a block's number; that of an earlier round is an empty list.
constexpr uint32_t kEndOfList = UINT32_MAX;
constexpr uint32_t kListTaken = kEndOfList - 1;

__device__ __forceinline__ uint32_t first_on_list(uint64_t head, uint32_t round) {
  return head >> 32 == round ? static_cast<uint32_t>(head) : kEndOfList;
}

// The signal warp. False if the signaller has taken the list already, so that the wait is over.
__device__ __forceinline__ bool leave_to_signaller(Counters* counters, uint32_t round,
                                                   uint32_t block) {
  uint32_t next = 0;
  while (threadIdx.x % kWarpThreads == 0) {
    const uint64_t head = load_system(&counters->leavers);
    next = first_on_list(head, round);
    if (next == kListTaken) break;
    store_system(&counters->next_leaver[block], next);
    __threadfence();
    if (atomicCAS(reinterpret_cast<unsigned long long*>(&counters->leavers), head,
                  uint64_t{round} << 32 | block) == head)
      break;
  }
  return uniform(next) != kListTaken;
}

// One thread. A worker's rows may wait for those of a lower one, so the list has to ascend.
__device__ __forceinline__ uint32_t sort_leavers(uint32_t* next, uint32_t first, uint32_t workers) {
  constexpr uint32_t kOnList = kListTaken - 1;
  while (first != kEndOfList) first = atomicExch(&next[first], kOnList);
#pragma unroll 1
  for (uint32_t block = workers; block-- > 0;) {
    if (atomicCAS(&next[block], kOnList, first) == kOnList) first = block;
  }
  return first;
}

// The receiving signaller's signal warp.
__device__ __forceinline__ uint32_t take_leavers(const Launch& launch, uint32_t round) {
  Counters* counters = launch.workspace.counters;
  uint32_t first = 0;
  if (threadIdx.x % kWarpThreads == 0) {
    first = first_on_list(atomicExch(reinterpret_cast<unsigned long long*>(&counters->leavers),
                                     uint64_t{round} << 32 | kListTaken),
                          round);
    if (first != kEndOfList) {
      __threadfence();
      first = sort_leavers(counters->next_leaver, first, launch.receive.workers);
    }
  }
  return uniform(first);
}

// The same, if there are flags: it first tells the workers, or else does their work. Rounds wrap,
// so even then no old one may stay in the words that workers read.
__device__ __forceinline__ uint32_t pass_on(const Launch& launch, const Ticket& ticket) {
  Counters* counters = launch.workspace.counters;
  const bool is_first = threadIdx.x % kWarpThreads == 0;
  if (launch.receive.workers > 0) {
    __syncwarp();
    if (is_first && !ticket.failed) publish(&counters->arrived, ticket.round);
    return take_leavers(launch, ticket.round);
  }
  if (is_first) {
    store_system(&counters->arrived, ticket.round);
    store_system(&counters->leavers, uint64_t{ticket.round} << 32 | kListTaken);
  }
  return 0;
}

// What the signal warp tells its block.
struct Orders {
  Ticket ticket;
  uint32_t share;  // the number of the block whose tasks to run, or kEndOfList
};

// This comes first in a block, since a kernel cannot end before the store has crossed PCIe.
__device__ __forceinline__ void report_transfer(Vigil* vigil, uint64_t since) {
  if (threadIdx.x % kWarpThreads == 0) store_system(&vigil->transfer, since);
}

// The signal warp of a sending block.
__device__ __forceinline__ Orders begin_send(const Launch& launch, uint32_t block) {
  const DeviceWorkspace& workspace = launch.workspace;
  Counters* counters = workspace.counters;
  const bool signaller = block == launch.send.workers;
  if (signaller && workspace.has_whole_peers()) {
    report_transfer(workspace.vigil, nanoseconds() | 1);
    store_system(&counters->transfer_began, nanoseconds());
  }
  const Ticket ticket = take_ticket(launch, &counters->send_ticket, launch.send.blocks);
  if (!signaller) return {ticket, block};
  send_headers(launch, ticket);
  return {ticket, kEndOfList};
}

// The signal warp of a receiving block.
template <bool kRemote>
__device__ __forceinline__ Orders await_peers(const Launch& launch, uint32_t block) {
  const DeviceWorkspace& workspace = launch.workspace;
  const bool signaller = block == launch.receive.workers;
  if (signaller && workspace.has_whole_peers()) report_transfer(workspace.vigil, 0);
  const uint64_t transfer_began =
      workspace.has_whole_peers() ? load_system(&workspace.counters->transfer_began) : 0;
  const bool has_flags = kRemote && workspace.inboxes.has(Protocol::kFlagged);
  Ticket ticket = take_ticket(launch, &workspace.counters->receive_ticket, launch.receive.blocks);
  while (true) {
    const Arrival arrival = has_flags && !signaller
                                ? await_signaller(launch, ticket.round)
                                : await_headers<kRemote>(launch, ticket.round, signaller);
    ticket.failed |= arrival == Arrival::kFailed;
    if (arrival != Arrival::kLate) break;
    if (leave_to_signaller(workspace.counters, ticket.round, block)) return {ticket, kEndOfList};
  }
  // A transfer may have been aborted half way, before the host could set the failure flag.
  constexpr uint64_t kLongTransferNs = 50'000'000;
  if (workspace.has_whole_peers() && nanoseconds() - transfer_began > kLongTransferNs)
    ticket.failed |= is_aborted(workspace);
  if (!signaller) return {ticket, block};
  stamp_once(launch, kWaitEnd);
  if (!workspace.counts_rounds()) return {ticket, kEndOfList};
  const uint32_t share = has_flags ? pass_on(launch, ticket) : take_leavers(launch, ticket.round);
  if (!ticket.failed && workspace.inboxes.has(Protocol::kPolled))
    await_acknowledgements(launch, ticket.round);
  return {ticket, share};
}

}  // namespace gsnccl
