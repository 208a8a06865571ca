// Host memory through which a GPU asks the host to move whole messages, and hears when it has.
#pragma once

#include <cstdint>

namespace gsnccl {

struct Bell {
  static constexpr uint64_t kAnswered = 0;

  static constexpr uint64_t request_for(uint32_t direction, uint32_t record) {
    return uint64_t{direction} << 32 | record;
  }
  static constexpr uint32_t direction_in(uint64_t request) { return request >> 32; }
  static constexpr uint32_t record_in(uint64_t request) { return static_cast<uint32_t>(request); }

  uint64_t request;  // the GPU stores one, and the host then stores kAnswered
  int32_t awaited;   // the rank that the host is waiting for
};

}  // namespace gsnccl
