// Random plans and calls. --rng-seed picks the cases, and --cases their number.
#include <deque>

#include "support/exchange.hpp"
#include "support/rank_test.hpp"

namespace test {
namespace {

Pattern random_pattern(Rank& rank) {
  const int most_entries = rank.random.one_in(10) ? 3000 : 1 + rank.random.below(100);
  return (rank.random.one_in(2) ? random_ids : random_lists)(rank.random, rank.ranks, most_entries);
}

// Layouts come from `own`, since they may differ between ranks.
Call random_call(Random& shared, Random& own, const Pattern& pattern) {
  const std::vector<int> directions = pattern.directions();
  const int direction = directions[shared.below(std::ssize(directions))];
  const bool copies = shared.one_in(2) && allows_copy(pattern, direction);
  Call call{(copies ? GSNCCL_COPY : kOperations[shared.below(4)]) | direction, {}};
  // Half of the calls keep to the usual types and operations, for which the device has its own
  // code.
  const bool usual = shared.one_in(2);
  if (!usual && shared.one_in(2)) call.op = kAllOperations[5 + shared.below(5)] | direction;
  if (shared.one_in(4)) call.values = shared.one_in(2) ? Values::kSpecial : Values::kMixedBytes;
  for (int fields = shared.one_in(2) ? 1 : 1 + shared.below(4); fields > 0; --fields) {
    Shape shape{kNumberTypes[shared.below(4)], shared.one_in(2) ? 1 : 1 + shared.below(5),
                static_cast<Layout>(own.below(kLayouts))};
    if (!usual) {
      do {
        shape.type = kAllTypes[shared.below(kAllTypes.size())];
      } while (!takes(shape.type, operation_of(call.op)));
    }
    if (replaces(call.op) && shared.one_in(3)) shape.type = GSNCCL_BYTES;
    if (shape.type == GSNCCL_BYTES) shape.raw_bytes = 1 + shared.below(replaces(call.op) ? 20 : 16);
    call.shapes.push_back(shape);
  }
  return call;
}

// Exchange number 0 is whole, and the others use their number less 1 as their tag.
void random_case(Rank& rank) {
  const Plan plan(rank, random_pattern(rank));
  Random own(hash(rank.random.next(), rank.index));
  std::deque<Exchange> exchanges;
  Indices order = range(0, 1 + rank.random.below(4));
  while (exchanges.size() < order.size()) {
    exchanges.emplace_back(plan, random_call(rank.random, own, plan.pattern()));
  }
  rank.random.shuffle(order);
  for (const int e : order) {
    if (own.one_in(8)) delay(rank.stream, own.below(300));
    const bool later = !plan.pattern().from_ids && own.one_in(3);
    if (e == 0) {
      ok(exchanges[e].apply());
    } else {
      ok(later ? exchanges[e].send_for_later(e - 1) : exchanges[e].send(e - 1));
    }
  }
  own.shuffle(order);
  for (const int e : order) {
    if (e > 0 && own.one_in(2)) exchanges[e].rewrite(rank.stream);
    if (e > 0) ok(exchanges[e].wait(e - 1));
    exchanges[e].check();
  }
}

RANK_TEST("random exchanges match the serial fold", "[property]") {
  for (int number = 0; number < options().cases; ++number) {
    const Note note("case " + std::to_string(number));
    random_case(rank);
  }
}

// Over all ranks. Small whole numbers keep every sum exact.
int64_t dot(const Rank& rank, const std::vector<double>& a, const std::vector<double>& b) {
  double own = 0;
  for (size_t i = 0; i < a.size(); ++i) own += a[i] * b[i];
  int64_t sum = 0;
  for (const int64_t part : rank.gather(static_cast<int64_t>(own))) sum += part;
  return sum;
}

RANK_TEST("the transposed add is the adjoint", "[property]") {
  for (int number = 0; number < options().cases; ++number) {
    const Note note("case " + std::to_string(number));
    const Plan plan(rank, random_pattern(rank));
    Random own(hash(rank.random.next(), rank.index));
    // The spare entry keeps an empty rank's buffer from being empty.
    std::vector<double> x(plan.count() + 1);
    std::vector<double> y(x.size());
    for (size_t i = 0; i < x.size(); ++i) {
      x[i] = own.below(201) - 100;
      y[i] = own.below(201) - 100;
    }
    // The transposed add leaves negative ids as they are, where the adjoint proper has zeros.
    const Ids& ids = plan.pattern().parts[rank.index].ids;
    for (size_t i = 0; i < ids.size(); ++i) x[i] = ids[i] < 0 ? 0 : x[i];
    const int64_t forward = dot(rank, applied(plan, GSNCCL_ADD, x), y);
    const int64_t backward = dot(rank, x, applied(plan, GSNCCL_ADD | GSNCCL_TRANSPOSE, y));
    EXPECT_THAT(forward, ==, backward);
  }
}

}  // namespace
}  // namespace test
