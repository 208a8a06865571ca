// What the library's kernel and gsnccl_device.cuh share: the header of a message, and how a kernel
// waits for one, gives up and reports a failure. Nothing here is for a program to use.
//
// Users' kernels have these formats compiled in, so they can only grow at their ends. This is plain
// C++17 for the host, nvcc and NVRTC, which has no standard headers.
#ifndef GSNCCL_PROTOCOL_CUH
#define GSNCCL_PROTOCOL_CUH

#ifndef __CUDACC_RTC__
#include <cstdint>
#endif

#ifdef __CUDACC__
#define GSNCCL_INLINE __host__ __device__ __forceinline__
#else
#define GSNCCL_INLINE inline
#endif

namespace gsnccl::protocol {

#ifdef __CUDACC_RTC__
using uint8_t = unsigned char;
using int32_t = int;
using uint32_t = unsigned int;
using uint64_t = unsigned long;
#endif

// As in gsnccl.h, which NVRTC cannot read.
constexpr int kOpLater = 6;
constexpr uint32_t kErrorArgument = 1;
constexpr uint32_t kErrorState = 2;
constexpr uint32_t kErrorMismatch = 9;

// ---- The first word of every message. The receiver compares it with its own. ----

// What a rank says that it is exchanging, in 40 bits.
struct Signature {
  static constexpr int kBits = 40;
  static constexpr uint64_t kOpMask = 31;
  // In place of an operation: gsnccl_reserve, which peers call in its place among the exchanges.
  static constexpr int kReserve = 31;

  uint64_t bits;

  // `contents` is a hash of the plan, the tag, and the fields' types and components.
  static constexpr GSNCCL_INLINE Signature of(uint64_t contents, bool on_device, uint32_t direction,
                                              int op) {
    return {uint64_t{static_cast<uint32_t>(contents)} << 8 | (on_device ? 128U : 0U) |
            direction << 5 | static_cast<uint32_t>(op)};
  }
  // From a rank whose communicator has failed with this status. No exchange has operation 0.
  static constexpr GSNCCL_INLINE Signature failure(uint32_t status) {
    return of(status, false, 0, 0);
  }

  constexpr GSNCCL_INLINE uint32_t contents() const { return static_cast<uint32_t>(bits >> 8); }
  constexpr GSNCCL_INLINE bool on_device() const { return (bits & 128) != 0; }
  constexpr GSNCCL_INLINE uint32_t direction() const { return bits >> 5 & 3; }
  constexpr GSNCCL_INLINE int op() const { return static_cast<int>(bits & kOpMask); }
  constexpr GSNCCL_INLINE bool is_failure() const { return op() == 0; }
  constexpr GSNCCL_INLINE Signature with(int op) const {
    return {(bits & ~kOpMask) | static_cast<uint32_t>(op)};
  }

  constexpr GSNCCL_INLINE bool matches(Signature other) const {
    const bool deferred = op() == kOpLater || other.op() == kOpLater;
    return deferred ? with(0).bits == other.with(0).bits : bits == other.bits;
  }
};

// Two digests of what a rank has done with one peer before an exchange. The ledger makes them. A
// rank that cannot know one sends 0, which agrees with anything.
struct alignas(2) Past {
  uint8_t exchanges;   // how many it has started
  uint8_t operations;  // what they were, those that were named at the wait included
};

struct Header {
  uint64_t bits;

  // Peers are never more than a round apart, so its low byte will do.
  static constexpr GSNCCL_INLINE Header of(uint32_t round, Past past, Signature signature) {
    return {uint64_t{round} << 56 | uint64_t{past.operations} << 48 |
            uint64_t{past.exchanges} << Signature::kBits | signature.bits};
  }

