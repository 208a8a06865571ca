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

}  // namespace gsnccl
