// Maps the peers' blocks of device memory into this process, and ours into theirs.
#pragma once

#include "backend/gpu/gpu.hpp"

namespace gsnccl {

// The part of a block that one peer may store into.
struct Offer {
  Placement inbox;
  uint64_t purpose;  // for the two sides to compare
};

struct Mapping {
  Offer offer{};
  char* block = nullptr;  // null if it could not be mapped
  std::optional<Error> failure;
  std::shared_ptr<const Slab> slab;  // keeps it mapped
};

class Mappings {
 public:
  explicit Mappings(const Gpu& gpu) : gpu_(gpu) {}

  // Offers ranks[r] the part offers[r] of `block`, and returns what each has offered. They make the
  // same call. Once `setup` has failed, the result means nothing.
  std::vector<Mapping> trade(Setup& setup, std::span<const int> ranks, const Pool::Block* block,
                             std::span<const Offer> offers);

 private:
  // Mapping takes a millisecond, and a peer's next small block most likely lies in its last slab.
  struct LastSlab {
    uint64_t number = 0;
    std::shared_ptr<const Slab> slab;
  };

  const Gpu& gpu_;
  std::map<int, LastSlab> last_slabs_;  // by rank
};

}  // namespace gsnccl
