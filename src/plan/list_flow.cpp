#include "plan/list_flow.hpp"

#include <numeric>
#include <queue>

#include "plan/flow_builder.hpp"

namespace gsnccl {
namespace {

// What a rank sends to itself is LOOPED. It needs no message, and is read at the wait.
class ListRows {
 public:
  ListRows(const Lists& lists, int rank, ListSide sent, ListSide received)
      : below_(std::distance(lists.begin(), lists.lower_bound(rank))),
        above_(below_ + lists.count(rank)),
        builder_(lists.size() - lists.count(rank)) {
    for (size_t peer = 0; const auto& [other, list] : lists) {
      sent_.emplace_back(list.*sent);
      received_.emplace_back(list.*received);
      first_value_.push_back(first_value_.back() + (list.*received).size());
      if (other == rank) continue;
      builder_.next(outbox_region(peer), (list.*sent).size());
      builder_.next(inbox_region(peer++), (list.*received).size());
    }
  }

  Flow build(const Tangles& tangles) && {
    builder_.expect_indices(likely_indices(tangles));
    for (const Use& use : tangles.sends) sent_[use.peer].set_aside({&use.slot, 1});
    for (const Use& use : tangles.receives) received_[use.peer].set_aside({&use.slot, 1});
    for (Uses uses = tangles.sends; !uses.empty();) add_reads(take(uses, uses[0].entry));
    const OneRow one{*this};
    for (Uses uses = tangles.receives; !uses.empty();) add_write(take(uses, uses[0].entry), one);
    for (const Fans& fans : tangles.fans) add_fans(fans, tangles.previous);
    // A looped value from a tangled entry goes through scratch, wherever it is bound.
    for (uint32_t slot = 0; slot < looped_.size(); ++slot) {
      List& into = received_[below_];
      if (!sent_[below_].is_aside(slot) || into.is_aside(slot)) continue;
      into.set_aside({&slot, 1});
      const Use use{into.entries[slot], slot, below_, 0};
      add_write({&use, 1}, one);
    }
    for (uint32_t list = 0; list < sent_.size(); ++list) add_untangled(list);
    return std::move(builder_).finish();
  }

 private:
  using Uses = std::span<const Use>;

  struct List {
    explicit List(std::span<const uint32_t> entries) : entries(entries) {}

    void set_aside(std::span<const uint32_t> slots) {
      aside.resize(entries.size());
      uint8_t* const flags = aside.data();
      for (const uint32_t slot : slots) flags[slot] = 1;
    }
    bool is_aside(uint32_t slot) const { return !aside.empty() && aside[slot] != 0; }

    std::span<const uint32_t> entries;
    std::vector<uint8_t> aside;  // per slot, if any is: whether its row is made on its own
  };

  // A run of entries needs no index. Others need one each, and tangled ones a few more.
  size_t likely_indices(const Tangles& tangles) const {
    size_t count = 2 * (tangles.sends.size() + tangles.receives.size());
    for (const Fans& fans : tangles.fans)
      count += fans.members.size() + kSliceRows * fans.lists.size();
    for (const auto* side : {&sent_, &received_}) {
      for (const List& list : *side) {
        const std::span entries = list.entries;
        if (!entries.empty() && entries.back() - entries[0] != entries.size() - 1)
          count += entries.size();
      }
    }
    return count;
  }

  // add_write makes an entry's rows through one of these two.
  struct OneRow {
    Place looped(uint32_t slot) const {
      const List& from = rows.sent_[rows.below_];
      return from.is_aside(slot) ? Place{kScratchRegion, rows.looped_[slot]}
                                 : Place{kFieldRegion, from.entries[slot]};
    }
    Place scratch() const { return rows.builder_.next(kScratchRegion); }
    void add(const FlowBuilder::Row& row) const { rows.builder_.add(FlowBuilder::kAtWait, row); }

    ListRows& rows;
  };

