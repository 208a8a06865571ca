// Buffers in this GPU's memory, in place of a route's own beyond a link, and the ferry between the
// two. The ferry reads host memory faster than the exchange kernel does, and can run on a side
// stream.
#pragma once

#include "backend/gpu/ferry.hpp"
#include "backend/gpu/gpu.hpp"
#include "transport/transport.hpp"

namespace gsnccl {

class Staging {
 public:
  enum Side : uint8_t { kInboxes, kOutboxes };

  // Whether a send would hold up the caller's stream for longer than a side stream costs.
  static bool frees_stream_for(const RouteRequest& request) {
    constexpr int64_t kLeastBytes = 256 << 10;
    return request.tag != GSNCCL_TAG_APPLY && request.usual_bytes() >= kLeastBytes;
  }

  // Puts its own buffers in place of that side of the request's ports.
  Staging(Gpu& gpu, const RouteRequest& request, Side side, std::vector<Port>& ports);

  void carry(const Call& call, cudaStream_t stream) const {
    launch_ferry(legs_, call.direction, call.record, stream);
  }
  int64_t bytes() const { return block_->bytes; }

 private:
  std::shared_ptr<const Pool::Block> block_;
  std::span<const Leg> legs_;
};

}  // namespace gsnccl
