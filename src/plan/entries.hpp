// What a Schedule says of each entry.
#pragma once

#include "plan/schedule.hpp"

namespace gsnccl {

int64_t count_shared(const Schedule& schedule, int rank);

// These fill one value per entry.
void list_shared(const Schedule& schedule, int rank, uint8_t* shared);
void list_multiplicities(const Schedule& schedule, int rank, int64_t* multiplicity);
void list_owners(const Schedule& schedule, int rank, int32_t* owner);
void list_primaries(const Schedule& schedule, int rank, uint8_t* primary);

// A bit for each entry, and zeros up to a multiple of kMaskChunk entries.
using EntryMask = std::vector<uint32_t>;
constexpr uint32_t kMaskBits = 32;
constexpr uint32_t kMaskChunk = 256;

inline void set_entry(EntryMask& mask, int64_t entry) {
  mask[entry / kMaskBits] |= 1U << entry % kMaskBits;
}
inline void clear_entry(EntryMask& mask, uint32_t entry) {
  mask[entry / kMaskBits] &= ~(1U << entry % kMaskBits);
}

// The entries that the fields of a dot product need, and those of them that it counts.
int64_t entries_in_dot(const Schedule& schedule);
EntryMask counted_entries(const Schedule& schedule, int rank);

}  // namespace gsnccl
