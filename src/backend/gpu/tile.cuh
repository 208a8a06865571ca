// Combines one tile of rank-local groups. tiles.hpp describes the tables.
//
// A block has one tile and then ends. With several, or with persistent blocks, neighbouring tiles
// drift apart in time, and the lines that they share leave L2 between their load and their store.
// It gives L2 no eviction hints, which would evict what the solver reads next.
#pragma once

#include <cuda/std/array>

#include "backend/any_order.hpp"
#include "backend/gpu/stamps.cuh"

namespace gsnccl {

// The tile's values in shared memory. Given a pointer, the compiler would work its address out
// anew, from a special register, for every access.
template <class Word>
struct SharedWords {
  uint32_t base;

  __device__ __forceinline__ Word load(uint32_t place) const {
    const uint32_t address = base + place * sizeof(Word);
    Word word = 0;
    if constexpr (sizeof(Word) == 8) {
      asm volatile("ld.shared.u64 %0, [%1];" : "=l"(word) : "r"(address));
    } else {
      asm volatile("ld.shared.u32 %0, [%1];" : "=r"(word) : "r"(address));
    }
    return word;
  }

  __device__ __forceinline__ void store(uint32_t place, Word word) const {
    const uint32_t address = base + place * sizeof(Word);
    if constexpr (sizeof(Word) == 8) {
      asm volatile("st.shared.u64 [%0], %1;" ::"r"(address), "l"(word));
    } else {
      asm volatile("st.shared.u32 [%0], %1;" ::"r"(address), "r"(word));
    }
  }

  // Starts a copy from global memory that passes through no register. With kWholeLine, L2 takes the
  // rest of the cache line along, which other tiles then find there.
  template <bool kWholeLine>
  __device__ __forceinline__ void fetch_if(uint32_t wanted, uint32_t place,
                                           const void* from) const {
    const uint32_t to = base + place * sizeof(Word);
    if constexpr (kWholeLine) {
      asm volatile(
          "{ .reg .pred p; setp.ne.u32 p, %3, 0; @p cp.async.ca.shared.global.L2::128B [%0], [%1], "
          "%2; }" ::"r"(to),
          "l"(from), "n"(sizeof(Word)), "r"(wanted));
    } else {
      asm volatile(
          "{ .reg .pred p; setp.ne.u32 p, %3, 0; @p cp.async.ca.shared.global [%0], [%1], %2; }" ::
              "r"(to),
          "l"(from), "n"(sizeof(Word)), "r"(wanted));
    }
  }
};

// The real parts, and after them the imaginary ones.
template <class Word>
struct SharedWords<Pair<Word>> {
  uint32_t base;

  __device__ __forceinline__ SharedWords<Word> part(uint32_t index) const {
    return {base + index * kLaneWords * uint32_t{sizeof(Word)}};
  }
  __device__ __forceinline__ Pair<Word> load(uint32_t place) const {
    return {part(0).load(place), part(1).load(place)};
  }
  __device__ __forceinline__ void store(uint32_t place, Pair<Word> pair) const {
    part(0).store(place, pair.re);
    part(1).store(place, pair.im);
  }
};

// The members of one group.
template <class Word>
struct SharedGroup {
  SharedWords<Word> words;
  uint32_t first, step;

  __device__ __forceinline__ Word load(uint32_t k) const { return words.load(first + k * step); }
  __device__ __forceinline__ void store(uint32_t k, Word word) const {
    words.store(first + k * step, word);
  }
};

__device__ __forceinline__ void await_fetches() { asm volatile("cp.async.wait_all;" ::: "memory"); }

// What one thread knows of its tile: eight members, and one of its warp's fold tasks.
struct TileThread {
  cuda::std::array<uint32_t, kThreadMembers> entries;
  cuda::std::array<uint32_t, kThreadMembers / 2> codes;
  uint32_t present, read, written;  // a bit per member
  uint32_t task, task_count, pairs;

  // Stops the compiler from keeping all that it can derive from these in registers.
  __device__ __forceinline__ void forget_derived() {
#pragma unroll
    for (uint32_t& entry : entries) asm volatile("" : "+r"(entry));
#pragma unroll
    for (uint32_t& pair : codes) asm volatile("" : "+r"(pair));
    asm volatile("" : "+r"(present), "+r"(read), "+r"(written));
  }

  // The whole warp. Another of its threads' members.
  __device__ __forceinline__ TileThread members_of(uint32_t thread) const {
    TileThread other = *this;
    const auto take = [&](uint32_t& value) {
      value = __shfl_sync(kAllThreads, value, static_cast<int>(thread));
    };
#pragma unroll
    for (uint32_t& entry : other.entries) take(entry);
#pragma unroll
    for (uint32_t& pair : other.codes) take(pair);
    take(other.present);
    take(other.read);
    take(other.written);
    return other;
  }

