#pragma once

#include <array>

#include "gsnccl.h"

namespace gsnccl {

constexpr gsnccl_comm_config kDefaultCommConfig{
    .size = sizeof(gsnccl_comm_config),
    .device = GSNCCL_CURRENT_DEVICE,
    .transport = GSNCCL_TRANSPORT_AUTO,
    .timeout = 0,
    .error_handler = nullptr,
    .error_context = nullptr,
    .direct_domain = 0,
    .graphs_end_first = 0,
    .nccl = nullptr,
    .stream = nullptr,
    .remote_transport = GSNCCL_TRANSPORT_AUTO,
    .may_block = 0,
};

inline constexpr std::array kTransportNames{"auto", "direct", "nccl",
                                            "host", "relay",  "relay-device"};

constexpr bool is_remote(int transport) {
  return transport == GSNCCL_TRANSPORT_NCCL || transport == GSNCCL_TRANSPORT_RELAY ||
         transport == GSNCCL_TRANSPORT_RELAY_DEVICE;
}

// Long enough for a rank that is writing a checkpoint.
constexpr double kDefaultTimeout = 1800;

// Checks the caller's config, and fills in what it leaves to the environment.
gsnccl_comm_config resolve_config(const gsnccl_comm_config* given);

}  // namespace gsnccl
