// The library's own kernels for a halo. They use the inboxes just as users' kernels do.
#pragma once

#include <cuda_runtime_api.h>

#include "tables/halo_tables.hpp"
#include "wire/header.hpp"

namespace gsnccl {

// One lane's values in an array.
struct HaloLane {
  char* data;
  uint32_t stride;
  uint32_t log_size;
};

// Some values to move. The list is in device memory, and the lanes are on the host.
struct HaloCopy {
  std::span<const Move> moves;
  std::span<const HaloLane> lanes;
};

// Loading one later could wait for a kernel that waits for it.
void load_halo_kernels();

// From the lanes into cells of the view's round.
void launch_put(const gsnccl_view& view, const HaloCopy& copy, cudaStream_t stream);

// From this rank's cells of the view's round into the lanes.
void launch_get(const gsnccl_view& view, const HaloCopy& copy, cudaStream_t stream);

// The same as a step, which also keeps the values in their cells of the next round. That is all it
// does for a move whose entry is inbox::kNone.
void launch_step(const gsnccl_view& view, const HaloCopy& copy, cudaStream_t stream);

// Sets the station's lead, so that the view's count stands for the round that is due.
void launch_catch_up(const gsnccl_view& view, cudaStream_t stream);

}  // namespace gsnccl
