#include "baselines/device_rows.cuh"
#include "baselines/exchange.hpp"
#include "baselines/mailboxes.cuh"
#include "baselines/pack.cuh"

namespace bench {
namespace {

constexpr int kThreads = 256;

// A thread finishes one row. The outbox still has this rank's sum, in each of the row's slots.
__global__ void unpack_rows_kernel(RowsView rows, RowsView slots, const double* outbox,
                                   const double* inbox, double* data) {
  const unsigned row = thread_index();
  if (row >= rows.count) return;
  rows.set(row, data, outbox[slots.member[slots.start[row]]] + slots.sum(row, inbox));
}

// A thread moves one value of one variable. The grid's y is the peer, whose message has `pitch`.
template <bool kPack>
__global__ void variable_kernel(double* __restrict__ data, const int32_t* __restrict__ index,
                                double* __restrict__ box, size_t per_peer, size_t pitch) {
  const unsigned i = thread_index();
  if (i >= per_peer) return;
  double& entry = data[index[blockIdx.y * per_peer + i]];
  double& slot = box[blockIdx.y * pitch + i];
  if constexpr (kPack) {
    slot = entry;
  } else {
    entry = slot;
  }
}

class OneGroupSum {
 public:
  OneGroupSum(ncclComm_t comm, const SplitRows& rows)
      : boxes_(comm, rows.halo),
        rows_(rows.shared),
        slots_(group_by(rows.halo.receive, rows.shared.size())) {}

  void run(double* data, cudaStream_t stream) const {
    const size_t slots = boxes_.outbox.size();
    launch(pack_rows_kernel<double>, blocks_for(slots, kThreads), kThreads, stream, rows_.view(),
           data, boxes_.send.data(), boxes_.outbox.data(), slots);
    boxes_.swap(0, boxes_.peer.size(), stream);
    launch(unpack_rows_kernel, blocks_for(rows_.count(), kThreads), kThreads, stream, rows_.view(),
           slots_.view(), boxes_.outbox.data(), boxes_.inbox.data(), data);
  }

 private:
  Mailboxes boxes_;
  DeviceRows rows_;
  DeviceRows slots_;
};

struct SideStream {
  CudaOwner<cudaStream_t> stream = make_stream(Priority::kHigh);
  CudaOwner<cudaEvent_t> fork = make_event();
  CudaOwner<cudaEvent_t> join = make_event();
};

}  // namespace

Call one_group_copy(ncclComm_t comm, const Halo& halo) {
  const auto boxes = std::make_shared<Mailboxes>(comm, halo);
  return [boxes](const gsnccl_field& field, cudaStream_t stream) {
    auto* data = static_cast<double*>(field.data);
    const size_t slots = boxes->outbox.size();
    launch(pack_kernel<double>, blocks_for(slots, kThreads), kThreads, stream, data,
           boxes->send.data(), boxes->outbox.data(), slots);
    boxes->swap(0, boxes->peer.size(), stream);
    launch(unpack_kernel<double>, blocks_for(slots, kThreads), kThreads, stream, data,
           boxes->receive.data(), boxes->inbox.data(), slots);
  };
}

Call one_group_variables(ncclComm_t comm, const Halo& halo, int variables) {
  const auto boxes = std::make_shared<Mailboxes>(comm, halo, variables);
  return [boxes, variables](const gsnccl_field& field, cudaStream_t stream) {
    const size_t pitch = boxes->count(0), per_peer = pitch / variables;
    const auto for_each_variable = [&](auto kernel, const int32_t* index, double* box) {
      for (int v = 0; v < variables; ++v) {
        launch(kernel, dim3(blocks_for(per_peer, kThreads), boxes->peer.size()), kThreads, stream,
               static_cast<double*>(field.data) + v * field.count, index, box + v * per_peer,
               per_peer, pitch);
      }
    };
    for_each_variable(variable_kernel<true>, boxes->send.data(), boxes->outbox.data());
    boxes->swap(0, boxes->peer.size(), stream);
    for_each_variable(variable_kernel<false>, boxes->receive.data(), boxes->inbox.data());
  };
}

Call one_group_sum(ncclComm_t comm, const SplitRows& rows, const Call& local, bool overlap) {
  const auto shared = std::make_shared<OneGroupSum>(comm, rows);
  const Call exchange = [shared](const gsnccl_field& field, cudaStream_t stream) {
    shared->run(static_cast<double*>(field.data), stream);
  };
  // Shared and local rows have no entry in common, so two streams never meet.
  return overlap ? side_by_side(exchange, local) : in_turn(exchange, local);
}

Call side_by_side(const Call& exchange, const Call& work) {
  const auto side = std::make_shared<SideStream>();
  return [=](const gsnccl_field& field, cudaStream_t stream) {
    BENCH_CUDA(cudaEventRecord(side->fork.get(), stream));
    BENCH_CUDA(cudaStreamWaitEvent(side->stream.get(), side->fork.get()));
    exchange(field, side->stream.get());
    BENCH_CUDA(cudaEventRecord(side->join.get(), side->stream.get()));
    work(field, stream);
    BENCH_CUDA(cudaStreamWaitEvent(stream, side->join.get()));
  };
}

}  // namespace bench
