#include "cuda/stream_order.hpp"

#include "cuda/driver.hpp"

namespace gsnccl {

StreamState::StreamState(cudaStream_t handle) : stream(handle) {
  CUstreamCaptureStatus capturing = CU_STREAM_CAPTURE_STATUS_NONE;
  GSNCCL_DRIVER(cuStreamIsCapturing, stream, &capturing);
  if (capturing == CU_STREAM_CAPTURE_STATUS_NONE) return;
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  GSNCCL_CUDA(cudaStreamGetCaptureInfo(stream, &status, &capture, &graph));
  if (status != cudaStreamCaptureStatusActive) {
    fail(GSNCCL_ERROR_STATE, "the stream's graph capture has been invalidated by an earlier error");
  }
  ++capture;
}

// A handle can be reused once its stream is destroyed, or mean one stream per thread. An id cannot,
// but may not be asked for during a capture.
unsigned long long StreamState::id() const {
  if (capture != 0) return reinterpret_cast<uintptr_t>(stream);
  if (!id_) GSNCCL_CUDA(cudaStreamGetId(stream, &id_.emplace()));
  return *id_;
}

void StreamMark::set(const StreamState& state) {
  Point& point = state.capture != 0 ? captured_ : direct_;
  GSNCCL_CUDA(cudaEventRecord(point.event.get(), state.stream));
  point.stream = state.id();
  point.capture = state.capture;
  point.is_set = true;
}

void StreamMark::follow(const StreamState& state) const {
  const Point& point = state.capture != 0 ? captured_ : direct_;
  if (point.is_set && point.capture == state.capture && point.stream != state.id()) {
    GSNCCL_CUDA(cudaStreamWaitEvent(state.stream, point.event.get()));
  }
}

StreamState StreamMark::branch(cudaStream_t stream, bool captured) const {
  GSNCCL_CUDA(cudaStreamWaitEvent(stream, (captured ? captured_ : direct_).event.get()));
  return StreamState(stream);
}

bool StreamMark::join_capture(cudaStream_t stream) const {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  return cudaStreamWaitEvent(stream, captured_.event.get()) == cudaSuccess &&
         cudaStreamIsCapturing(stream, &status) == cudaSuccess &&
         status == cudaStreamCaptureStatusActive;
}

bool StreamMark::is_reached() const noexcept {
  return cudaEventQuery(direct_.event.get()) != cudaErrorNotReady;
}

void GraphCount::add(const StreamState& state) {
  if (state.capture == 0 || state.capture == last_capture_) return;
  // CUDA runs the destructor on a thread of its own, when the graph, its executables and their
  // launches are all gone. That may be after the count's owner.
  using Count = std::shared_ptr<std::atomic<int>>;
  auto reference = std::make_unique<Count>(graphs_);
  const cudaHostFn_t release = [](void* pointer) {
    const std::unique_ptr<Count> count(static_cast<Count*>(pointer));
    --**count;
  };
  cudaUserObject_t object = nullptr;
  GSNCCL_CUDA(
      cudaUserObjectCreate(&object, reference.get(), release, 1, cudaUserObjectNoDestructorSync));
  ++**reference.release();
  const cudaError_t retained = cudaGraphRetainUserObject(state.graph, object);
  cudaUserObjectRelease(object);
  check_cuda(retained, "cudaGraphRetainUserObject");
  last_capture_ = state.capture;
}

}  // namespace gsnccl
