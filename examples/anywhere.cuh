// Arrays and loops that run on a GPU if there is one, and on the host if not.
#pragma once

#include <vector>

#include "check.h"

inline bool on_gpu = false;

inline void select_gpu(int rank) {
  int gpus = 0;
  if (cudaGetDeviceCount(&gpus) == cudaSuccess && gpus > 0) check_cuda(cudaSetDevice(rank % gpus));
}

template <class T>
class Array {
 public:
  explicit Array(std::vector<T> values) : host_(std::move(values)) {
    if (!on_gpu) return;
    check_cuda(cudaMalloc(&device_, bytes()));
    check_cuda(cudaMemcpy(device_, host_.data(), bytes(), cudaMemcpyHostToDevice));
  }
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  ~Array() {
    if (on_gpu) cudaFree(device_);
  }

  T* data() { return on_gpu ? device_ : host_.data(); }
  size_t size() const { return host_.size(); }

  const std::vector<T>& download() {
    if (on_gpu) check_cuda(cudaMemcpy(host_.data(), device_, bytes(), cudaMemcpyDeviceToHost));
    return host_;
  }

 private:
  size_t bytes() const { return size() * sizeof(T); }

  std::vector<T> host_;
  T* device_ = nullptr;
};

// A thread does one turn of the loop.
template <class Body>
__global__ void loop_kernel(int64_t count, Body body) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) body(i);
}

template <class Body>
void loop(int64_t count, const Body& body, cudaStream_t stream = nullptr) {
  constexpr int kThreads = 256;
  if (on_gpu) {
    loop_kernel<<<count / kThreads + 1, kThreads, 0, stream>>>(count, body);
    check_cuda(cudaGetLastError());
  } else {
    for (int64_t i = 0; i < count; ++i) body(i);
  }
}
