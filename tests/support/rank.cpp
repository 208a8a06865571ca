#include "rank.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <exception>
#include <thread>

#include "gpu.hpp"

namespace test {
namespace {

constexpr int kPatienceSeconds = 20;

}  // namespace

Options& options() {
  static Options chosen;
  return chosen;
}

int transport_named(const std::string& name) {
  const std::array<std::string, 6> names{"auto", "direct", "nccl", "host", "relay", "relay-device"};
  const auto* found = std::ranges::find(names, name);
  return found != names.end() ? static_cast<int>(found - names.begin()) : -1;
}

int Rank::device() const {
  return (options().threads > 0 ? index : team->place_on_node()) % device_count();
}

gsnccl_comm_config Rank::config() const {
  gsnccl_comm_config config;
  ok(gsnccl_comm_config_init(&config, sizeof config));
  config.timeout = kPatienceSeconds;
  const std::string& transport = options().transport;
  config.transport = std::max(transport_named(transport), 0);
  config.remote_transport = transport_named(options().remote);
  config.may_block = options().relay == "caller" ? 1 : 0;
  if (transport == "mixed") config.direct_domain = index / 2;
  if (transport == "apart") config.direct_domain = index;
  return config;
}

void Rank::barrier() const { team->gather(index, ""); }

std::vector<int64_t> Rank::gather(int64_t value) const {
  std::vector<int64_t> values;
  for (const std::string& text : team->gather(index, std::to_string(value))) {
    values.push_back(std::stoll(text));
  }
  return values;
}

bool Rank::any(bool holds) const { return std::ranges::max(gather(holds ? 1 : 0)) == 1; }

void Rank::expect_same_everywhere(const std::string& text, Where where) const {
  const std::vector<std::string> texts = team->gather(index, text);
  expect(texts[index] == texts[0], "\"" + text + "\" here, \"" + texts[0] + "\" on rank 0", where);
}

void Rank::act(const std::function<void()>& body) const {
  current_rank() = index;
  if (on_device()) cuda_ok(cudaSetDevice(device()));
  try {
    body();
  } catch (const std::exception& error) {
    end_job(std::string("exception: ") + error.what());
  }
}

Comm::Comm(const Rank& rank) : rank_(rank.index), network_(rank.team->connect(rank.index)) {}

Comm::Comm(const Rank& rank, const gsnccl_comm_config& config, Where where) : Comm(rank) {
  ok(create(&config), where);
}

Comm::~Comm() { free(); }

int Comm::create(const gsnccl_comm_config* config) {
  return create_comm(network_.get(), rank_, config, &comm_);
}

int Comm::release() {
  return comm_ != nullptr ? gsnccl_comm_free(std::exchange(comm_, nullptr)) : GSNCCL_SUCCESS;
}

gsnccl_comm_info query(const gsnccl_comm* comm) {
  gsnccl_comm_info info{};
  ok(gsnccl_comm_query(comm, &info, sizeof info));
  return info;
}

bool eventually(const std::function<bool()>& holds) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(kPatienceSeconds);
  while (!holds()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    pause_ms(1);
  }
  return true;
}

void pause_ms(int milliseconds) {
  std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
}

}  // namespace test
