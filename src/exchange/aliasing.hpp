// Whether fields share bytes. Interleaved members of one array of structs do not.
#pragma once

#include "backend/field.hpp"

namespace gsnccl {

struct Footprint {
  const Field& field;
  int64_t components;
  int64_t entries;  // at least 1
};

bool overlaps_itself(const Footprint& footprint);
// Neither overlaps itself.
bool overlap(const Footprint& one, const Footprint& other);

}  // namespace gsnccl
