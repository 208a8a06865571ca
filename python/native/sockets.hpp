// A messaging table over TCP, for ranks that have no MPI.
#pragma once

#include <gsnccl.h>

#include <string>
#include <tuple>
#include <vector>

namespace binding {

// Where a rank listens: an IPv4 address, a port, and the secret that its callers must know.
using Address = std::tuple<uint32_t, uint16_t, std::string>;

// The table takes over `listener`, a socket that listens at addresses[rank]. Call its `release`
// if no communicator does.
gsnccl_messaging socket_table(int rank, int listener, std::vector<Address> addresses);

}  // namespace binding