  // The entry stands for a slice's worth of fans. It and its slots are numbers of `lines`.
  struct ManyRows {
    static Place looped(uint32_t line) { return {kFieldRegion, line}; }
    Place scratch() const { return builder.next(kScratchRegion, count); }
    void add(const FlowBuilder::Row& row) const { builder.add_alike(row, count, lines); }

    FlowBuilder& builder;
    uint32_t count;
    std::span<const FlowBuilder::Line> lines;
  };

  void add_fans(const Fans& fans, std::span<const uint32_t> previous) {
    const auto values = static_cast<uint32_t>(fans.lists.size());
    std::vector<Use> uses;
    for (uint32_t v = 0; v < values; ++v) uses.push_back({values, v, fans.lists[v], 0});
    std::vector<FlowBuilder::Line> lines(values + 1);
    FlowBuilder::Line at{};
    for (std::span rest = fans.members; !rest.empty();) {
      const auto count = static_cast<uint32_t>(std::min<size_t>(kSliceRows, rest.size()));
      for (uint32_t r = 0; r < count; ++r) {
        lines[values][r] = rest[r].entry;
        at[r] = rest[r].last;
      }
      for (uint32_t v = values; v-- > 0;) {
        const uint32_t list = fans.lists[v];
        const std::span slots = std::span(lines[v]).first(count);
        for (uint32_t r = 0; r < count; ++r) slots[r] = at[r] - first_value_[list];
        for (uint32_t r = 0; v > 0 && r < count; ++r) at[r] = previous[at[r]];
        received_[list].set_aside(slots);
        if (!is_looped(list)) continue;
        for (uint32_t& slot : slots) slot = sent_[list].entries[slot];
      }
      add_write(uses, ManyRows{builder_, count, lines});
      rest = rest.subspan(count);
    }
  }

  // Calls add(slots, their entries) for the slots that are not set aside, a slice's worth at a
  // time.
  template <class Add>
  static void in_slices(const List& list, const Add& add) {
    std::array<uint32_t, kSliceRows> slots{};
    std::array<uint32_t, kSliceRows> entries{};
    const auto size = static_cast<uint32_t>(list.entries.size());
    for (uint32_t slot = 0; slot < size;) {
      uint32_t rows = 0;
      if (list.aside.empty()) {
        rows = std::min(kSliceRows, size - slot);
        std::iota(slots.begin(), slots.end(), slot);
        std::copy_n(&list.entries[slot], rows, entries.begin());
        slot += rows;
      } else {
        for (; rows < kSliceRows && slot < size; ++slot) {
          slots[rows] = slot;
          rows += 1 - list.aside[slot];
        }
        for (uint32_t r = 0; r < rows; ++r) entries[r] = list.entries[slots[r]];
      }
      if (rows > 0) add(std::span(slots).first(rows), std::span(entries).first(rows));
    }
  }

  void add_untangled(uint32_t list) {
    using Indices = std::span<uint32_t>;
    if (is_looped(list)) {
      return in_slices(received_[list], [&](Indices slots, Indices entries) {
        for (uint32_t& slot : slots) slot = sent_[list].entries[slot];
        builder_.add_moves({kFieldRegion, slots}, {kFieldRegion, entries}, true);
      });
    }
    in_slices(sent_[list], [&](Indices slots, Indices entries) {
      builder_.add_moves({kFieldRegion, entries}, {outbox_region(peer_of(list)), slots}, false);
    });
    in_slices(received_[list], [&](Indices slots, Indices entries) {
      builder_.add_moves({inbox_region(peer_of(list)), slots}, {kFieldRegion, entries},
                         list >= above_);
    });
  }

  bool is_looped(uint32_t list) const { return list >= below_ && list < above_; }
  size_t peer_of(uint32_t list) const { return list < below_ ? list : list - (above_ - below_); }

