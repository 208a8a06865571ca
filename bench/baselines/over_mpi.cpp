#include "baselines/over_mpi.hpp"

#include <dlfcn.h>

#include <algorithm>

#include "harness/cuda.hpp"
#include "harness/world.hpp"

namespace bench {
namespace {

using Box = std::shared_ptr<double[]>;

Box make_box(size_t values, Route route) {
  values = std::max<size_t>(values, 1);
  if (route == Route::kHost) return std::make_shared<double[]>(values, 1.0);
  double* memory = nullptr;
  if (route == Route::kDevice) {
    BENCH_CUDA(cudaMalloc(&memory, values * sizeof *memory));
    return {memory, CudaRelease()};
  }
  BENCH_CUDA(cudaMallocHost(&memory, values * sizeof *memory));
  return {memory, [](double* pinned) { cudaFreeHost(pinned); }};
}

void copy(double* to, const double* from, size_t values, cudaStream_t stream) {
  BENCH_CUDA(cudaMemcpyAsync(to, from, values * sizeof *to, cudaMemcpyDefault, stream));
}

// One message to each peer, and one from it.
class Messages {
 public:
  Messages(const Halo& halo, Route route)
      : peer_(halo.peer),
        offset_(halo.offset),
        outbox_(make_box(slots(), route)),
        inboxes_{make_box(slots(), route), make_box(slots(), route)},
        requests_(2 * peer_.size()) {}

  size_t slots() const { return offset_.back(); }
  double* outbox() const { return outbox_.get(); }

  // Returns the inbox. There are two in turn, because the last exchange may still be unpacking.
  double* post_receives() {
    std::swap(inboxes_[0], inboxes_[1]);
    for (size_t p = 0; p < peer_.size(); ++p) {
      MPI_Irecv(inboxes_[0].get() + offset_[p], count(p), MPI_DOUBLE, peer_[p], kTag,
                MPI_COMM_WORLD, &requests_[p]);
    }
    return inboxes_[0].get();
  }

  // Each rank starts with the peer after itself, so that they do not all turn to one at once.
  void send_and_wait() {
    const size_t peers = peer_.size();
    const size_t next = std::ranges::upper_bound(peer_, rank_) - peer_.begin();
    for (size_t i = 0; i < peers; ++i) {
      const size_t p = (next + i) % peers;
      MPI_Isend(outbox() + offset_[p], count(p), MPI_DOUBLE, peer_[p], kTag, MPI_COMM_WORLD,
                &requests_[peers + p]);
    }
    MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), statuses_.data());
  }

 private:
  static constexpr int kTag = 0;

  int count(size_t p) const { return static_cast<int>(offset_[p + 1] - offset_[p]); }

  int rank_ = world_rank();
  std::vector<int32_t> peer_;
  std::vector<int64_t> offset_;
  Box outbox_;
  Box inboxes_[2];
  std::vector<MPI_Request> requests_;
  // g++ takes MPICH's MPI_STATUSES_IGNORE for an array that is too short.
  std::vector<MPI_Status> statuses_{requests_.size()};
};

}  // namespace

bool mpi_is_gpu_aware() {
  // An extension, which not every MPI has.
  const auto query = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support"));
  return sum_over_ranks(query == nullptr || query() != 1) == 0;
}

std::vector<MpiDesign> mpi_designs(bool on_device) {
  if (!on_device) return {{"staged", Route::kHost}};
  std::vector<MpiDesign> designs{{"staged", Route::kMapped}, {"staged", Route::kCopied}};
  if (mpi_is_gpu_aware()) designs.push_back({"gpu-aware", Route::kDevice});
  return designs;
}

Call over_mpi(const Packing& packing, Route route, const Call& between) {
  const auto messages = std::make_shared<Messages>(packing.halo, route);
  const size_t slots = messages->slots();
  // What the kernels write and read, if that is not the messages. Stream order lets one serve both.
  const Box near = route == Route::kCopied ? make_box(slots, Route::kDevice) : nullptr;
  std::shared_ptr<CUevent_st> packed;
  if (between && route != Route::kHost) packed = make_event();

  return [=, pack = packing.pack, unpack = packing.unpack](const gsnccl_field& field,
                                                           cudaStream_t stream) {
    auto* data = static_cast<double*>(field.data);
    pack(data, near ? near.get() : messages->outbox(), stream);
    if (near) copy(messages->outbox(), near.get(), slots, stream);
    if (packed) BENCH_CUDA(cudaEventRecord(packed.get(), stream));
    if (between) between(field, stream);
    double* inbox = messages->post_receives();
    if (route != Route::kHost) {
      BENCH_CUDA(packed ? cudaEventSynchronize(packed.get()) : cudaStreamSynchronize(stream));
    }
    messages->send_and_wait();
    if (near) copy(near.get(), inbox, slots, stream);
    unpack(data, near ? near.get() : inbox, stream);
  };
}

Call bare_wire(const Halo& halo) {
  const auto messages = std::make_shared<Messages>(halo, Route::kHost);
  return [messages](const gsnccl_field&, cudaStream_t) {
    messages->post_receives();
    messages->send_and_wait();
  };
}

Call staged_all_reduce() {
  return [sum = make_box(1, Route::kCopied)](const gsnccl_field& value, cudaStream_t stream) {
    auto* data = static_cast<double*>(value.data);
    copy(sum.get(), data, 1, stream);
    BENCH_CUDA(cudaStreamSynchronize(stream));
    MPI_Allreduce(MPI_IN_PLACE, sum.get(), 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    copy(data, sum.get(), 1, stream);
  };
}

}  // namespace bench