  constexpr GSNCCL_INLINE Signature signature() const {
    return {bits & ((uint64_t{1} << Signature::kBits) - 1)};
  }
  constexpr GSNCCL_INLINE Header in_round(uint64_t round) const {
    return {round << 56 | (bits << 8 >> 8)};
  }
  constexpr GSNCCL_INLINE bool in_round_of(Header other) const {
    return (bits ^ other.bits) >> 56 == 0;
  }
  constexpr GSNCCL_INLINE bool in_step_with(Header other) const {
    return byte_agrees(other, Signature::kBits);
  }

  constexpr GSNCCL_INLINE bool agrees_with(Header other) const {
    return bits == other.bits || (signature().matches(other.signature()) && in_step_with(other) &&
                                  byte_agrees(other, 48));
  }

 private:
  constexpr GSNCCL_INLINE bool byte_agrees(Header other, int shift) const {
    const uint64_t ours = bits >> shift & 255;
    const uint64_t theirs = other.bits >> shift & 255;
    return ours == theirs || ours == 0 || theirs == 0;
  }
};

// ---- Data words ----

// Memory that is polled holds this byte until a value arrives. A value made of nothing else is sent
// as a mark instead, which is any other byte in an array beside the words.
constexpr uint8_t kEmptyByte = 0xf5;

template <class Word>
constexpr Word kEmptyWord = ~Word{0} / 0xff * kEmptyByte;

// ---- Host memory, through which kernels and the host talk ----

// What a kernel can find wrong in a program.
enum Fault : uint8_t {
  kWaitLeftOut,
  kGiveLeftOut,     // by the alarm's peer; with the entry that needs it
  kOwnGiveLeftOut,  // with the entry that was not given
  kViewOutOfTurn,
  kNoSuchLane,  // with the lane
  kWrongClass,
};

// Where kernels report a failure. For a Fault, `ours` is Signature::failure(the fault), and
// `theirs` is the number that goes with it.
struct Alarm {
  uint32_t status;  // written last
  int32_t peer;
  Header ours, theirs;
};

// Where kernels show the watchdog what they wait for.
struct Vigil {
  // The GPU's time when the transfer of whole messages began, or 0 if none is under way.
  uint64_t transfer;
  // A thread that has been polling for two ticks keeps storing for whom, and for how long.
  int32_t peer;
  uint32_t ticks;
  // The watchdog's answer: the communicator's status, once it has failed.
  uint32_t abort;

