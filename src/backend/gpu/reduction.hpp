// The kernels of dot products and reductions, as the host sees them.
#pragma once

#include "backend/factors.hpp"
#include "backend/gpu/launch.hpp"
#include "wire/exact.hpp"

namespace gsnccl {

// The most ranks whose sums one kernel folds.
constexpr uint32_t kMostTeam = 32;

// The kernel's blocks for one dot product, on each SM.
constexpr uint32_t kDotBlocksPerSm = 4;

// Between launches, the partial sums of products hold this NaN, so each is its own flag.
constexpr uint8_t kPendingByte = 0xff;

// Device memory that one launch after another uses.
struct SumsMemory {
  uint32_t blocks_done;                                         // 0 between launches
  std::array<int64_t, size_t{kMostSums} * kExactWords> digits;  // likewise
  std::array<uint64_t, size_t{kMostSums} * kExactWords> kept;
};

// A few sums. Each is a double, or kExactWords integers. The kernel finds this rank's, folds them
// with those of its peers if the workspace has any, and leaves them.
struct Sums {
  enum class Source : uint8_t {
    kProducts,
    kPartials,  // of one sum
    kResult,    // the values that are there
    kKept,
  };

  Source source;
  bool exact;
  bool keeps;  // it leaves their words in `memory->kept`, and not their values in `result`
  int32_t op;
  uint32_t count;
  uint32_t blocks;  // of each sum, with a partial each
  uint32_t entries;
  uint32_t lower_peers;
  const uint32_t* counted;  // an EntryMask
  double* partials;
  SumsMemory* memory;
  double* result;

  constexpr uint32_t words() const { return exact ? count * kExactWords : count; }
  // A word takes 16 bytes of a message, and a slot's chunk has as many for each of a record's.
  constexpr uint32_t record() const { return round_up(words(), kPieceBytes); }
};

struct Reduction {
  Sums sums;
  std::span<const Factors> pairs;
};

void load_reduction_kernels(KernelSetup& setup);

// `work` is a set of Work, and `record` that of the launch's workspace. All its ports are those of
// the direct transport, and only this kernel uses them.
void launch_reduction(const KernelSetup& setup, const Launch& launch, const Reduction& reduction,
                      uint32_t work, uint32_t record, cudaStream_t stream);

// Combines an exchange's tiles, and adds up the products of the whole result while it is at hand.
// Block b has tile b if there is one, and the other entries of the chunks from starts[b] on.
struct TileDot {
  DeviceTiles tiles;
  int32_t op;
  Direction direction;
  Factors factors;         // plain ones; `x` is the field that is exchanged
  const uint8_t* members;  // for each thread of a tile, a bit for each of its members that counts
  const uint32_t* others;  // an EntryMask of those that count and are in no tile
  const uint32_t* starts;
  uint32_t blocks;
  double* partials;  // one for each block and lane
};

// Moves the bits of the tiles' members from `mask` to `members`, and raises each tile's word in
// `ends` to the chunk after its last member.
struct TileSurvey {
  uint32_t* mask;
  uint8_t* members;
  uint32_t* ends;
};

void load_tile_dot_kernels(KernelSetup& setup);
void launch_tile_survey(const KernelSetup& setup, const DeviceTiles& tiles,
                        const TileSurvey& survey, cudaStream_t stream);
void launch_tile_dot(const KernelSetup& setup, const TileDot& dot, cudaStream_t stream);

}  // namespace gsnccl
