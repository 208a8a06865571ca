// Turns a call's stages into launches of the kernel.
#pragma once

#include "backend/backend.hpp"
#include "backend/gpu/device_tables.hpp"

namespace gsnccl {

// What the runners of one Schedule share.
struct GpuProgram {
  GpuProgram(const Schedule& schedule, const Peers& peers, Gpu& gpu);

  const Schedule& schedule;
  const Peers& peers;
  Gpu& gpu;
  DeviceTables tables;

  // Without messages or scratch, launches share no memory and need no order. An event after each
  // would then cost a third of a small exchange, so their blocks count themselves off instead.
  std::shared_ptr<const Pool::Block> blocks_done;  // null otherwise
  uint64_t blocks_launched = 0;
};

std::unique_ptr<Runner> make_gpu_runner(GpuProgram& program, std::vector<Port> ports,
                                        uint32_t record);

}  // namespace gsnccl
