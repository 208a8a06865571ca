// Plans from one global id per entry.
#pragma once

#include "comm/setup.hpp"
#include "plan/schedule.hpp"

namespace gsnccl {

// Collective.
Schedule schedule_ids(Setup& setup, std::span<const int64_t> ids, const gsnccl_plan_config& config);

}  // namespace gsnccl
