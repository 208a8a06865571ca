// The transport for host memory within a host: the send stage stores into the peer's inbox.
#pragma once

#include "transport/transport.hpp"

namespace gsnccl {

std::unique_ptr<Transport> make_shared_transport(Messenger& messenger);

}  // namespace gsnccl
