// The memory behind a gsnccl_view of version 1, and the accesses to it, for gsnccl_device.cuh and
// the library alike. Nothing here is for a program to use, and no later library may change it.
//
// A rank's INBOX has a CELL for each of its ghosts, in every lane, for each of four rounds in turn.
// A value lies there as one or two words, each with four of its bytes and a STAMP of the round.
#ifndef GSNCCL_INBOX_CUH
#define GSNCCL_INBOX_CUH

#include "gsnccl_halo.h"
#include "gsnccl_protocol.cuh"

namespace gsnccl::inbox {

using namespace protocol;

constexpr uint32_t kRounds = 4;
constexpr uint32_t kNone = ~uint32_t{0};

// A peer that kernels store to. Each of the two has a header for even rounds, and one for odd ones.
struct alignas(16) Peer {
  uint64_t* ours;
  uint64_t* theirs;
  int32_t rank;

  static constexpr GSNCCL_INLINE bool is_polled() { return true; }
  GSNCCL_INLINE uint64_t* header(uint32_t round) const { return ours + round % 2; }
};

// Who fills a cell. Only a slow wait needs to know.
struct Source {
  static constexpr int32_t kEarlierKernel = -1;  // of this rank
  static constexpr int32_t kOutgoing = -2;       // as that, but the host sends the cell on

  uint32_t entry;
  int32_t rank;
  int32_t peer;  // an index, or one of the above
};

// The state of a halo in device memory. Its peers follow it.
struct alignas(16) Station {
  Vigil* vigil;
  uint32_t* failed;
  Alarm* alarm;
  uint64_t* inbox;
  const Source* sources;
  uint32_t peers;
  uint32_t cells;
  uint32_t round;  // of the next step
  uint32_t lead;   // of that over the host's count, which misses the launches of graphs

  GSNCCL_INLINE const Peer& peer(uint32_t p) const {
    return reinterpret_cast<const Peer*>(this + 1)[p];
  }
};

// Where some entries go: point (i, j, k) to the cell first + (i, j, k) . stride of an inbox.
struct alignas(16) Patch {
  uint64_t* inbox;  // null if they go nowhere
  uint32_t cells;
  uint32_t first;
  uint32_t stride[3];
  uint32_t next;  // the patch with their next destination, or 0

  GSNCCL_INLINE uint32_t cell(int i, int j, int k) const {
    return first + i * stride[0] + j * stride[1] + k * stride[2];
  }
};

// Numbers some of the `count` entries from `first` on. Each 32 have a word in the table, with their
// bits in its low half and the number of the first in its high one. Without a table, all count.
struct Numbering {
  const uint64_t* table;
  uint32_t first;
  uint32_t count;
};

// A coordinate, and whether it lies outside the points that the rank owns.
struct Along {
  int at;
  bool below, above;
  bool can_be_outside = true;

  GSNCCL_INLINE bool outside() const { return below || above; }
};

// One axis of a box. Coordinates count from the block's first point.
struct Axis {
  static constexpr int kCuts = 2;

  int stride;       // in the array
  int owned, held;  // points; those between are a shared plane of nodes
  int low, high;    // ghosts lie between these
  // Points in this range give nothing, and have no ghost within the halo's width.
  int calm_first;
  uint32_t calm_count;
  // They divide the block into ZONES, in each of which all points have the same patches.
  int cuts[kCuts];
  // The cells of the points that lie outside along this axis and along no earlier one.
  uint32_t first_below, first_above;
  uint32_t cell_stride[3];

