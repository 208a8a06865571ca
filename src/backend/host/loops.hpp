// The loops that run a Schedule in host memory.
#pragma once

#include <span>

#include "backend/call.hpp"
#include "wire/layout.hpp"

namespace gsnccl {

void run_stage(const Flow& flow, Stage stage, std::span<const Port> ports, const Call& call);

void combine_groups(const Groups& groups, const Call& call);

// See Runner::spoil.
void spoil_receivers(const Flow& flow, const Call& call);

}  // namespace gsnccl
