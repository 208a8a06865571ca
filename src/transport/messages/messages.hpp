// The transport for host memory: one message per peer, through the caller's messaging table.
#pragma once

#include "transport/transport.hpp"

namespace gsnccl {

std::unique_ptr<Transport> make_messages_transport(Messenger& messenger);

}  // namespace gsnccl
