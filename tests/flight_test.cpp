// Exchanges between their send and their wait.
#include <deque>

#include "support/exchange.hpp"
#include "support/rank_test.hpp"

namespace test {
namespace {

RANK_TEST("the send writes to no field", "[flight][quick]") {
  for (const Pattern& pattern : {ring(rank.ranks, 17), shared_and_local(rank.ranks, 17)}) {
    const Plan plan(rank, pattern);
    Exchange exchange(plan);
    ok(exchange.send(0));
    // Gives the messages every chance to arrive.
    synchronize(rank.stream);
    rank.barrier();
    exchange.check_unchanged();
    ok(exchange.wait(0));
    exchange.check();
  }
}

void rewrite_in_flight(const Plan& plan, int op) {
  Exchange exchange(plan, {op, {{GSNCCL_F64, 2}}});
  ok(exchange.send(0));
  exchange.rewrite(plan.rank().stream);
  ok(exchange.wait(0));
  exchange.check();
}

RANK_TEST("the caller writes a list plan's entries before the wait", "[flight][quick]") {
  Pattern pattern = ring(rank.ranks, 40);
  for (int self = 0; self < rank.ranks; ++self) {
    // From entries that also go to a peer, and from ones that do not.
    pattern.connect(self, range(75, 10), self, range(100, 10));
  }
  const Plan plan(rank, pattern);
  for (const int op : std::vector<int>{GSNCCL_COPY, GSNCCL_ADD, GSNCCL_ADD | GSNCCL_TRANSPOSE}) {
    rewrite_in_flight(plan, op);
  }
}

RANK_TEST("the caller writes an id plan's entries before the wait", "[flight][quick]") {
  Pattern pattern = shared_and_local(rank.ranks, 40);
  for (Part& part : pattern.parts) {
    for (int entry = 0; entry < 40; entry += 3) part.ids.push_back(-part.ids[entry]);
    for (int64_t& id : part.ids) id = rank.random.one_in(4) ? -id : id;
    part.count = static_cast<int>(part.ids.size());
  }
  const Plan plan(rank, pattern);
  for (const int direction : pattern.directions()) rewrite_in_flight(plan, GSNCCL_ADD | direction);
}

RANK_TEST("the descriptors are copied by the send", "[flight]") {
  const Plan plan(rank, shared_and_local(rank.ranks, 5));
  Exchange exchange(plan);
  gsnccl_field field = exchange.fields()[0];
  ok(gsnccl_nbsend(plan.get(), &field, 1, GSNCCL_ADD, 0, nullptr, rank.stream));
  field = {};
  ok(exchange.wait(0));
  exchange.check();
}

RANK_TEST("a receive may come before the send, after it, or never", "[flight][quick]") {
  const Plan plan(rank, ring(rank.ranks, 5));
  Exchange exchange(plan);
  for (int round = 0; round < 3; ++round) {
    const int place = (round + rank.index) % 3;
    exchange.refill();
    if (place == 0) ok(gsnccl_nbrecv(plan.get(), 0));
    ok(exchange.send(0));
    if (place == 1) ok(gsnccl_nbrecv(plan.get(), 0));
    ok(exchange.wait(0));
    exchange.check();
  }
}

RANK_TEST("polling brings an exchange to its end", "[flight]") {
  const Plan plan(rank, ring(rank.ranks, 3000));
  const auto finishes = [&](int tag) {
    return eventually([&] {
      int done = 0;
      ok(gsnccl_test(plan.get(), tag, rank.stream, &done));
      return done == 1;
    });
  };
  Exchange exchange(plan);
  ok(exchange.send(0));
  EXPECT(finishes(0));
  ok(exchange.wait(0));
  EXPECT(finishes(0));
  exchange.check();
  exchange.refill();
  ok(exchange.apply());
  EXPECT(finishes(GSNCCL_TAG_APPLY));
  exchange.check();
}

RANK_TEST("polling says so while a peer has not sent", "[flight][peers]") {
  const Plan plan(rank, all_to_all(rank.ranks, 3));
  Exchange exchange(plan, {.device = false});
  if (!rank.is_last()) {
    int done = 1;
    ok(exchange.send(0));
    ok(gsnccl_test(plan.get(), 0, nullptr, &done));
    EXPECT_THAT(done, ==, 0);
  }
  rank.barrier();
  if (rank.is_last()) ok(exchange.send(0));
  ok(exchange.wait(0));
  exchange.check();
}

RANK_TEST("many plans and tags are waited for in an order of each rank's own", "[flight][quick]") {
  const Plan lists(rank, ring(rank.ranks, 700));
  const Plan one_way(rank, chain(rank.ranks, 9));
  const Plan ids(rank, shared_and_local(rank.ranks, 50));
  const std::vector<int> tags{0, 255, 1, GSNCCL_MAX_TAG};
  std::deque<Exchange> exchanges;
  for (const Plan* plan : {&lists, &one_way, &ids}) {
    for (const int tag : tags) {
      exchanges.emplace_back(*plan, Call{GSNCCL_ADD | (tag == 1 ? GSNCCL_TRANSPOSE : 0)});
    }
  }
  Exchange meanwhile(ids);
  Random own(hash(rank.random.next(), rank.index));
  Indices order = range(0, static_cast<int>(exchanges.size()));
  for (int round = 0; round < 2; ++round) {
    for (size_t e = 0; e < exchanges.size(); ++e) ok(exchanges[e].send(tags[e % tags.size()]));
    meanwhile.apply_and_check();
    meanwhile.refill();
    own.shuffle(order);
    for (const int e : order) {
      ok(exchanges[e].wait(tags[e % tags.size()]));
      exchanges[e].check();
      exchanges[e].refill();
    }
  }
}

// Queues all the exchanges before it checks any, while `slow` dawdles before each.
void run_unevenly(const Plan& plan, int slow, int op) {
  Rank& rank = plan.rank();
  std::deque<Exchange> exchanges;
  for (int round = 0; round < 8; ++round) exchanges.emplace_back(plan, Call{op});
  for (size_t round = 0; round < exchanges.size(); ++round) {
    if (rank.index == slow) delay(rank.stream, 2000);
    if (round < 4) {
      ok(exchanges[round].apply());
    } else {
      ok(exchanges[round].send(0));
      if (rank.index == slow) delay(rank.stream, 1000);
      ok(exchanges[round].wait(0));
    }
  }
  for (Exchange& exchange : exchanges) exchange.check();
}

RANK_TEST("a slow rank", "[flight][quick]") {
  run_unevenly(Plan(rank, shared_and_local(rank.ranks, 100)), rank.ranks / 2, GSNCCL_ADD);
}

RANK_TEST("a one-way sender runs ahead of its receiver", "[flight][quick][peers]") {
  const Plan plan(rank, chain(rank.ranks, 100));
  run_unevenly(plan, rank.ranks - 1, GSNCCL_COPY);
  run_unevenly(plan, 0, GSNCCL_ADD | GSNCCL_TRANSPOSE);
}

RANK_TEST("a one-way sender first receives in the round where the count wraps", "[flight][gpu]") {
  constexpr int kRoundsBeforeWrap = 256;
  const Plan plan(rank, chain(rank.ranks, 1'500));
  Exchange forward(plan), back(plan, {GSNCCL_ADD | GSNCCL_TRANSPOSE, {{GSNCCL_I32, 3}}});
  for (int round = 0; round < kRoundsBeforeWrap; ++round) ok(forward.apply());
  if (rank.index == 1) delay(rank.stream, 2'000);
  back.apply_and_check();
}

RANK_TEST("one tag changes its width and direction from exchange to exchange", "[flight]") {
  Pattern pattern = ring(rank.ranks, 6);
  pattern.connect(0, range(12, 5), rank.ranks - 1, range(7, 5));
  const Plan plan(rank, pattern);
  std::deque<Exchange> exchanges;
  for (const int components : {3, 1, 1, 3, 2, 7, 1, 7, 40, 1, 2, 40}) {
    const int direction = rank.random.one_in(3) ? GSNCCL_TRANSPOSE : 0;
    exchanges.emplace_back(plan, Call{GSNCCL_ADD | direction, {{GSNCCL_F32, components}}});
  }
  for (const Exchange& exchange : exchanges) ok(exchange.apply());
  for (Exchange& exchange : exchanges) exchange.check();
}

// Blocks that tire of waiting leave their rows to another, and later rows need those rows' results.
RANK_TEST("partial results are folded however late their values come", "[flight]") {
  constexpr int kWidth = 9000;
  Pattern pattern = Pattern::without_messages(rank.ranks, 4 * kWidth);
  for (int from = 0; from < rank.ranks; ++from) {
    Indices thrice;
    for (int k = 0; k < 3 * kWidth; ++k) thrice.push_back(3 * kWidth + k % kWidth);
    pattern.connect(from, range(0, 3 * kWidth), (from + 1) % rank.ranks, thrice);
  }
  const Plan plan(rank, pattern);
  Exchange exchange(plan, {GSNCCL_ADD, {{GSNCCL_F64, 2}}});
  for (int microseconds = 0; microseconds < 2000; microseconds += 125) {
    exchange.refill();
    rank.barrier();
    if (rank.is_last()) delay(rank.stream, microseconds);
    exchange.apply_and_check();
  }
}

// Ranks that share a GPU then receive in a launch of their own.
RANK_TEST("long messages arrive although a rank is late", "[flight][large][gpu]") {
  const Plan plan(rank, ring(rank.ranks, 50'000));
  Exchange exchange(plan, {GSNCCL_ADD, {{GSNCCL_F64, 9}}});
  if (rank.is_last()) delay(rank.stream, 3000);
  exchange.apply_and_check();
}

RANK_TEST("freeing a plan is local, and waits for its queued work", "[flight]") {
  std::deque<Plan> plans;
  for (int p = 0; p < 2; ++p) plans.emplace_back(rank, ring(rank.ranks, 50));
  Exchange first(plans[0]);
  Exchange second(plans[1]);
  if (rank.is_last()) delay(rank.stream, 5000);
  ok(first.apply());
  if (rank.index == 0) plans[0].free();
  second.apply_and_check();
  first.check();
}

}  // namespace
}  // namespace test
