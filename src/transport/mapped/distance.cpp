#include "transport/mapped/distance.hpp"

#include <strings.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "core/environment.hpp"

namespace gsnccl {
namespace {

// Like NCCL, this passes over a value that it does not know.
Distance level_in(const char* name, Distance otherwise) {
  using enum Distance;
  struct Level {
    const char* name;
    Distance distance;
  };
  constexpr std::array kLevels{
      Level{"LOC", kSameGpu},       Level{"0", kSameGpu},         Level{"NVL", kNativeAtomics},
      Level{"NVB", kNativeAtomics}, Level{"C2C", kNativeAtomics}, Level{"PIX", kOneSwitch},
      Level{"1", kOneSwitch},       Level{"PXB", kSwitches},      Level{"2", kSwitches},
      Level{"P2C", kSwitches},      Level{"PXN", kSwitches},      Level{"PHB", kHostBridge},
      Level{"3", kHostBridge},      Level{"SYS", kOtherSocket}};
  const std::string value = variable(name);
  const auto* level = std::ranges::find_if(
      kLevels, [&](const Level& known) { return strcasecmp(known.name, value.c_str()) == 0; });
  return level != kLevels.end() ? level->distance : otherwise;
}

}  // namespace

BusPlace BusPlace::of(std::string bus_id, const std::string& devices) {
  std::ranges::transform(bus_id, bus_id.begin(), tolower);
  std::error_code unknown;
  const std::string path = std::filesystem::canonical(devices + "/" + bus_id, unknown);
  BusPlace place{.numa_node = -1};
  path.copy(place.path.data(), place.path.size() - 1,
            std::min(path.rfind("/pci") + 1, path.size()));
  std::ifstream(path + "/numa_node") >> place.numa_node;
  return place;
}

// A path is a host bridge, its root port, two ports for each switch, and the GPU.
Distance distance_between(const BusPlace& one, const BusPlace& other) {
  const std::filesystem::path ours(one.path.data()), theirs(other.path.data());
  if (ours.empty() || theirs.empty() || one.numa_node != other.numa_node)
    return Distance::kOtherSocket;
  const auto [our_rest, their_rest] =
      std::mismatch(ours.begin(), ours.end(), theirs.begin(), theirs.end());
  if (std::distance(ours.begin(), our_rest) < 2) return Distance::kHostBridge;
  return std::distance(our_rest, ours.end()) <= 2 && std::distance(their_rest, theirs.end()) <= 2
             ? Distance::kOneSwitch
             : Distance::kSwitches;
}

Distance farthest_allowed() {
  return variable("NCCL_P2P_DISABLE") == "1" ? Distance::kSameGpu
                                             : level_in("NCCL_P2P_LEVEL", Distance::kOtherSocket);
}

Distance distance_on_one_gpu() { return level_in("GSNCCL_TEST_DISTANCE", Distance::kSameGpu); }

}  // namespace gsnccl
