// The transports for device memory over the messaging table. Kernels pack into buffers that the
// host hands to the table, on a thread of the library or else on the caller's.
#pragma once

#include "backend/gpu/gpu.hpp"
#include "transport/transport.hpp"

namespace gsnccl {

// What all ranks' tables and configs allow.
struct RelayTerms {
  bool any_thread;
  bool device_memory;
  bool may_block;  // then the caller's thread moves the messages, even if another could
};

// The one whose buffers are in pinned host memory, and the one whose are on the device.
std::array<std::unique_ptr<Transport>, 2> make_relays(Gpu& gpu, RelayTerms terms);

}  // namespace gsnccl