  GSNCCL_INLINE Along point(int at) const { return {at, at < 0, at >= owned}; }
  // From an owned point, so that a constant offset leaves at most one comparison.
  GSNCCL_INLINE Along point(int own, int offset) const {
    return {own + offset, offset < 0 && static_cast<uint32_t>(own) < 0U - offset,
            offset > 0 && own + offset >= owned, offset != 0};
  }
  GSNCCL_INLINE bool reaches(Along p) const {
    return (!p.below || p.at >= low) && (!p.above || p.at < high);
  }
  GSNCCL_INLINE bool is_halo(Along p) const { return p.below || (p.above && p.at >= held); }
  GSNCCL_INLINE bool is_calm(int at) const {
    return static_cast<uint32_t>(at - calm_first) < calm_count;
  }
  GSNCCL_INLINE uint32_t zone(int at) const {
    return 2 + ((at - cuts[0]) >> 31) + ((at - cuts[1]) >> 31);
  }
  GSNCCL_INLINE uint32_t cell(Along own, int i, int j, int k) const {
    return (own.above ? first_above : first_below) + i * cell_stride[0] + j * cell_stride[1] +
           k * cell_stride[2];
  }
};

struct Shape {
  static constexpr uint32_t kAxisZones = Axis::kCuts + 1;

  Axis axes[3];
  int first;  // the entry of (0, 0, 0)
  int corners;
  int has_zones;  // each has the patch of its number; otherwise entries are looked up

  GSNCCL_INLINE int distance(int i, int j, int k) const {
    return i * axes[0].stride + j * axes[1].stride + k * axes[2].stride;
  }
  GSNCCL_INLINE int entry(int i, int j, int k) const { return first + distance(i, j, k); }
  GSNCCL_INLINE bool is_ghost(Along x, Along y, Along z) const {
    const bool hx = axes[0].is_halo(x), hy = axes[1].is_halo(y), hz = axes[2].is_halo(z);
    const bool on_edge = (hx && hy) || (hx && hz) || (hy && hz);
    return (x.outside() || y.outside() || z.outside()) && axes[0].reaches(x) &&
           axes[1].reaches(y) && axes[2].reaches(z) && (!on_edge || corners != 0);
  }
  // Of a ghost. Its axis is chosen among those that can be outside, for the compiler's sake.
  GSNCCL_INLINE uint32_t cell(Along x, Along y, Along z) const {
    const uint32_t by_x = axes[0].cell(x, x.at, y.at, z.at);
    const uint32_t by_y = axes[1].cell(y, x.at, y.at, z.at);
    const uint32_t by_z = axes[2].cell(z, x.at, y.at, z.at);
    if (x.outside() || (!y.can_be_outside && !z.can_be_outside)) return by_x;
    return y.outside() || !z.can_be_outside ? by_y : by_z;
  }
  GSNCCL_INLINE bool is_calm(int i, int j, int k) const {
    return axes[0].is_calm(i) & axes[1].is_calm(j) & axes[2].is_calm(k);
  }
  GSNCCL_INLINE bool owns(int i, int j, int k) const {
    const auto within = [](int at, uint32_t count) { return static_cast<uint32_t>(at) < count; };
    return within(i, axes[0].owned) & within(j, axes[1].owned) & within(k, axes[2].owned);
  }
  GSNCCL_INLINE uint32_t zone(int i, int j, int k) const {
    return (axes[0].zone(i) * kAxisZones + axes[1].zone(j)) * kAxisZones + axes[2].zone(k);
  }
};

// The contents of a gsnccl_view.
struct View {
  int32_t version;
  int32_t is_box;
  uint32_t count;  // the host's, of rounds
  uint32_t has_lead;
  uint32_t lanes;
  uint32_t cells;
  uint32_t peers;
  Signature signature;
  Station* station;
  uint32_t* failed;
  uint64_t* inbox;
  const Patch* patches;
  Numbering given;  // each has the patch of its number
  Numbering taken;  // each has the cell of its number
  Shape shape;
};

static_assert(sizeof(View) == sizeof(gsnccl_view));
// Kernels that have been compiled already count on these.
static_assert(sizeof(View) == 288 && sizeof(Station) == 64 && sizeof(Peer) == 32 &&
              sizeof(Source) == 12 && sizeof(Patch) == 32 && kRounds == 4);

#ifdef __CUDACC__

// Of memory that no running kernel changes. The compiler may move, join or drop such loads.
template <class T>
__device__ __forceinline__ T load_or(T otherwise, bool wanted, const T* address) {
  if constexpr (sizeof(T) == 8) {
    asm("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p ld.global.nc.u64 %0, [%1]; }"
        : "+l"(otherwise)
        : "l"(address), "r"(uint32_t{wanted}));
  } else {
    asm("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p ld.global.nc.u32 %0, [%1]; }"
        : "+r"(otherwise)
        : "l"(address), "r"(uint32_t{wanted}));
  }
  return otherwise;
}

__device__ __forceinline__ View contents_of(const gsnccl_view& given) {
  View view;
  memcpy(&view, &given, sizeof view);
  return view;
}

// The round that a step takes. It gives the next.
__device__ __forceinline__ uint32_t round_of(const View& view) {
  return view.count + load_or(0U, view.has_lead != 0, &view.station->lead);
}

// The entry's number, or kNone.
__device__ __forceinline__ uint32_t number_in(const Numbering& numbering, int entry) {
  const uint32_t at = entry - numbering.first;
  const bool within = at < numbering.count;
  const uint64_t word = load_or(uint64_t{at - at % 32} << 32 | (within ? kNone : 0),
                                within & (numbering.table != nullptr), numbering.table + at / 32);
  const uint32_t up_to_it = static_cast<uint32_t>(word) << (31 - at % 32);
  return up_to_it >> 31 != 0 ? static_cast<uint32_t>(word >> 32) + __popc(up_to_it) - 1 : kNone;
}

// One value's place in an inbox: the index of its word, and in two low bits the log of its size.
struct Place {
  uint32_t bits;