  // Adds the rows that read an entry which is also written. They pass its old value on through
  // scratch slots. The writing row waits for that value, and so runs after all reads.
  void add_reads(Uses sends) {
    const Place field{kFieldRegion, sends[0].entry};
    Place own = field;
    targets_.clear();
    for (const Use& use : sends) {
      if (!is_looped(use.peer)) targets_.push_back({outbox_region(peer_of(use.peer)), use.slot});
    }
    if (!targets_.empty()) {
      targets_.push_back(own = builder_.next(kScratchRegion));
      builder_.add(FlowBuilder::kAtSend, {{&field, 1}, targets_});
    }

    targets_.clear();
    for (const Use& use : sends) {
      if (!is_looped(use.peer)) continue;
      looped_.resize(sent_[below_].entries.size());
      looped_[use.slot] = targets_.emplace_back(builder_.next(kScratchRegion)).index;
    }
    if (!targets_.empty()) {
      const std::array guarded{own, field};  // waits for the send's read, and reads afresh
      const uint32_t guards = own.region == kScratchRegion ? 1 : 0;
      targets_.push_back(own = builder_.next(kScratchRegion));
      builder_.add(FlowBuilder::kAtWait,
                   {Places(guarded).last(1 + guards), targets_, guards, guards});
    }
    own_values_.push(own);
  }

  // Folds an entry's new value: lower ranks, its own value and looped ones, and then higher ranks.
  template <class Rows>
  void add_write(Uses receives, const Rows& rows) {
    const Place field{kFieldRegion, receives[0].entry};
    Place own{kOldRegion, field.index};
    if (receives[0].both) {
      own = own_values_.front();
      own_values_.pop();
    }
    // A copy takes the first value that is received, and never the entry's own.
    const bool first_is_looped = is_looped(receives[0].peer);
    const bool first_is_above = receives[0].peer >= above_;
    const int64_t values = 1 + std::ssize(receives);

    partials_.clear();
    while (!receives.empty() && receives[0].peer < below_) add_partial(receives, rows);
    values_ = {own};
    for (; !receives.empty() && receives[0].peer < above_; receives = receives.subspan(1))
      values_.push_back(rows.looped(receives[0].slot));
    if (partials_.empty() && receives.empty())
      return rows.add({values_, {&field, 1}, 0, first_is_looped ? 1U : 0U});
    fold_values(first_is_looped ? 1 : 0, rows);
    while (!receives.empty()) add_partial(receives, rows);
    rows.add({partials_, {&field, 1}, 0, first_is_above ? 1U : 0U, values});
  }

  template <class Rows>
  void fold_values(uint32_t copied, const Rows& rows) {
    if (values_.size() == 1) return partials_.push_back(values_[0]);
    partials_.push_back(rows.scratch());
    rows.add({values_, {&partials_.back(), 1}, 0, copied});
  }

  // Folds what the first peer in `uses` sends into one partial result, and drops those uses.
  template <class Rows>
  void add_partial(Uses& uses, const Rows& rows) {
    values_.clear();
    const Use& first = uses[0];
    for (; !uses.empty() && uses[0].peer == first.peer; uses = uses.subspan(1)) {
      values_.push_back({inbox_region(peer_of(first.peer)), uses[0].slot});
    }
    fold_values(0, rows);
  }

  uint32_t below_, above_;  // this rank's own list, if any, is at [below_, above_) in Lists
  FlowBuilder builder_;
  std::vector<List> sent_, received_;     // in the order of Lists
  std::vector<uint32_t> first_value_{0};  // of each list that receives, counted through all
  std::vector<uint32_t> looped_;  // the scratch slots of the looped values that are set aside
  std::queue<Place> own_values_;  // the old values of entries that are both read and written
  std::vector<Place> targets_, values_, partials_;  // reused from row to row
};

}  // namespace

std::shared_ptr<const Flow> list_flow(const Lists& lists, int rank, Direction direction,
                                      const Tangles& tangles) {
  return std::make_shared<Flow>(
      ListRows(lists, rank, sent_in(direction), received_in(direction)).build(tangles));
}

}  // namespace gsnccl
