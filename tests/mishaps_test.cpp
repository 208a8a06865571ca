// Right calls in awkward surroundings: other work on the GPU, broken captures, and odd memory.
#include <cfenv>
#include <cfloat>
#include <deque>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include "support/exchange.hpp"
#include "support/rank_test.hpp"

namespace test {
namespace {

// Every rank has one entry, and all have one id.
Pattern one_shared_entry(const Rank& rank) {
  return Pattern::of_ids(std::vector<Ids>(rank.ranks, {1}));
}

gsnccl_field one_double(void* data, int memory = GSNCCL_MEMORY_AUTO) {
  return {.data = data, .count = 1, .type = GSNCCL_F64, .memory = memory};
}

RANK_TEST("half an interleaved layout is refused", "[mishaps][quick]") {
  const Plan plan(rank, Pattern::of_ids(std::vector<Ids>(rank.ranks, {1, 2, 1, 2})));
  const Buffer room(64 * sizeof(double));
  for (const int64_t count : {4, 12}) {
    const gsnccl_field field{.data = room.data(),
                             .count = count,
                             .type = GSNCCL_F64,
                             .components = 3,
                             .entry_stride = 3};
    expect_error(gsnccl_apply(plan.get(), &field, 1, GSNCCL_ADD, rank.stream),
                 GSNCCL_ERROR_ARGUMENT, {"component_stride"});
  }
}

RANK_TEST("a scatter on a plan without ids names the call that serves", "[mishaps]") {
  const Plan plan(rank, ring(rank.ranks, 2));
  const Exchange exchange(plan);
  const gsnccl_field* field = exchange.fields().data();
  expect_error(gsnccl_scatter(plan.get(), field, field, 1, GSNCCL_COPY, rank.stream),
               GSNCCL_ERROR_ARGUMENT, {"gsnccl_apply"});
}

RANK_TEST("one rank's floating-point mode changes no bit", "[mishaps]") {
  Pattern pattern = Pattern::of_ids(std::vector<Ids>(rank.ranks, {1, 1, 2, 2}));
  const Plan plan(rank, pattern);
  std::array<double, 4> values{DBL_TRUE_MIN, DBL_TRUE_MIN, 1, 0x1p-60};
  const gsnccl_field field{.data = values.data(), .count = 4, .type = GSNCCL_F64};
  std::fenv_t usual;
  std::fegetenv(&usual);
  if (rank.is_last()) {
    std::fesetround(FE_UPWARD);
#if defined(__x86_64__)
    _mm_setcsr(_mm_getcsr() | 0x8040);  // as a library that was built with fast-math does
#endif
  }
  const int status = gsnccl_apply(plan.get(), &field, 1, GSNCCL_ADD, nullptr);
  const int rounding = std::fegetround();
  const volatile double tiny = DBL_TRUE_MIN;
  const volatile double twice = tiny + tiny;
  std::fesetenv(&usual);
  ok(status);
  EXPECT(values[0] == 2 * rank.ranks * DBL_TRUE_MIN && values[2] == rank.ranks);
  EXPECT(rounding == (rank.is_last() ? FE_UPWARD : FE_TONEAREST));
#if defined(__x86_64__)
  EXPECT((twice == 0) == rank.is_last());
#endif
}

// ---- Streams ----

// A pinned or managed double, which a slow stream has yet to set to 1.
class LateValue {
 public:
  explicit LateValue(bool managed) {
    cuda_ok(managed ? cudaMallocManaged(&value_, sizeof(double))
                    : cudaMallocHost(&value_, sizeof(double)));
    release_ = managed ? cudaFree : cudaFreeHost;
    const double one = 1;
    cuda_ok(cudaMemcpy(one_.data(), &one, sizeof one, cudaMemcpyDefault));
    cuda_ok(cudaDeviceSynchronize());
  }
  LateValue(const LateValue&) = delete;
  LateValue& operator=(const LateValue&) = delete;
  ~LateValue() { cuda_ok(release_(value_)); }

