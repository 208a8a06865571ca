// One rank makes another call than its peers, or leaves one out. The deadline is long here: a slip
// must end as a mismatch, and never as a timeout or a wrong value.
#include <deque>

#include "support/doomed.hpp"
#include "support/rank_test.hpp"

namespace test {
namespace {

constexpr int kMismatch = GSNCCL_ERROR_MISMATCH;

struct Slipping : Doomed {
  explicit Slipping(Rank& rank) : Doomed(rank, rank.config().timeout) {}
};

// Rank 0 owns one value, and the last rank has a ghost of it. So nothing comes back.
class OneWay {
 public:
  OneWay(Rank& rank, gsnccl_comm* comm)
      : plan(rank, Pattern::without_messages(rank.ranks, 1), make(rank, comm)) {}

  // Copies `step` to the ghost, unless the op is another.
  int copy_step(const Doomed& doomed, double step, int op = GSNCCL_COPY) {
    cudaStream_t stream = plan.rank().stream;
    value = plan.rank().index == 0 ? step : -1;
    const gsnccl_field field{.data = buffer_.data(), .count = 1, .type = GSNCCL_F64};
    copy(buffer_.data(), &value, sizeof value, stream);
    const int status = doomed.outcome(gsnccl_apply(plan.get(), &field, 1, op, stream), plan);
    synchronize(stream);
    copy(&value, buffer_.data(), sizeof value, stream);
    synchronize(stream);
    return status;
  }

  Plan plan;
  double value = 0;

 private:
  static gsnccl_plan* make(const Rank& rank, gsnccl_comm* comm) {
    const int32_t owner = rank.is_last() ? 0 : rank.index;
    const int64_t id = owner;
    gsnccl_plan* made = nullptr;
    ok(gsnccl_init_ghosts(comm, 1, &id, &owner, nullptr, &made));
    return made;
  }

