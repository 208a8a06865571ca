#include "harness/library.hpp"

#include <gsnccl_mpi.h>

#include <array>
#include <exception>
#include <iostream>

#include "harness/cuda.hpp"
#include "harness/hosts.hpp"
#include "harness/world.hpp"

namespace bench {

constexpr int kTag = 0;

gsnccl_comm_config config_for(gsnccl_transport transport) {
  gsnccl_comm_config config = gsnccl::comm_config();
  config.transport = transport;
  if (hosts().pretended) config.direct_domain = hosts().of_rank[world_rank()];
  // An exception aborts the communicators that it destroys, but its own message says more.
  config.error_handler = [](void*, int, const char* message) {
    if (std::uncaught_exceptions() == 0) std::cerr << std::string("gsnccl: ") + message + '\n';
  };
  return config;
}

const gsnccl::Comm& Communicator::get() {
  return comm_ ? *comm_ : comm_.emplace(MPI_COMM_WORLD, config_);
}

std::optional<Gpu> select_gpu_for(Communicator& comm) {
  const std::optional<Gpu> gpu = select_gpu();
  return comm.on_device() ? gpu : std::nullopt;
}

gsnccl::Plan halo_plan(Communicator& comm, int64_t count, const Halo& halo) {
  const auto peers = static_cast<int32_t>(halo.peer.size());
  return comm->plan_lists(count, {peers, halo.peer.data(), halo.offset.data(), halo.send.data()},
                          {peers, halo.peer.data(), halo.offset.data(), halo.receive.data()});
}

std::string Plan::transport() const {
  std::array<int32_t, 1> used{};
  for (int32_t p = 0; p < plan_->info().peers; ++p) used[0] |= 1 << plan_->peer(p).transport;
  reduce_over_ranks(used, MPI_BOR);
  constexpr std::array kNames{"auto", "direct", "nccl", "host", "relay", "relay-device"};
  std::string names;
  for (size_t transport = 0; transport < kNames.size(); ++transport) {
    if ((used[0] >> transport & 1) != 0) names += std::string("+") + kNames[transport];
  }
  return names.empty() ? "none" : names.substr(1);
}

Call Plan::apply(int op, const std::vector<gsnccl_field>& arrays) const {
  return [plan = plan_, op, arrays](const gsnccl_field& field, cudaStream_t stream) {
    plan->apply(arrays.empty() ? std::span(&field, 1) : std::span(arrays), op, stream);
  };
}

Call Plan::split(int op, const Call& between) const {
  return [plan = plan_, op, between](const gsnccl_field& field, cudaStream_t stream) {
    plan->nbrecv(kTag);
    plan->nbsend(field, op, kTag, nullptr, stream);
    if (between) between(field, stream);
    plan->nbwait(op, kTag, stream);
  };
}

Call Plan::transfer(int op, const Shapes& from, const Shapes& to) const {
  return [plan = plan_, op, from, to](const gsnccl_field&, cudaStream_t stream) {
    plan->transfer(from, to, op, stream);
  };
}

Call Plan::split_transfer(int op, const Shapes& from, const Shapes& to) const {
  return [plan = plan_, op, from, to](const gsnccl_field&, cudaStream_t stream) {
    plan->nbtransfer(from, to, op, kTag, nullptr, stream);
    plan->nbwait(op, kTag, stream);
  };
}

Call Plan::copy_as_fields() const {
  return [plan = plan_, fields = std::vector<gsnccl_field>()](const gsnccl_field& whole,
                                                              cudaStream_t stream) mutable {
    fields.assign(whole.components, whole);
    for (int c = 0; c < whole.components; ++c) {
      fields[c].data = static_cast<double*>(whole.data) + c * whole.count;
      fields[c].components = 1;
    }
    plan->apply(fields, GSNCCL_COPY, stream);
  };
}

Halves Plan::assemble(gsnccl_memory memory) const {
  const gsnccl_assembled_info info = plan_->assemble();
  gsnccl_field assembled{};
  const auto keep = [&](auto array) -> std::shared_ptr<void> {
    assembled.data = array->data();
    return array;
  };
  const auto values = memory == GSNCCL_MEMORY_HOST
                          ? keep(std::make_shared<std::vector<double>>(info.owned))
                          : keep(std::make_shared<DeviceArray<double>>(info.owned));
  assembled.count = info.owned;
  assembled.type = GSNCCL_F64;
  return {[plan = plan_, values, assembled](const gsnccl_field& field, cudaStream_t stream) {
            plan->gather(field, assembled, GSNCCL_ADD, stream);
          },
          [plan = plan_, values, assembled](const gsnccl_field& field, cudaStream_t stream) {
            plan->scatter(assembled, field, GSNCCL_COPY, stream);
          }};
}

gsnccl::Mesh make_mesh(int ranks, gsnccl_memory memory) {
  if (memory == GSNCCL_MEMORY_HOST) return gsnccl::Mesh(ranks, config_for(GSNCCL_TRANSPORT_HOST));
  int device = 0;
  BENCH_CUDA(cudaGetDevice(&device));
  return gsnccl::Mesh(std::vector<int32_t>(ranks, device));
}

Call replayed(const Call& call, const CheckedField& field) {
  BENCH_CUDA(cudaStreamBeginCapture(field.stream(), cudaStreamCaptureModeThreadLocal));
  field.run(call);
  cudaGraph_t captured = nullptr;
  BENCH_CUDA(cudaStreamEndCapture(field.stream(), &captured));
  const CudaOwner<cudaGraph_t> graph(captured);

  cudaGraphExec_t executable = nullptr;
  BENCH_CUDA(cudaGraphInstantiate(&executable, graph.get(), 0));
  return [owner = std::shared_ptr<CUgraphExec_st>(executable, CudaRelease())](const gsnccl_field&,
                                                                              cudaStream_t stream) {
    BENCH_CUDA(cudaGraphLaunch(owner.get(), stream));
  };
}

}  // namespace bench
