// Every halo cell comes straight from the rank that owns it, so corners need no second round, and
// wide halos, flat boxes and wraps onto the rank itself need no cases of their own.
#include "plan/box.hpp"

#include <algorithm>

#include "core/integers.hpp"
#include "plan/decomposition.hpp"
#include "plan/ghosts.hpp"

namespace gsnccl {
namespace {

// Along one axis: points that lie side by side both in the owner's array and in the holder's.
struct Stretch {
  int owner;
  int64_t from, to;  // coordinates in those two arrays
  int64_t length;
  int step;    // of `from`: -1 in a mirror image
  bool halo;   // outside the holder's block
  bool ghost;  // a halo, or a nodal plane that the holder does not own
};

// An axis, continued without end in both directions. Each period has the axis itself and then,
// if it has a mirrored end, its mirror image.
class Unrolled {
 public:
  explicit Unrolled(const Axis& axis)
      : axis_(axis),
        image_first_(axis.lower_end == GSNCCL_END_MIRROR ? 1 : 0),
        image_end_(axis.points() - (axis.upper_end == GSNCCL_END_MIRROR ? 1 : 0)),
        period_(axis.points() + (mirrors(axis.lower_end) || mirrors(axis.upper_end)
                                     ? in_image(0, axis.points())
                                     : 0)) {}

  // All that a block's array holds, in its order.
  std::vector<Stretch> stretches_of(int block) const {
    std::vector<Stretch> stretches;
    for (auto [at, end] = reach_of(block); at < end;) {
      const int64_t phase = wrap(at).second;
      const bool image = phase >= axis_.points();
      const int64_t point = image ? image_end_ - 1 - (phase - axis_.points()) : phase;
      const int owner = axis_.owner_of(point);
      const int64_t run =
          image ? in_image(axis_.start(owner), point + 1) : axis_.owned_end(owner) - point;
      const int64_t length = std::min(run, (at < axis_.end(block) ? axis_.end(block) : end) - at);
      const bool halo = at < axis_.start(block) || at >= axis_.end(block);
      stretches.push_back({owner, point - origin_of(owner), at - origin_of(block), length,
                           image ? -1 : 1, halo, owner != block || point != at});
      at += length;
    }
    return stretches;
  }

  // The places in all blocks' arrays that stand for points of `owner`: outside halos, and in them.
  std::pair<int64_t, int64_t> copies_of(int owner) const {
    const auto between = [&](int64_t begin, int64_t end) {
      return copies_before(owner, end) - copies_before(owner, begin);
    };
    int64_t inside = 0;
    int64_t all = 0;
    for (int holder = 0; holder < axis_.blocks; ++holder) {
      inside += between(axis_.start(holder), axis_.end(holder));
      all += std::apply(between, reach_of(holder));
    }
    return {inside, all - inside};
  }

 private:
  int64_t origin_of(int block) const { return axis_.start(block) - axis_.halo_below(block); }

  // How many of these points the mirror image has.
  int64_t in_image(int64_t begin, int64_t end) const {
    return std::max<int64_t>(std::min(end, image_end_) - std::max(begin, image_first_), 0);
  }

  // The coordinates that a block's array stands for. They stop at an open end, and at its image.
  std::pair<int64_t, int64_t> reach_of(int block) const {
    int64_t begin = origin_of(block);
    int64_t end = axis_.end(block) + axis_.halo_above(block);
    const bool lower_open = !axis_.periodic && !mirrors(axis_.lower_end);
    const bool upper_open = !axis_.periodic && !mirrors(axis_.upper_end);
    if (lower_open || upper_open) {
      begin = std::max(begin, lower_open ? 0 : axis_.points() - period_);
      end = std::min(end, upper_open ? axis_.points() : period_);
    }
    return {begin, end};
  }

  // The whole periods before a coordinate, and its place in its own.
  std::pair<int64_t, int64_t> wrap(int64_t at) const {
    const int64_t turns = at / period_ - (at % period_ < 0 ? 1 : 0);
    return {turns, at - turns * period_};
  }

