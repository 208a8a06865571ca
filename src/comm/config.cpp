#include "comm/config.hpp"

#include <strings.h>

#include <charconv>

#include "core/environment.hpp"
#include "core/sized.hpp"

namespace gsnccl {
namespace {

// Thirty years: infinity in effect, and still a 64-bit count of nanoseconds.
constexpr double kLongestTimeout = 1e9;

// A member of the config that names a transport, and the variable that stands in for it.
struct TransportSetting {
  const char* member;
  const char* variable;
  bool is_for_remote_peers;

  bool takes(int transport) const {
    return transport == GSNCCL_TRANSPORT_AUTO || is_remote(transport) ||
           (!is_for_remote_peers && transport > 0 && transport < std::ssize(kTransportNames));
  }

  int resolve(int given) const {
    require(takes(given), member, " is ", given, ", which is no gsnccl_transport",
            is_for_remote_peers ? " between hosts" : "");
    const std::string value = gsnccl::variable(variable);
    if (given != GSNCCL_TRANSPORT_AUTO || value.empty()) return given;
    for (int transport = 0; transport < std::ssize(kTransportNames); ++transport) {
      if (takes(transport) && strcasecmp(value.c_str(), kTransportNames[transport]) == 0)
        return transport;
    }
    fail(GSNCCL_ERROR_ARGUMENT, variable, " is \"", value, "\": expected auto, ",
         is_for_remote_peers ? "nccl" : "direct, nccl, host", ", relay or relay-device");
  }
};

int switch_from_environment(const char* name) {
  const std::string value = variable(name);
  require(value.empty() || value == "0" || value == "1", name, " is \"", value,
          "\": expected 0 or 1");
  return value == "1" ? 1 : 0;
}

double timeout_from_environment() {
  const std::string value = variable("GSNCCL_TIMEOUT");
  if (value.empty()) return kDefaultTimeout;
  double seconds = 0;
  const char* end = value.data() + value.size();
  require(std::from_chars(value.data(), end, seconds).ptr == end && seconds > 0,
          "GSNCCL_TIMEOUT is \"", value, "\": expected seconds above 0, such as 90 or 2.5");
  return seconds;
}

}  // namespace

gsnccl_comm_config resolve_config(const gsnccl_comm_config* given) {
  gsnccl_comm_config config = read_sized(given, kDefaultCommConfig, "config");
  require(config.device >= GSNCCL_CURRENT_DEVICE, "config.device is ", config.device,
          ": expected a CUDA device or GSNCCL_CURRENT_DEVICE");
  require(config.timeout >= 0, "config.timeout is ", config.timeout, ": expected seconds, or 0");
  require(config.graphs_end_first == 0 || config.graphs_end_first == 1,
          "config.graphs_end_first is ", config.graphs_end_first, ": expected 0 or 1");
  require(config.may_block == 0 || config.may_block == 1, "config.may_block is ", config.may_block,
          ": expected 0 or 1");
  config.transport =
      TransportSetting{"config.transport", "GSNCCL_TRANSPORT", false}.resolve(config.transport);
  config.remote_transport =
      TransportSetting{"config.remote_transport", "GSNCCL_REMOTE_TRANSPORT", true}.resolve(
          config.remote_transport);
  if (is_remote(config.transport)) config.remote_transport = config.transport;
  if (config.may_block == 0) config.may_block = switch_from_environment("GSNCCL_MAY_BLOCK");
  switch_from_environment(
      "GSNCCL_GPU_AWARE_MPI");  // the MPI adapter reads it, but cannot refuse it
  if (config.timeout == 0) config.timeout = timeout_from_environment();
  config.timeout = std::min(config.timeout, kLongestTimeout);
  return config;
}

}  // namespace gsnccl
