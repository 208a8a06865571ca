// Making communicators: configs, the environment, and what is refused.
#include <cstdlib>
#include <cstring>
#include <limits>

#include "support/exchange.hpp"
#include "support/rank_test.hpp"
#include "support/variable.hpp"

namespace test {
namespace {

// It costs no GPU time.
gsnccl_comm_config host_only(const Rank& rank) {
  gsnccl_comm_config config = rank.config();
  config.transport = GSNCCL_TRANSPORT_HOST;
  return config;
}

void expect_host_only(Rank& rank, const Comm& comm) {
  EXPECT_THAT(query(comm.get()).device, ==, -1);
  const Plan plan(rank, comm.get(), shared_and_local(rank.ranks, 3));
  Exchange(plan, {.device = false}).apply_and_check();
  EXPECT_THAT(plan.info().device_table_bytes + plan.info().device_buffer_bytes, ==, 0);
  for (const gsnccl_peer_info& peer : plan.peers()) EXPECT(peer.transport == GSNCCL_TRANSPORT_HOST);
}

void expect_refused(const Rank& rank, const gsnccl_comm_config* config,
                    const std::vector<std::string>& words, Where where = Where::current()) {
  Comm comm(rank);
  expect_error(comm.create(config), GSNCCL_ERROR_ARGUMENT, words, where);
  rank.expect_same_everywhere(gsnccl_last_error(), where);
}

RANK_TEST("configs start from the documented defaults", "[config]") {
  gsnccl_comm_config comm;
  std::memset(&comm, 0xFF, sizeof comm);
  ok(gsnccl_comm_config_init(&comm, sizeof comm));
  EXPECT(comm.size == sizeof comm && comm.device == GSNCCL_CURRENT_DEVICE);
  EXPECT(comm.transport == GSNCCL_TRANSPORT_AUTO && comm.timeout == 0);
  EXPECT(comm.error_handler == nullptr && comm.direct_domain == 0);
  const gsnccl_plan_config plan = default_plan_config();
  EXPECT(plan.size == sizeof plan && plan.index_base == 0 && plan.zero_is_id == 0);
}

RANK_TEST("a communicator of one rank needs no MPI and no config", "[config][quick]") {
  Rank alone = rank;
  alone.index = 0;
  alone.ranks = 1;
  ok(gsnccl_comm_create_self(nullptr, &alone.comm));
  EXPECT_THAT(query(alone.comm).ranks, ==, 1);
  {
    const Plan plan(alone, box(1, 2, 3));
    Exchange(plan).apply_and_check();
  }
  ok(gsnccl_comm_free(alone.comm));
}

RANK_TEST("a host-only communicator", "[config]") {
  const Comm comm(rank, host_only(rank));
  expect_host_only(rank, comm);
  const Plan plan(rank, comm.get(), ring(rank.ranks, 2));
  const Exchange exchange(plan, {.device = false});
  gsnccl_field field = exchange.fields()[0];
  field.memory = GSNCCL_MEMORY_DEVICE;
  EXPECT(gsnccl_apply(plan.get(), &field, 1, GSNCCL_ADD, nullptr) != GSNCCL_SUCCESS);
  EXPECT(mentions(gsnccl_last_error(), query(comm.get()).host_only_reason));
}

RANK_TEST("an older program's shorter configs get defaults for the rest", "[config]") {
  constexpr size_t kOldComm = offsetof(gsnccl_comm_config, timeout);
  gsnccl_comm_config comm_config{};
  comm_config.timeout = -1;
  ok(gsnccl_comm_config_init(&comm_config, kOldComm));
  EXPECT(comm_config.size == kOldComm && comm_config.timeout == -1);
  comm_config.transport = GSNCCL_TRANSPORT_HOST;
  expect_host_only(rank, Comm(rank, comm_config));

  gsnccl_plan_config plan_config{};
  plan_config.zero_is_id = 1;
  ok(gsnccl_plan_config_init(&plan_config, offsetof(gsnccl_plan_config, zero_is_id)));
  EXPECT(plan_config.zero_is_id == 1);
  const Ids ids{0, 0, 1};
  gsnccl_plan* made = nullptr;
  ok(gsnccl_init_ids(rank.comm, std::ssize(ids), ids.data(), &plan_config, &made));
  const Plan plan(rank, Pattern::of_ids(std::vector<Ids>(rank.ranks, ids)), made);
  Exchange(plan).apply_and_check();
}

RANK_TEST("a bad config on one rank is refused on all", "[config]") {
  using Config = gsnccl_comm_config;
  const auto refused = [&](void (*spoil)(Config&), const std::vector<std::string>& words) {
    Config config = host_only(rank);
    if (rank.is_last()) spoil(config);
    expect_refused(rank, &config, words);
  };
  refused([](Config& c) { c.size = 0; }, {"size", "0"});
  refused([](Config& c) { c.size = 4096; }, {"size", "4096"});
  refused([](Config& c) { c.device = -5; }, {"device", "-5"});
  refused([](Config& c) { c.transport = 44; }, {"transport", "44"});
  refused([](Config& c) { c.remote_transport = GSNCCL_TRANSPORT_DIRECT; },
          {"remote_transport", "1"});
  refused([](Config& c) { c.may_block = 2; }, {"may_block", "2"});
  refused([](Config& c) { c.timeout = -3; }, {"timeout", "-3"});
  refused([](Config& c) { c.timeout = std::numeric_limits<double>::quiet_NaN(); },
          {"timeout", "nan"});
  if (rank.ranks > 1)
    refused([](Config& c) { c.transport = GSNCCL_TRANSPORT_AUTO; }, {"transport"});
}

RANK_TEST("a device that does not exist is refused", "[config]") {
  gsnccl_comm_config config = rank.config();
  if (rank.is_last()) config.device = 99;
  const int status = query(rank.comm).device >= 0 ? GSNCCL_ERROR_ARGUMENT : GSNCCL_ERROR_CUDA;
  expect_error(Comm(rank).create(&config), status, {"device", "99"});
}

RANK_TEST("variables are read without regard to case and blanks", "[config]") {
  const Variable transport(rank, "GSNCCL_TRANSPORT", " HoSt\t");
  const Variable timeout(rank, "GSNCCL_TIMEOUT", " 2.5e1 ");
  Comm comm(rank);
  ok(comm.create(nullptr));
  expect_host_only(rank, comm);
  EXPECT(!mentions(query(comm.get()).host_only_reason, "driver"));
}

RANK_TEST("a misspelt variable is refused, unless the config overrules it", "[config]") {
  const auto refused = [&](const char* name, const char* value) {
    const Variable variable(rank, name, value);
    expect_refused(rank, nullptr, {name, value});
    const Comm overruled(rank, host_only(rank));
  };
  for (const char* value : {"ncll", "hosts"}) refused("GSNCCL_TRANSPORT", value);
  for (const char* value : {"soon", "10s", "-4", "nan"}) refused("GSNCCL_TIMEOUT", value);
}

RANK_TEST("a misspelt variable for the ways between hosts is refused", "[config]") {
  for (const auto& [name, value] : {std::pair{"GSNCCL_REMOTE_TRANSPORT", "direct"},
                                    {"GSNCCL_MAY_BLOCK", "2"},
                                    {"GSNCCL_GPU_AWARE_MPI", "maybe"}}) {
    const Variable variable(rank, name, value);
    expect_refused(rank, nullptr, {name, value});
  }
  const Variable remote(rank, "GSNCCL_REMOTE_TRANSPORT", " Relay-Device\r");
  const Variable may_block(rank, "GSNCCL_MAY_BLOCK", " 1 ");
  const Comm comm(rank, host_only(rank));
}

RANK_TEST("a host-only plan builds nothing on the device", "[config][quick]") {
  gsnccl_plan_config config = default_plan_config();
  config.host_only = 1;
  const Comm comm(rank, rank.config());
  const Pattern pattern = shared_and_local(rank.ranks, 3);
  const Ids& ids = pattern.parts[rank.index].ids;
  gsnccl_plan* made = nullptr;
  ok(gsnccl_init_ids(comm.get(), std::ssize(ids), ids.data(), &config, &made));
  const Plan plan(rank, pattern, made);
  Exchange(plan, {.device = false}).apply_and_check();
  EXPECT_THAT(plan.info().device_table_bytes + plan.info().device_buffer_bytes, ==, 0);
  EXPECT(query(comm.get()).pool_bytes == 0 && query(comm.get()).uses_nccl == 0);
  for (const gsnccl_peer_info& peer : plan.peers()) EXPECT(peer.transport == GSNCCL_TRANSPORT_HOST);
  if (on_device()) expect_error(Exchange(plan).apply(), GSNCCL_ERROR_ARGUMENT, {"host_only"});

  // Its peers are no strangers to the next plan, but their GPUs are.
  const Plan usual(rank, comm.get(), pattern);
  Exchange(usual).apply_and_check();
}

RANK_TEST("a communicator with a live plan is busy", "[config]") {
  const Comm comm(rank, host_only(rank));
  const Plan plan(rank, comm.get(), ring(rank.ranks, 2));
  expect_error(gsnccl_comm_free(comm.get()), GSNCCL_ERROR_BUSY, {"plan"});
  Exchange(plan, {.device = false}).apply_and_check();
}

}  // namespace
}  // namespace test
