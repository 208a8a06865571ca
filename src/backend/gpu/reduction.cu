// The kernel of a dot product or a reduction. All blocks add up products, and the last one folds
// their sums, and then those of the ranks. docs/protocol.md has the argument for its messages.
#include "backend/gpu/reduction.hpp"

#include <algorithm>

#include "backend/gpu/early_launch.hpp"
#include "backend/gpu/products.cuh"
#include "backend/gpu/signals.cuh"

namespace gsnccl {
namespace {

template <bool kIsExact, LaneKinds kKindsServed, uint32_t kMostPairs>
struct Arguments {
  static constexpr bool kExact = kIsExact;
  static constexpr LaneKinds kKinds = kKindsServed;
  static constexpr uint32_t kPairs = kMostPairs;

  Launch launch;
  Sums sums;
  uint32_t record;
  bool sends, receives;
  Factors pairs[kPairs];  // NOLINT(modernize-avoid-c-arrays)
};

// The block's sums. Doubles are followed by those of each peer.
constexpr uint32_t kMostWords = kMostSums * kExactWords;
static_assert(kMostSums * kMostTeam <= kMostWords);
using Words = cuda::std::array<uint64_t, kMostWords>;

constexpr uint64_t kPending = ~uint64_t{0} / 0xff * kPendingByte;

template <class Visit>
__device__ __forceinline__ void share_out(uint32_t count, const Visit& visit) {
  for (uint32_t item = threadIdx.x; item < count; item += kBlockThreads) visit(item);
}

__device__ __forceinline__ void add_to(void* word, uint64_t amount) {
  if (amount != 0) atomicAdd(static_cast<unsigned long long*>(word), amount);
}

__device__ __noinline__ void spill_into(uint64_t* words, double term) {
  deposit(term, [&](uint32_t w, int64_t part) { add_to(&words[w], part); });
}

__device__ __forceinline__ int64_t* digits_in(Words& words, uint32_t sum = 0) {
  return reinterpret_cast<int64_t*>(&words[sum * kExactWords]);
}

// The whole warp, which alone uses `digits`. Its terms are finite, and mostly begin at one or two
// digits.
__device__ __forceinline__ void deposit_together(double term, int64_t* digits) {
  const uint32_t thread = threadIdx.x % kWarpThreads;
  cuda::std::array<int64_t, 3> parts{};
  uint32_t own = 0;
  deposit(term, [&](uint32_t w, int64_t part) {
    parts = {parts[1], parts[2], part};
    own = w - 2;
  });
  for (uint32_t left = __ballot_sync(kAllThreads, term != 0); left != 0;) {
    const uint32_t first = word_of_thread(own, __ffs(static_cast<int>(left)) - 1);
    left &= ~__ballot_sync(kAllThreads, own == first);
    int64_t total = 0;
#pragma unroll
    for (uint32_t k = 0; k < parts.size(); ++k) {
      const int64_t part = own == first ? parts[k] : 0;
      const int64_t sum =
          __reduce_add_sync(kAllThreads, static_cast<int>(part & 0xffff)) +
          int64_t{__reduce_add_sync(kAllThreads, static_cast<int>(part >> 16))} * 0x10000;
      if (thread == k) total = sum;
    }
    if (thread < parts.size()) digits[first + thread] += total;
    __syncwarp();
  }
}

// ---- This rank's sums ----

// Calls add(product) for this thread's share. `word` is the mask's, for the warp's first chunk.
template <class Build, class Add>
__device__ __forceinline__ void add_products(const Build& arguments, uint32_t chunk, uint32_t word,
                                             const Add& add) {
  const Sums& sums = arguments.sums;
  const Factors& factors = arguments.pairs[blockIdx.y];
  const uint32_t chunks = divide_up(sums.entries, kMaskChunk);
  while (chunk < chunks) {
    const uint32_t next = chunk + gridDim.x * kBlockWarps;
    const uint32_t next_word = mask_word(sums.counted, next, chunks);
#pragma unroll 1
    for (uint32_t lane = 0; lane < factors.lanes; ++lane) {
      with_factors<Build::kKinds>(
          factors, lane, arguments.launch.signs,
          [&](const auto& x, const auto& y) { each_product(x, y, chunk, word, add); });
    }
    chunk = next;
    word = next_word;
  }
}

// Leaves the block's sum in device memory. True in the one block that is to collect them.
template <class Build>
__device__ __forceinline__ bool add_up_block(const Build& arguments, uint32_t chunk, uint32_t word,
                                             Words& words) {
  const Sums& sums = arguments.sums;
  if constexpr (Build::kExact) {
    share_out(kBlockWarps * kExactWords, [&](uint32_t w) { words[w] = 0; });
    __syncthreads();
    const uint32_t warp = threadIdx.x / kWarpThreads;
    const auto spill = [&](double term) { spill_into(&words[warp * kExactWords], term); };
    RunningSum sum;
    add_products(arguments, chunk, word, [&](double term) { sum.add(term, spill); });
    __syncwarp();
#pragma unroll
    for (const double part : sum.parts()) deposit_together(part, digits_in(words, warp));
    __syncthreads();
    share_out(kExactWords, [&](uint32_t w) {
      for (uint32_t other = 1; other < kBlockWarps; ++other)
        words[w] += words[other * kExactWords + w];
    });
    __syncthreads();
    share_out(kExactWords, [&](uint32_t w) {
      add_to(&sums.memory->digits[blockIdx.y * kExactWords + w], carried(digits_in(words), w));
    });
    __syncthreads();
    const uint32_t last = gridDim.x * gridDim.y - 1;
    uint32_t before = ~last;
    if (threadIdx.x == 0) {
      asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
                   : "=r"(before)
                   : "l"(&sums.memory->blocks_done), "r"(last)
                   : "memory");
    }
    return __syncthreads_or(before == last) != 0;
  } else {
    double sum = 0;
    add_products(arguments, chunk, word, [&](double term) { sum += term; });
    const auto bits = bits_as<uint64_t>(block_sum(sum));
    const uint32_t block = blockIdx.y * gridDim.x + blockIdx.x;
    if (threadIdx.x == 0) {
      store_system(reinterpret_cast<uint64_t*>(&sums.partials[block]),
                   bits == kPending ? nan_word<uint64_t>() : bits);
    }
    // That spares a fence and a count. It waits only for blocks that the GPU starts before it.
    return block == gridDim.x * gridDim.y - 1;
  }
}

__device__ __forceinline__ double take_partial(double* partial) {
  auto* word = reinterpret_cast<uint64_t*>(partial);
  uint64_t bits = kPending;
  while (bits == kPending) bits = load_system(word);
  store_system(word, kPending);
  return bits_as<double>(bits);
}

// The whole block.
template <bool kExact>
__device__ __forceinline__ void collect(const Sums& sums, Words& words) {
  SumsMemory& memory = *sums.memory;
  if (sums.source == Sums::Source::kKept) {
    share_out(sums.words(), [&](uint32_t w) { words[w] = memory.kept[w]; });
  } else if (sums.source == Sums::Source::kResult) {
    if (kExact) share_out(sums.words(), [&](uint32_t w) { words[w] = 0; });
    if (kExact) __syncthreads();
    share_out(sums.count, [&](uint32_t s) {
      if (kExact) return spill_into(&words[s * kExactWords], sums.result[s]);
      words[s] = bits_as<uint64_t>(sums.result[s]);
    });
  } else if constexpr (kExact) {
    // A block adds up to 2^33 to a digit, so all blocks of all ranks fit, up to 2^19 ranks.
    share_out(sums.words(), [&](uint32_t w) {
      words[w] = __ldcg(&memory.digits[w]);
      memory.digits[w] = 0;
    });
  } else {
    for (uint32_t s = 0; s < sums.count; ++s) {
      double sum = 0;
      double* partials = sums.partials + s * sums.blocks;
      if (sums.source == Sums::Source::kProducts) {
        share_out(sums.blocks, [&](uint32_t block) { sum += take_partial(&partials[block]); });
      } else {
#pragma unroll 8
        for (uint32_t block = threadIdx.x; block < sums.blocks; block += kBlockThreads)
          sum += __ldcg(&partials[block]);
      }
      __syncthreads();
      sum = block_sum(sum);
      if (threadIdx.x == 0) words[s] = bits_as<uint64_t>(sum);
    }
  }
  __syncthreads();
}

// ---- The ranks' sums ----

// A word travels as two halves, each with the round beside it.
__device__ __forceinline__ uint64_t* halves_of(const Port& port, uint32_t round, uint32_t word) {
  return reinterpret_cast<uint64_t*>(port.buffer(round)) + 2 * word;
}

// The whole block. It fills the inboxes, so that none keeps a round long enough to see it again.
__device__ __forceinline__ void send_words(const Launch& launch, const Words& words, uint32_t count,
                                           uint32_t record, Ticket ticket) {
  if (is_signal_warp()) send_headers(launch, ticket);
  if (ticket.failed) return;
  share_out(launch.workspace.peers * record, [&](uint32_t item) {
    const uint32_t w = item % record;
    const Port port = load_constant(&launch.workspace.ports[outbox_region(item / record)]);
    const uint64_t word = w < count ? words[w] : 0;
    uint64_t* halves = halves_of(port, ticket.round, w);
    store_system(halves, word << 32 | ticket.round);
    store_system(halves + 1, word >> 32 << 32 | ticket.round);
  });
}

// False if it had to give up.
__device__ __forceinline__ bool await_word(const Launch& launch, uint32_t peer, uint32_t round,
                                           uint32_t w, uint64_t& word) {
  const Port port = load_constant(&launch.workspace.ports[inbox_region(peer)]);
  const uint64_t* halves = halves_of(port, round, w);
  uint64_t start = 0;
  for (uint32_t poll = 1;; ++poll) {
    const uint64_t low = load_system(halves);
    const uint64_t high = load_system(halves + 1);
    word = high >> 32 << 32 | low >> 32;
    if (static_cast<uint32_t>(low) == round && static_cast<uint32_t>(high) == round) return true;
    if (poll % kPollsPerLook != 0) continue;
    if (start == 0) start = nanoseconds();
    if (must_give_up(launch.workspace, port.rank, ticks_in(start))) return false;
  }
}

// The whole block. False if the exchange has failed.
template <bool kExact>
__device__ __forceinline__ bool receive_words(const Launch& launch, const Sums& sums, Words& words,
                                              Ticket ticket) {
  const uint32_t count = sums.words();
  const uint32_t peers = launch.workspace.peers;
  bool failed = ticket.failed;
  if (kExact) __syncthreads();  // all have been sent
  if (is_signal_warp()) {
    failed |= await_headers(launch, ticket.round, true) != Arrival::kArrived;
  } else {
    // The signal warp stays out of this, since only it would see that a peer has failed.
    for (uint32_t item = threadIdx.x; item < peers * count && !failed;
         item += kBlockThreads - kWarpThreads) {
      uint64_t word = 0;
      failed = !await_word(launch, item / count, ticket.round, item % count, word);
      if (kExact) add_to(&words[item % count], word);
      if (!kExact) words[count + item] = word;
    }
  }
  if (__syncthreads_or(failed) != 0) return false;
  if (kExact || threadIdx.x >= count) return true;
  words[threadIdx.x] = with_usual_operation<uint64_t>(Fold::kF64, sums.op, [&](auto combine) {
    uint64_t result = combine.neutral();
    for (uint32_t rank = 0; rank <= peers; ++rank) {
      const uint32_t row = rank < sums.lower_peers ? rank + 1 : rank > sums.lower_peers ? rank : 0;
      result = combine(result, words[row * count + threadIdx.x]);
    }
    return result;
  });
  return true;
}

template <class Build>
__global__ __launch_bounds__(kBlockThreads, kDotBlocksPerSm) void reduction_kernel(
    const __grid_constant__ Build arguments) {
  constexpr bool kExact = Build::kExact;
  __shared__ Words words;
  const Launch& launch = arguments.launch;
  const DeviceWorkspace& workspace = launch.workspace;
  const Sums& sums = arguments.sums;
  const bool has_products = sums.source == Sums::Source::kProducts;
  const uint32_t chunk = blockIdx.x * kBlockWarps + threadIdx.x / kWarpThreads;
  const uint32_t word =
      has_products ? mask_word(sums.counted, chunk, divide_up(sums.entries, kMaskChunk)) : 0;
  if (threadIdx.x < 2 * workspace.peers) prefetch(&workspace.ports[inbox_region(0) + threadIdx.x]);
  await_earlier_kernels();
  if (workspace.peers == 0) admit_next_kernel();
  // Loaded now, and not used until the products are done.
  const uint32_t status = load_system(workspace.failed);
  uint32_t* rounds = reinterpret_cast<uint32_t*>(&workspace.counters->send_ticket) + 1;
  const uint32_t round = load_system(rounds);

  if (has_products && !add_up_block(arguments, chunk, word, words)) return;
  collect<kExact>(sums, words);
  bool failed = __syncthreads_or(status != 0) != 0;
  if (workspace.peers > 0) {
    if (arguments.sends) send_words(launch, words, sums.words(), arguments.record, {round, failed});
    if (arguments.receives) {
      failed = !receive_words<kExact>(launch, sums, words, {round, failed});
      admit_next_kernel();
      if (threadIdx.x == 0) *rounds = round + 1;
    }
  }
  if (sums.keeps) {
    share_out(sums.words(), [&](uint32_t w) { sums.memory->kept[w] = words[w]; });
  } else if (threadIdx.x < sums.count) {
    sums.result[threadIdx.x] = failed   ? bits_as<double>(nan_word<uint64_t>())
                               : kExact ? rounded<double>(digits_in(words, threadIdx.x))
                                        : bits_as<double>(words[threadIdx.x]);
  }
}

// No lambda, since nvcc 12.1 misnames the template parameters of one here.
template <LaneKinds kKinds, uint32_t kPairs, class Visit>
bool visit_both(const Visit& visit) {
  return visit(static_cast<Arguments<false, kKinds, kPairs>*>(nullptr)) ||
         visit(static_cast<Arguments<true, kKinds, kPairs>*>(nullptr));
}

// Calls visit(a null pointer to the arguments) for each build, until one returns true.
template <class Visit>
void for_each_build(const Visit& visit) {
  (void)(visit_both<LaneKinds::kNumbers, 2>(visit) ||
         visit_both<LaneKinds::kNumbers, kMostSums>(visit) ||
         visit_both<LaneKinds::kAny, kMostSums>(visit));
}

}  // namespace

