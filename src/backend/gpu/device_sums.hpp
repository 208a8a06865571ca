// The device memory of one plan's dot products and reductions. Each part is made at its first use.
#pragma once

#include "backend/gpu/gpu.hpp"
#include "backend/gpu/reduction.hpp"
#include "plan/entries.hpp"

namespace gsnccl {

// Its calls, and its destruction, need a SetupScope.
class DeviceSums {
 public:
  // The most lanes of a TileDot.
  static constexpr uint32_t kMostTileLanes = 4;

  explicit DeviceSums(Gpu& gpu);

  void add_mask(const EntryMask& counted, int64_t entries);
  // After that. The tiles are those of `groups`.
  void add_tiles(const Groups& groups, const DeviceTiles& tiles, EntryMask counted);
  bool has_mask() const { return sums_.counted != nullptr; }
  bool has_tiles() const { return tile_dot_.blocks > 0; }

  // With all that depends on no call filled in.
  const Sums& sums() const { return sums_; }
  const TileDot& tile_dot() const { return tile_dot_; }
  int64_t bytes() const;

 private:
  template <class T>
  T* allocate(size_t count);
  uint32_t* upload(const std::vector<uint32_t>& table);

  Gpu& gpu_;
  std::vector<std::shared_ptr<const Pool::Block>> blocks_;
  Sums sums_{};
  TileDot tile_dot_{};
};

}  // namespace gsnccl
