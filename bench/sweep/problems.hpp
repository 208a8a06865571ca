// The sweep's inputs. Whatever the kind of plan, each comes down to groups of entries, so that one
// reference serves them all.
#pragma once

#include "harness/library.hpp"
#include "mesh/numbering.hpp"

namespace bench {

enum class Input {
  kTunedIds,  // a periodic cube at order 7, in equal parts
  kIds,       // an open box with odd sides at order 6, in unequal parts, with scattered ids
  kShuffledElements,
  kShuffledEntries,
  kTurned,
  kTetrahedra,
  kQuadrilaterals,
  kSigned,  // one positive copy of each id
  kUnique,
  kWithSigns,
  kAnyPartition,
  kAnyPartitionTetrahedra,
  kGhosts,
  kSubset,
  kTunedForest,   // from the owned points of kTunedIds to all of its entries
  kForest,        // the same for kIds
  kRandomForest,  // leaves pick any rank's roots, and the low ones most often
  kForestInOne,   // the same, with roots and leaves in one array
  kTunedLists,    // equal messages, in runs of entries
  kLists,         // unequal messages, from entries at random
  kTunedBox,      // periodic cubes with corners
  kBox,           // odd extents, unequal widths, padding, an open axis, Fortran's order
  kFaces,
  kNodal,
  kMirrored,
  kPlane
};

// The input with the same pattern that the library was tuned on.
Input tuned_for(Input input);

struct Problem {
  static constexpr int32_t kAlone = -1;

  Points points;             // each entry's group, or kAlone
  std::vector<char> source;  // whether it contributes, when not transposed
  std::vector<int64_t> ids;  // only for a plan from ids
  std::vector<int8_t> signs;
  std::optional<int64_t> roots;  // of a forest in two arrays; its leaves follow them here
  // Does what must come before the set-up that is timed, and returns that.
  std::function<std::function<Plan()>(Communicator&)> prepare;
};

// Collective. With about `entries` on all ranks together.
Problem make_problem(Input input, int64_t entries, int seed);

}  // namespace bench
