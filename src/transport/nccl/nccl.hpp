// The transport for device memory over NCCL, and the NCCL communicators that the C interface
// borrows and lends. Their handles are ncclComm_t.
#pragma once

#include "backend/gpu/gpu.hpp"
#include "transport/transport.hpp"

namespace gsnccl {

class NcclTransport : public Transport {
 public:
  // `borrowed` may be null.
  static std::unique_ptr<NcclTransport> make(Gpu& gpu, void* borrowed);

  // Collective the first time.
  virtual void* lend() = 0;
};

// NCCL's part of all the sends that `start` makes on this thread becomes one group.
void in_one_nccl_group(const std::function<void()>& start);

// Checks that the application's communicator has our ranks, and returns its device.
int device_of_borrowed_nccl(void* comm, Messenger& messenger);

// One for each of a process's ranks, on these devices.
std::vector<std::shared_ptr<void>> make_nccl_for(std::span<const int> devices);

}  // namespace gsnccl
