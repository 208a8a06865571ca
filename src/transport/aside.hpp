// Lets a route's transfer run on a side stream, beside the caller's work.
#pragma once

#include <thread>

#include "backend/call.hpp"
#include "cuda/stream_order.hpp"

namespace gsnccl {

class Aside {
 public:
  explicit Aside(const Device& device) : device_(device) {}
  Aside(const Aside&) = delete;
  Aside& operator=(const Aside&) = delete;

  // After a failure the caller's stream may not have waited for the transfer.
  ~Aside() {
    while (!device_.is_lost() && !transferred_.is_reached()) std::this_thread::yield();
  }

  // A stream that follows the call's work so far. A stream stays in a capture until that ends, so
  // captures do not get the `common` one.
  StreamState leave(const Call& call, cudaStream_t common) {
    if (call.captured && !captured_stream_) {
      const SetupScope scope(&device_);
      captured_stream_ = make_stream();
    }
    packed_.set(StreamState(static_cast<cudaStream_t>(call.stream)));
    return packed_.branch(call.captured ? captured_stream_.get() : common, call.captured);
  }

  // The transfer has been queued there.
  void mark(const StreamState& side) { transferred_.set(side); }

  void rejoin(const Call& call) const {
    transferred_.follow(StreamState(static_cast<cudaStream_t>(call.stream)));
  }

 private:
  const Device& device_;
  StreamMark packed_, transferred_;
  Stream captured_stream_;
};

}  // namespace gsnccl
