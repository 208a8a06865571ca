#include "plan/assembled.hpp"

#include <algorithm>

#include "plan/flow_builder.hpp"
#include "plan/id_groups.hpp"
#include "plan/lists.hpp"
#include "plan/numbering.hpp"

namespace gsnccl {
namespace {

// A gather and a scatter that reach all copies, or the positive ones only.
class AssemblyFlows {
 public:
  AssemblyFlows(int rank, bool all_copies, bool any_partition)
      : rank_(rank), all_copies_(all_copies), any_partition_(any_partition) {}

  // Adds the gather's rows for a batch. All batches come before the other `add`.
  void add(const Batch& batch) {
    const uint32_t sources = all_copies_ ? batch.size : batch.positives;
    uint32_t index = batch.first;
    table_.clear();
    for (size_t at = 0; at < batch.members.size(); at += batch.size) {
      for (const uint32_t member : batch.members.subspan(at, batch.size)) {
        if (reaches(member)) table_.push_back(member & ~kNegative);
      }
      table_.push_back(index++);
    }
    if (!is_piled(sources)) return gather_.add_bulk(sources, table_);
    for (std::span rows = table_; !rows.empty(); rows = rows.subspan(sources + 1)) {
      entries_.clear();
      for (const uint32_t entry : rows.first(sources)) entries_.push_back({kFieldRegion, entry});
      const Place assembled{kFieldRegion, rows[sources]};
      gather_.add_pile(FlowBuilder::kAtWait, entries_, {&assembled, 1});
    }
  }

  // Adds the scatter's rows, and those of the groups that need messages or long folds.
  void add(const Numbering& numbering, const std::vector<FlowGroup>& others) {
    add_owned_entries(numbering);
    peers_ = peers_in(numbering.lists, rank_);
    gather_.set_peers(peers_.size());
    scatter_.set_peers(peers_.size());
    for (size_t g = 0; g < others.size(); ++g) {
      entries_.clear();
      for (const uint32_t member : others[g].members) {
        if (reaches(member)) entries_.push_back({kFieldRegion, member & ~kNegative});
      }
      if (const int owner = others[g].owner(); owner == rank_) {
        add_owned(others[g].holders, {kFieldRegion, numbering.of_other[g]});
      } else if (!entries_.empty()) {
        add_ghost(peer_of(owner), is_piled(sources_in(others[g].holders, all_copies_)));
      }
    }
  }

  auto take_gather() { return std::make_shared<const Flow>(std::move(gather_).finish()); }
  auto take_scatter() { return std::make_shared<const Flow>(std::move(scatter_).finish()); }

 private:
  bool reaches(uint32_t member) const { return all_copies_ || member < kNegative; }
  bool is_piled(int64_t sources) const { return any_partition_ && sources >= kFewestPiled; }
  size_t peer_of(int rank) const { return std::ranges::lower_bound(peers_, rank) - peers_.begin(); }

  // A row per entry and not per id: scattered loads are cheaper than scattered stores.
  void add_owned_entries(const Numbering& numbering) {
    const auto count = static_cast<uint32_t>(numbering.of_entry.size());
    for (uint32_t start = 0; start < count; start += kSliceRows) {
      table_.clear();
      for (uint32_t entry = start; entry < std::min(start + kSliceRows, count); ++entry) {
        const uint32_t index = numbering.of_entry[entry] & ~kNegative;
        if (index >= numbering.owned || !reaches(numbering.of_entry[entry])) continue;
        table_.push_back(index);
        table_.push_back(entry);
      }
      scatter_.add_bulk(1, table_);
    }
  }

  void add_owned(std::span<const Holder> holders, Place assembled) {
    partials_.clear();
    outboxes_.clear();
    const bool piled = is_piled(sources_in(holders, all_copies_));
    ptrdiff_t own_position = 0;
    for (const Holder& holder : holders) {
      if (holder.rank == rank_) {
        own_position = std::ssize(partials_);
      } else if (all_copies_ || positives(holder) > 0) {
        for (int64_t k = piled ? sources_in({&holder, 1}, all_copies_) : 1; k > 0; --k)
          partials_.push_back(gather_.next(inbox_region(peer_of(holder.rank))));
        outboxes_.push_back(scatter_.next(outbox_region(peer_of(holder.rank))));
      }
    }
    if (!outboxes_.empty()) scatter_.add(FlowBuilder::kAtSend, {{&assembled, 1}, outboxes_});
    if (piled) {
      partials_.insert(partials_.end(), entries_.begin(), entries_.end());
      return gather_.add_pile(FlowBuilder::kAtWait, partials_, {&assembled, 1});
    }
    if (partials_.empty()) return gather_.add(FlowBuilder::kAtWait, {entries_, {&assembled, 1}});
    // If any rank has a copy that counts, the owner has one.
    partials_.insert(partials_.begin() + own_position, gather_.fold(entries_));
    gather_.add(FlowBuilder::kAtWait,
                {partials_, {&assembled, 1}, 0, 0, sources_in(holders, all_copies_)});
  }

