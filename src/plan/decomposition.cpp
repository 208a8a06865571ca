#include "plan/decomposition.hpp"

#include <algorithm>
#include <optional>
#include <ranges>
#include <tuple>

#include "core/sized.hpp"
#include "plan/schedule.hpp"

namespace gsnccl {
namespace {

// So that no coordinate, halo included, can overflow.
constexpr int64_t kLargestExtent = int64_t{1} << 62;

void check_box(const gsnccl_box& box) {
  require(box.dimensions >= 1 && box.dimensions <= kAxes, "box.dimensions is ", box.dimensions,
          ": expected 1 to ", kAxes);
  require(box.order == GSNCCL_ORDER_C || box.order == GSNCCL_ORDER_FORTRAN, "box.order is ",
          box.order, ", which is no gsnccl_order");
  require(box.corners == 0 || box.corners == 1, "box.corners is ", box.corners,
          ": expected 0 or 1");
  for (int a = 0; a < box.dimensions; ++a) {
    const auto check = [a](const char* name, const auto& values, int64_t least, int64_t most) {
      require(values[a] >= least && values[a] <= most, "box.", name, "[", a, "] is ", values[a],
              ": expected ", least, " to ", most);
    };
    check("extent", box.extent, 1, kLargestExtent);
    check("below", box.below, 0, kMaxEntries);
    check("above", box.above, 0, kMaxEntries);
    check("periodic", box.periodic, 0, 1);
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
    shares[a] = cuts * (1.0 * box.below[a] + box.above[a]) / static_cast<double>(box.extent[a]);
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

int Axis::block_with(int64_t cell) const {
  return *std::ranges::partition_point(std::views::iota(0, blocks),
                                       [&](int block) { return start(block + 1) <= cell; });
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
    axes[a] = {box.extent[a], blocks[a],      starts_of(box, a, blocks[a]), box.below[a],
               box.above[a],  box.padding[a], box.periodic[a] != 0};
  }
}

Position Decomposition::position_of(int rank) const {
  Position position{};
  for (int a = kAxes - 1; a >= 0; rank /= axes[a--].blocks) position[a] = rank % axes[a].blocks;
  return position;
}

int Decomposition::rank_at(const Position& position) const {
  int rank = 0;
  for (int a = 0; a < kAxes; ++a) rank = rank * axes[a].blocks + position[a];
  return rank;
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
    block.extent[a] = axis.length(position[a]);
    block.stride[a] = block.count;
    block.first += axis.below * block.stride[a];
    const int64_t length = axis.below + block.extent[a] + axis.above + axis.padding;
    require(length <= kMaxEntries && block.count * length <= kMaxEntries, "box.extent[", a, "] is ",
            axis.extent, ", which with halos and padding gives rank ", rank, " more than ",
            kMaxEntries, " entries");
    block.count *= length;
  }
  return block;
}

}  // namespace gsnccl