  static constexpr uint64_t kTickNs = 1 << 20;
};

#ifdef __CUDACC__

// ---- Loads and stores that other GPUs and the host see while a kernel runs ----

// Relaxed atomics at system scope. libcu++'s test each address for local memory, and store a byte
// with a compare-and-swap, which PCIe does not carry between GPUs.
template <class T>
__device__ __forceinline__ T load_system(const T* address) {
  if constexpr (sizeof(T) == 8) {
    uint64_t value = 0;
    asm volatile("ld.relaxed.sys.global.u64 %0, [%1];" : "=l"(value) : "l"(address) : "memory");
    return static_cast<T>(value);
  } else {
    uint32_t value = 0;
    if constexpr (sizeof(T) == 4) {
      asm volatile("ld.relaxed.sys.global.u32 %0, [%1];" : "=r"(value) : "l"(address) : "memory");
    } else {
      asm volatile("ld.relaxed.sys.global.u8 %0, [%1];" : "=r"(value) : "l"(address) : "memory");
    }
    return static_cast<T>(value);
  }
}

template <class T>
__device__ __forceinline__ void store_system(T* address, T value) {
  if constexpr (sizeof(T) == 8) {
    asm volatile("st.relaxed.sys.global.u64 [%0], %1;" ::"l"(address), "l"(value) : "memory");
  } else if constexpr (sizeof(T) == 4) {
    asm volatile("st.relaxed.sys.global.u32 [%0], %1;" ::"l"(address), "r"(value) : "memory");
  } else {
    asm volatile("st.relaxed.sys.global.u8 [%0], %1;" ::"l"(address), "r"(uint32_t{value})
                 : "memory");
  }
}

// ---- Waiting and failing ----
//
// A `Workspace` has the pointers `vigil`, `alarm` and `failed`, which is the communicator's status
// in device memory, and the number of its `peers`.

constexpr uint32_t kPollsPerLook = 32;

__device__ __forceinline__ uint64_t nanoseconds() {
  uint64_t now;  // NOLINT(cppcoreguidelines-init-variables)
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

// Registers are scarce where threads wait.
__device__ __forceinline__ uint32_t ticks_in(uint64_t time) {
  return static_cast<uint32_t>(time / Vigil::kTickNs);
}

// Fails the communicator. The first thread to do so tells the host why.
template <class Workspace>
__device__ __forceinline__ void raise_alarm(const Workspace& workspace, uint32_t status, int peer,
                                            Header ours, Header theirs) {
  if (atomicCAS(workspace.failed, 0, status) != 0) return;
  Alarm* alarm = workspace.alarm;
  alarm->peer = peer;
  alarm->ours = ours;
  alarm->theirs = theirs;
  __threadfence_system();
  store_system(&alarm->status, status);
}

template <class Workspace>
__device__ __forceinline__ void raise_fault(const Workspace& workspace, uint32_t status,
                                            Fault fault, int peer = 0, uint32_t number = 0) {
  raise_alarm(workspace, status, peer, {Signature::failure(fault).bits}, {number});
}

// Whether the host has failed the communicator. It takes a trip across PCIe to ask.
template <class Workspace>
__device__ __forceinline__ bool is_aborted(const Workspace& workspace) {
  const uint32_t status = load_system(&workspace.vigil->abort);
  if (status != 0) store_system(workspace.failed, status);
  return status != 0;
}

// Called now and then by a thread that has waited for `peer` since the tick `start`. A long wait is
// shown to the watchdog, which keeps the deadline: the GPU's clock runs on in a suspended job.
template <class Workspace>
__device__ __forceinline__ bool must_give_up(const Workspace& workspace, int peer, uint32_t start) {
  if (load_system(workspace.failed) != 0) return true;
  const uint32_t ticks = ticks_in(nanoseconds()) - start;
  if (ticks < 2 || workspace.peers == 0) return false;
  store_system(&workspace.vigil->peer, peer);
  store_system(&workspace.vigil->ticks, ticks);
  return is_aborted(workspace);
}

// What a rank that has failed sends in place of a header.
__device__ __forceinline__ Header failure_header(uint32_t round, uint32_t status) {
  return Header::of(round, {}, Signature::failure(status));
}

enum class Arrival : uint8_t { kArrived, kLate, kFailed };

// Waits until read() gives a peer's header of our round, unless that `is_there` already, and
// compares the two. is_late(the time at which the wait became slow) may end the wait early.
template <class Workspace, class Read, class IsLate>
__device__ __forceinline__ Arrival await_header(const Workspace& workspace, int peer, Header ours,
                                                bool is_there, const Read& read,
                                                const IsLate& is_late) {
  uint64_t start = 0;
  for (uint32_t poll = 1;; ++poll) {
    const Header theirs{read()};
    if (theirs.bits == ours.bits) return Arrival::kArrived;
    const Signature signature = theirs.signature();
    if (signature.is_failure() || is_there || theirs.in_round_of(ours)) {
      if (!signature.is_failure() && ours.agrees_with(theirs)) return Arrival::kArrived;
      raise_alarm(workspace, signature.is_failure() ? signature.contents() : kErrorMismatch, peer,
                  ours, theirs);
      return Arrival::kFailed;
    }
    if (poll % kPollsPerLook != 0) continue;
    if (start == 0) start = nanoseconds();
    if (must_give_up(workspace, peer, ticks_in(start))) return Arrival::kFailed;
    if (is_late(start)) return Arrival::kLate;
  }
}

#endif

}  // namespace gsnccl::protocol

#endif
