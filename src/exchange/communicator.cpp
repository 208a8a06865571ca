#include "exchange/communicator.hpp"

#include <thread>

#include "plan/requests.hpp"

namespace gsnccl {
namespace {

// Collective. Ranks that are no peers of each other take up room on a GPU too.
uint32_t ranks_on(const Device& device, Setup& setup) {
  uint64_t key = 0;
  setup.attempt([&] {
    cudaDeviceProp properties{};
    GSNCCL_CUDA(cudaGetDeviceProperties(&properties, device.ordinal));
    for (const char byte : properties.uuid.bytes) key = mix(key + byte);
  });
  return ranks_with_key(setup, key);
}

}  // namespace

Communicator::Communicator(const gsnccl_messaging& table)
    : health_(table.rank), messenger_(table, health_) {}

void Communicator::open(Setup& setup, const gsnccl_comm_config* config) {
  gsnccl_comm_config settings = kDefaultCommConfig;
  gsnccl_messaging table = messenger_.table();
  uint64_t name = 0;  // tells this communicator's traces from those of all others
  setup.attempt([&] {
    if (setup.rank() == 0) name = random_word();
    settings = resolve_config(config);
    health_.configure(settings);
  });
  setup.agree_on("config.transport (or GSNCCL_TRANSPORT)", settings.transport);
  setup.agree_on("config.remote_transport (or GSNCCL_REMOTE_TRANSPORT)", settings.remote_transport);
  setup.agree_on("whether config.nccl is set", settings.nccl != nullptr ? 1 : 0);
  name = setup.agree(name);
  // What one rank lacks, all do without.
  const std::array abilities{&table.any_thread, &table.device_memory, &settings.may_block};
  uint64_t lacking = 0;
  for (size_t a = 0; a < abilities.size(); ++a) lacking |= uint64_t{*abilities[a] == 0} << a;
  lacking = setup.agree(lacking);
  for (size_t a = 0; a < abilities.size(); ++a) *abilities[a] = (lacking >> a & 1) == 0 ? 1 : 0;
  setup.attempt(
      [&] { recorder_.open(setup.rank(), setup.ranks(), name, folder_from_environment()); });

  // If one rank has an obstacle, all serve host memory only.
  const auto vote_on = [&](const auto& find_obstacle) {
    std::string obstacle;
    setup.attempt([&] {
      if (settings.transport == GSNCCL_TRANSPORT_HOST) {
        obstacle = "the host transport was asked for";
      } else if (obstacle = find_obstacle(); !obstacle.empty()) {
        if (settings.device != GSNCCL_CURRENT_DEVICE)
          fail(GSNCCL_ERROR_CUDA, "config.device is ", settings.device, ", but ", obstacle);
        if (setup.ranks() > 1) obstacle = text("rank ", setup.rank(), ": ", obstacle);
      }
    });
    host_only_reason_ = setup.first(obstacle);
  };
  // In two steps, so that no rank makes a context in vain.
  vote_on(gpu_obstacle);
  if (host_only_reason_.empty()) vote_on([&] { return open_device(settings); });
  if (!host_only_reason_.empty()) close_device();
  if (gpu_) gpu_->set_sharers(ranks_on(gpu_->device(), setup));

  setup.attempt([&] {
    const SetupScope scope(context());
    transports_ = std::make_unique<Transports>(messenger_, gpu(), settings, table);
    if (gpu_) chooser_ = std::make_unique<Chooser>(messenger_, *transports_, *gpu_);
    recorder_.attach(gpu());
  });
  setup.agree();
}

// Returns why the device cannot be used, or "".
std::string Communicator::open_device(gsnccl_comm_config config) {
  const int devices = device_count();
  require(config.device < devices, "config.device is ", config.device, ", but the process sees ",
          devices, " GPUs");
  config.device = std::max(config.device, Transports::implied_device(config, messenger_));
  if (config.device == GSNCCL_CURRENT_DEVICE) GSNCCL_CUDA(cudaGetDevice(&config.device));
  const Device device = Device::open(config.device);
  const SetupScope scope(&device);
  if (const std::string obstacle = kernel_obstacle(); !obstacle.empty()) {
    cudaDeviceProp gpu{};
    GSNCCL_CUDA(cudaGetDeviceProperties(&gpu, device.ordinal));
    return text("this build of gsnccl has no kernels that GPU ", device.ordinal, " (", gpu.name,
                ", compute capability ", gpu.major, ".", gpu.minor, ") can run: ", obstacle);
  }
  gpu_ = std::make_unique<Gpu>(messenger_, device, config.graphs_end_first == 0);
  handles_.emplace(static_cast<cudaStream_t>(config.stream));
  return "";
}

void Communicator::close_device() noexcept {
  const std::optional<Device> device = gpu_ ? std::optional(gpu_->device()) : std::nullopt;
  const SetupScope scope(device ? &*device : nullptr);
  recorder_.attach(nullptr);
  chooser_.reset();
  transports_.reset();
  handles_.reset();
  gpu_.reset();
}

const Device& Communicator::usable_device() const {
  if (!gpu_)
    fail(GSNCCL_ERROR_CUDA, "the communicator serves host memory only: ", host_only_reason_);
  gpu_->device().check_not_lost();
  return gpu_->device();
}

gsnccl_comm_info Communicator::info() const {
  return {.rank = messenger_.rank(),
          .ranks = messenger_.ranks(),
          .device = device(),
          .setup_messages = messenger_.setup_messages(),
          .setup_bytes = messenger_.setup_bytes(),
          .pool_bytes = gpu_ ? gpu_->buffers().bytes() : 0,
          .host_only_reason = host_only_reason_.c_str(),
          .plans = plans_};
}

void Communicator::remove_plan(std::list<Executor>& executors) noexcept {
  --plans_;
  const SetupScope scope(context());
  for (const Executor& executor : executors) executor.backend().drain();
  retired_.splice(retired_.end(), executors);
  drop_retired();
}

void Communicator::drop_retired() noexcept {
  const SetupScope scope(retired_.empty() ? nullptr : context());
  retired_.remove_if([](const Executor& executor) {
    return !executor.backend().is_in_a_graph() && !executor.backend().is_running();
  });
}

void Communicator::check_unused() {
  if (plans_ > 0) {
    fail(GSNCCL_ERROR_BUSY, "the communicator still has ", plans_, " live plans: free them first");
  }
  // CUDA tells us of a graph's end from a thread of its own, a moment later.
  constexpr double kMoment = 0.5;
  Stopwatch stopwatch;
  const auto is_in_a_graph = [](const Executor& executor) {
    return executor.backend().is_in_a_graph();
  };
  for (drop_retired(); !retired_.empty(); drop_retired()) {
    if (stopwatch.look() > kMoment && std::ranges::any_of(retired_, is_in_a_graph)) {
      fail(GSNCCL_ERROR_BUSY, "a CUDA graph that captured one of the communicator's exchanges ",
           "still exists: destroy it and its executables first");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

void Communicator::close() {
  const bool has_heard = health_.is_known();
  messenger_.say_farewell();
  // After the farewell, so that a trace that cannot be written fails no other rank.
  std::optional<Error> lost_trace;
  try {
    recorder_.finish();
  } catch (...) {
    lost_trace = current_error();
  }
  close_device();
  messenger_.close();
  if (lost_trace) health_.record(*lost_trace);
  if (!has_heard) health_.check();
}

}  // namespace gsnccl
