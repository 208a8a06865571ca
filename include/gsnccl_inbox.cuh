// The memory behind a gsnccl_view of version 1, and the accesses to it, for gsnccl_device.cuh and
// the library alike. Nothing here is for a program to use, and no later library may change it.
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

  static constexpr GSNCCL_INLINE bool is_polled() { return true; }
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

#ifdef __CUDACC__

// ---- Views and tables ----

__device__ __forceinline__ View contents_of(const gsnccl_view& given) {
  View view;
  memcpy(&view, &given, sizeof view);
  return view;
}

// The round that a step takes. It gives the next.
__device__ __forceinline__ uint32_t round_of(const View& view) {
  // No running kernel changes the lead, so the compiler may move, join or drop this load.
  uint32_t lead = 0;
  asm("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p ld.global.nc.u32 %0, [%1]; }"
      : "+r"(lead)
      : "l"(&view.station->lead), "r"(view.has_lead));
  return view.count + lead;
}

template <class T>
__device__ __forceinline__ bool has_lane(const View& view, uint32_t lane) {
  static_assert(sizeof(T) <= 8 && alignof(T) == sizeof(T),
                "a lane's values have 1, 2, 4 or 8 bytes, and are aligned to their size");
  if (lane < View::kSizedLanes) return (view.sizes >> 4 * lane & 15) == sizeof(T);
  return lane < view.lanes && view.station->sizes[lane] == sizeof(T);
}

inline __device__ __noinline__ void refuse_lane(const Station* station, uint32_t lane) {
  raise_fault(*station, kErrorArgument, kNoSuchLane, 0, lane);
}

// An entry in a Numbering that has a table.
struct Lookup {
  uint32_t at;
  uint64_t word;

  __device__ __forceinline__ Lookup(const Numbering& numbering, int entry)
      : at(min(numbering.range.place_of(entry), numbering.range.count)),
        word(__ldg(numbering.table + at / 32)) {}

  __device__ __forceinline__ bool is_found() const { return up_to_it() >> 31 != 0; }
  __device__ __forceinline__ uint32_t first_number() const { return word >> 32; }
  __device__ __forceinline__ uint32_t number() const {
    return first_number() + __popc(up_to_it()) - 1;
  }
  __device__ __forceinline__ uint32_t up_to_it() const {
    return static_cast<uint32_t>(word) << (31 - at % 32);
  }
};

// Without the hint, a stencil's own loads would push it out of the L1 cache.
__device__ __forceinline__ Patch load_patch(const Patch* address) {
  uint4 quads[2];
#pragma unroll
  for (int q = 0; q < 2; ++q) {
    asm("ld.global.nc.L1::evict_last.v4.u32 {%0, %1, %2, %3}, [%4];"
        : "=r"(quads[q].x), "=r"(quads[q].y), "=r"(quads[q].z), "=r"(quads[q].w)
        : "l"(reinterpret_cast<const uint4*>(address) + q));
  }
  Patch patch;
  memcpy(&patch, quads, sizeof patch);
  return patch;
}

// ---- Words ----

template <class T>
__device__ __forceinline__ uint64_t bits_of(T value) {
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof value);
  return bits;
}

template <class T>
__device__ __forceinline__ T assign(T& place, uint64_t bits) {
  T value;
  memcpy(&value, &bits, sizeof value);
  return place = value;
}

// One value's place in an inbox.
struct Place {
  uint64_t* plane;
  uint32_t cell;

  static __device__ __forceinline__ Place in(uint64_t* inbox, uint32_t pitch, uint32_t round,
                                             uint32_t lane, uint32_t cell) {
    return {whole(inbox + (lane * kRounds + round % kRounds) * pitch), cell};
  }
  // In the rank's own.
  static __device__ __forceinline__ Place in(const View& view, uint32_t round, uint32_t lane,
                                             uint32_t cell) {
    return in(view.inbox, view.pitch, round, lane, cell);
  }

  __device__ __forceinline__ uint64_t* word() const { return plane + cell; }
  __device__ __forceinline__ uint8_t* mark() const {
    return reinterpret_cast<uint8_t*>(plane) - 1 - cell;
  }

  // A word is its own flag and does not tear, so values need no fence and no order.
  __device__ __forceinline__ void put(uint64_t value) const {
    if (value == kEmpty) return store_system(mark(), uint8_t{0});
    asm volatile("st.relaxed.sys.global.u64 [%0], %1;" ::"l"(word()), "l"(value));
  }

  // Sets `value`, and returns whether it has arrived.
  __device__ __forceinline__ bool peek(uint64_t& value) const {
    value = load_system(word());
    return (load_system(mark()) == 0) | (value != kEmpty);
  }
};