  Buffer buffer_{sizeof(double)};
};

bool takes_part(const Rank& rank) { return rank.index == 0 || rank.is_last(); }

RANK_TEST("the receiver of a one-way plan turns one step round", "[.slips][peers]") {
  Slipping doomed(rank);
  OneWay ghost(rank, doomed.comm.get());
  ok(ghost.copy_step(doomed, 1));
  rank.barrier();
  if (!takes_part(rank)) return;
  const int op = GSNCCL_COPY | (rank.is_last() ? GSNCCL_TRANSPOSE : 0);
  EXPECT_THAT(ghost.copy_step(doomed, 2, op), ==, kMismatch);
  EXPECT_THAT(ghost.copy_step(doomed, 3), ==, kMismatch);
  EXPECT(ghost.value != 2);
}

RANK_TEST("the receiver of a one-way plan skips a step", "[.slips][peers]") {
  Slipping doomed(rank);
  OneWay ghost(rank, doomed.comm.get());
  Exchange other(doomed.plan);
  int status = GSNCCL_SUCCESS;
  for (int step = 1; step <= 5 && status == GSNCCL_SUCCESS; ++step) {
    // A send does not wait, so only the count of exchanges can tell that it comes too early.
    status = other.send(0);
    if (status == GSNCCL_SUCCESS && !(rank.is_last() && step == 2)) {
      status = ghost.copy_step(doomed, step);
      if (status == GSNCCL_SUCCESS && rank.is_last()) EXPECT(ghost.value == step);
    }
    if (status == GSNCCL_SUCCESS) status = doomed.outcome(other.wait(0), doomed.plan, 0);
  }
  EXPECT_THAT(status, ==, kMismatch);
}

// Between equal calls a skip looks like a slow rank, until one of the two does something else.
void skip_last_step(Rank& rank, const std::function<void(Doomed&, OneWay&)>& instead) {
  {
    Slipping doomed(rank);
    OneWay ghost(rank, doomed.comm.get());
    ok(ghost.copy_step(doomed, 1));
    if (rank.index == 0) {
      EXPECT_THAT(ghost.copy_step(doomed, 2), ==, kMismatch);
      doomed.expect_failed(kMismatch, {"rank " + std::to_string(rank.ranks - 1), "skipped"});
    } else {
      instead(doomed, ghost);
    }
  }
  // No message of that communicator may reach the next.
  Slipping next(rank);
  OneWay ghost(rank, next.comm.get());
  ok(ghost.copy_step(next, 7));
  EXPECT(!takes_part(rank) || ghost.value == 7);
  ghost.plan.free();
  ok(next.free());
}

RANK_TEST("a rank skips the last exchange, and frees the communicator", "[.slips][peers]") {
  skip_last_step(rank, [](Doomed& doomed, OneWay& ghost) {
    // Its call is refused, which for its peer is the same.
    expect_error(gsnccl_apply(ghost.plan.get(), nullptr, 1, GSNCCL_COPY, nullptr),
                 GSNCCL_ERROR_ARGUMENT, {"fields"});
    ghost.plan.free();
    EXPECT_THAT(doomed.free(), ==, kMismatch);
  });
}

RANK_TEST("a rank skips an exchange, and makes the next plan", "[.slips][peers]") {
  Slipping doomed(rank);
  const Exchange exchange(doomed.plan);
  if (!rank.is_last()) std::ignore = exchange.apply();
  doomed.plan.free();
  gsnccl_plan* next = nullptr;
  EXPECT_THAT(gsnccl_init_ids(doomed.comm.get(), 0, nullptr, nullptr, &next), ==, kMismatch);
  ok(doomed.free());
  rank.barrier();
}

RANK_TEST("a rank skips a host exchange after a capture", "[.slips][peers][graph]") {
  Slipping doomed(rank);
  const Exchange captured(doomed.plan);
  const Exchange on_host(doomed.plan, {.device = false});
  std::ignore = Graph(rank.stream, [&] { ok(captured.apply()); });
  EXPECT_THAT(rank.is_last() ? doomed.free() : on_host.apply(), ==, kMismatch);
}

RANK_TEST("a rank frees the communicator while the others make a plan", "[.slips][peers]") {
  Slipping doomed(rank);
  gsnccl_plan* next = nullptr;
  const int status = rank.is_last()
                         ? doomed.free()
                         : gsnccl_init_ids(doomed.comm.get(), 0, nullptr, nullptr, &next);
  EXPECT_THAT(status, ==, kMismatch);
  rank.barrier();
}

// Each rank starts its own call, and then only waits on its stream.
void expect_mismatch(Doomed& doomed, const Plan& plan, const Call& call, int tag) {
  Exchange exchange(plan, call);
  plan.rank().barrier();
  doomed.expect_failure(exchange, [&] {
    const int status = tag == GSNCCL_TAG_APPLY ? exchange.apply() : send_and_wait(exchange, tag);
    // Between hosts only messages tell, and without a thread those move only inside a call.
    if (options().transport == "apart" && options().relay != "thread")
      std::ignore = doomed.outcome(status, plan, tag);
    return status;
  });
  doomed.expect_failed(kMismatch);
  doomed.expect_cause(kMismatch);
}

// The last rank starts `odd` on `odd_tag`, and the others `usual` on `tag`.
void disagree(Rank& rank, const Call& usual, const Call& odd, int tag = GSNCCL_TAG_APPLY,
              int odd_tag = GSNCCL_TAG_APPLY, bool other_plan = false) {
  Slipping doomed(rank);
  const Plan twin(rank, doomed.comm.get(), doomed.plan.pattern());
  if (!rank.is_last()) return expect_mismatch(doomed, doomed.plan, usual, tag);
  expect_mismatch(doomed, other_plan ? twin : doomed.plan, odd, odd_tag);
}

Call floats_and_integers(int op = GSNCCL_ADD) {
  return {op, {{GSNCCL_F64}, {GSNCCL_I32}, {GSNCCL_F32}}};
}

RANK_TEST("ranks disagree on the types", "[.slips][peers]") {
  disagree(rank, floats_and_integers(), {GSNCCL_ADD, {{GSNCCL_I64}, {GSNCCL_F32}, {GSNCCL_F32}}});
}

RANK_TEST("ranks disagree on the operation or the direction", "[.slips][peers]") {
  disagree(rank, floats_and_integers(), floats_and_integers(GSNCCL_MAX));
  disagree(rank, floats_and_integers(), floats_and_integers(GSNCCL_ADD | GSNCCL_TRANSPOSE));
}

RANK_TEST("ranks disagree in messages of any size", "[.slips][peers]") {
  for (const int shared : {3'000, 40'000}) {
    Slipping doomed(rank);
    const Plan plan(rank, doomed.comm.get(), shared_and_local(rank.ranks, shared));
    const Call call = floats_and_integers(rank.is_last() ? GSNCCL_MAX : GSNCCL_ADD);
    expect_mismatch(doomed, plan, call, GSNCCL_TAG_APPLY);
  }
}

RANK_TEST("ranks disagree on the components", "[.slips][peers]") {
  disagree(rank, floats_and_integers(), {GSNCCL_ADD, {{GSNCCL_F64, 3}}});
  // Only the second needs more room than a plan starts with.
  disagree(rank, {GSNCCL_ADD, {{GSNCCL_F64, 3}}}, {GSNCCL_ADD, {{GSNCCL_F64, 4}}});
}

RANK_TEST("ranks disagree on the tag, the calls or the plan", "[.slips][peers]") {
  disagree(rank, floats_and_integers(), floats_and_integers(), 0, 1);
  disagree(rank, floats_and_integers(), floats_and_integers(), GSNCCL_TAG_APPLY, 0);
  disagree(rank, floats_and_integers(), floats_and_integers(), 0, 0, true);
}

RANK_TEST("one rank's field is in host memory", "[.slips][peers][gpu]") {
  disagree(rank, {}, {.device = false});
}

RANK_TEST("two fields are crossed between host and device memory", "[.slips][peers][gpu]") {
  Slipping doomed(rank);
  Exchange first(doomed.plan, {.device = rank.is_last()});
  Exchange second(doomed.plan, {.device = !rank.is_last()});
  ok(gsnccl_reserve(doomed.plan.get(), 8, 0));
  // The two device exchanges meet each other, on one tag and with one signature.
  Exchange& on_host = rank.is_last() ? second : first;
  Exchange& on_gpu = rank.is_last() ? first : second;
  int status = rank.is_last() ? GSNCCL_SUCCESS : on_host.send(1);
  if (status == GSNCCL_SUCCESS) status = on_gpu.apply();
  EXPECT_THAT(doomed.outcome(status, doomed.plan), ==, kMismatch);
  on_gpu.check_failed(status != GSNCCL_SUCCESS);
  rank.barrier();
}

RANK_TEST("ranks replay graphs that disagree", "[.slips][peers][graph][ipc]") {
  Slipping doomed(rank);
  const Plan twin(rank, doomed.comm.get(), doomed.plan.pattern());
  Exchange exchange(rank.is_last() ? twin : doomed.plan);
  const Graph graph(rank.stream, [&] { ok(exchange.apply()); });
  rank.barrier();
  doomed.expect_failure(exchange, [&] {
    graph.launch(rank.stream);
    return GSNCCL_SUCCESS;
  });
  doomed.expect_failed(kMismatch);
  rank.barrier();
}

RANK_TEST("a graph is launched that holds a send without its wait", "[.slips][peers][graph][ipc]") {
  Slipping doomed(rank);
  const Exchange exchange(doomed.plan);
  const Graph graph(rank.stream, [&] { ok(exchange.send(0)); });
  graph.launch(rank.stream);
  synchronize(rank.stream);
  rank.barrier();
  const int status = doomed.outcome(send_and_wait(exchange, 0), doomed.plan, 0);
  EXPECT(status == GSNCCL_ERROR_STATE || status == GSNCCL_ERROR_ABORTED);
  EXPECT(rank.any(status == GSNCCL_ERROR_STATE));
}

RANK_TEST("ranks name different operations at the wait", "[.slips][peers]") {
  for (const bool goes_on : {true, false}) {
    Slipping doomed(rank);
    Plan plan(rank, doomed.comm.get(), ring(rank.ranks, 5));
    const Exchange exchange(plan, {rank.is_last() ? GSNCCL_MAX : GSNCCL_ADD});
    const Exchange next(doomed.plan);
    ok(exchange.send_for_later(0));
    ok(doomed.outcome(exchange.wait(0), plan, 0));
    rank.barrier();
    plan.free();
    const int status = goes_on ? doomed.outcome(next.apply(), doomed.plan) : doomed.free();
    // A ring of over three has ranks that are no neighbours of the last.
    if (rank.ranks <= 3 || rank.is_last()) EXPECT_THAT(status, ==, kMismatch);
    rank.barrier();
  }
}

RANK_TEST("the free returns a failure that no call has returned", "[.slips][peers][gpu]") {
  Slipping doomed(rank);
  const Exchange exchange(doomed.plan, {rank.is_last() ? GSNCCL_MAX : GSNCCL_ADD, {{GSNCCL_I32}}});
  rank.barrier();
  const int status = exchange.apply();
  synchronize(rank.stream);
  EXPECT_THAT(doomed.free(), ==, status == GSNCCL_SUCCESS ? kMismatch : GSNCCL_SUCCESS);
  doomed.expect_failed(kMismatch);
  rank.barrier();
}

// ---- Random programs ----

enum Slip : uint8_t {
  kSkip,
  kRepeat,
  kDirection,
  kOperation,
  kWidth,
  kTag,
  kPlan,
  kMemory,
  kSlips
};

struct Step {
  size_t plan;
  Call call;
  int tag;
};

// No two have one width, so a skip or a repeat always shows at the next step.
std::vector<Step> random_program(Random& random, size_t plans) {
  Indices widths = range(1, 6);
  random.shuffle(widths);
  std::vector<Step> steps;
  for (const int width : widths) {
    const int op = kOperations[random.below(4)] | (random.one_in(3) ? GSNCCL_TRANSPOSE : 0);
    const Shape shape{random.one_in(2) ? GSNCCL_F64 : GSNCCL_I32, width};
    const bool device = on_device() && !random.one_in(4);
    steps.push_back({static_cast<size_t>(random.below(static_cast<int>(plans))),
                     {op, {shape}, Values::kOrdinary, device},
                     random.below(3) - 1});
  }
  return steps;
}

Step slipped(Step step, Slip slip, size_t plans) {
  const int op = operation_of(step.call.op);
  if (slip == kDirection) step.call.op ^= GSNCCL_TRANSPOSE;
  if (slip == kOperation) step.call.op += op == GSNCCL_ADD ? 1 : -1;
  if (slip == kWidth) ++step.call.shapes[0].components;
  if (slip == kTag) step.tag = step.tag == 0 ? GSNCCL_TAG_APPLY : 0;
  if (slip == kPlan) step.plan = (step.plan + 1) % plans;
  if (slip == kMemory) step.call.device = !step.call.device;
  return step;
}

void slip_once(Rank& rank, Slip slip) {
  Slipping doomed(rank);
  std::deque<Plan> plans;
  for (const auto make : {chain, ring, shared_and_local, chain}) {
    plans.emplace_back(rank, doomed.comm.get(), make(rank.ranks, 1 + rank.random.below(2000)));
  }
  std::vector<Step> steps = random_program(rank.random, plans.size());
  const int culprit = rank.random.below(rank.ranks);
  const size_t wrong = rank.random.below(std::ssize(steps));
  const bool slips = rank.index == culprit;
  if (slips) steps[wrong] = slipped(steps[wrong], slip, plans.size());
  std::deque<Exchange> exchanges;
  for (const Step& step : steps) exchanges.emplace_back(plans[step.plan], step.call);
  const auto run = [&](size_t s) {
    const int tag = steps[s].tag;
    const int status =
        tag == GSNCCL_TAG_APPLY ? exchanges[s].apply() : send_and_wait(exchanges[s], tag);
    return doomed.outcome(status, plans[steps[s].plan], tag);
  };

  rank.barrier();
  int status = GSNCCL_SUCCESS;
  for (size_t s = 0; s < steps.size() && status == GSNCCL_SUCCESS; ++s) {
    const bool is_slip = slips && s == wrong;
    if (is_slip && slip == kSkip) continue;
    status = run(s);
    if (status == GSNCCL_SUCCESS) exchanges[s].check();
    if (is_slip && slip == kRepeat && status == GSNCCL_SUCCESS) status = run(s);
    if (is_slip) EXPECT_THAT(status, ==, kMismatch);
  }
  plans.clear();
  const int freed = doomed.free();
  if (status == GSNCCL_SUCCESS) status = freed;
  // A rank that is no neighbour of the culprit may have finished before any failed.
  if (slips || status != GSNCCL_SUCCESS) doomed.expect_failed(kMismatch);
  rank.barrier();
}

RANK_TEST("a random program with one slip on one rank", "[.slips][peers]") {
  for (int number = 0; number < options().cases; ++number) {
    const auto slip = static_cast<Slip>(number % (on_device() ? kSlips : kMemory));
    const Note note("case " + std::to_string(number) + ", slip " + std::to_string(slip));
    slip_once(rank, slip);
  }
}

}  // namespace
}  // namespace test
