// The memory behind a gsnccl_view of version 1, which the library lays out and gsnccl_step.cuh
// uses. Nothing here is for a program to use, and no later library may change it.
//
// A rank's INBOX has a PLANE for each lane, for each of eight rounds in turn. A plane has a word
// for each CELL, which is a ghost's place. As in the library's own messages, a word is EMPTY until
// its value arrives, and a value that equals EMPTY arrives as a MARK.
#ifndef GSNCCL_INBOX_CUH
#define GSNCCL_INBOX_CUH

#include "gsnccl_halo.h"
#include "gsnccl_protocol.cuh"

namespace gsnccl::inbox {

using namespace protocol;

constexpr uint32_t kRounds = 8;
constexpr uint64_t kEmpty = kEmptyWord<uint64_t>;
constexpr uint32_t kNone = ~uint32_t{0};

// The PITCH is the number of words from one plane to the next. A ninth of them are the marks, a
// byte for each cell, which lie backwards before the plane's first word.
constexpr GSNCCL_INLINE uint64_t pitch_for(uint64_t cells) { return (cells / 128 + 1) * 144; }
constexpr GSNCCL_INLINE uint32_t mark_words(uint32_t pitch) { return pitch / 9; }

// A peer that kernels store to. Each of the two has a header for even rounds, and one for odd ones.
struct alignas(16) Peer {
  uint64_t* ours;
  uint64_t* theirs;
  int32_t rank;

  GSNCCL_INLINE uint64_t* header(uint32_t round) const { return ours + round % 2; }
};

// Whose ghost a cell is, and who fills it. One that is not in use counts as outgoing.
struct Source {
  static constexpr int32_t kEarlierKernel = -1;  // of this rank
  static constexpr int32_t kOutgoing = -2;       // as that, but the host sends the cell on

  uint32_t entry = kNone;
  int32_t rank = 0;
  int32_t peer = kOutgoing;  // an index, or one of the above
};

// Where some entries go: point (i, j, k) to the cell first + (i, j, k) . stride of an inbox.
struct alignas(16) Patch {
  // A corner has seven destinations. Those after the first lie side by side, and a kernel fetches
  // so many ahead. The table has room for that.
  static constexpr uint32_t kAhead = 5;

  uint64_t* inbox;  // null if they go nowhere
  uint32_t pitch;
  uint32_t first;
  uint32_t stride[3];
  uint32_t next;  // the patch with their next destination, or 0

  GSNCCL_INLINE uint32_t cell(int i, int j, int k) const {
    return first + i * stride[0] + j * stride[1] + k * stride[2];
  }
};

struct Range {
  int first;
  uint32_t count;

  GSNCCL_INLINE uint32_t place_of(int at) const { return static_cast<uint32_t>(at) - first; }
  GSNCCL_INLINE bool has(int at) const { return place_of(at) < count; }
};

// Numbers some entries of a range. Each 32 have a word in the table, with their bits in its low
// half and the number of the first in its high one. The table has room for one more entry, which
// stands for all others. Ghosts that lie side by side have no table.
struct Numbering {
  const uint64_t* table;
  Range range;
};

// The compiler would take a sum apart and share none of it, or do it again in 64 bits.
template <class T>
GSNCCL_INLINE T whole(T value) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(T) == 8) {
    asm("" : "+l"(value));
  } else {
    asm("" : "+r"(value));
  }
#endif
  return value;
}

// A coordinate, as an offset from an own point. Where offsets are constants, so are the flags, and
// little is left of the arithmetic below.
struct Along {
  int own, offset;
  bool can_be_below, can_be_above;
  bool can_be_ghost;  // if not, it is an own point or lies beyond a wall

  static GSNCCL_INLINE Along anywhere(int at) { return {0, at, at < 0, at >= 0, true}; }
  static GSNCCL_INLINE Along from(int own, int offset, bool is_calm = false) {
    return {own, offset, offset < 0, offset > 0, offset != 0 && !is_calm};
  }
  GSNCCL_INLINE int at() const { return own + offset; }
};

// One axis of a box. Coordinates count from the block's first point. Members that are used together
// lie in aligned pairs, which a kernel loads with one instruction.
struct Axis {
  static constexpr int kCuts = 2;
  static constexpr uint32_t kTooFar = 8;

  // They divide the block into ZONES, in each of which all points have the same patches.
  int cuts[kCuts];
  int owned, high;  // ghosts lie from `low` to 0, and from `owned` to `high`
  int low, held;    // points from `owned` to `held` are a shared plane of nodes
  // The cells of the points that lie outside along this axis and along no earlier one.
  uint32_t cell_stride[3];
  uint32_t first_cell;
  uint32_t skip;         // for those above
  uint32_t halo_weight;  // 1 with corners, and otherwise so much that two are too far

