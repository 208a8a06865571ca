#include "backend/gpu/device_tables.hpp"

#include <algorithm>
#include <utility>

namespace gsnccl {

DeviceTables::DeviceTables(const Schedule& schedule, Gpu& gpu) {
  const TileTables tiles =
      encode_tiles(schedule.groups, schedule.count, gpu.kernels().sms, gpu.kernels().cache_bytes);
  tiles_.count = static_cast<uint32_t>(tiles.warps.size() / kBlockWarps);
  tiles_.dense = tiles.dense ? 1 : 0;
  tiles_.has_negatives = schedule.groups.has_negatives ? 1 : 0;

  std::map<const Flow*, RowTables> laid_out;
  for (const auto& flow : schedule.flows) {
    if (flow && !laid_out.contains(flow.get())) laid_out[flow.get()] = encode_rows(*flow);
  }

  // Once to measure, and once to fill the one allocation.
  const auto place_all = [&] {
    bytes_ = 0;
    const auto place = [&]<class T>(const std::vector<T>& table) -> const T* {
      constexpr int64_t kCacheLine = 128;
      const auto size = static_cast<int64_t>(table.size() * sizeof(T));
      const int64_t at = std::exchange(bytes_, bytes_ + round_up(size, kCacheLine));
      if (!memory_ || size == 0) return nullptr;
      copy_and_wait(memory_->data + at, table.data(), size);
      return reinterpret_cast<const T*>(memory_->data + at);
    };
    tiles_.warps = place(tiles.warps);
    tiles_.segments = place(tiles.segments);
    tiles_.pool = place(tiles.pool);
    for (const auto& [flow, tables] : laid_out) {
      const DeviceFlow placed{place(tables.slices),  place(tables.columns), place(flow->indices),
                              tables.stage_start,    tables.scattered,      tables.only_moves,
                              place(tables.divisors)};
      const Piles piles{place(flow->piles), place(flow->pile_targets),
                        static_cast<uint32_t>(flow->piles.size())};
      for (uint32_t d = 0; d < kDirections; ++d) {
        if (schedule.flows[d].get() != flow) continue;
        flows_[d] = placed;
        piles_[d] = piles;
      }
    }
  };
  place_all();
  if (bytes_ == 0) return;
  memory_ = gpu.tables().allocate(bytes_);
  place_all();
}

}  // namespace gsnccl