  // The coordinates from 0 up to `at` that stand for points of `owner`; negative below 0.
  int64_t copies_before(int owner, int64_t at) const {
    const int64_t begin = axis_.start(owner);
    const int64_t end = axis_.owned_end(owner);
    const auto within_period = [&](int64_t phase) {
      const int64_t lowest_in_image = image_end_ - (phase - axis_.points());
      return std::clamp(phase, begin, end) - begin +
             in_image(std::max(begin, lowest_in_image), end);
    };
    const auto [turns, phase] = wrap(at);
    return turns * within_period(period_) + within_period(phase);
  }

  const Axis& axis_;
  int64_t image_first_, image_end_;  // the image has these points, in falling order
  int64_t period_;
};

// A block receives fewer values than it has entries, but wide halos can make it send far more.
void check_values_sent(const Decomposition& cut, const gsnccl_block& block) {
  // Places in a halo along no axis so far, and along some. Doubles are exact up to the limit.
  double inside = 1;
  double outside = 0;
  double owned = 1;
  for (int a = 0; a < kAxes; ++a) {
    const Axis& axis = cut.axes[a];
    const auto [held, halo] =
        std::pair<double, double>(Unrolled(axis).copies_of(block.position[a]));
    outside = outside * (cut.box.corners != 0 ? held + halo : held) + inside * halo;
    inside *= held;
    owned *= static_cast<double>(axis.owned_end(block.position[a]) - block.offset[a]);
  }
  require(outside + inside - owned <= kMaxEntries,
          "box.below and box.above give this rank's cells more than ", kMaxEntries,
          " copies in halos");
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
        for (const Stretch& stretch : Unrolled(cut.axes[a]).stretches_of(holder)) {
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
          list_cells({&along0, &along1, &along2}, 0, 0, 0, false, entries);
          if (entries.empty()) continue;
          PeerLists& list = lists[cut_.rank_at({p0, p1, p2})];
          (sending_ ? list.send : list.receive) = std::move(entries);
        }
      }
    }
  }

 private:
  using Stretches = std::array<const std::vector<Stretch>*, kAxes>;

  // `halos` counts the slower axes along which these cells lie in a halo, and `ghosts` says whether
  // any of those axes makes them ghosts.
  void list_cells(const Stretches& stretches, int depth, int64_t base, int halos, bool ghosts,
                  std::vector<uint32_t>& entries) const {
    const int a = cut_.slowest_first[depth];
    const bool fastest = depth == kAxes - 1;
    for (const Stretch& stretch : *stretches[a]) {
      const int outside = halos + (stretch.halo ? 1 : 0);
      const bool ghost = ghosts || stretch.ghost;
      if ((outside > 1 && cut_.box.corners == 0) || (!ghost && fastest)) continue;
      for (int64_t i = 0; i < stretch.length; ++i) {
        const int64_t along = sending_ ? stretch.from + i * stretch.step : stretch.to + i;
        const int64_t at = base + along * block_.stride[a];
        if (fastest) {
          entries.push_back(static_cast<uint32_t>(at));
        } else {
          list_cells(stretches, depth + 1, at, outside, ghost, entries);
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
  setup.agree_on("box.rank_order", box.rank_order);
  setup.agree_on("box.corners", box.corners);
  const auto agree_on = [&](const char* member, int a, int64_t value) {
    std::string name;
    setup.attempt([&] { name = text(member, "[", a, "]"); });
    setup.agree_on(name.c_str(), value);
  };
  for (int a = 0; a < box.dimensions; ++a) {
    agree_on("box.extent", a, box.extent[a]);
    agree_on("box.below", a, box.below[a]);
    agree_on("box.above", a, box.above[a]);
    agree_on("box.periodic", a, box.periodic[a]);
    agree_on("box.nodal", a, box.nodal[a]);
    agree_on("box.lower_end", a, box.lower_end[a]);
    agree_on("box.upper_end", a, box.upper_end[a]);
    agree_on("box.grid", a, box.grid[a]);
  }
  // Last, because any of the members above can change the blocks that are chosen.
  for (int a = 0; a < box.dimensions; ++a) {
    uint64_t hash = 0;
    for (int b = 0; b < cut.axes[a].blocks; ++b) hash = mix(hash + cut.axes[a].end(b));
    agree_on("the hash of box.lengths", a, static_cast<int64_t>(hash));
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
  Schedule schedule = schedule_ghosts(setup, block.count, std::move(lists));
  schedule.cells = {block.first, std::to_array(block.extent), std::to_array(block.stride)};
  return schedule;
}

}  // namespace gsnccl