// Returns a ghost's value, once it has arrived. After a failure it has all bits set, which is a NaN
// in every floating type.
inline __device__ __noinline__ uint64_t await_value(const Station* station, Place place,
                                                    uint32_t round) {
  // A peer's header of this round follows all its gives, but no fence holds it behind them.
  constexpr uint32_t kTicksForStoresToLand = 50;
  uint64_t value = 0;
#pragma unroll 1
  for (uint32_t poll = 0; poll < kPollsPerLook; ++poll) {
    if (place.peek(value)) return value;
  }
  const Source& source = station->sources[place.cell];
  const uint32_t start = ticks_in(nanoseconds());
  for (uint32_t finished_at = kNone; !must_give_up(*station, source.rank, start);) {
    const uint32_t now = ticks_in(nanoseconds());
    if (place.peek(value)) return value;
    if (source.peer < 0 || (finished_at != kNone && now - finished_at > kTicksForStoresToLand)) {
      raise_fault(*station, kErrorMismatch,
                  source.peer == Source::kOutgoing ? kOwnGiveLeftOut : kGiveLeftOut, source.rank,
                  source.entry);
      break;
    }
    const Header theirs{load_system(station->peer(source.peer).header(round))};
    if (finished_at == kNone && theirs.in_round_of(Header::of(round, {}, {})) &&
        !theirs.signature().is_failure())
      finished_at = ticks_in(nanoseconds());
    __nanosleep(200);
  }
  place.put(~uint64_t{0});
  return ~uint64_t{0};
}

// ---- Two ways to read a stencil's values: from its cell for a ghost, and otherwise from `own`
// ----

// It neither waits nor branches, so that all the loads are in flight together, and only tells
// whether all values are surely right. The L1 cache will do: a word that is not EMPTY does not
// change during the launch.
struct Glance {
  const View& view;
  uint32_t round;
  bool is_sure = true;

  template <class T>
  __device__ __forceinline__ T read(const T* own, bool is_ghost, uint32_t cell, uint32_t lane) {
    // Narrow values would look EMPTY too often, so their ghosts are loaded with the zeros above.
    if (sizeof(T) < 4 && !is_ghost) return *own;
    const Place place = Place::in(view, round, lane == 0 ? 0 : min(lane, view.lanes - 1), cell);
    const void* address = own;
    asm("{ .reg .pred p; setp.ne.u32 p, %3, 0; @p mad.wide.u32 %0, %2, 8, %1; }"
        : "+l"(address)
        : "l"(place.plane), "r"(cell), "r"(uint32_t{is_ghost}));
    uint64_t bits = 0;
    uint32_t half = 0;
    if constexpr (sizeof(T) == 8) {
      asm("ld.global.u64 %0, [%1];" : "=l"(bits) : "l"(address));
      half = bits >> 32;
    } else {
      asm("ld.global.u32 %0, [%1];" : "=r"(half) : "l"(address));
      bits = half;
    }
    is_sure &= (half != static_cast<uint32_t>(kEmpty)) & has_lane<T>(view, lane);
    T value;
    return assign(value, bits);
  }
};

// It is exact, but one load follows another. It notes a ghost that has not arrived, and goes on.
struct Attempt {
  const View& view;
  uint32_t round;
  uint32_t missed_cell = kNone;
  uint32_t missed_lane = 0;
  uint32_t wrong_lane = kNone;

  template <class T>
  __device__ __forceinline__ T read(const T* own, bool is_ghost, uint32_t cell, uint32_t lane) {
    if (!is_ghost) return *own;
    uint64_t bits = ~uint64_t{0};
    if (!has_lane<T>(view, lane)) {
      wrong_lane = lane;
    } else if (!Place::in(view, round, lane, cell).peek(bits)) {
      missed_cell = cell;
      missed_lane = lane;
    }
    T value;
    return assign(value, bits);
  }
};

// ---- The duties of a launch, in functions of their own, out of the other threads' way ----

