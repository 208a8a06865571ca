// A Schedule's tables in device memory.
#pragma once

#include "backend/any_order.hpp"
#include "backend/gpu/gpu.hpp"

namespace gsnccl {

class DeviceTables {
 public:
  DeviceTables(const Schedule& schedule, Gpu& gpu);

  const DeviceFlow& flow(Direction direction) const { return flows_[direction]; }
  // Their `record` and `buffer` are left to fill in.
  const Piles& piles(Direction direction) const { return piles_[direction]; }
  const DeviceTiles& tiles() const { return tiles_; }
  int64_t bytes() const { return bytes_; }

 private:
  std::shared_ptr<const Pool::Block> memory_;
  int64_t bytes_ = 0;
  std::array<DeviceFlow, kDirections> flows_{};
  std::array<Piles, kDirections> piles_{};
  DeviceTiles tiles_{};
};

}  // namespace gsnccl
