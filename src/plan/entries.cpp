#include "plan/entries.hpp"

#include <algorithm>
#include <utility>

#include "plan/box.hpp"
#include "plan/id_groups.hpp"
#include "plan/lists.hpp"

namespace gsnccl {
namespace {

// A forest's notes are made only now.
template <class Visit>
void for_each_note(const Schedule& schedule, int rank, const Visit& visit) {
  std::ranges::for_each(schedule.notes, visit);
  if (schedule.notes.empty()) std::ranges::for_each(notes_of(schedule.lists, rank), visit);
}

// Visits the entries that receive from one that stands for them. Two that send to each other are
// equals, and the first of them, by rank and then by index, stands for both.
template <class Visit>
void for_each_listed_copy(const Lists& lists, int rank, const Visit& visit) {
  for (const auto& [peer, list] : lists) {
    std::vector<uint32_t> sent;
    if (peer >= rank && !list.receive.empty()) sent = list.send;
    std::ranges::sort(sent);
    for (size_t k = 0; k < list.receive.size(); ++k) {
      const uint32_t entry = list.receive[k];
      if (!std::ranges::binary_search(sent, entry) || (peer == rank && list.send[k] < entry))
        visit(entry);
    }
  }
}

// Visits the entries that do not stand for their copies. An id without a positive entry has none
// that does, unless `every_id` is set.
template <class Visit>
void for_each_copy(const Schedule& schedule, int rank, bool every_id, const Visit& visit) {
  for_each_listed_copy(schedule.lists, rank, visit);
  if (!schedule.id_groups) return;
  const auto visit_group = [&](std::span<const uint32_t> members, bool owned) {
    auto primary = std::ranges::find_if(members, [](uint32_t m) { return m < kNegative; });
    if (primary == members.end() && every_id) primary = members.begin();
    for (auto member = members.begin(); member != members.end(); ++member) {
      if (!owned || member != primary) visit(*member & ~kNegative);
    }
  };
  for (std::span members = schedule.groups.members; const uint8_t size : schedule.groups.sizes) {
    visit_group(std::exchange(members, members.subspan(size)).first(size), true);
  }
  for (const FlowGroup& group : schedule.id_groups->others)
    visit_group(group.members, group.owner() == rank);
}

}  // namespace

int64_t count_shared(const Schedule& schedule, int rank) {
  int64_t count = 0;
  for_each_note(schedule, rank, [&](const Note& note) { count += note.shared; });
  return count;
}

void list_shared(const Schedule& schedule, int rank, uint8_t* shared) {
  std::fill_n(shared, schedule.count, 0);
  for_each_note(schedule, rank, [&](const Note& note) { shared[note.entry] = note.shared; });
}

void list_multiplicities(const Schedule& schedule, int rank, int64_t* multiplicity) {
  std::fill_n(multiplicity, schedule.count, 1);
  auto member = schedule.groups.members.begin();
  for (const uint8_t size : schedule.groups.sizes) {
    for (int m = 0; m < size; ++m) multiplicity[*member++ & ~kNegative] = size;
  }
  for_each_note(schedule, rank,
                [&](const Note& note) { multiplicity[note.entry] = note.multiplicity; });
}

void list_owners(const Schedule& schedule, int rank, int32_t* owner) {
  std::fill_n(owner, schedule.count, rank);
  for_each_note(schedule, rank, [&](const Note& note) { owner[note.entry] = note.owner; });
}

void list_primaries(const Schedule& schedule, int rank, uint8_t* primary) {
  std::fill_n(primary, schedule.count, 1);
  for_each_copy(schedule, rank, false, [&](uint32_t entry) { primary[entry] = 0; });
}

int64_t entries_in_dot(const Schedule& schedule) {
  return schedule.counts_roots_only ? schedule.transfer_counts[0] : schedule.count;
}

EntryMask counted_entries(const Schedule& schedule, int rank) {
  const int64_t count = entries_in_dot(schedule);
  EntryMask mask(round_up<int64_t>(count, kMaskChunk) / kMaskBits);
  if (schedule.box) {
    const gsnccl_block& block = schedule.box->block;
    const auto [a, b, c] = schedule.box->slowest_first;
    for (int64_t i = 0; i < block.extent[a]; ++i) {
      for (int64_t j = 0; j < block.extent[b]; ++j) {
        for (int64_t k = 0; k < block.extent[c]; ++k)
          set_entry(mask,
                    block.first + i * block.stride[a] + j * block.stride[b] + k * block.stride[c]);
      }
    }
  } else {
    std::fill_n(mask.begin(), count / kMaskBits, UINT32_MAX);
    for (int64_t entry = count - count % kMaskBits; entry < count; ++entry) set_entry(mask, entry);
  }
  if (!schedule.counts_roots_only)
    for_each_copy(schedule, rank, true, [&](uint32_t entry) { clear_entry(mask, entry); });
  return mask;
}

}  // namespace gsnccl