void load_reduction_kernels(KernelSetup& setup) {
  for_each_build([&]<class Build>(Build*) {
    setup.reduction_builds.push_back(load_kernel(reduction_kernel<Build>));
    return false;
  });
}

void launch_reduction(const KernelSetup& setup, const Launch& launch, const Reduction& reduction,
                      uint32_t work, uint32_t record, cudaStream_t stream) {
  const bool sends = (work & kSendWork) != 0;
  const bool receives = (work & kReceiveWork) != 0;
  if (!sends && !receives) return;
  // Between two launches, the sums are kept.
  Sums sums = reduction.sums;
  if (!sends) sums.source = Sums::Source::kKept;
  if (!receives) sums.keeps = true;
  const bool has_products = sums.source == Sums::Source::kProducts;
  const std::span pairs = reduction.pairs.first(has_products ? sums.count : 0);
  const bool plain = std::ranges::all_of(pairs, &Factors::are_plain);
  auto function = setup.reduction_builds.begin();
  for_each_build([&]<class Build>(Build*) {
    if (Build::kExact != sums.exact || pairs.size() > Build::kPairs ||
        (!plain && Build::kKinds != LaneKinds::kAny)) {
      ++function;
      return false;
    }
    Build arguments{launch, sums, record, sends, receives, {}};
    std::ranges::copy(pairs, arguments.pairs);
    launch_early(setup, *function, has_products ? dim3(sums.blocks, sums.count) : dim3(1), 0,
                 &arguments, stream);
    return true;
  });
}

}  // namespace gsnccl
