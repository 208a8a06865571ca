// Plans from per-peer lists.
#include "support/exchange.hpp"
#include "support/rank_test.hpp"

namespace test {
namespace {

// Literal results keep the reference fold honest, too.
RANK_TEST("lists give the results worked out by hand", "[lists][quick]") {
  using Doubles = std::vector<double>;
  Pattern pattern = Pattern::without_messages(rank.ranks, 3);
  for (int from = 0; from < rank.ranks; ++from) {
    pattern.connect(from, {0, 1}, (from + 1) % rank.ranks, {2, 0});
  }
  const Plan plan(rank, pattern);
  const double own = 10 * rank.index;
  const double left = 10 * ((rank.index + rank.ranks - 1) % rank.ranks);
  const double right = 10 * ((rank.index + 1) % rank.ranks);
  const Doubles input{own + 1, own + 2, own + 3};
  EXPECT((applied(plan, GSNCCL_COPY, input) == Doubles{left + 2, own + 2, left + 1}));
  EXPECT((applied(plan, GSNCCL_ADD, input) == Doubles{own + left + 3, own + 2, own + left + 4}));
  EXPECT((applied(plan, GSNCCL_ADD | GSNCCL_TRANSPOSE, input) ==
          Doubles{own + right + 4, own + right + 3, own + 3}));
}

RANK_TEST("a periodic ring", "[lists][quick]") { exercise(rank, ring(rank.ranks, 37)); }

RANK_TEST("one-way peers", "[lists][quick]") { exercise(rank, chain(rank.ranks, 41)); }

RANK_TEST("each rank sends its copy to all the others", "[lists][quick]") {
  exercise(rank, all_to_all(rank.ranks, 19));
}

RANK_TEST("a rank's messages to itself are read before any is written", "[lists][quick]") {
  // Long enough to span many blocks of a kernel.
  constexpr int kCount = 5000;
  Pattern pattern = Pattern::without_messages(rank.ranks, kCount);
  for (int self = 0; self < rank.ranks; ++self) {
    pattern.connect(self, range(0, kCount - 2), self, range(1, kCount - 2));
    pattern.connect(self, {kCount - 2}, self, {0});
    pattern.connect(self, {1}, (self + 1) % rank.ranks, {kCount - 1});
  }
  exercise(rank, pattern);
}

RANK_TEST("entries that are sent are replaced by what arrives", "[lists]") {
  Pattern pattern = Pattern::without_messages(rank.ranks, 3001);
  for (int from = 0; from < rank.ranks; ++from) {
    Indices into = range(0, 3001);
    rank.random.shuffle(into);
    pattern.connect(from, range(0, 3001), (from + 1) % rank.ranks, into);
  }
  exercise(rank, pattern);
}

RANK_TEST("peers that are empty, listed twice, or split differently", "[lists][quick]") {
  Pattern pattern = Pattern::without_messages(rank.ranks, 12);
  for (int from = 0; from < rank.ranks; ++from) {
    const int to = (from + 1) % rank.ranks;
    const int unanswered = (from + 2) % rank.ranks;
    pattern.parts[from].send = {{to, {3, 1}}, {unanswered, {}}, {to, {0, 2, 4}}};
    pattern.parts[to].recv = {{to, {}}, {from, {11, 7, 9, 8}}, {from, {}}, {from, {6}}};
  }
  exercise(rank, pattern);
}

RANK_TEST("an entry that receives many values, from one peer and from several", "[lists][quick]") {
  Pattern pattern = Pattern::without_messages(rank.ranks, 5000);
  for (int to = 0; to < rank.ranks; ++to) {
    for (int from = rank.ranks - 1; from >= 0; --from) {
      int entry = 0;
      // With the entry's own value, these lengths straddle a run of 64 and of 64 runs.
      for (const int length : {1, 2, 63, 64, 65, to == 0 ? 4097 : 3}) {
        Indices sources = range(7, length);
        rank.random.shuffle(sources);
        pattern.connect(from, sources, to, Indices(length, entry++));
      }
    }
  }
  exercise(rank, pattern);
}

// Entries of one kind receive as many values as each other from each rank, this one included.
RANK_TEST("many entries that receive alike", "[lists][quick]") {
  constexpr int kReceivers = 600, kSenders = 50;
  Random& random = rank.random;
  // Far apart, receivers share the bits of the sieve. Overlapping, some of them are sent too.
  for (const auto [apart, overlap] : {std::pair(1, 0), {1, 5}, {7, 0}, {7, 20}, {192, 0}}) {
    Pattern pattern = Pattern::without_messages(rank.ranks, kReceivers * apart + kSenders);
    for (int to = 0; to < rank.ranks; ++to) {
      for (int from = 0; from < rank.ranks; ++from) {
        const std::array values{random.below(4), random.below(3), from == to ? 2 : 0,
                                from == 0 ? 63 : 0, from == 0 ? 64 : 0};
        Indices sources, destinations;
        for (int k = 0; k < kReceivers; ++k) {
          const int kind = k < 40 ? 3 + k % 2 : k % 3;
          destinations.insert(destinations.end(), values[kind], k * apart);
        }
        random.shuffle(destinations);
        while (sources.size() < destinations.size())
          sources.push_back(kReceivers * apart - overlap + random.below(kSenders));
        pattern.connect(from, sources, to, destinations);
      }
    }
    exercise(rank, pattern);
  }
}

RANK_TEST("indices that count from 1", "[lists][quick]") {
  Pattern pattern = ring(rank.ranks, 3);
  pattern.index_base = 1;
  exercise(rank, pattern);
}

RANK_TEST("null lists are empty, with or without entries", "[lists][quick]") {
  for (const int count : {0, 4}) {
    gsnccl_plan* made = nullptr;
    ok(gsnccl_init(rank.comm, count, nullptr, nullptr, nullptr, &made));
    const Plan plan(rank, Pattern::without_messages(rank.ranks, count), made);
    Exchange exchange(plan, {GSNCCL_ADD, {{GSNCCL_F64, 1, Layout::kExact}}});
    exchange.apply_and_check();
    exchange.split_and_check(0);
  }
}

RANK_TEST("a rank without peers may skip exchanges", "[lists][quick][peers]") {
  Pattern pattern = ring(rank.ranks - 1, 9);
  pattern.parts.emplace_back();
  const Plan partial(rank, pattern);
  const Plan whole(rank, ring(rank.ranks, 9));
  // The second needs more room than a plan starts with, and so does its tag.
  Exchange small(partial);
  Exchange large(partial, {GSNCCL_ADD, {{GSNCCL_F64, 9}}});
  if (!rank.is_last()) {
    small.apply_and_check();
    large.split_and_check(7);
  }
  Exchange(whole, {GSNCCL_ADD, {{GSNCCL_F64, 9}}}).split_and_check(7);
}

RANK_TEST("the operation may be named at the wait", "[lists][quick]") {
  const Plan plan(rank, ring(rank.ranks, 11));
  for (const int direction : plan.pattern().directions()) {
    for (const int operation : kOperations) {
      Exchange exchange(plan, {operation | direction});
      ok(exchange.send_for_later(0));
      // The wait need not repeat the direction.
      const int named = operation == GSNCCL_ADD ? operation : operation | direction;
      ok(gsnccl_nbwait(plan.get(), named, 0, rank.stream));
      exchange.check();
    }
  }
}

RANK_TEST("only some ranks leave the operation for the wait", "[lists]") {
  const Plan plan(rank, ring(rank.ranks, 11));
  Exchange exchange(plan, {GSNCCL_MAX});
  ok(rank.is_last() ? exchange.send_for_later(0) : exchange.send(0));
  ok(exchange.wait(0));
  exchange.check();
  exchange.refill();
  exchange.apply_and_check();
}

RANK_TEST("a copy with two sources on one rank is refused on all", "[lists][quick]") {
  Pattern pattern = ring(rank.ranks, 2);
  pattern.connect(0, {4, 5}, rank.ranks - 1, {2, 2});
  const Plan plan(rank, pattern);
  Exchange copying(plan, {GSNCCL_COPY});
  expect_error(copying.send(0), GSNCCL_ERROR_ARGUMENT, {"COPY"});
  copying.check_unchanged();

  Exchange adding(plan);
  ok(adding.send_for_later(0));
  expect_error(copying.wait(0), GSNCCL_ERROR_ARGUMENT, {"COPY"});
  ok(adding.wait(0));
  adding.check();
}

RANK_TEST("long messages", "[lists]") {
  const Plan plan(rank, ring(rank.ranks, 50'001));
  Exchange(plan).apply_and_check();
  Exchange(plan, {GSNCCL_COPY, {{GSNCCL_F32}}}).split_and_check(0);
}

}  // namespace
}  // namespace test
