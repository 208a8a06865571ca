#pragma once

#include <cstdint>

#include "cuda/device.hpp"

namespace gsnccl {

enum class Space : uint8_t {
  kPageable,   // ordinary host memory
  kReachable,  // host memory that a GPU can reach: pinned, or any where the GPU shares page tables
  kManaged,
  kDevice,
};

struct Residence {
  Space space = Space::kPageable;
  int device = -1;
  bool is_everywhere = false;  // there is no driver, so all pointers lead to such memory
};

// Tells where a pointer leads. It asks the driver directly, because the runtime would make a
// context, which a host-only user must not pay for. With no driver loaded, all is host memory.
class PointerInspector {
 public:
  // `device` may be null. `stream` is the one on which the pointer is to be used.
  Residence inspect(const void* pointer, const Device* device, cudaStream_t stream) const;

 private:
  bool find_driver() const;

  // The application may load the driver at any time.
  mutable bool has_driver_ = false;
  mutable uint64_t libraries_seen_ = 0;
};

}  // namespace gsnccl