  gsnccl_field write_on(cudaStream_t stream) {
    value() = -1;
    delay(stream, 20'000);
    copy(value_, one_.data(), sizeof(double), stream);
    return one_double(value_, GSNCCL_MEMORY_HOST);
  }
  double& value() { return *static_cast<double*>(value_); }

 private:
  void* value_ = nullptr;
  cudaError_t (*release_)(void*);
  Buffer one_{sizeof(double)};
};

RANK_TEST("host memory that a GPU reaches is exchanged in stream order", "[mishaps][graph]") {
  gsnccl_comm_config host_only = rank.config();
  host_only.transport = GSNCCL_TRANSPORT_HOST;
  const Comm other(rank, host_only);
  const Stream producer;
  Event produced;
  for (gsnccl_comm* comm : {rank.comm, other.get()}) {
    const Plan plan(rank, comm, one_shared_entry(rank));
    LateValue late(comm != rank.comm);
    gsnccl_field field = late.write_on(rank.stream);
    ok(gsnccl_apply(plan.get(), &field, 1, GSNCCL_ADD, rank.stream));
    EXPECT(late.value() == rank.ranks);

    field = late.write_on(producer);
    ok(gsnccl_nbsend(plan.get(), &field, 1, GSNCCL_ADD, 0, produced.record(producer), rank.stream));
    ok(gsnccl_nbwait(plan.get(), GSNCCL_ADD, 0, rank.stream));
    EXPECT(late.value() == rank.ranks);

    const Graph graph(rank.stream, [&] {
      expect_error(gsnccl_apply(plan.get(), &field, 1, GSNCCL_ADD, rank.stream), GSNCCL_ERROR_STATE,
                   {"captured", "host memory"});
    });
    EXPECT(late.value() == rank.ranks);

    // The wait for one stream does not break the capture of another.
    const Graph unrelated(
        producer, [&] { ok(gsnccl_apply(plan.get(), &field, 1, GSNCCL_MAX, rank.stream)); });
  }
}

RANK_TEST("a refused call leaves gsnccl_test with the exchange before it", "[mishaps][graph]") {
  const Plan plan(rank, ring(rank.ranks, 5));
  Exchange exchange(plan);
  gsnccl_field bad = exchange.fields()[0];
  bad.count = 0;
  Gate gate;
  gate.close(rank.stream);
  ok(exchange.apply());
  expect_error(gsnccl_apply(plan.get(), &bad, 1, GSNCCL_ADD, rank.stream), GSNCCL_ERROR_ARGUMENT,
               {"count"});
  int done = 1;
  ok(gsnccl_test(plan.get(), GSNCCL_TAG_APPLY, rank.stream, &done));
  EXPECT(gate.open() && done == 0);
  exchange.check();
}

RANK_TEST("making and freeing wait for no other work on the GPU", "[mishaps][graph]") {
  const Stream foreign;
  const Buffer values(size_t{8} << 20);
  const gsnccl_field field{.data = values.data(), .count = 1 << 20, .type = GSNCCL_I64};
  const auto use = [&](gsnccl_comm* comm, const Pattern& pattern) {
    const Plan plan(rank, comm, pattern);
    ok(gsnccl_apply(plan.get(), &field, 1, GSNCCL_ADD, rank.stream));
  };
  cuda_ok(cudaMemsetAsync(values.data(), 0, values.size(), rank.stream));
  use(rank.comm, all_to_all(rank.ranks, 1));  // NCCL's own start-up does wait
  Gate gate;
  rank.barrier();
  gate.close(foreign);
  use(rank.comm, ring(rank.ranks, 30'000));
  use(rank.comm, Pattern::of_ids(std::vector<Ids>(rank.ranks, {0, 0})));
  if (query(rank.comm).uses_nccl == 0) use(Comm(rank, rank.config()).get(), ring(rank.ranks, 5));
  EXPECT(gate.open());
  synchronize(foreign);
}

RANK_TEST("freeing a plan without peers waits for its own work", "[mishaps][quick][gpu]") {
  std::vector<Ids> ids(rank.ranks);
  for (int other = 0; other < rank.ranks; ++other) ids[other] = {other + 1, other + 1};
  Plan plan(rank, Pattern::of_ids(ids));
  const Stream slow;
  Exchange exchange(plan);
  std::ignore = plan.reference(GSNCCL_ADD);
  delay(slow, 20'000);
  ok(exchange.apply(slow));
  plan.free();
  exchange.check();
}

RANK_TEST("the pool shrinks with the plans", "[mishaps][gpu][peers][large]") {
  double width = 2000;
  for (int cycle = 0; cycle < 100; ++cycle, width *= 1.04) {
    const Plan plan(rank, ring(rank.ranks, static_cast<int>(width)));
    EXPECT_THAT(query(rank.comm).pool_bytes, <=, 2 * plan.info().device_buffer_bytes + (8 << 20));
  }
  EXPECT_THAT(query(rank.comm).pool_bytes, <=, 8 << 20);
}

RANK_TEST("communicators that are used in one order may each have a stream",
          "[mishaps][graph][large]") {
  // More than the GPU has queues for streams, unless each is dear.
  const bool dear = options().transport != "direct" && options().transport != "auto";
  const size_t count = dear ? 2 : 12;
  std::deque<Comm> comms;
  std::deque<Plan> plans;
  std::deque<Exchange> exchanges;
  const std::deque<Stream> streams(count);
  while (comms.size() < count) {
    comms.emplace_back(rank, rank.config());
    exchanges.emplace_back(plans.emplace_back(rank, comms.back().get(), ring(rank.ranks, 50)));
  }
  for (size_t c = 0; c < count; ++c) {
    if (c % rank.ranks == static_cast<size_t>(rank.index)) delay(streams[c], 1000);
    ok(exchanges[c].send(0, streams[c]));
  }
  for (size_t c = 0; c < count; ++c) ok(exchanges[c].wait(0, streams[c]));
  for (const Stream& stream : streams) synchronize(stream);
  for (Exchange& exchange : exchanges) exchange.check();
}

// ---- Captures ----

RANK_TEST("a field is allocated inside a capture", "[mishaps][graph]") {
  const Plan plan(rank, one_shared_entry(rank));
  const Buffer kept(sizeof(double));
  for (const int memory : {GSNCCL_MEMORY_AUTO, GSNCCL_MEMORY_DEVICE}) {
    const Graph graph(rank.stream, [&] {
      void* data = nullptr;
      cuda_ok(cudaMallocAsync(&data, sizeof(double), rank.stream));
      const gsnccl_field field = one_double(data, memory);
      cuda_ok(cudaMemcpyAsync(data, kept.data(), sizeof(double), cudaMemcpyDeviceToDevice,
                              rank.stream));
      ok(gsnccl_apply(plan.get(), &field, 1, GSNCCL_ADD, rank.stream));
      cuda_ok(cudaMemcpyAsync(kept.data(), data, sizeof(double), cudaMemcpyDeviceToDevice,
                              rank.stream));
      cuda_ok(cudaFreeAsync(data, rank.stream));
    });
    double value = 1;
    copy(kept.data(), &value, sizeof value, rank.stream);
    graph.launch(rank.stream);
    graph.launch(rank.stream);
    copy(&value, kept.data(), sizeof value, rank.stream);
    synchronize(rank.stream);
    EXPECT(value == rank.ranks * rank.ranks);
  }
}

RANK_TEST("a capture breaks between a send and its wait", "[mishaps][graph]") {
  enum Ending : uint8_t { kInvalidated, kWaitRefused, kAbandoned, kFreed };
  const Comm comm(rank, rank.config());
  for (const Ending ending : {kInvalidated, kWaitRefused, kAbandoned, kFreed}) {
    const Plan plan(rank, comm.get(), shared_and_local(rank.ranks, 20));
    Exchange exchange(plan);
    cudaGraph_t graph = nullptr;
    cuda_ok(cudaStreamBeginCapture(rank.stream, cudaStreamCaptureModeGlobal));
    ok(exchange.send(0));
    expect_error(gsnccl_free(plan.get()), GSNCCL_ERROR_BUSY, {"in flight"});
    if (ending != kAbandoned) EXPECT(cudaStreamSynchronize(rank.stream) != cudaSuccess);
    if (ending == kWaitRefused) expect_error(exchange.wait(0), GSNCCL_ERROR_STATE, {"capture"});
    if (cudaStreamEndCapture(rank.stream, &graph) == cudaSuccess) cuda_ok(cudaGraphDestroy(graph));
    cudaGetLastError();
    if (ending != kFreed) exchange.split_and_check(0);
  }
}

RANK_TEST("one rank replays a graph where the others make plain calls", "[mishaps][graph][ipc]") {
  const Comm comm(rank, rank.config());
  const Plan plan(rank, comm.get(), ring(rank.ranks, 20));
  Exchange exchange(plan);
  Exchange on_host(plan, {.device = false});
  std::optional<Graph> graph;
  if (rank.is_last()) graph.emplace(rank.stream, [&] { ok(exchange.apply()); });
  for (int step = 0; step < 3; ++step) {
    // Long enough for the others to look into their wait.
    if (rank.is_last() && step == 1) pause_ms(700);
    graph ? graph->launch(rank.stream) : ok(exchange.apply());
    on_host.apply_and_check();
    exchange.check();
    exchange.refill();
    on_host.refill();
  }
}

RANK_TEST("ranks that share a process and a GPU are refused a capture",
          "[mishaps][mesh][gpu][peers]") {
  const Plan plan(rank, all_to_all(rank.ranks, 3));
  Exchange exchange(plan);
  rank.barrier();
  if (rank.index == 0 && rank.ranks > device_count()) {
    const Graph graph(rank.stream, [&] {
      expect_error(exchange.apply(), GSNCCL_ERROR_STATE, {"captured", "shares this process"});
    });
  }
  rank.barrier();
  exchange.apply_and_check();
}

}  // namespace
}  // namespace test
