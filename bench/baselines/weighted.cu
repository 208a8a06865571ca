#include "baselines/weighted.hpp"

#include <algorithm>

#include "harness/launch.cuh"

namespace bench {
namespace {

constexpr int kSumThreads = 1024, kThreads = 256, kWarp = 32;

// The first thread gets it.
__device__ double block_sum(double sum) {
  __shared__ double of_warp[kWarp];
  const auto warp_sum = [](double value) {
    for (int distance = kWarp / 2; distance > 0; distance /= 2)
      value += __shfl_down_sync(~0U, value, distance);
    return value;
  };
  sum = warp_sum(sum);
  if (threadIdx.x % kWarp == 0) of_warp[threadIdx.x / kWarp] = sum;
  __syncthreads();
  return threadIdx.x < kWarp ? warp_sum(of_warp[threadIdx.x]) : 0;
}

// A thread adds up every so many terms, and its block then adds up the threads.
template <class T>
__global__ void weighted_kernel(const T* __restrict__ x, const T* __restrict__ y,
                                const T* __restrict__ weights, unsigned count, double* per_block) {
  double sum = 0;
#pragma unroll 4
  for (unsigned i = thread_index(); i < count; i += gridDim.x * kSumThreads)
    sum += x[i] * y[i] * weights[i];
  sum = block_sum(sum);
  if (threadIdx.x == 0) per_block[blockIdx.x] = sum;
}

__global__ void total_kernel(const double* per_block, unsigned blocks, double* result) {
  double sum = 0;
  for (unsigned b = threadIdx.x; b < blocks; b += kSumThreads) sum += per_block[b];
  sum = block_sum(sum);
  if (threadIdx.x == 0) *result = sum;
}

template <class T>
struct alignas(16) Vector {
  static constexpr unsigned kSize = 16 / sizeof(T);
  T value[kSize];
};

// A thread reads 16 bytes of each at a time. The store never happens, but keeps the loads.
template <class T>
__global__ void read_kernel(Vector<T>* x, const Vector<T>* y, unsigned vectors) {
  T sum = 0;
#pragma unroll 4
  for (unsigned i = thread_index(); i < vectors; i += gridDim.x * kThreads) {
    const Vector<T> a = x[i], b = y[i];
    for (unsigned k = 0; k < Vector<T>::kSize; ++k) sum += a.value[k] * b.value[k];
  }
  if (sum == T{0.25}) x->value[0] = sum;
}

// A thread has 16 bytes of each, or what is left at the end.
template <class T>
__global__ void negate_kernel(T* x, const T* y, unsigned count) {
  const unsigned first = thread_index() * Vector<T>::kSize;
  if (first + Vector<T>::kSize > count) {
    for (unsigned i = first; i < count; ++i) x[i] = -x[i];
    return;
  }
  Vector<T> a = *reinterpret_cast<Vector<T>*>(x + first);
  const Vector<T> b = *reinterpret_cast<const Vector<T>*>(y + first);
  for (unsigned k = 0; k < Vector<T>::kSize; ++k) a.value[k] *= b.value[k] > 0 ? -1 : 1;
  *reinterpret_cast<Vector<T>*>(x + first) = a;
}

unsigned resident_threads() {
  return device_attribute(cudaDevAttrMultiProcessorCount) *
         device_attribute(cudaDevAttrMaxThreadsPerMultiProcessor);
}

}  // namespace

std::array<Call, 2> weighted_dots(const void* y, const void* weights, int64_t count,
                                  double* result) {
  const unsigned most = blocks_for(count, kSumThreads);
  const auto per_block = std::make_shared<DeviceArray<double>>(most);
  const auto shape = [=](unsigned blocks) -> Call {
    return [=](const gsnccl_field& field, cudaStream_t stream) {
      with_data(field, [&]<class T>(T* x) {
        launch(weighted_kernel<T>, blocks, kSumThreads, stream, x, static_cast<const T*>(y),
               static_cast<const T*>(weights), count, per_block->data());
      });
      launch(total_kernel, 1, kSumThreads, stream, per_block->data(), blocks, result);
    };
  };
  return {shape(most), shape(std::min(most, resident_threads() / kSumThreads))};
}  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): it loses track of std::function's memory

std::array<Call, 2> read_both(const void* y) {
  const auto shape = [=](unsigned most_blocks) -> Call {
    return [=](const gsnccl_field& field, cudaStream_t stream) {
      with_data(field, [&]<class T>(T* x) {
        const auto vectors = static_cast<unsigned>(field.count / Vector<T>::kSize);
        launch(read_kernel<T>, std::min(blocks_for(vectors, kThreads), most_blocks), kThreads,
               stream, reinterpret_cast<Vector<T>*>(x), static_cast<const Vector<T>*>(y), vectors);
      });
    };
  };
  return {shape(UINT32_MAX), shape(resident_threads() / kThreads)};
}

Call negate_by(const void* y) {
  return [=](const gsnccl_field& field, cudaStream_t stream) {
    with_data(field, [&]<class T>(T* x) {
      launch(negate_kernel<T>, blocks_for(field.count, kThreads * Vector<T>::kSize), kThreads,
             stream, x, static_cast<const T*>(y), field.count);
    });
  };
}

}  // namespace bench
