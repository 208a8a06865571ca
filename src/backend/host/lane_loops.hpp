// The loops that serve every type, layout and operation, one lane at a time.
#pragma once

#include "backend/call.hpp"
#include "backend/host/batches.hpp"
#include "wire/layout.hpp"

namespace gsnccl {

void run_lane(const RowBatches& batches, const RowBatch& batch, std::span<const Port> ports,
              const Call& call, uint32_t lane);

// See Runner::spoil.
void spoil_receivers(const Flow& flow, const Call& call);

}  // namespace gsnccl