  void add_ghost(size_t owner, bool piled) {
    const size_t folded = piled ? 1 : entries_.size();
    for (size_t first = 0; first < entries_.size(); first += folded) {
      const Place partial = gather_.next(outbox_region(owner));
      gather_.add(FlowBuilder::kAtSend, {Places(entries_).subspan(first, folded), {&partial, 1}});
    }
    const Place result = scatter_.next(inbox_region(owner));
    scatter_.add(FlowBuilder::kAtWait, {{&result, 1}, entries_});
  }

  int rank_;
  bool all_copies_;
  bool any_partition_;
  std::vector<int> peers_;
  FlowBuilder gather_{0}, scatter_{0};
  std::vector<uint32_t> table_;                       // reused from batch to batch
  std::vector<Place> entries_, partials_, outboxes_;  // reused from group to group
};

Assembly assemble_locally(const Schedule& ids, int rank) {
  std::vector<AssemblyFlows> flows;
  flows.emplace_back(rank, true, ids.any_partition);
  if (ids.groups.has_negatives || ids.id_groups->signs_matter())
    flows.emplace_back(rank, false, ids.any_partition);
  Numbering numbering = number_ids(ids, rank, [&](const Batch& batch) {
    for (AssemblyFlows& flow : flows) flow.add(batch);
  });

  Assembly assembly{.info = {.owned = numbering.owned, .ghosts = numbering.ghosts}};
  Schedule& gather = assembly.gather;
  Schedule& scatter = assembly.scatter;
  for (AssemblyFlows& flow : flows) flow.add(numbering, ids.id_groups->others);
  std::fill_n(gather.flows.begin(), kSymmetric + 1, flows[0].take_gather());
  std::fill_n(scatter.flows.begin(), kSymmetric + 1, flows[0].take_scatter());
  if (flows.size() > 1) {
    gather.flows[kForward] = flows[1].take_gather();
    scatter.flows[kTransposed] = flows[1].take_scatter();
  }

  gather.any_partition = ids.any_partition;
  gather.count = ids.count;
  gather.destination_count = numbering.owned;
  scatter.count = numbering.owned;
  scatter.destination_count = ids.count;
  gather.peers = scatter.peers = peers_in(numbering.lists, rank);
  scatter.lists = std::move(numbering.lists);
  // Transposed, a gather takes all copies, even of an id that no entry would receive.
  gather.uncopyable = ids.uncopyable | (ids.uncopyable >> kSymmetric & 1) << kTransposed;
  return assembly;
}

// Finds `offset` and `total` by two prefix sums, one from each end of the ranks, in log2 steps.
void place_among_ranks(Setup& setup, gsnccl_assembled_info& info) {
  const int rank = setup.rank();
  int64_t from_below = info.owned;
  int64_t from_above = info.owned;
  for (int64_t distance = 1; distance < setup.ranks(); distance *= 2) {
    std::array<int, 2> partners{};
    size_t count = 0;
    for (const int64_t partner : {rank - distance, rank + distance}) {
      if (partner >= 0 && partner < setup.ranks()) partners[count++] = static_cast<int>(partner);
    }
    setup.trade<int64_t>(
        {partners.data(), count},
        [&](size_t p) { return partners[p] > rank ? from_below : from_above; },
        [&](size_t p, int64_t sum) { (partners[p] < rank ? from_below : from_above) += sum; });
  }
  info.offset = from_below - info.owned;
  info.total = info.offset + from_above;
}

}  // namespace

Assembly assemble_ids(Setup& setup, const Schedule& ids) {
  Assembly assembly;
  setup.attempt([&] {
    require(ids.id_groups != nullptr, "plan is not from ids, so it has nothing to assemble");
    assembly = assemble_locally(ids, setup.rank());
  });
  place_among_ranks(setup, assembly.info);
  setup.agree();
  return assembly;
}

}  // namespace gsnccl