__device__ __forceinline__ uint32_t thread() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}
__device__ __forceinline__ uint32_t threads() { return blockDim.x * blockDim.y * blockDim.z; }
__device__ __forceinline__ uint32_t block() {
  return (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
}
__device__ __forceinline__ uint32_t blocks() { return gridDim.x * gridDim.y * gridDim.z; }

// The last blocks of a grid are SWEEPERS. They empty the planes that are furthest from any use.
inline __device__ __noinline__ void sweep(uint64_t* inbox, uint32_t pitch, uint32_t lanes,
                                          uint32_t round, uint32_t sweepers) {
#pragma unroll 1
  for (uint32_t pair = (blocks() - 1 - block()) * threads() + thread(); pair < pitch / 2;
       pair += min(sweepers, blocks()) * threads()) {
#pragma unroll 1
    for (uint32_t lane = 0; lane < lanes; ++lane) {
      uint64_t* word = Place::in(inbox, pitch, round + kRounds / 2, lane, 2 * pair).word();
      asm volatile("st.global.cg.v2.u64 [%0], {%1, %1};" ::"l"(word - mark_words(pitch)),
                   "l"(kEmpty));
    }
  }
}

// The first warp of the very last block is the SIGNALLER. The GPU starts that block last, so its
// header says that all blocks are running, and the launch does not end before all peers have said
// so. The next step therefore waits for no block that has yet to start.
__device__ __forceinline__ uint32_t signallers() { return min(threads(), 32U); }

// Returns what a signaller keeps for the launch's end, in one register: the number of peers, and
// the round's low byte.
inline __device__ __noinline__ uint32_t greet(Station* station, const uint32_t* failed,
                                              uint32_t peers, uint32_t round, Signature signature,
                                              bool is_right_class) {
  if (thread() >= signallers()) return 0;
  const uint32_t due = load_system(&station->round);
  const uint32_t status = load_system(failed);
#pragma unroll 1
  for (uint32_t p = thread(); p < peers; p += signallers()) {
    store_system(station->peer(p).theirs + round % 2, status != 0
                                                          ? failure_header(round, status).bits
                                                          : Header::of(round, {}, signature).bits);
  }
  station->signature = signature;
  const uint32_t greeted = peers << 8 | round % 256;
  if (thread() != 0) return greeted;
  store_system(&station->round, round + 1);
  station->landings[(round + 1) % 2] = {};
  if (due != round) raise_fault(*station, kErrorState, kViewOutOfTurn);
  if (!is_right_class) raise_fault(*station, kErrorArgument, kWrongClass);
  return greeted;
}

inline __device__ __noinline__ void await_peers(Station* station, uint32_t greeted) {
  const Header ours = Header::of(greeted, {}, station->signature);
#pragma unroll 1
  for (uint32_t p = thread(); p < greeted >> 8; p += signallers()) {
    const Peer peer = station->peer(p);
    const Arrival arrival =
        await_header(*station, peer, greeted, ours, [](uint64_t) { return false; });
    if (arrival == Arrival::kArrived) continue;
    // Nothing holds this rank back any more, so its gives would pass for those of other rounds.
    Patch* patch = station->patches;
#pragma unroll 1
    for (uint32_t left = station->patch_count; left > 0; --left) patch++->inbox = nullptr;
    station->patch_count = 0;
  }
}

// A thread's part in a step.
class Turn {
 public:
  __device__ __forceinline__ Turn(const gsnccl_view& view, bool is_box) : view_(contents_of(view)) {
    const uint32_t later_blocks = blocks() - 1 - block();
    if (later_blocks >= view_.sweepers) return;
    if (view_.version != GSNCCL_VIEW_VERSION) __trap();
    const uint32_t round = round_of(view_);
    if (later_blocks == 0) {
      greeted_ = greet(view_.station, view_.failed, view_.peers, round, view_.signature,
                       is_box == view_.is_box);
    }
    sweep(view_.inbox, view_.pitch, view_.lanes, round, view_.sweepers);
  }
  // Only after the thread's gives, which a late peer must not hold up.
  __device__ __forceinline__ ~Turn() {
    if (greeted_ != 0) await_peers(view_.station, greeted_);
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

 protected:
  // Blocks that are running claim the cells share by share, so none waits for one that has yet to
  // start.
  template <class... Array>
  __device__ __forceinline__ void take_all(const Array&... arrays) const {
    constexpr uint32_t kThreadsOfAGpu = 1 << 17;
    __shared__ uint32_t first;
    const uint32_t round = round_of(view_);
    const uint32_t cells = view_.pitch - mark_words(view_.pitch);
    const uint32_t share = (cells / kThreadsOfAGpu + 1) * threads();
    Landing& landing = view_.station->landings[round % 2];
    // Most blocks of a large grid find the answer in the L1 cache.
    uint32_t done = 0;
    if (block() * threads() >= min(cells, kThreadsOfAGpu)) {
      asm volatile("ld.global.ca.u32 %0, [%1];" : "=r"(done) : "l"(&landing.done) : "memory");
      if (__syncthreads_and(done >= cells)) return;
    }
    if (!has_lanes(0, arrays[0]...)) return;
    const Source* sources = view_.station->sources;
#pragma unroll 1
    for (bool has_landed = false;; has_landed = true) {
      if (thread() == 0) {
        const uint32_t claimed = atomicAdd(&landing.claimed, share);
        if (has_landed) {
          asm volatile("red.release.gpu.global.add.u32 [%0], %1;" ::"l"(&landing.done), "r"(share)
                       : "memory");
        }
        first = claimed;
      }
      __syncthreads();
      if (first >= cells) break;
#pragma unroll 1
      for (uint32_t cell = first + thread(); cell < min(first + share, cells); cell += threads())
        land(sources[cell], cell, round, arrays...);
      __syncthreads();
    }
    for (done = 0; thread() == 0 && done < cells;)
      asm volatile("ld.acquire.gpu.global.u32 %0, [%1];"
                   : "=r"(done)
                   : "l"(&landing.done)
                   : "memory");
    __syncthreads();
  }

  // Calls work(an Attempt) until it has missed nothing. The wait is outside the work, where few
  // registers are in use.
  template <class Work>
  __device__ __forceinline__ auto until_arrived(const View& view, const Work& work) const {
    while (true) {
      const uint32_t round = afresh(round_of(view_));
      Attempt attempt{view, round};
      const auto result = work(attempt);
      compute_now(result);
      if (attempt.missed_cell == kNone) {
        if (attempt.wrong_lane != kNone) refuse_lane(view_.station, attempt.wrong_lane);
        return result;
      }
      await_value(view_.station, Place::in(view, round, attempt.missed_lane, attempt.missed_cell),
                  round);
    }
  }

  // The values are for the lanes from `first_lane` on.
  template <class... T>
  __device__ __forceinline__ void give_to(uint32_t patch_index, int i, int j, int k,
                                          uint32_t first_lane, T... values) const {
    if (!has_lanes(first_lane, values...)) return;
    const uint32_t round = round_of(view_) + 1;
    while (true) {
      const Patch patch = load_patch(view_.patches + patch_index);
      if (patch.inbox == nullptr) return;
      const uint32_t cell = patch.cell(i, j, k);
      uint32_t lane = first_lane;
      (Place::in(patch.inbox, patch.pitch, round, lane++, cell).put(bits_of(values)), ...);
      if (patch.next == 0) return;
      patch_index = patch.next;
      // This only brings them into the L1 cache together, which a prefetch instruction does not.
      uint32_t pitches = 0;
#pragma unroll
      for (uint32_t ahead = 0; ahead <= Patch::kAhead; ++ahead)
        pitches |= __ldg(&(view_.patches + patch_index)[ahead].pitch);
      if (pitches == kNone) return;
    }
  }

  // Hides a value from the compiler, which would otherwise keep all that follows from it in
  // registers, for a second run of a body that seldom comes. No access to memory crosses it.
  static __device__ __forceinline__ int afresh(int value) {
    asm volatile("" : "+r"(value)::"memory");
    return value;
  }

  // Or the compiler would put the work after the test that follows it, and its loads with it. It
  // would also join the ends of copies that have the same tag.
  template <int kTag = 0, class T>
  static __device__ __forceinline__ void compute_now(const T& result) {
    uint32_t words[(sizeof(T) + 3) / 4] = {};
    memcpy(words, &result, sizeof result);
#pragma unroll
    for (const uint32_t word : words) asm volatile("// %1" ::"r"(word), "n"(kTag));
  }

  const View view_;

 private:
  // Fails the communicator unless the lanes from this one on have values of these sizes.
  template <class... T>
  __device__ __forceinline__ bool has_lanes(uint32_t lane, const T&...) const {
    if ((has_lane<T>(view_, lane++) && ...)) return true;
    refuse_lane(view_.station, lane - 1);
    return false;
  }

  template <class... Array>
  __device__ __forceinline__ void land(Source source, uint32_t cell, uint32_t round,
                                       const Array&... arrays) const {
    uint64_t words[sizeof...(Array)];
#pragma unroll
    for (uint32_t lane = 0; lane < sizeof...(Array); ++lane)
      words[lane] = load_system(Place::in(view_, round, lane, cell).word());
    if (source.peer == Source::kOutgoing) return;
#pragma unroll
    for (uint32_t lane = 0; lane < sizeof...(Array); ++lane) {
      if (words[lane] == kEmpty)
        words[lane] = await_value(view_.station, Place::in(view_, round, lane, cell), round);
    }
    uint32_t lane = 0;
    (assign(arrays[source.entry], words[lane++]), ...);
  }

  uint32_t greeted_ = 0;
};

#endif

}  // namespace gsnccl::inbox

#endif
