// How far apart two GPUs are, read from a made-up copy of the system's files.
#include "transport/mapped/distance.hpp"

#include <catch2/catch_test_macros.hpp>
#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace gsnccl {
namespace {

namespace fs = std::filesystem;
using enum Distance;

TEST_CASE("GPUs are as far apart as their paths on the bus") {
  std::string root = fs::temp_directory_path() / "gsnccl-XXXXXX";
  REQUIRE(mkdtemp(root.data()) != nullptr);
  const auto gpu = [&](const fs::path& path, int numa_node, const char* bus_id) {
    fs::create_directories(root / path);
    std::ofstream(root / path / "numa_node") << numa_node << '\n';
    fs::create_directory_symlink(root / path, root / path.filename());
    return BusPlace::of(bus_id, root);
  };
  const fs::path port = "pci0000:00/0000:00:01.0";
  const BusPlace first = gpu(port / "0000:01:00.0/0000:02:08.0/0000:0a:00.0", 0, "0000:0A:00.0");
  const auto from_first = [&](const BusPlace& other) {
    CHECK(distance_between(first, other) == distance_between(other, first));
    return distance_between(first, other);
  };
  CHECK(kOneSwitch ==
        from_first(gpu(port / "0000:01:00.0/0000:02:10.0/0000:04:00.0", 0, "0000:04:00.0")));
  CHECK(kSwitches ==
        from_first(gpu(port / "0000:01:00.0/0000:02:11.0/0000:05:00.0/0000:06:00.0/0000:07:00.0", 0,
                       "0000:07:00.0")));
  CHECK(kHostBridge == from_first(gpu("pci0000:00/0000:00:02.0/0000:08:00.0", 0, "0000:08:00.0")));
  CHECK(kOtherSocket == from_first(gpu("pci0000:80/0000:80:01.0/0000:81:00.0", 1, "0000:81:00.0")));
  CHECK(kOtherSocket == from_first(BusPlace::of("0000:99:00.0", root)));
  fs::remove_all(root);
}

TEST_CASE("NCCL's variables limit the distance") {
  const auto with = [](const char* disable, const char* level) {
    setenv("NCCL_P2P_DISABLE", disable, 1);
    setenv("NCCL_P2P_LEVEL", level, 1);
    return farthest_allowed();
  };
  CHECK(with("", "") == kOtherSocket);
  CHECK(with("1", "SYS") == kSameGpu);
  CHECK(with("0", " nvl\r\n") == kNativeAtomics);
  CHECK(with("", "LOC") == kSameGpu);
  CHECK(with("", "1") == kOneSwitch);
  CHECK(with("", "PHB") == kHostBridge);
  CHECK(with("", "5") == kOtherSocket);
}

}  // namespace
}  // namespace gsnccl
