#include "plan/numbering.hpp"

#include <algorithm>

#include "plan/id_groups.hpp"

namespace gsnccl {
namespace {

// A slice for each warp of a block, so that they all finish together.
constexpr uint32_t kBatchGroups = 8 * kSliceRows;

// For an entry that is alone with its id, until the sweep reaches it.
constexpr uint32_t kAlone = 0;

class Sweep {
 public:
  Sweep(const Schedule& ids, const std::function<void(const Batch&)>& visit)
      : groups_(ids.groups), id_groups_(*ids.id_groups), visit_(visit) {
    std::vector<uint32_t>& of_entry = numbering_.of_entry;
    of_entry.assign(ids.count, kAlone);
    for (const auto* members : {&groups_.members, &id_groups_.other_members}) {
      for (const uint32_t member : *members) of_entry[member & ~kNegative] = kUnnumbered;
    }
    for (size_t i = 0; i < id_groups_.left_alone.size(); ++i) {
      if (id_groups_.left_alone[i]) of_entry[i] = kUnnumbered;
    }
  }

  Numbering run(int rank) && {
    number_batches();
    number_others(rank);
    return std::move(numbering_);
  }

 private:
  void number_batches() {
    uint32_t entry = 0;
    const auto add_singles_below = [&](size_t end) {
      for (; entry < end; ++entry) {
        if (numbering_.of_entry[entry] == kAlone) add({&entry, 1});
      }
    };
    std::span members = groups_.members;
    for (const uint8_t size : groups_.sizes) {
      add_singles_below((members[size - 1] & ~kNegative) + 1);
      add(members.first(size));
      members = members.subspan(size);
    }
    add_singles_below(numbering_.of_entry.size());
    for (uint32_t size = 1; size <= kRun; ++size) {
      for (uint32_t positives = 1; positives <= size; ++positives) close(size, positives);
    }
  }

  std::vector<uint32_t>& open(uint32_t size, uint32_t positives) {
    return open_[(size - 1) * kRun + positives - 1];
  }

  void add(std::span<const uint32_t> members) {
    const auto size = static_cast<uint32_t>(members.size());
    const auto positives = std::ranges::count_if(members, [](uint32_t m) { return m < kNegative; });
    std::vector<uint32_t>& batch = open(size, positives);
    for (const uint32_t member : members) batch.push_back(member);
    if (batch.size() == size * kBatchGroups) close(size, positives);
  }

  void close(uint32_t size, uint32_t positives) {
    std::vector<uint32_t>& batch = open(size, positives);
    if (batch.empty()) return;
    if (visit_) visit_({next_, size, positives, batch});
    for (size_t at = 0; at < batch.size(); at += size) number({&batch[at], size});
    batch.clear();
  }

  uint32_t number(std::span<const uint32_t> members) {
    for (const uint32_t member : members) {
      numbering_.of_entry[member & ~kNegative] = next_ | (member & kNegative);
    }
    return next_++;
  }

  void number_others(int rank) {
    const std::vector<FlowGroup>& others = id_groups_.others;
    numbering_.of_other.resize(others.size());
    std::map<int, std::vector<size_t>> ghosts;
    for (size_t g = 0; g < others.size(); ++g) {
      if (const int owner = others[g].owner(); owner != rank) {
        ghosts[owner].push_back(g);
        continue;
      }
      const uint32_t index = numbering_.of_other[g] = number(others[g].members);
      for (const Holder& holder : others[g].holders) {
        if (holder.rank != rank) numbering_.lists[holder.rank].send.push_back(index);
      }
    }
    numbering_.owned = next_;
    for (const auto& [owner, groups] : ghosts) {
      std::vector<uint32_t>& receive = numbering_.lists[owner].receive;
      for (const size_t g : groups) {
        receive.push_back(numbering_.of_other[g] = number(others[g].members));
      }
    }
    numbering_.ghosts = next_ - numbering_.owned;
  }

  const Groups& groups_;
  const IdGroups& id_groups_;
  const std::function<void(const Batch&)>& visit_;
  std::vector<std::vector<uint32_t>> open_{size_t{kRun} * kRun};  // the batches being filled
  uint32_t next_ = 0;
  Numbering numbering_;
};

}  // namespace

Numbering number_ids(const Schedule& ids, int rank,
                     const std::function<void(const Batch&)>& visit) {
  return Sweep(ids, visit).run(rank);
}

}  // namespace gsnccl
