// Plans for the halos of a Cartesian box.
#pragma once

#include "plan/lists.hpp"

namespace gsnccl {

// Collective.
Schedule schedule_box(Setup& setup, const gsnccl_box* box);

}  // namespace gsnccl
