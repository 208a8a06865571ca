#include "transport/nccl/nccl.hpp"

#include <set>

#include "core/environment.hpp"
#include "transport/aside.hpp"
#include "transport/nccl/communicator.hpp"

namespace gsnccl {
namespace {

class NcclRoute;

// The routes that have been started inside in_one_nccl_group.
thread_local std::vector<NcclRoute*>* grouped = nullptr;

class NcclRoute final : public Route {
 public:
  NcclRoute(NcclCommunicator& comm, Gpu& gpu, const RouteRequest& request, std::vector<Port>& ports)
      : device_(gpu.device()),
        messages_(request),
        block_(gpu.buffers().allocate(messages_.bytes())),
        part_{.comm = &comm} {
    fill_and_wait(block_->data, kEmptyByte, block_->bytes);
    messages_.place(block_->data, ports);
  }

  void start(const Call& call, Runner& runner, bool overlap) override {
    part_.pairs = messages_.of(call);
    part_.stream = overlap ? aside_.leave(call, part_.comm->side_stream())
                           : StreamState(static_cast<cudaStream_t>(call.stream));
    runner_ = overlap ? &runner : nullptr;
    if (grouped != nullptr) return grouped->push_back(this);
    NcclCommunicator::transfer({&part_, 1});
    mark_transfer();
  }

  bool is_ready(const Call& /*call*/) override { return true; }

  void finish(const Call& call) override {
    if (runner_ != nullptr) aside_.rejoin(call);
  }

  int64_t bytes() const override { return block_->bytes; }

  const NcclCommunicator::Part& part() const { return part_; }

  void mark_transfer() {
    if (runner_ == nullptr) return;
    const DeviceScope scope(&device_);
    runner_->note_delivery(part_.stream.stream);
    aside_.mark(part_.stream);
  }

 private:
  const Device& device_;
  WholeMessages messages_;
  std::shared_ptr<const Pool::Block> block_;
  NcclCommunicator::Part part_;
  Runner* runner_ = nullptr;  // set while the transfer is on a side stream
  Aside aside_{device_};      // last, since its end waits for the transfer
};

class Nccl final : public NcclTransport {
 public:
  Nccl(Gpu& gpu, void* borrowed) : gpu_(gpu), comm_(gpu, static_cast<ncclComm_t>(borrowed)) {}

  gsnccl_transport id() const override { return GSNCCL_TRANSPORT_NCCL; }
  Traits traits(const RouteRequest& /*request*/) const override {
    return {.driven_by_kernels = false};
  }

  void reach(Setup& setup, std::span<const int> ranks, bool has_rival) override {
    comm_.connect(setup, ranks, has_rival);
  }

  std::unique_ptr<Route> open(Setup& setup, const RouteRequest& request,
                              std::vector<Port>& ports) override {
    std::unique_ptr<Route> route;
    setup.attempt([&] { route = std::make_unique<NcclRoute>(comm_, gpu_, request, ports); });
    return route;
  }

  void poll() override { comm_.poll(); }
  void abort() noexcept override { comm_.abort(); }

  void* lend() override {
    Setup setup(gpu_.messenger(), Purpose::kLend);
    return comm_.start(setup);
  }

 private:
  Gpu& gpu_;
  NcclCommunicator comm_;
};

}  // namespace

std::unique_ptr<NcclTransport> NcclTransport::make(Gpu& gpu, void* borrowed) {
  return std::make_unique<Nccl>(gpu, borrowed);
}

void in_one_nccl_group(const std::function<void()>& start) {
  std::vector<NcclRoute*> routes;
  grouped = &routes;
  try {
    start();
  } catch (...) {
    grouped = nullptr;
    throw;
  }
  grouped = nullptr;
  if (routes.empty()) return;
  std::vector<NcclCommunicator::Part> parts;
  parts.reserve(routes.size());
  for (const NcclRoute* route : routes) parts.push_back(route->part());
  NcclCommunicator::transfer(parts);
  for (NcclRoute* route : routes) route->mark_transfer();
}

int device_of_borrowed_nccl(void* borrowed, Messenger& messenger) {
  auto* comm = static_cast<ncclComm_t>(borrowed);
  await_call(comm, messenger.health(), "the application's");
  int rank = 0;
  int ranks = 0;
  int device = 0;
  GSNCCL_NCCL(ncclCommUserRank, comm, &rank);
  GSNCCL_NCCL(ncclCommCount, comm, &ranks);
  GSNCCL_NCCL(ncclCommCuDevice, comm, &device);
  require(rank == messenger.rank() && ranks == messenger.ranks(), "config.nccl is rank ", rank,
          " of ", ranks, ", but this is rank ", messenger.rank(), " of ", messenger.ranks());
  return device;
}

std::vector<std::shared_ptr<void>> make_nccl_for(std::span<const int> devices) {
  if (std::set(devices.begin(), devices.end()).size() < devices.size() &&
      variable("NCCL_MULTI_RANK_GPU_ENABLE") != "1") {
    fail(GSNCCL_ERROR_NCCL, "the mesh lists a device twice, and NCCL needs a GPU for each rank, ",
         "unless it is 2.30 or later and NCCL_MULTI_RANK_GPU_ENABLE is 1");
  }
  const Device first = Device::open(devices[0]);
  const SetupScope scope(&first);
  std::vector<ncclComm_t> made(devices.size());
  GSNCCL_NCCL(ncclCommInitAll, made.data(), static_cast<int>(made.size()), devices.data());
  std::vector<std::shared_ptr<void>> owned;
  for (size_t rank = 0; rank < made.size(); ++rank) {
    owned.emplace_back(made[rank], [device = Device::open(devices[rank])](ncclComm_t comm) {
      if (!device.is_lost()) nccl().ncclCommDestroy(comm);
    });
  }
  return owned;
}

}  // namespace gsnccl
