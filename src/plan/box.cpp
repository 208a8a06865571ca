// Every halo cell comes straight from the rank that owns it, so corners need no second round, and
// wide halos, flat boxes and wraps onto the rank itself need no cases of their own.
#include "plan/box.hpp"

#include <algorithm>

#include "core/integers.hpp"
#include "plan/decomposition.hpp"
#include "plan/ghosts.hpp"

namespace gsnccl {
namespace {

// Along one axis: cells that lie side by side both in the owner's array and in the holder's.
struct Stretch {
  int owner;
  int64_t from, to;  // coordinates in those two arrays
  int64_t length;
  int halo;  // 1 in a halo, and 0 for the holder's own block
};

// The coordinates in the whole box that a block's array stands for, halos included.
std::pair<int64_t, int64_t> reach_of(const Axis& axis, int block) {
  const int64_t begin = axis.start(block) - axis.below;
  const int64_t end = axis.start(block + 1) + axis.above;
  if (axis.periodic) return {begin, end};
  return {std::max<int64_t>(begin, 0), std::min(end, axis.extent)};
}

// How often the axis wraps before a coordinate, and the cell that it stands for.
std::pair<int64_t, int64_t> wrap(const Axis& axis, int64_t at) {
  const int64_t turns = at / axis.extent - (at % axis.extent < 0 ? 1 : 0);
  return {turns, at - turns * axis.extent};
}

// All that a block's array holds along an axis, in its order.
std::vector<Stretch> stretches_of(const Axis& axis, int block) {
  const int64_t origin = axis.start(block) - axis.below;
  std::vector<Stretch> stretches;
  for (auto [at, end] = reach_of(axis, block); at < end;) {
    const int64_t cell = wrap(axis, at).second;
    const int owner = axis.block_with(cell);
    const int64_t length = std::min(end - at, axis.start(owner + 1) - cell);
    stretches.push_back({owner, axis.below + cell - axis.start(owner), at - origin, length,
                         owner == block && cell == at ? 0 : 1});
    at += length;
  }
  return stretches;
}

// Along one axis, the places in all blocks' halos that stand for cells of this block.
int64_t halo_copies_of(const Axis& axis, int block) {
  const auto own_cells_before = [&](int64_t at) {
    const auto [turns, cell] = wrap(axis, at);
    return turns * axis.length(block) +
           std::clamp<int64_t>(cell - axis.start(block), 0, axis.length(block));
  };
  int64_t copies = -axis.length(block);
  for (int holder = 0; holder < axis.blocks; ++holder) {
    const auto [begin, end] = reach_of(axis, holder);
    copies += own_cells_before(end) - own_cells_before(begin);
  }
  return copies;
}

// A block receives fewer values than it has entries, but wide halos can make it send far more.
void check_values_sent(const Decomposition& cut, const gsnccl_block& block) {
  // Places in a halo along no axis so far, and along some. Doubles are exact up to the limit.
  double inside = 1;
  double outside = 0;
  for (int a = 0; a < kAxes; ++a) {
    const auto own = static_cast<double>(block.extent[a]);
    const auto halo = static_cast<double>(halo_copies_of(cut.axes[a], block.position[a]));
    outside = outside * (cut.box.corners != 0 ? own + halo : own) + inside * halo;
    inside *= own;
  }
  require(outside <= kMaxEntries, "box.below and box.above give this rank's cells more than ",
          kMaxEntries, " copies in halos");
}

// One side of all of a rank's messages. A message is in the order of its receiver's memory, so
// faces are read and written in runs that are as long as the layout allows.
class BoxSide {
 public:
  BoxSide(const Decomposition& cut, int rank, bool sending)
      : cut_(cut), block_(cut.block_of(rank)), sending_(sending) {
    for (int a = 0; a < kAxes; ++a) {
      const int own = block_.position[a];
      const int last = sending ? cut.axes[a].blocks - 1 : own;
      for (int holder = sending ? 0 : own; holder <= last; ++holder) {
        for (const Stretch& stretch : stretches_of(cut.axes[a], holder)) {
          if (sending && stretch.owner != own) continue;
          by_partner_[a][sending ? holder : stretch.owner].push_back(stretch);
        }
      }
    }
  }

  void add_to(Lists& lists) const {
    for (const auto& [p0, along0] : by_partner_[0]) {
      for (const auto& [p1, along1] : by_partner_[1]) {
        for (const auto& [p2, along2] : by_partner_[2]) {
          std::vector<uint32_t> entries;
          list_cells({&along0, &along1, &along2}, 0, 0, 0, entries);
          if (entries.empty()) continue;
          PeerLists& list = lists[cut_.rank_at({p0, p1, p2})];
          (sending_ ? list.send : list.receive) = std::move(entries);
        }
      }
    }
  }

 private:
  using Stretches = std::array<const std::vector<Stretch>*, kAxes>;

  // `halos` counts the slower axes along which these cells lie in a halo.
  void list_cells(const Stretches& stretches, int depth, int64_t base, int halos,
                  std::vector<uint32_t>& entries) const {
    const int a = cut_.slowest_first[depth];
    const bool fastest = depth == kAxes - 1;
    for (const Stretch& stretch : *stretches[a]) {
      const int outside = halos + stretch.halo;
      if ((outside > 1 && cut_.box.corners == 0) || (outside == 0 && fastest)) continue;
      for (int64_t i = 0; i < stretch.length; ++i) {
        const int64_t at = base + ((sending_ ? stretch.from : stretch.to) + i) * block_.stride[a];
        if (fastest) {
          entries.push_back(static_cast<uint32_t>(at));
        } else {
          list_cells(stretches, depth + 1, at, outside, entries);
        }
      }
    }
  }

  const Decomposition& cut_;
  gsnccl_block block_;
  bool sending_;
  std::array<std::map<int, std::vector<Stretch>>, kAxes> by_partner_;
};

// Each rank works out its messages alone, so they match only if all ranks describe the same box.
void agree_on_box(Setup& setup, const Decomposition& cut) {
  const gsnccl_box& box = cut.box;
  setup.agree_on("box.dimensions", box.dimensions);
  setup.agree_on("box.order", box.order);
  setup.agree_on("box.corners", box.corners);
  for (int a = 0; a < box.dimensions; ++a) {
    const auto agree_on = [&](const char* member, int64_t value) {
      std::string name;
      setup.attempt([&] { name = text(member, "[", a, "]"); });
      setup.agree_on(name.c_str(), value);
    };
    agree_on("box.extent", box.extent[a]);
    agree_on("box.below", box.below[a]);
    agree_on("box.above", box.above[a]);
    agree_on("box.periodic", box.periodic[a]);
    agree_on("box.grid", box.grid[a]);
    uint64_t hash = 0;
    for (int b = 0; b < cut.axes[a].blocks; ++b) hash = mix(hash + cut.axes[a].length(b));
    agree_on("the hash of box.lengths", static_cast<int64_t>(hash));
  }
}

}  // namespace

Schedule schedule_box(Setup& setup, const gsnccl_box* box) {
  std::optional<Decomposition> cut;
  gsnccl_block block{};
  setup.attempt([&] {
    block = cut.emplace(box, setup.ranks()).block_of(setup.rank());
    check_values_sent(*cut, block);
  });
  setup.agree();
  agree_on_box(setup, *cut);
  Lists lists;
  setup.attempt([&] {
    for (const bool sending : {false, true}) BoxSide(*cut, setup.rank(), sending).add_to(lists);
  });
  return schedule_ghosts(setup, block.count, std::move(lists));
}

}  // namespace gsnccl
