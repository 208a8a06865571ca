// Small kernels for transports: they carry packed messages, and hand them to the host and back.
#pragma once

#include "backend/gpu/launch.hpp"
#include "wire/bell.hpp"

namespace gsnccl {

// One message's way between a buffer in this GPU's memory and one beyond a link.
struct Leg {
  Port from, to;
  std::array<uint32_t, kDirections> slots;
};

void load_ferry_kernels();

// `legs` are in device memory. A polled outbox is left empty.
void launch_ferry(std::span<const Leg> legs, Direction direction, uint32_t record,
                  cudaStream_t stream);

// How a kernel's wait for a Bell can end early.
struct Escape {
  Vigil* vigil;
  uint32_t* failed;  // the communicator's status
};

// Rings with `request`, unless that is 0. Then waits for the answer, if there is an escape.
void launch_bell(Bell* bell, uint64_t request, Escape escape, cudaStream_t stream);

// Stores words the way exchanges do, for a transport's self-check.
void launch_word_copy(std::span<const uint64_t> from, uint64_t* to, cudaStream_t stream);

}  // namespace gsnccl
