// Keeps work in order across the caller's streams, and alive for the caller's graphs.
#pragma once

#include <atomic>
#include <optional>

#include "cuda/resources.hpp"

namespace gsnccl {

// A caller's stream, as it is during one call.
struct StreamState {
  StreamState() = default;
  explicit StreamState(cudaStream_t handle);

  unsigned long long id() const;

  cudaStream_t stream = nullptr;
  unsigned long long capture = 0;  // 0 unless it is being captured
  cudaGraph_t graph = nullptr;

 private:
  mutable std::optional<unsigned long long> id_;
};

// A point in a stream, for later work to follow.
class StreamMark {
 public:
  void set(const StreamState& state);

  // Work in a graph follows only a mark in the same capture.
  void follow(const StreamState& state) const;

  // Makes one of our own streams follow the mark, in its capture if it is `captured`.
  StreamState branch(cudaStream_t stream, bool captured) const;

  // Draws a stream that is not being captured into the mark's capture. False if that has ended, or
  // has been invalidated.
  bool join_capture(cudaStream_t stream) const;

  // Whether the last mark outside a graph has been reached, or never will be.
  bool is_reached() const noexcept;

 private:
  struct Point {
    Event event = make_event();
    unsigned long long stream = 0;
    unsigned long long capture = 0;
    bool is_set = false;
  };

  Point direct_, captured_;
};

// Counts the graphs that have captured some work and still exist.
class GraphCount {
 public:
  void add(const StreamState& state);
  bool any() const { return *graphs_ > 0; }

 private:
  std::shared_ptr<std::atomic<int>> graphs_ = std::make_shared<std::atomic<int>>(0);
  unsigned long long last_capture_ = 0;
};

}  // namespace gsnccl
