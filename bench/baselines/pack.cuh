// The pack and unpack kernels that all the exchange baselines use.
#pragma once

#include "baselines/device_rows.cuh"

namespace bench {

// A thread moves one value.
template <class T>
__global__ void pack_kernel(const T* __restrict__ data, const int32_t* __restrict__ index,
                            T* __restrict__ message, size_t count) {
  if (const unsigned i = thread_index(); i < count) message[i] = data[index[i]];
}

// A thread moves one value.
template <class T>
__global__ void unpack_kernel(T* __restrict__ data, const int32_t* __restrict__ index,
                              const T* __restrict__ message, size_t count) {
  if (const unsigned i = thread_index(); i < count) data[index[i]] = message[i];
}

// A thread sums the row that one place of the outbox stands for.
template <class T>
__global__ void pack_rows_kernel(RowsView rows, const T* data, const int32_t* row_of_slot,
                                 T* outbox, size_t count) {
  if (const unsigned i = thread_index(); i < count) outbox[i] = rows.sum(row_of_slot[i], data);
}

}  // namespace bench
