// Host messages between the ranks of one process. Whichever side starts second copies the data, so
// a message needs no progress from either, and one thread can act for all ranks in turn.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <vector>

#include "gsnccl.h"

namespace gsnccl {

class Network {
 public:
  explicit Network(int ranks);

  gsnccl_messaging table(int rank);

  // Messages that wait for an absent rank fail at once, instead of at the deadline.
  void set_absent(int rank, bool absent) { endpoints_[rank].absent = absent; }

 private:
  enum class State : uint8_t { kWaiting, kDone, kTruncated };

  struct Request {
    int from, to, channel;
    const void* source;  // null for a receive
    void* destination;   // null for a send
    size_t bytes;
    std::atomic<State> state;
    Request* next_idle;
  };

  struct alignas(64) Endpoint {
    int start(int from, int to, int channel, const void* source, void* destination, size_t bytes,
              void** handle) noexcept;
    void match(Request& request);
    int test(Request& request, int* done);
    void cancel(Request& request);
    void recycle(Request& request);

    Endpoint* all = nullptr;
    std::atomic<bool> absent = false, released = false;

    // Only the rank's thread uses these. Reusing requests keeps exchanges from allocating.
    std::deque<Request> requests;
    Request* idle = nullptr;

    std::mutex mutex;
    std::vector<Request*> unmatched;  // sends to this rank and its receives, oldest first
  };

  std::vector<Endpoint> endpoints_;
};

}  // namespace gsnccl
