// What a rank writes down for one peer, and how peers on one host come to see each other's pages.
#pragma once

#include <array>
#include <atomic>

#include "comm/pair_memory.hpp"
#include "comm/setup.hpp"

namespace gsnccl {

// How far a rank has come with one peer.
struct Standing {
  uint64_t started;      // exchanges, captured ones included
  uint64_t on_host;      // those in host memory, which no graph can hold
  uint64_t queued;       // those whose sends have been launched or captured
  uint64_t collectives;  // calls that it has entered
  uint64_t signatures;   // a digest of the exchanges, without their operations
  uint64_t operations;   // a digest of those, as far as they have been named
  uint64_t captured;     // 1 once a graph holds an exchange: replays are not counted
  uint64_t failure;      // the status that its communicator has failed with
  uint64_t stuck_at;     // when it last found that it had waited long for the peer
  uint64_t closed_at;    // when it began to free the communicator
};

// One rank writes it, and any thread reads it. Use `peek` and `post`.
struct Page {
  // More than the launches that CUDA queues behind a waiting kernel.
  static constexpr uint64_t kRecent = 4096;

  Standing standing;
  uint64_t absent;  // 1 while a rank of a device mesh has given up the work that the others run
  // By an exchange's number, which counts from 1: that number's low bits, and the signature.
  std::array<uint64_t, kRecent> recent;
};

inline uint64_t peek(const uint64_t& word) { return __atomic_load_n(&word, __ATOMIC_ACQUIRE); }
inline void post(uint64_t& word, uint64_t value) {
  __atomic_store_n(&word, value, __ATOMIC_RELEASE);
}

// Where a peer is. Both ranks have the same view of it.
struct Nearness {
  bool same_host = false;
  bool same_process = false;
  bool same_domain = false;

  bool may_share() const { return same_host && same_domain; }
};

struct Pages {
  Nearness nearness;
  bool shared = false;  // otherwise `theirs` is our own copy, which notes keep up to date
  std::shared_ptr<Page> ours, theirs;
  std::shared_ptr<PairMemory> memory;  // for exchanges; null on both ranks or on neither
};

// The peers make the same call. Pages and memory are shared between ranks that have one host and
// one `domain`, as far as the system allows. They have no name in any file system, and end with
// their processes.
std::vector<Pages> open_pages(Setup& setup, std::span<const int> peers, int64_t domain);

}  // namespace gsnccl
