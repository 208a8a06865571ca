// The kernel that folds the tiles and piles of a plan with `any_partition`.
#pragma once

#include "backend/any_order.hpp"
#include "backend/gpu/launch.hpp"

namespace gsnccl {

void load_any_order_kernels(KernelSetup& setup);

// Runs the launch's tile blocks, and the piles. It follows the exchange's own kernel.
void launch_in_any_order(const KernelSetup& setup, const Launch& launch, const Piles& piles,
                         std::span<const Field> fields, bool interleaved, cudaStream_t stream);

}  // namespace gsnccl
