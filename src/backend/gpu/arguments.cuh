// What one launch of the exchange kernel is given.
#pragma once

#include "backend/gpu/launch.hpp"

namespace gsnccl {

// The rows that a build has code for: those that copy one value to one place, those that touch no
// message or scratch, or all.
enum class RowKinds : uint8_t { kMoves, kInFields, kAny };

// The kernel has one body and several BUILDS. Arguments are copied with every launch, so the usual
// call does not carry room for 512 fields, and registers are not spent on words that it lacks.
template <LaneKinds kKindsServed, uint32_t kMostFields, bool kFourBytes = false,
          bool kServesRemote = (kKindsServed >= LaneKinds::kGeneral),
          RowKinds kRowsServed = RowKinds::kAny>
struct Build {
  static constexpr RowKinds kRows = kRowsServed;
  static constexpr LaneKinds kKinds = kKindsServed;
  static constexpr uint32_t kFields = kMostFields;
  // Whether it can wait for flags and vouch for a send. That code slows a direct exchange by 8%,
  // even where it does not run.
  static constexpr bool kRemote = kServesRemote;
  // Neighbouring threads take the lanes of one entry, so that their words coalesce.
  static constexpr bool kInterleaved = kFields == kInterleavedFields;
  // With more of a tile's bytes in flight, lines leave L2 between their load and their store. Rows
  // in fields need half the registers, and twice the warps hide the latency of their tables.
  static constexpr int kBlocksPerSm = kRows == RowKinds::kInFields ? 8 : kFourBytes ? 5 : 4;

  struct Arguments {
    Launch launch;
    Field fields[kFields];  // NOLINT(modernize-avoid-c-arrays)
  };

  static bool suits(const KernelSetup& setup, const Launch& launch, std::span<const Field> fields,
                    bool interleaved) {
    // With few tiles, room for more of them on an SM would only leave other SMs idle.
    if (kFourBytes && launch.tile_blocks <= setup.resident_blocks) return false;
    if (kRows == RowKinds::kMoves &&
        (launch.op != GSNCCL_COPY || !launch.flow.only_moves || launch.tile_blocks > 0))
      return false;
    if (kRows == RowKinds::kInFields && !launch.in_fields) return false;
    const auto has_four = [](const Field& field) { return field.type.storage == Storage::kWord32; };
    return interleaved == kInterleaved && serves_all(kKinds, kFields, fields, launch.named_op) &&
           (!kFourBytes || std::ranges::all_of(fields, has_four));
  }

  // Calls visit(the access for a lane). Launches that have tiles are in place.
  template <bool kInPlace = (kFourBytes || kKinds < LaneKinds::kTwoArrays), class Visit>
  static __device__ __forceinline__ void with_lane(const Arguments& arguments, uint32_t index,
                                                   const Visit& visit) {
    const Launch& launch = arguments.launch;
    const Lane lane = lane_of<kKinds, kInPlace>(arguments.fields, kInterleaved ? 1 : launch.fields,
                                                index, launch.op, launch.signs);
    if constexpr (kFourBytes) {
      visit(WordAccess<uint32_t, kKinds == LaneKinds::kAny>{lane});
    } else {
      with_access<kKinds, (kKinds >= LaneKinds::kGeneral && !kInterleaved)>(lane, visit);
    }
  }
};

// These are faster for having no code for other rows.
template <RowKinds kRows, uint32_t kMostFields>
using LightBuild = Build<kLightKinds, kMostFields, false, false, kRows>;

constexpr uint32_t kAllThreads = 0xffffffff;

// Tells the compiler that a value is the same across the warp, which spares registers and branches.
__device__ __forceinline__ uint32_t uniform(uint32_t value) {
  return __shfl_sync(kAllThreads, value, 0);
}

template <class Word>
__device__ __forceinline__ Word word_of_thread(Word word, uint32_t thread) {
  if constexpr (kIsPair<Word>) {
    return {word_of_thread(word.re, thread), word_of_thread(word.im, thread)};
  } else {
    return __shfl_sync(kAllThreads, word, static_cast<int>(thread));
  }
}

// Reads a table's item with as few loads as there can be.
template <class T>
__device__ __forceinline__ T load_constant(const T* address) {
  struct Quads {
    uint4 quads[sizeof(T) / sizeof(uint4)];  // NOLINT(modernize-avoid-c-arrays)
  } loaded;
#pragma unroll
  for (uint32_t q = 0; q < sizeof(T) / sizeof(uint4); ++q) {
    loaded.quads[q] = __ldg(reinterpret_cast<const uint4*>(address) + q);
  }
  return bits_as<T>(loaded);
}

__device__ __forceinline__ void prefetch(const void* address) {
  asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
}

// With an early launch, a block may read the plan's constant tables before this, and nothing else.
__device__ __forceinline__ void await_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// The next kernel's blocks hold their SMs while they wait for this kernel. So a block allows that
// only when it no longer needs any peer to be scheduled.
__device__ __forceinline__ void admit_next_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

}  // namespace gsnccl
