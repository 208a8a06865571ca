// What the threads of a step do with a halo's inboxes, in gsnccl_device.cuh and in the library's
// own kernels alike. Nothing here is for a program to use.
#ifndef GSNCCL_STEP_CUH
#define GSNCCL_STEP_CUH

#include "gsnccl_inbox.cuh"

namespace gsnccl::inbox {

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

// ---- Two ways to read a stencil's value: a ghost's from its cell, and any other from `own` ----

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
    const auto read = [&] { return load_system(peer.header(greeted)); };
    const Arrival arrival =
        await_header(*station, peer.rank, ours, false, read, [](uint64_t) { return false; });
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

}  // namespace gsnccl::inbox

#endif
