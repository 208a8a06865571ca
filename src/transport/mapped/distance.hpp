// How far apart two GPUs of one host are, in NCCL's terms, and how far its variables let them be.
#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace gsnccl {

enum class Distance : uint8_t {
  kSameGpu,
  kNativeAtomics,  // as over NVLink
  kOneSwitch,
  kSwitches,
  kHostBridge,
  kOtherSocket
};

// Where a GPU hangs on the PCI bus. Ranks send it to each other.
struct BusPlace {
  std::array<char, 256> path;  // such as pci0000:00/0000:00:01.0/0000:01:00.0; "" if unknown
  int32_t numa_node;

  // `bus_id` is as CUDA gives it.
  static BusPlace of(std::string bus_id, const std::string& devices = "/sys/bus/pci/devices");
};

Distance distance_between(const BusPlace& one, const BusPlace& other);

// By NCCL_P2P_DISABLE and NCCL_P2P_LEVEL.
Distance farthest_allowed();

// For tests on one GPU: GSNCCL_TEST_DISTANCE is a level such as PIX, which then stands for its own.
Distance distance_on_one_gpu();

}  // namespace gsnccl
