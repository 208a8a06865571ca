#include "plan/entries.hpp"

#include <algorithm>
#include <utility>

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
  for (const auto& [peer, list] : schedule.lists) {
    for (const uint32_t entry : list.receive) primary[entry] = 0;
  }
  if (!schedule.id_groups) return;
  const auto mark = [&](std::span<const uint32_t> members, bool owned) {
    for (const uint32_t member : members) {
      primary[member & ~kNegative] = member < kNegative && std::exchange(owned, false) ? 1 : 0;
    }
  };
  for (std::span members = schedule.groups.members; const uint8_t size : schedule.groups.sizes) {
    mark(std::exchange(members, members.subspan(size)).first(size), true);
  }
  for (const FlowGroup& group : schedule.id_groups->others)
    mark(group.members, group.owner() == rank);
}

}  // namespace gsnccl