  static __device__ __forceinline__ Place of(uint32_t round, uint32_t lanes, uint32_t lane,
                                             uint32_t cells, uint32_t cell, uint32_t log_size) {
    const uint32_t plane = round % kRounds * lanes + lane;
    return {(2 * plane * cells + (log_size == 3 ? 2 * cell : cell)) * 4 + log_size};
  }
  __device__ __forceinline__ uint64_t* in(uint64_t* inbox, uint32_t log_size) const {
    return reinterpret_cast<uint64_t*>(reinterpret_cast<char*>(inbox) + uint64_t{bits} * 2 -
                                       log_size * 2);
  }
  __device__ __forceinline__ uint32_t log_size() const { return bits % 4; }
  __device__ __forceinline__ uint32_t cell(uint32_t cells) const {
    return bits / 4 % (2 * cells) / (log_size() == 3 ? 2 : 1);
  }
};

// It has the size too, so that a value is never taken as a wider or narrower one.
__device__ __forceinline__ uint32_t stamp_of(uint32_t round, uint32_t log_size) {
  return round * 4 + log_size;
}

// Each word is its own flag and does not tear, so values need no fence and no order.
__device__ __forceinline__ void put(uint64_t* word, uint32_t round, uint32_t log_size,
                                    uint64_t value) {
  const uint64_t stamp = uint64_t{stamp_of(round, log_size)} << 32;
  const uint64_t low = stamp | static_cast<uint32_t>(value);
  if (log_size == 3) {
    asm volatile("st.relaxed.sys.global.v2.u64 [%0], {%1, %2};" ::"l"(word), "l"(low),
                 "l"(stamp | value >> 32));
  } else {
    asm volatile("st.relaxed.sys.global.u64 [%0], %1;" ::"l"(word), "l"(low));
  }
}

// Sets `value`, and returns whether it is this round's.
__device__ __forceinline__ bool peek(const uint64_t* word, uint32_t round, uint32_t log_size,
                                     uint64_t& value) {
  uint64_t low = 0;
  uint64_t high = 0;
  if (log_size == 3) {
    asm volatile("ld.relaxed.sys.global.v2.u64 {%0, %1}, [%2];"
                 : "=l"(low), "=l"(high)
                 : "l"(word));
  } else {
    asm volatile("ld.relaxed.sys.global.u64 %0, [%1];" : "=l"(low) : "l"(word));
    high = low;
  }
  value = high << 32 | static_cast<uint32_t>(low);
  const uint32_t stamp = stamp_of(round, log_size);
  return (static_cast<uint32_t>(low >> 32) == stamp) & (static_cast<uint32_t>(high >> 32) == stamp);
}

// Returns once the place has this round's value. After a failure, that has all bits set, which is
// a NaN in every floating type.
inline __device__ __noinline__ void await_value(const Station* station, Place place,
                                                uint32_t round) {
  // A peer's header of this round follows all its gives, but no fence holds it behind them.
  constexpr uint32_t kTicksForStoresToLand = 50;
  uint64_t* word = place.in(station->inbox, place.log_size());
  uint64_t value = 0;
#pragma unroll 1
  for (uint32_t poll = 0; poll < kPollsPerLook; ++poll) {
    if (peek(word, round, place.log_size(), value)) return;
  }
  const Source& source = station->sources[place.cell(station->cells)];
  const uint32_t start = ticks_in(nanoseconds());
  for (uint32_t finished_at = kNone; !must_give_up(*station, source.rank, start);) {
    const uint32_t now = ticks_in(nanoseconds());
    if (peek(word, round, place.log_size(), value)) return;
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
  put(word, round, place.log_size(), ~uint64_t{0});
}

// A thread's part in a step. The first warp of the last block is the SIGNALLER. The GPU starts that
// block last, so its header says that all blocks are running, and the launch does not end before
// all peers have said so. The next step therefore waits for no block that has yet to start.
class Turn {
 public:
  __device__ __forceinline__ Turn(const gsnccl_view& view, bool is_box) : view_(contents_of(view)) {
    if (is_in_last_block()) greet(is_box);
  }
  __device__ __forceinline__ ~Turn() {
    if (is_in_last_block()) await_peers();
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

 protected:
  // One try at reading some values. It notes a ghost that has not arrived, and goes on.
  struct Attempt {
    const View& view;
    uint32_t round;
    uint32_t missed = kNone;  // a Place
    uint32_t last_lane = 0;

    template <class T>
    __device__ __forceinline__ void read(uint32_t cell, uint32_t lane, T& value) {
      const Place place =
          Place::of(round, view.lanes, min(lane, view.lanes - 1), view.cells, cell, log_size<T>());
      uint64_t bits = 0;
      if (!peek(place.in(view.inbox, log_size<T>()), round, log_size<T>(), bits))
        missed = place.bits;
      memcpy(&value, &bits, sizeof value);
      last_lane = max(last_lane, lane);
    }
  };

  // Calls work(an Attempt) until it has missed nothing.
  template <class Work>
  __device__ __forceinline__ auto until_arrived(const Work& work) const {
    while (true) {
      Attempt attempt{view_, round_of(view_)};
      const auto result = work(attempt);
      compute_now(result);
      if (attempt.missed == kNone) {
        has_lane(attempt.last_lane);
        return result;
      }
      await_value(view_.station, {attempt.missed}, round_of(view_));
    }
  }

  // The values are for the lanes from `first_lane` on.
  template <class... T>
  __device__ __forceinline__ void give_to(uint32_t patch_index, int i, int j, int k,
                                          uint32_t first_lane, T... values) const {
    if (patch_index == kNone || !has_lane(first_lane + (sizeof...(T) - 1))) return;
    const uint32_t round = round_of(view_) + 1;
    do {
      const auto* quads = reinterpret_cast<const uint4*>(view_.patches + patch_index);
      const uint4 loaded[2] = {__ldg(quads), __ldg(quads + 1)};
      Patch patch;
      memcpy(&patch, loaded, sizeof patch);
      if (patch.inbox == nullptr) return;
      uint32_t lane = first_lane;
      (give_one(patch, patch.cell(i, j, k), round, lane++, values), ...);
      patch_index = patch.next;
    } while (patch_index != 0);
  }

  // Hides a value from the compiler, which would otherwise keep all that follows from it in
  // registers, for a second run of a body that seldom comes.
  static __device__ __forceinline__ int afresh(int value) {
    asm volatile("" : "+r"(value));
    return value;
  }

  static __device__ __forceinline__ void prefetch(const void* address) {
    asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
  }

  const View view_;

  // Or the compiler would put the work after the test that follows it, and its loads with it.
  template <class T>
  static __device__ __forceinline__ void compute_now(const T& result) {
    uint32_t words[(sizeof(T) + 3) / 4] = {};
    memcpy(words, &result, sizeof result);
#pragma unroll
    for (const uint32_t word : words) asm volatile("" ::"r"(word));
  }

 private:
  template <class T>
  static __device__ __forceinline__ constexpr uint32_t log_size() {
    static_assert(sizeof(T) == 1 || sizeof(T) == 2 || sizeof(T) == 4 || sizeof(T) == 8,
                  "a lane's values have 1, 2, 4 or 8 bytes");
    return sizeof(T) == 8 ? 3 : sizeof(T) / 2;
  }

  template <class T>
  __device__ __forceinline__ void give_one(const Patch& patch, uint32_t cell, uint32_t round,
                                           uint32_t lane, T value) const {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof value);
    const Place place = Place::of(round, view_.lanes, lane, patch.cells, cell, log_size<T>());
    put(place.in(patch.inbox, log_size<T>()), round, log_size<T>(), bits);
  }

  __device__ __forceinline__ bool has_lane(uint32_t lane) const {
    if (lane == 0 || lane < view_.lanes) return true;
    raise_fault(*view_.station, kErrorArgument, kNoSuchLane, 0, lane);
    return false;
  }

  // It reads the block's index each time, so that the answer takes no register in between.
  static __device__ __forceinline__ bool is_in_last_block() {
    uint32_t x = 0, y = 0, z = 0;
    asm volatile("mov.u32 %0, %%ctaid.x; mov.u32 %1, %%ctaid.y; mov.u32 %2, %%ctaid.z;"
                 : "=r"(x), "=r"(y), "=r"(z));
    return x + y + z + 3 == gridDim.x + gridDim.y + gridDim.z;
  }
  static __device__ __forceinline__ uint32_t thread() {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  }
  static __device__ __forceinline__ uint32_t signallers() {
    return min(blockDim.x * blockDim.y * blockDim.z, 32U);
  }

  __device__ __forceinline__ void greet(bool is_box) const {
    if (view_.version != GSNCCL_VIEW_VERSION) __trap();
    if (thread() >= signallers()) return;
    Station& station = *view_.station;
    const uint32_t round = round_of(view_);
    const uint32_t due = thread() == 0 ? load_system(&station.round) : 0;
    const uint32_t failed = load_system(view_.failed);
#pragma unroll 1
    for (uint32_t p = thread(); p < view_.peers; p += signallers()) {
      uint64_t* header = station.peer(p).theirs + round % 2;
      store_system(header, failed != 0 ? failure_header(round, failed).bits
                                       : Header::of(round, {}, view_.signature).bits);
    }
    if (thread() != 0) return;
    store_system(&station.round, round + 1);
    if (due != round) raise_fault(station, kErrorState, kViewOutOfTurn);
    if (is_box != (view_.is_box != 0)) raise_fault(station, kErrorArgument, kWrongClass);
  }

  // Only after the thread's gives, which a late peer must not hold up.
  __device__ __forceinline__ void await_peers() const {
    if (thread() >= signallers()) return;
    const uint32_t round = round_of(view_);
#pragma unroll 1
    for (uint32_t p = thread(); p < view_.peers; p += signallers()) {
      const Peer peer = view_.station->peer(p);
      await_header(*view_.station, peer, round, Header::of(round, {}, view_.signature),
                   [](uint64_t) { return false; });
    }
  }
};

#endif

}  // namespace gsnccl::inbox

#endif
