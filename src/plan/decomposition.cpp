#include "plan/decomposition.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <ranges>
#include <tuple>
#include <utility>

#include "core/sized.hpp"
#include "plan/schedule.hpp"

namespace gsnccl {
namespace {

// So that no coordinate, halo included, can overflow.
constexpr int64_t kLargestExtent = int64_t{1} << 62;

void check_box(const gsnccl_box& box) {
  require(box.dimensions >= 1 && box.dimensions <= kAxes, "box.dimensions is ", box.dimensions,
          ": expected 1 to ", kAxes);
  for (const auto& [name, order] :
       {std::pair("order", box.order), {"rank_order", box.rank_order}}) {
    require(order == GSNCCL_ORDER_C || order == GSNCCL_ORDER_FORTRAN, "box.", name, " is ", order,
            ", which is no gsnccl_order");
  }
  require(box.corners == 0 || box.corners == 1, "box.corners is ", box.corners,
          ": expected 0 or 1");
  for (int a = 0; a < box.dimensions; ++a) {
    const auto check = [a](const char* name, const auto& values, int64_t least, int64_t most) {
      require(values[a] >= least && values[a] <= most, "box.", name, "[", a, "] is ", values[a],
              ": expected ", least, " to ", most);
    };
    const bool mirrored = mirrors(box.lower_end[a]) || mirrors(box.upper_end[a]);
    check("extent", box.extent, 1, mirrored ? kLargestExtent / 2 : kLargestExtent);
    check("below", box.below, 0, kMaxEntries);
    check("above", box.above, 0, kMaxEntries);
    check("periodic", box.periodic, 0, 1);
    check("nodal", box.nodal, 0, 1);
    for (const auto& [name, end] :
         {std::pair("lower_end", box.lower_end), {"upper_end", box.upper_end}}) {
      check(name, end, GSNCCL_END_OPEN, GSNCCL_END_REFLECT);
      require(box.periodic[a] == 0 || end[a] == GSNCCL_END_OPEN, "box.", name, "[", a, "] is ",
              end[a], ", but that axis is periodic and has no ends");
    }
    check("grid", box.grid, 0, INT32_MAX);
    check("padding", box.padding, 0, kMaxEntries);
    require(box.lengths[a] == nullptr || box.grid[a] > 0, "box.grid[", a,
            "] is 0, but box.lengths[", a, "] needs it");
  }
}

std::vector<int> divisors_of(int number) {
  std::vector<int> divisors;
  for (int d = 1; d <= number / d; ++d) {
    if (number % d == 0) divisors.insert(divisors.end(), {d, number / d});
  }
  return divisors;
}

// The cells that faces take from other ranks, as a share of all cells.
double traffic_of(const gsnccl_box& box, const Position& blocks) {
  std::array<double, kAxes> shares{};
  for (int a = 0; a < box.dimensions; ++a) {
    const int cuts = blocks[a] == 1 ? 0 : blocks[a] - 1 + box.periodic[a];
    const double planes = 1.0 * box.below[a] + box.above[a] + box.nodal[a];
    shares[a] = cuts * planes / static_cast<double>(box.extent[a]);
  }
  // Sorted, so that rounding cannot break a tie between mirror images.
  std::ranges::sort(shares);
  return shares[0] + shares[1] + shares[2];
}

// Prefers no empty block, then the least traffic, then few cuts across fast axes (strided faces).
Position choose_blocks(const gsnccl_box& box, const std::array<int, kAxes>& slowest_first,
                       int ranks) {
  std::optional<std::tuple<bool, double, int, int, Position>> best;
  const std::vector<int> divisors = divisors_of(ranks);
  for (const int first : divisors) {
    for (const int second : divisors) {
      if (ranks / first % second != 0) continue;
      const Position blocks{first, second, ranks / first / second};
      bool allowed = true;
      bool some_empty = false;
      for (int a = 0; a < kAxes; ++a) {
        const int wanted = a < box.dimensions ? box.grid[a] : 1;
        allowed &= wanted == 0 || wanted == blocks[a];
        some_empty |= a < box.dimensions && blocks[a] > box.extent[a];
      }
      if (!allowed) continue;
      const std::tuple cost(some_empty, traffic_of(box, blocks), blocks[slowest_first[2]],
                            blocks[slowest_first[1]], blocks);
      if (!best || cost < *best) best = cost;
    }
  }
  if (best) return std::get<Position>(*best);
  std::string asked = text(box.grid[0]);
  for (int a = 1; a < box.dimensions; ++a) asked += text(" x ", box.grid[a]);
  fail(GSNCCL_ERROR_ARGUMENT, "box.grid is ", asked, ", which does not fit ", ranks, " ranks");
}

std::vector<int64_t> starts_of(const gsnccl_box& box, int a, int blocks) {
  if (box.lengths[a] == nullptr) return {};
  const int64_t extent = box.extent[a];
  std::vector<int64_t> starts{0};
  for (int b = 0; b < blocks; ++b) {
    const int64_t length = box.lengths[a][b];
    require(length >= 0 && length <= extent - starts.back(), "box.lengths[", a, "][", b, "] is ",
            length, ", but ", extent - starts.back(), " cells of box.extent[", a, "] are left");
    starts.push_back(starts.back() + length);
  }
  require(starts.back() == extent, "box.lengths[", a, "] adds up to ", starts.back(),
          ", but box.extent[", a, "] is ", extent);
  return starts;
}

}  // namespace

int64_t Axis::start(int block) const {
  if (!starts.empty()) return starts[block];
  return extent / blocks * block + std::min<int64_t>(block, extent % blocks);
}

int Axis::owner_of(int64_t point) const {
  return *std::ranges::partition_point(std::views::iota(0, blocks),
                                       [&](int block) { return owned_end(block) <= point; });
}

int64_t Axis::halo_below(int block) const {
  return lower_end == GSNCCL_END_BARE ? std::min(below, start(block)) : below;
}

int64_t Axis::halo_above(int block) const {
  return upper_end == GSNCCL_END_BARE ? std::min(above, points() - end(block)) : above;
}

Decomposition::Decomposition(const gsnccl_box* given, int ranks)
    : box(read_sized(given, kDefaultBox, "box")) {
  require(given != nullptr, "box is NULL");
  require(ranks >= 1, "ranks is ", ranks);
  check_box(box);
  for (int k = 0; k < kAxes; ++k) {
    slowest_first[k] = box.order == GSNCCL_ORDER_C ? (k + box.dimensions) % kAxes : kAxes - 1 - k;
  }
  const Position blocks = choose_blocks(box, slowest_first, ranks);
  for (int a = 0; a < box.dimensions; ++a) {
    axes[a] = {box.extent[a],    blocks[a],       starts_of(box, a, blocks[a]), box.below[a],
               box.above[a],     box.padding[a],  box.periodic[a] != 0,         box.nodal[a] != 0,
               box.lower_end[a], box.upper_end[a]};
  }
  for (int k = 0, stride = 1; k < kAxes; ++k) {
    const int a = box.rank_order == GSNCCL_ORDER_C ? kAxes - 1 - k : k;
    rank_strides[a] = std::exchange(stride, stride * blocks[a]);
  }
}

Position Decomposition::position_of(int rank) const {
  Position position{};
  for (int a = 0; a < kAxes; ++a) position[a] = rank / rank_strides[a] % axes[a].blocks;
  return position;
}

int Decomposition::rank_at(const Position& position) const {
  return std::inner_product(position.begin(), position.end(), rank_strides.begin(), 0);
}

gsnccl_block Decomposition::block_of(int rank) const {
  const int ranks = axes[0].blocks * axes[1].blocks * axes[2].blocks;
  require(rank >= 0 && rank < ranks, "rank is ", rank, ", but ranks run from 0 to ", ranks - 1);
  const Position position = position_of(rank);
  gsnccl_block block{};
  block.count = 1;
  for (int k = kAxes - 1; k >= 0; --k) {
    const int a = slowest_first[k];
    const Axis& axis = axes[a];
    block.grid[a] = axis.blocks;
    block.position[a] = position[a];
    block.offset[a] = axis.start(position[a]);
    block.extent[a] = axis.end(position[a]) - block.offset[a];
    block.below[a] = static_cast<int32_t>(axis.halo_below(position[a]));
    block.above[a] = static_cast<int32_t>(axis.halo_above(position[a]));
    block.stride[a] = block.count;
    block.first += block.below[a] * block.stride[a];
    const int64_t length = block.below[a] + block.extent[a] + block.above[a] + axis.padding;
    require(length <= kMaxEntries && block.count * length <= kMaxEntries, "box.extent[", a, "] is ",
            axis.extent, ", which with halos and padding gives rank ", rank, " more than ",
            kMaxEntries, " entries");
    block.count *= length;
  }
  return block;
}

}  // namespace gsnccl
