#include "exchange/communicator.hpp"

#include <random>

#include "exchange/device_plan.hpp"

namespace gsnccl {
namespace {

// Tells this communicator's traces from those of all others.
uint64_t random_name() {
  std::random_device source;
  return uint64_t{source()} << 32 | source();
}

}  // namespace

Communicator::Communicator(const gsnccl_messaging& table)
    : health_(table.rank), messenger_(table, health_) {}

void Communicator::open(Setup& setup, const gsnccl_comm_config* config) {
  gsnccl_comm_config settings = kDefaultCommConfig;
  uint64_t name = 0;
  setup.attempt([&] {
    if (setup.rank() == 0) name = random_name();
    settings = resolve_config(config);
    health_.configure(settings);
  });
  setup.agree_on("config.transport (or GSNCCL_TRANSPORT)", settings.transport);
  setup.agree_on("whether config.nccl is set", settings.nccl != nullptr ? 1 : 0);
  name = setup.agree(name);

  std::string obstacle;
  setup.attempt([&] {
    recorder_.open(setup.rank(), setup.ranks(), name, folder_from_environment());
    obstacle = settings.transport == GSNCCL_TRANSPORT_HOST ? "the host transport was asked for"
                                                           : gpu_obstacle();
    if (obstacle.empty() || settings.transport == GSNCCL_TRANSPORT_HOST) return;
    if (settings.device != GSNCCL_CURRENT_DEVICE) {
      fail(GSNCCL_ERROR_CUDA, "config.device is ", settings.device, ", but ", obstacle);
    }
    if (setup.ranks() > 1) obstacle = text("rank ", setup.rank(), ": ", obstacle);
  });
  host_only_reason_ = setup.first(obstacle);
  if (!host_only_reason_.empty()) return;

  setup.attempt([&] { open_device(settings); });
  setup.agree();
}

Communicator::~Communicator() { close_device(); }

void Communicator::open_device(gsnccl_comm_config config) {
  const int devices = device_count();
  require(config.device < devices, "config.device is ", config.device, ", but the process sees ",
          devices, " GPUs");
  if (config.nccl != nullptr) {
    const int device = device_of_borrowed(static_cast<ncclComm_t>(config.nccl), messenger_);
    require(config.device == GSNCCL_CURRENT_DEVICE || config.device == device, "config.device is ",
            config.device, ", but config.nccl is on device ", device);
    config.device = device;
  }
  if (config.device == GSNCCL_CURRENT_DEVICE) GSNCCL_CUDA(cudaGetDevice(&config.device));
  const Device device = Device::open(config.device);
  const SetupScope scope(device);
  fabric_ = std::make_unique<Fabric>(messenger_, config, device);
  device_ = device;
  recorder_.attach(fabric_.get());
}

void Communicator::close_device() noexcept {
  if (!fabric_) return;
  const SetupScope scope(device_);
  recorder_.attach(nullptr);
  fabric_.reset();
}

Fabric& Communicator::device_fabric() const {
  if (!fabric_)
    fail(GSNCCL_ERROR_CUDA, "the communicator serves host memory only: ", host_only_reason_);
  return *fabric_;
}

Handles& Communicator::handles() const { return device_fabric().handles(); }

void* Communicator::lend_nccl() {
  Nccl& nccl = device_fabric().nccl();
  health_.check();
  const SetupScope scope(device_);
  return nccl.lend(messenger_);
}

gsnccl_comm_info Communicator::info() const {
  return {.rank = messenger_.rank(),
          .ranks = messenger_.ranks(),
          .device = device(),
          .uses_nccl = fabric_ && fabric_->nccl().started() ? 1 : 0,
          .setup_messages = messenger_.setup_messages(),
          .setup_bytes = messenger_.setup_bytes(),
          .pool_bytes = fabric_ ? fabric_->pool().bytes() : 0,
          .host_only_reason = host_only_reason_.c_str(),
          .plans = plans_};
}

void Communicator::remove_plan(std::list<DevicePlan>& device_part) noexcept {
  --plans_;
  retired_.splice(retired_.end(), device_part);
  sweep();
}

void Communicator::sweep() noexcept {
  if (retired_.empty()) return;
  const SetupScope scope(device_);
  retired_.remove_if([](const DevicePlan& plan) { return !plan.in_a_graph(); });
}

void Communicator::check_unused() {
  using namespace std::chrono_literals;
  if (plans_ > 0) {
    fail(GSNCCL_ERROR_BUSY, "the communicator still has ", plans_, " live plans: free them first");
  }
  // CUDA tells us of a graph's end from a thread of its own, a moment later.
  const Clock::time_point limit = Clock::now() + 500ms;
  for (sweep(); !retired_.empty() && Clock::now() < limit; sweep())
    std::this_thread::sleep_for(1ms);
  if (!retired_.empty()) {
    fail(GSNCCL_ERROR_BUSY, "a CUDA graph that captured one of the communicator's exchanges still ",
         "exists: destroy it and its executables first");
  }
}

void Communicator::close() {
  check_unused();
  // Freeing goes on regardless, so only the error handler can tell of a lost trace.
  std::optional<Error> lost_trace;
  try {
    recorder_.finish();
  } catch (...) {
    lost_trace = current_error();
  }
  close_device();
  if (lost_trace) health_.record(*lost_trace);
  messenger_.close();
}

}  // namespace gsnccl