  GSNCCL_INLINE bool is_outside(Along p) const {
    return (p.can_be_below & (p.at() < 0)) | (p.can_be_above & (p.at() >= owned));
  }
  GSNCCL_INLINE bool reaches(Along p) const {
    return (!p.can_be_below | (p.at() >= low)) & (!p.can_be_above | (p.at() < high));
  }
  // A point is a ghost if its axes' weights add up to more than 0, and less than kTooFar.
  GSNCCL_INLINE uint32_t weight(Along p) const {
    const uint32_t reached = p.can_be_above & (p.at() < held) ? 1 : halo_weight;
    const uint32_t outside = reaches(p) ? reached : kTooFar;
    return is_outside(p) ? outside : 0;
  }
  GSNCCL_INLINE uint32_t zone(int at) const {
    return 2 + ((at - cuts[0]) >> 31) + ((at - cuts[1]) >> 31);
  }
  GSNCCL_INLINE uint32_t cell(Along p, Along x, Along y, Along z) const {
    const auto dot = [&](int i, int j, int k) {
      return i * cell_stride[0] + j * cell_stride[1] + k * cell_stride[2];
    };
    return whole(first_cell + dot(x.own, y.own, z.own)) +
           whole(dot(x.offset, y.offset, z.offset) + (p.can_be_above ? skip : 0));
  }
};

struct Shape {
  static constexpr uint32_t kAxisZones = Axis::kCuts + 1;

  Range calm[3];  // points in all three give nothing, and have no ghost within the halo's widths
  int stride[3];  // in the array
  int first;      // the entry of (0, 0, 0)
  Axis axes[3];

  GSNCCL_INLINE int distance(int i, int j, int k) const {
    return i * stride[0] + j * stride[1] + k * stride[2];
  }
  GSNCCL_INLINE int entry(int i, int j, int k) const { return first + distance(i, j, k); }
  GSNCCL_INLINE bool is_ghost(Along x, Along y, Along z) const {
    if (x.can_be_ghost + y.can_be_ghost + z.can_be_ghost == 1) {
      const auto agrees = [](const Axis& axis, Along p) {
        return p.can_be_ghost ? axis.is_outside(p) & axis.reaches(p) : !axis.is_outside(p);
      };
      return agrees(axes[0], x) & agrees(axes[1], y) & agrees(axes[2], z);
    }
    const uint32_t weight = axes[0].weight(x) + axes[1].weight(y) + axes[2].weight(z);
    return weight - 1 < Axis::kTooFar - 1;
  }
  // Of a ghost.
  GSNCCL_INLINE uint32_t cell(Along x, Along y, Along z) const {
    const uint32_t by_x = axes[0].cell(x, x, y, z);
    const uint32_t by_y = axes[1].cell(y, x, y, z);
    const uint32_t by_z = axes[2].cell(z, x, y, z);
    const bool is_y = y.can_be_ghost & (axes[1].is_outside(y) | !z.can_be_ghost);
    const bool is_x = x.can_be_ghost & (axes[0].is_outside(x) | !(y.can_be_ghost | z.can_be_ghost));
    const uint32_t by_later = is_y ? by_y : by_z;
    return is_x ? by_x : by_later;
  }
  GSNCCL_INLINE bool is_calm(int i, int j, int k) const {
    return calm[0].has(i) & calm[1].has(j) & calm[2].has(k);
  }
  GSNCCL_INLINE bool owns(int i, int j, int k) const {
    const auto within = [](int at, uint32_t count) { return static_cast<uint32_t>(at) < count; };
    return within(i, axes[0].owned) & within(j, axes[1].owned) & within(k, axes[2].owned);
  }
  GSNCCL_INLINE uint32_t zone(int i, int j, int k) const {
    return (axes[0].zone(i) * kAxisZones + axes[1].zone(j)) * kAxisZones + axes[2].zone(k);
  }
};

struct Station;

// The contents of a gsnccl_view. What interior threads read lies at its two ends, in the cache
// lines of the launch's other arguments.
struct View {
  static constexpr uint32_t kSizedLanes = 8;

  int32_t version;
  uint32_t sweepers;  // the most blocks that empty the inbox
  Shape shape;
  uint32_t count;  // the host's, of rounds
  uint32_t has_lead;
  uint32_t pitch;
  uint32_t sizes;  // of the first lanes' values, in four bits each; 0 if there is no such lane
  uint32_t lanes;
  unsigned short peers;
  bool is_box;
  bool has_zones;  // each has the patch of its number; otherwise entries are looked up
  uint64_t* inbox;
  const Patch* patches;
  uint32_t* failed;
  Station* station;
  Signature signature;
  Numbering given;  // each has the patch of its number
  Numbering taken;  // each has the cell of its number
};

// How far blocks have come with writing all ghosts into the arrays, in cells.
struct Landing {
  uint32_t claimed, done;
};

// The state of a halo in device memory. Its peers follow it.
struct alignas(16) Station {
  View view;  // as it was first made
  Vigil* vigil;
  uint32_t* failed;
  Alarm* alarm;
  const Source* sources;
  const uint8_t* sizes;  // of the lanes' values
  Patch* patches;
  uint32_t patch_count;
  uint32_t peers;
  uint32_t round;       // of the next step
  uint32_t lead;        // of that over the host's count, which misses the launches of graphs
  Signature signature;  // of the running step
  Landing landings[2];  // for even and odd rounds

  GSNCCL_INLINE const Peer& peer(uint32_t p) const {
    return reinterpret_cast<const Peer*>(this + 1)[p];
  }
};

static_assert(sizeof(View) == sizeof(gsnccl_view));
// Kernels that have been compiled already count on these.
static_assert(sizeof(View) == 288 && sizeof(Station) == 384 && sizeof(Peer) == 32 &&
              sizeof(Source) == 12 && sizeof(Patch) == 32 && kRounds == 8);

}  // namespace gsnccl::inbox

#endif
