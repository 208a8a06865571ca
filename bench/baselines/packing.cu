#include "baselines/pack.cuh"
#include "baselines/packing.hpp"

namespace bench {
namespace {

constexpr int kThreads = 256;

// A thread finishes one row. It sums the row again, because the outbox may lie across the bus.
__global__ void add_to_rows_kernel(RowsView rows, RowsView slots, const double* inbox,
                                   double* data) {
  const unsigned row = thread_index();
  if (row < rows.count) rows.set(row, data, rows.sum(row, data) + slots.sum(row, inbox));
}

}  // namespace

Packing copy_packing(const Halo& halo) {
  const auto send = std::make_shared<DeviceArray<int32_t>>(halo.send);
  const auto receive = std::make_shared<DeviceArray<int32_t>>(halo.receive);
  const size_t slots = halo.send.size();
  const unsigned blocks = blocks_for(slots, kThreads);
  return {halo,
          [=](double* data, double* outbox, cudaStream_t stream) {
            launch(pack_kernel<double>, blocks, kThreads, stream, data, send->data(), outbox,
                   slots);
          },
          [=](double* data, double* inbox, cudaStream_t stream) {
            launch(unpack_kernel<double>, blocks, kThreads, stream, data, receive->data(), inbox,
                   slots);
          }};
}

Packing sum_packing(const SplitRows& rows) {
  const auto shared = std::make_shared<DeviceRows>(rows.shared);
  const auto slots = std::make_shared<DeviceRows>(group_by(rows.halo.receive, rows.shared.size()));
  const auto send = std::make_shared<DeviceArray<int32_t>>(rows.halo.send);
  return {rows.halo,
          [=](double* data, double* outbox, cudaStream_t stream) {
            launch(pack_rows_kernel<double>, blocks_for(send->size(), kThreads), kThreads, stream,
                   shared->view(), data, send->data(), outbox, send->size());
          },
          [=](double* data, double* inbox, cudaStream_t stream) {
            launch(add_to_rows_kernel, blocks_for(shared->count(), kThreads), kThreads, stream,
                   shared->view(), slots->view(), inbox, data);
          }};
}

Packing host_packing(const Halo& halo) {
  return {halo,
          [send = halo.send](const double* data, double* outbox, cudaStream_t) {
            for (const int32_t entry : send) *outbox++ = data[entry];
          },
          [receive = halo.receive](double* data, const double* inbox, cudaStream_t) {
            for (const int32_t entry : receive) data[entry] = *inbox++;
          }};
}

}  // namespace bench
