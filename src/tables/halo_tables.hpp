// A plan's lists as users' kernels read them: which cell a ghost has, and where an entry goes.
#pragma once

#include <span>

#include "gsnccl_inbox.cuh"
#include "plan/box.hpp"

namespace gsnccl {

// An entry, and a cell of some rank's inbox that it goes to or comes from.
struct Move {
  uint32_t entry;
  uint32_t cell;
  uint32_t pitch;  // of that inbox
  uint64_t* inbox;
};

// An inbox::Numbering with its table in host memory.
struct EntryNumbers {
  EntryNumbers() = default;
  // The entries ascend.
  explicit EntryNumbers(std::span<const uint32_t> entries);

  uint32_t number_of(uint32_t entry) const;

  inbox::Range range{};
  std::vector<uint64_t> table{0};
};

class HaloTables {
 public:
  // Lays out the cells of this rank's ghosts. `box` is null for other plans.
  HaloTables(const Lists& lists, const BoxShape* box);

  int64_t ghost_cells() const { return ghost_cells_; }
  uint32_t cell_of(uint32_t ghost) const;

  // Finds the patches, once it is known where all entries go.
  void add_gives(std::vector<Move> gives);

  inbox::Shape shape{};
  bool has_zones = false;
  EntryNumbers taken, given;
  std::vector<inbox::Patch> patches;

 private:
  using Point = std::array<int, GSNCCL_MAX_DIMENSIONS>;

  void lay_out_box();
  Point point_of(uint32_t entry) const;
  bool find_cuts(std::span<const Move> gives);
  bool fit_zone(std::span<const Move> gives, Point begin, Point end);
  bool fit_zones(std::span<const Move> gives);
  void list_patches(std::span<const Move> gives);
  void chain(size_t head, std::span<const inbox::Patch> destinations);

  const BoxShape* box_;
  int64_t ghost_cells_ = 0;
};

}  // namespace gsnccl
