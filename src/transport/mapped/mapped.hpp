// The transport that users know as "direct": kernels store straight into a peer's mapped memory.
// docs/protocol.md explains it.
#pragma once

#include "backend/gpu/gpu.hpp"
#include "transport/transport.hpp"

namespace gsnccl {

std::unique_ptr<Transport> make_mapped_transport(Gpu& gpu);

}  // namespace gsnccl
