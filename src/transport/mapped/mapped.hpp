// The transport that users know as "direct": kernels store straight into a peer's mapped memory.
// docs/protocol.md explains it.
#pragma once

#include "backend/gpu/gpu.hpp"
#include "transport/transport.hpp"

namespace gsnccl {

// If it `is_forced`, it takes every peer that it can reach, however far away.
std::unique_ptr<Transport> make_mapped_transport(Gpu& gpu, bool is_forced);

}  // namespace gsnccl
