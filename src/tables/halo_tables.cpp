#include "tables/halo_tables.hpp"

#include <algorithm>
#include <bit>
#include <ranges>

#include "core/integers.hpp"

namespace gsnccl {
namespace {

constexpr int kAxes = GSNCCL_MAX_DIMENSIONS;
constexpr uint32_t kZones = inbox::Shape::kAxisZones;

std::span<const Move> moves_of(std::span<const Move> gives, uint32_t entry) {
  return std::ranges::equal_range(gives, entry, {}, &Move::entry);
}

}  // namespace

EntryNumbers::EntryNumbers(std::span<const uint32_t> entries) {
  if (entries.empty()) return;
  range = {static_cast<int>(entries.front()), entries.back() - entries.front() + 1};
  table.resize(range.count / 32 + 1);
  for (uint64_t number = 0; number < entries.size(); ++number) {
    const uint32_t at = entries[number] - range.first;
    if (table[at / 32] == 0) table[at / 32] = number << 32;
    table[at / 32] |= 1U << at % 32;
  }
}

uint32_t EntryNumbers::number_of(uint32_t entry) const {
  const uint32_t at = entry - range.first;
  return (table[at / 32] >> 32) + std::popcount(table[at / 32] & ((1U << at % 32) - 1));
}

// ---- Cells ----

HaloTables::HaloTables(const Lists& lists, const BoxShape* box) : box_(box) {
  if (box != nullptr) {
    lay_out_box();
    return;
  }
  std::vector<uint32_t> ghosts;
  for (const auto& [rank, list] : lists)
    ghosts.insert(ghosts.end(), list.receive.begin(), list.receive.end());
  std::ranges::sort(ghosts);
  taken = EntryNumbers(ghosts);
  ghost_cells_ = std::ssize(ghosts);
}

// Each axis has a slab of cells for the layers outside it. A layer is in the array's order.
void HaloTables::lay_out_box() {
  const gsnccl_block& block = box_->block;
  shape.first = static_cast<int>(block.first);
  for (int a = 0; a < kAxes; ++a) {
    inbox::Axis& axis = shape.axes[a];
    shape.stride[a] = static_cast<int>(block.stride[a]);
    axis.halo_weight = box_->corners ? 1 : inbox::Axis::kTooFar / 2;
    axis.owned = static_cast<int>(box_->owned[a]);
    axis.held = static_cast<int>(block.extent[a]);
    axis.low = static_cast<int>(box_->low[a]);
    axis.high = static_cast<int>(box_->high[a]);
    int64_t layer = 1;
    int64_t origin = ghost_cells_;
    for (const int b : box_->slowest_first | std::views::reverse) {
      if (b == a) continue;
      axis.cell_stride[b] = layer;
      origin -= box_->low[b] * layer;
      layer *= box_->high[b] - box_->low[b];
    }
    axis.cell_stride[a] = layer;
    axis.first_cell = origin - axis.low * layer;
    axis.skip = -axis.owned * layer;
    ghost_cells_ += (axis.high - axis.low - axis.owned) * layer;
  }
}

HaloTables::Point HaloTables::point_of(uint32_t entry) const {
  Point point{};
  for (const int a : box_->slowest_first) {
    const auto stride = static_cast<uint32_t>(box_->block.stride[a]);
    point[a] = static_cast<int>(entry / stride) - box_->block.below[a];
    entry %= stride;
  }
  return point;
}

uint32_t HaloTables::cell_of(uint32_t ghost) const {
  if (box_ == nullptr) return taken.number_of(ghost);
  const auto [i, j, k] = point_of(ghost);
  return shape.cell(inbox::Along::anywhere(i), inbox::Along::anywhere(j),
                    inbox::Along::anywhere(k));
}

// ---- Patches ----

void HaloTables::add_gives(std::vector<Move> gives) {
  std::ranges::sort(gives, {}, [](const Move& m) { return std::tuple(m.entry, m.inbox, m.cell); });
  has_zones = box_ != nullptr && find_cuts(gives) && fit_zones(gives);
  if (!has_zones) list_patches(gives);
  patches.resize(patches.size() + inbox::Patch::kAhead);
}

// An axis is cut where one plane gives to other ranks than the last, or more or fewer values. False
// if that takes too many cuts. The calm points are found either way.
bool HaloTables::find_cuts(std::span<const Move> gives) {
  using Plane = std::pair<int64_t, uint64_t>;  // its gives, and a hash of their inboxes
  std::array<std::vector<Plane>, kAxes> planes;
  for (int a = 0; a < kAxes; ++a) planes[a].resize(shape.axes[a].owned);
  for (const Move& give : gives) {
    const Point point = point_of(give.entry);
    for (int a = 0; a < kAxes; ++a) {
      ++planes[a][point[a]].first;
      planes[a][point[a]].second += mix(reinterpret_cast<uintptr_t>(give.inbox));
    }
  }
  bool fits = true;
  for (int a = 0; a < kAxes; ++a) {
    inbox::Axis& axis = shape.axes[a];
    std::ranges::fill(axis.cuts, axis.owned);
    const int clear_first = axis.low < 0 ? box_->block.below[a] : 0;
    const int clear_end =
        axis.owned - (axis.high > axis.owned ? axis.held - axis.owned + box_->block.above[a] : 0);
    std::pair<int64_t, int> quietest{INT64_MAX, 0};
    for (int begin = 0, end = 0, cuts = 0; begin < axis.owned; begin = end) {
      while (end < axis.owned && planes[a][end] == planes[a][begin]) ++end;
      fits = fits && (begin == 0 || cuts < inbox::Axis::kCuts);
      if (fits && begin > 0) axis.cuts[cuts++] = begin;
      const std::pair loudness{planes[a][begin].first, begin - end};
      if (loudness >= quietest) continue;
      quietest = loudness;
      shape.calm[a].first = std::max(begin, clear_first);
      shape.calm[a].count = std::max(std::min(end, clear_end) - shape.calm[a].first, 0);
    }
  }
  const auto is_calm = [&](const Move& give) {
    const auto [i, j, k] = point_of(give.entry);
    return shape.is_calm(i, j, k);
  };
  if (std::ranges::any_of(gives, is_calm)) shape.calm[0].count = 0;
  return fits;
}

// Takes a zone's patches from its first point and that point's neighbours. False if those differ in
// their number of gives.
bool HaloTables::fit_zone(std::span<const Move> gives, Point begin, Point end) {
  const auto moves_at = [&](Point at) { return moves_of(gives, shape.entry(at[0], at[1], at[2])); };
  const std::span<const Move> corner = moves_at(begin);
  std::vector<inbox::Patch> found;
  for (const Move& move : corner) found.push_back({move.inbox, move.pitch, move.cell});
  for (int a = 0; a < kAxes; ++a) {
    Point beside = begin;
    if (++beside[a] == end[a]) continue;
    const std::span<const Move> moves = moves_at(beside);
    if (moves.size() != corner.size()) return false;
    for (size_t d = 0; d < moves.size(); ++d) {
      found[d].stride[a] = moves[d].cell - corner[d].cell;
      found[d].first -= begin[a] * found[d].stride[a];
    }
  }
  chain(shape.zone(begin[0], begin[1], begin[2]), found);
  return true;
}

// False unless the patches make exactly the gives, as they do not for a halo wider than a block.
bool HaloTables::fit_zones(std::span<const Move> gives) {
  patches.assign(kZones * kZones * kZones, {});
  int64_t made = 0;
  for (uint32_t zone = 0; zone < kZones * kZones * kZones; ++zone) {
    Point begin{}, end{};
    int64_t points = 1;
    for (uint32_t a = kAxes, rest = zone; a-- > 0; rest /= kZones) {
      const inbox::Axis& axis = shape.axes[a];
      begin[a] = rest % kZones == 0 ? 0 : axis.cuts[rest % kZones - 1];
      end[a] = rest % kZones == kZones - 1 ? axis.owned : axis.cuts[rest % kZones];
      points *= end[a] - begin[a];
    }
    if (points == 0) continue;
    if (!fit_zone(gives, begin, end)) return false;
    made += points * std::ssize(moves_of(gives, shape.entry(begin[0], begin[1], begin[2])));
  }
  for (size_t g = 0, p = 0; g < gives.size(); ++g) {
    const auto [i, j, k] = point_of(gives[g].entry);
    const bool is_first = g == 0 || gives[g].entry != gives[g - 1].entry;
    p = is_first ? shape.zone(i, j, k) : patches[p].next;
    if ((!is_first && p == 0) || patches[p].inbox != gives[g].inbox ||
        patches[p].cell(i, j, k) != gives[g].cell)
      return false;
  }
  return made == std::ssize(gives);
}

void HaloTables::list_patches(std::span<const Move> gives) {
  std::vector<uint32_t> entries;
  for (const Move& give : gives) {
    if (entries.empty() || entries.back() != give.entry) entries.push_back(give.entry);
  }
  given = EntryNumbers(entries);
  patches.assign(entries.size(), {});
  std::vector<inbox::Patch> found;
  for (size_t number = 0; number < entries.size(); ++number, found.clear()) {
    for (const Move& move : moves_of(gives, entries[number]))
      found.push_back({move.inbox, move.pitch, move.cell});
    chain(number, found);
  }
}

void HaloTables::chain(size_t head, std::span<const inbox::Patch> destinations) {
  if (destinations.empty()) return;
  patches[head] = destinations.front();
  for (const inbox::Patch& patch : destinations.subspan(1)) {
    patches[std::exchange(head, patches.size())].next = patches.size();
    patches.push_back(patch);
  }
}

}  // namespace gsnccl