  __device__ uint32_t code(uint32_t i) const { return codes[i / 2] >> i % 2 * 16 & 0xffff; }
  __device__ uint32_t place(uint32_t i) const { return code(i) & ((1U << kPlaceBits) - 1); }
};

template <class Visit>
__device__ __forceinline__ void each_member(const Visit& visit) {
#pragma unroll
  for (uint32_t i = 0; i < kThreadMembers; ++i) visit(i);
}

__device__ __forceinline__ TileThread read_tile(const Launch& launch, uint32_t tile) {
  const DeviceTiles& tiles = launch.tiles;
  const uint32_t thread = threadIdx.x % kWarpThreads;
  const TileWarp warp =
      load_constant(&tiles.warps[tile * kBlockWarps + threadIdx.x / kWarpThreads]);

  TileThread self{};
  self.task_count = warp.task_count;
  self.pairs = warp.pairs;
  const char* tasks = tiles.pool + size_t{warp.tasks} * kPoolUnit;
  if (thread < self.task_count)
    self.task = __ldg(reinterpret_cast<const uint32_t*>(tasks) + thread);
  if (uniform(warp.members) == 0) return self;

  constexpr uint32_t kSectorSegments = 8;
  prefetch(tiles.segments + warp.first_segment + thread % 2 * kSectorSegments);
  const char* pattern = tiles.pool + size_t{warp.pattern} * kPoolUnit;
  self.codes = load_constant(reinterpret_cast<const decltype(self.codes)*>(pattern) + thread);
  const uint32_t low_offsets =
      __ldg(reinterpret_cast<const uint32_t*>(pattern + offsetof(Pattern, low_offsets)) + thread);
  const uint32_t negatives =
      tiles.has_negatives != 0
          ? __ldg(reinterpret_cast<const uint8_t*>(pattern + offsetof(Pattern, negatives)) + thread)
          : 0;
  self.present = (1U << (warp.members + kWarpThreads - 1 - thread) / kWarpThreads) - 1;
  self.read = launch.direction == kForward ? self.present & ~negatives : self.present;
  self.written = launch.direction == kTransposed ? self.present & ~negatives : self.present;

  // A member's segment is the number of segment flags up to it.
  const uint32_t up_to_me = kAllThreads >> (kWarpThreads - 1 - thread);
  uint32_t before = warp.first_segment - 1;
  each_member([&](uint32_t i) {
    const uint32_t flags = __ballot_sync(kAllThreads, (self.code(i) & 1U << kPlaceBits) != 0);
    const uint32_t offset = self.code(i) >> (kPlaceBits + 1) << 4 | (low_offsets >> 4 * i & 15);
    self.entries[i] = __ldg(tiles.segments + (before + __popc(flags & up_to_me))) + offset;
    before += __popc(flags);
  });
  return self;
}

// One thread folds some pairs, and one group of each of its warp's tasks. It leaves
// finish(the fold, the group's size) with every member.
template <bool kAnyOrder = false, class Word, class Operation, class Finish>
__device__ __forceinline__ void fold_tile(const TileThread& self, SharedWords<Word> values,
                                          Operation combine, const Finish& finish) {
#pragma unroll 1
  for (uint32_t pair = threadIdx.x; pair < self.pairs; pair += kBlockThreads) {
    const Word result = finish(combine(values.load(pair), values.load(pair + self.pairs)), 2);
    values.store(pair, result);
    values.store(pair + self.pairs, result);
  }
  const uint32_t thread = threadIdx.x % kWarpThreads;
#pragma unroll 1
  for (uint32_t t = 0; t < self.task_count; ++t) {
    const auto task = bits_as<FoldTask>(__shfl_sync(kAllThreads, self.task, static_cast<int>(t)));
    if (thread >= task.groups) continue;
    const uint32_t first = task.place + thread;
    const uint32_t end = first + task.size * task.groups;
    Word result{};
    if constexpr (kAnyOrder) {
      result = fold_in_any_order(combine, SharedGroup<Word>{values, first, task.groups}, task.size);
    } else {
      result = combine(combine(values.load(first), values.load(first + task.groups)),
                       values.load(first + 2 * task.groups));
#pragma unroll 1
      for (uint32_t at = first + 3 * task.groups; at < end; at += task.groups)
        result = combine(result, values.load(at));
    }
    result = finish(result, task.size);
#pragma unroll 1
    for (uint32_t at = first; at < end; at += task.groups) values.store(at, result);
  }
}

struct Unfinished {
  template <class Word>
  __device__ __forceinline__ Word operator()(Word word, uint32_t /*size*/) const {
    return word;
  }
};

// The whole block. Folds key(i) of the members that are read, and calls use(i, its group's result).
template <class Operation, class Key, class Use>
__device__ __forceinline__ void survey_groups(const TileThread& self, uint32_t shared,
                                              const Key& key, const Use& use) {
  const SharedWords<uint32_t> keys{shared};
  each_member([&](uint32_t i) {
    if ((self.present >> i & 1) != 0)
      keys.store(self.place(i), (self.read >> i & 1) != 0 ? key(i) : Operation::neutral());
  });
  __syncthreads();
  fold_tile(self, keys, OnWords<uint32_t, Operation>{}, Unfinished{});
  __syncthreads();
  each_member([&](uint32_t i) { use(i, keys.load(self.place(i))); });
  __syncthreads();
}

// The whole block. Leaves each group one member that is read. Places ascend in fold order.
__device__ __forceinline__ void read_first_only(TileThread& self, uint32_t shared) {
  const auto place = [&](uint32_t i) { return self.place(i); };
  survey_groups<Extreme<uint32_t, true>>(self, shared, place, [&](uint32_t i, uint32_t first) {
    if (first != place(i)) self.read &= ~(1U << i);
  });
}

// The whole block. For each member, a byte with the number of its group's members that are read.
__device__ __forceinline__ uint64_t count_sources(const TileThread& self, uint32_t shared) {
  uint64_t counts = 0;
  survey_groups<Add<uint32_t>>(
      self, shared, [](uint32_t /*i*/) { return 1U; },
      [&](uint32_t i, uint32_t count) { counts |= uint64_t{count & 0xff} << 8 * i; });
  return counts;
}

template <class Access>
__device__ __forceinline__ void fetch_words(const Launch& launch, const TileThread& self,
                                            const Access& access,
                                            SharedWords<typename Access::Word> values) {
  const auto fetch_all = [&](auto whole_lines) {
    each_member([&](uint32_t i) {
      // nvcc 12.1 and 12.2 crash if the parameter itself is the template's argument.
      values.template fetch_if<decltype(whole_lines)::value>(self.read & 1U << i, self.place(i),
                                                             access.lane.from.at(self.entries[i]));
    });
  };
  if (launch.tiles.dense != 0) {
    fetch_all(std::true_type{});
  } else {
    fetch_all(std::false_type{});
  }
}

// Starts to move one thread's members into shared memory.
template <class Access>
__device__ __forceinline__ void fetch_members(const Launch& launch, const TileThread& self,
                                              const Access& access,
                                              SharedWords<typename Access::Word> values) {
  constexpr bool kPair = kIsPair<typename Access::Word>;
  if ((kIsPlain<Access> || kPair) &&
      (!Access::kAnyOperation || access.lane.from.signs == nullptr)) {
    if constexpr (kPair) {
      fetch_words(launch, self, access.part(0), values.part(0));
      fetch_words(launch, self, access.part(1), values.part(1));
    } else {
      fetch_words(launch, self, access, values);
    }
  } else if (self.read != 0) {
    // Without branches the loads are in flight together. A member that is not read takes the entry
    // of one that is.
    uint32_t spare = 0;
    each_member([&](uint32_t i) { spare = (self.read >> i & 1) != 0 ? self.entries[i] : spare; });
    cuda::std::array<typename Access::Word, kThreadMembers> words;
    each_member([&](uint32_t i) {
      words[i] = access.load((self.read >> i & 1) != 0 ? self.entries[i] : spare);
    });
    each_member([&](uint32_t i) {
      if ((self.read >> i & 1) != 0) values.store(self.place(i), words[i]);
    });
  }
  if (Access::kAnyOperation ? self.read == self.present : launch.tiles.has_negatives == 0) return;
  const auto neutral = access.with(launch.op, [](auto combine) { return combine.neutral(); });
  each_member([&](uint32_t i) {
    if (((self.present & ~self.read) >> i & 1) != 0) values.store(self.place(i), neutral);
  });
}

template <class Word>
__device__ __forceinline__ void divide_members(const TileThread& self, SharedWords<Word> values,
                                               uint64_t divisors) {
  each_member([&](uint32_t i) {
    if ((self.written >> i & 1) != 0)
      values.store(self.place(i), mean(values.load(self.place(i)), divisors >> 8 * i & 0xff));
  });
}

template <class Access>
__device__ __forceinline__ void store_members(const TileThread& self, const Access& access,
                                              SharedWords<typename Access::Word> values) {
  cuda::std::array<typename Access::Word, kThreadMembers> results;
  each_member([&](uint32_t i) { results[i] = values.load(self.place(i)); });
  each_member([&](uint32_t i) {
    if ((self.written >> i & 1) != 0) access.store(self.entries[i], results[i]);
  });
}

// Moves `lanes` adjacent lanes of the tile into shared memory, folds them, and moves them back.
// With several, neighbouring threads take the lanes of one member, so that their words coalesce.
template <bool kInterleaved, bool kAnyOrder, class Access>
__device__ __forceinline__ void combine_lanes(const Launch& launch, TileThread& self,
                                              const Access& access, uint32_t lanes,
                                              uint32_t shared) {
  using Word = typename Access::Word;
  const auto values_of = [&](uint32_t lane) {
    return SharedWords<Word>{shared + lane * kLaneWords * uint32_t{sizeof(Word)}};
  };
  const auto each_lane = [&](const auto& visit) {
#pragma unroll 1
    for (uint32_t lane = 0; lane < lanes; ++lane) visit(values_of(lane));
  };
  const auto each_share = [&](const auto& visit) {
    self.forget_derived();
    if constexpr (!kInterleaved) {
      visit(self, access, values_of(0));
    } else {
#pragma unroll 1
      for (uint32_t word = threadIdx.x % kWarpThreads; word < lanes * kWarpThreads;
           word += kWarpThreads) {
        Access shifted = access;
        const uint32_t bytes = kIsPlain<Access> ? sizeof(Word) : access.lane.bytes;
        shifted.lane.from.data = shifted.lane.to.data += size_t{word % lanes} * bytes;
        visit(self.members_of(word / lanes), shifted, values_of(word % lanes));
      }
    }
  };

  // Where all members are read, a group's size is its divisor. Otherwise they have to be counted.
  const bool averages = kAverages<Access> && launch.named_op == GSNCCL_AVERAGE;
  const bool counts = averages && launch.tiles.has_negatives != 0 && launch.direction == kForward;
  const uint64_t divisors = counts ? count_sources(self, shared) : 0;

  each_share([&](const TileThread& members, const Access& lane, auto values) {
    fetch_members(launch, members, lane, values);
  });
  await_fetches();
  __syncthreads();
  if (!averages || counts) {
    access.with(launch.op, [&](auto combine) {
      each_lane([&](auto values) { fold_tile<kAnyOrder>(self, values, combine, Unfinished{}); });
    });
  } else if constexpr (kAverages<Access>) {
    each_lane([&](auto values) {
      fold_tile<kAnyOrder>(self, values, OnWords<Word, Add<FloatOf<Word>>>{},
                           [](Word sum, uint32_t size) { return mean(sum, size); });
    });
  }
  __syncthreads();
  if constexpr (kAverages<Access>) {
    if (counts) {
      each_lane([&](auto values) { divide_members(self, values, divisors); });
      __syncthreads();  // threads with fewer members load place 0 in their stead
    }
  }
  each_share([](const TileThread& members, const Access& lane, auto values) {
    store_members(members, lane, values);
  });
}

template <class Build, bool kAnyOrder = false>
__device__ __forceinline__ void combine_tile(const typename Build::Arguments& arguments,
                                             uint32_t block) {
  constexpr bool kInterleaved = Build::kInterleaved;
  const Launch& launch = arguments.launch;
  extern __shared__ uint64_t shared[];  // NOLINT(modernize-avoid-c-arrays)
  const uint32_t base = uniform(static_cast<uint32_t>(__cvta_generic_to_shared(shared)));
  // A tile's blocks are neighbours, so that all but the first find its tables in L2. But scattered
  // members find each other's lines there only if one lane's blocks run together.
  uint32_t tile = block;
  uint32_t share = 0;
  if (launch.lane_shares > 1) {
    const bool by_tile = launch.tiles.dense != 0;
    const uint32_t minor_count = by_tile ? launch.lane_shares : launch.tiles.count;
    const uint32_t major = block / minor_count;
    tile = by_tile ? major : block - major * minor_count;
    share = by_tile ? block - major * minor_count : major;
  }
  TileThread self = read_tile(launch, tile);
  if (Build::kKinds == LaneKinds::kAny && launch.named_op == GSNCCL_FIRST)
    read_first_only(self, base);
  await_earlier_kernels();
  admit_next_kernel();
  if (block == 0 && threadIdx.x == 0 && launch.local.blocks == 0) stamp(launch, kLocalBegin);
  const uint32_t first = kInterleaved ? share * launch.block_lanes : share;
  const uint32_t lanes = kInterleaved ? min(launch.block_lanes, launch.lanes - first) : 1;
  Build::template with_lane<true>(arguments, first, [&](const auto& access) {
    combine_lanes<kInterleaved, kAnyOrder>(launch, self, access, lanes, base);
  });
  if (threadIdx.x == 0) stamp(launch, kLocalEnd);
  count_off(launch);
}

}  // namespace gsnccl
