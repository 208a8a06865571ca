// Plans with `any_partition`: the same values, dealt out in many ways, against exact arithmetic.
#include <cfloat>
#include <map>
#include <numeric>

#include "support/doomed.hpp"
#include "support/rank_test.hpp"
#include "support/sums.hpp"

namespace test {
namespace {

// The values of each id, which is 1 + its index.
template <class T>
using Groups = std::vector<std::vector<T>>;

template <class T>
T random_float(Random& random, int exponents) {
  const double mantissa = 1 + std::ldexp(static_cast<double>(random.next() >> 12U), -52);
  const double value = std::ldexp(mantissa, random.below(2 * exponents + 1) - exponents);
  return static_cast<T>(random.one_in(2) ? value : -value);
}

int random_size(Random& random, int group) {
  return group == 0 ? 3000 + random.below(1000) : 1 + random.below(random.one_in(8) ? 130 : 8);
}

// Half the groups cancel, but for a few values.
template <class T>
Groups<T> hard_sums(Random& random) {
  Groups<T> groups(300);
  for (int g = 0; std::vector<T>& values : groups) {
    const int exponents = std::array{0, 20, sizeof(T) == 8 ? 500 : 60}[random.below(3)];
    const bool cancels = random.one_in(2);
    for (int left = random_size(random, g++); left > 0; --left) {
      const bool mirrors = cancels && values.size() % 2 == 1 && !random.one_in(20);
      values.push_back(mirrors ? -values.back() : random_float<T>(random, exponents));
    }
  }
  return groups;
}

// One rank's entries.
template <class T>
struct Hand {
  Ids ids;
  std::vector<T> values;
};

// To some of the ranks, in a random order. Some groups stay together, and some get an entry with a
// negative id, whose value must not count.
template <class T>
Hand<T> deal(Rank& rank, const Groups<T>& groups, bool with_negatives) {
  Random& random = rank.random;
  const int ranks = 1 + random.below(rank.ranks);
  std::vector<std::pair<int64_t, T>> own;
  for (int64_t id = 1; const std::vector<T>& values : groups) {
    const int home = random.one_in(2) ? random.below(ranks) : -1;
    for (const T& value : values) {
      if ((home >= 0 ? home : random.below(ranks)) == rank.index) own.emplace_back(id, value);
    }
    if (with_negatives && random.one_in(4) && random.below(rank.ranks) == rank.index)
      own.emplace_back(-id, values[0]);
    ++id;
  }
  Random(random.next() + rank.index).shuffle(own);
  Hand<T> hand;
  for (const auto& [id, value] : own) {
    hand.ids.push_back(id);
    hand.values.push_back(value);
  }
  return hand;
}

template <class T>
int64_t count_wrong(const Ids& ids, const std::vector<T>& found, const std::vector<T>& expected) {
  int64_t wrong = 0;
  for (size_t i = 0; i < ids.size(); ++i)
    wrong += same_bits(found[i], expected[std::abs(ids[i]) - 1]) ? 0 : 1;
  return wrong;
}

// Whole and split, and as a gather.
template <class T>
void check_deal(Rank& rank, const Groups<T>& groups, int op, const std::vector<T>& expected,
                Where where = Where::current()) {
  const Hand<T> hand = deal(rank, groups, rank.random.one_in(2));
  const OwnedPlan plan = plan_of_ids(rank.comm, hand.ids, true);
  const Array<T> values(rank, hand.values);
  const gsnccl_field field = values.field();
  if (rank.random.one_in(2)) {
    ok(gsnccl_apply(plan.get(), &field, 1, op, rank.stream));
  } else {
    ok(gsnccl_nbsend(plan.get(), &field, 1, op, 0, nullptr, rank.stream));
    ok(gsnccl_nbwait(plan.get(), op, 0, rank.stream));
  }
  expect_relation(count_wrong(hand.ids, values.get(), expected) == 0, "no wrong results",
                  count_wrong(hand.ids, values.get(), expected), 0, where);

  ok(gsnccl_assemble(plan.get()));
  values.set(hand.values);
  const Array<T> assembled(rank, hand.values);
  const gsnccl_field once = assembled.field();
  ok(gsnccl_gather(plan.get(), &field, &once, 1, op, rank.stream));
  ok(gsnccl_scatter(plan.get(), &once, &field, 1, GSNCCL_COPY, rank.stream));
  expect(count_wrong(hand.ids, values.get(), expected) == 0, "a gather gives the same", where);
}

template <class T>
std::vector<T> sums_of(const Groups<T>& groups) {
  std::vector<T> sums;
  for (const auto& values : groups) sums.push_back(exact_sum_as<T>({values.begin(), values.end()}));
  return sums;
}

template <class T>
void check_sums(Rank& rank) {
  const Groups<T> groups = hard_sums<T>(rank.random);
  std::vector<T> expected = sums_of(groups);
  for (int i = 0; i < 3; ++i) check_deal(rank, groups, GSNCCL_ADD, expected);
  for (size_t g = 0; g < groups.size(); ++g) expected[g] /= static_cast<T>(groups[g].size());
  check_deal(rank, groups, GSNCCL_AVERAGE, expected);
}

RANK_TEST("sums are exact, however their values are dealt out", "[partition][property][quick]") {
  for (int i = 0; i <= options().cases / 20; ++i) {
    check_sums<double>(rank);
    check_sums<float>(rank);
  }
}

template <class T>
void check_special_sums(Rank& rank) {
  using Limits = std::numeric_limits<T>;
  const T inf = Limits::infinity();
  const T nan = Limits::quiet_NaN();
  const T most = Limits::max();
  const T least = Limits::denorm_min();
  const T half = Limits::epsilon() / 2;
  const T zero = 0;
  const std::vector<std::pair<std::vector<T>, T>> cases{
      {{-zero, -zero, -zero}, -zero},
      {{-zero, zero, -zero}, zero},
      {{-1, 1, -zero}, zero},
      {{most, least, -most, -least}, zero},
      {{inf, 1, -most}, inf},
      {{-inf, most, most, most}, -inf},
      {{inf, -inf, 1}, nan},
      {{nan, 1, inf}, nan},
      {{most, most, -most}, most},
      {{most, most, -1}, inf},
      {{-most, -most, most, most, least, 2 * least}, 3 * least},
      {{1, half, zero}, 1},
      {{1, half, least}, 1 + 2 * half},
      {{-1, -half, -least}, -1 - 2 * half},
      {{1 + 2 * half, half, -least}, 1 + 2 * half},
      {{1 + 2 * half, half, least, -least}, 1 + 4 * half}};
  Groups<T> groups;
  std::vector<T> expected;
  for (const auto& [values, sum] : cases) {
    groups.push_back(values);
    expected.push_back(sum);
  }
  for (int i = 0; i < 4; ++i) check_deal(rank, groups, GSNCCL_ADD, expected);

  const OwnedPlan plan = plan_of_ids(rank.comm, Ids(6, 0), true);
  const Array<T> ones(rank, std::vector<T>(6, 1));
  for (const auto& [values, sum] : cases) {
    std::vector<T> own(6);
    for (size_t k = rank.index; k < values.size(); k += rank.ranks) own[k] = values[k];
    const double found = dot(rank, plan.get(), Array<T>(rank, own).field(), ones.field());
    if (sizeof(T) == 8) EXPECT(same_bits<double>(found, sum == 0 ? 0 : sum));
  }
}

RANK_TEST("infinities, NaN, zeros, overflow and ties follow the rules", "[partition][quick]") {
  check_special_sums<double>(rank);
  check_special_sums<float>(rank);
}

// What one rank gives, in host memory and in the groups' own order.
template <class T>
std::vector<T> folded_alone(const Groups<T>& groups, int op, gsnccl_field shape) {
  gsnccl_comm_config config;
  ok(gsnccl_comm_config_init(&config, sizeof config));
  config.transport = GSNCCL_TRANSPORT_HOST;
  gsnccl_comm* comm = nullptr;
  ok(gsnccl_comm_create_self(&config, &comm));
  Hand<T> all;
  for (size_t g = 0; g < groups.size(); ++g) {
    all.ids.insert(all.ids.end(), groups[g].size(), static_cast<int64_t>(g) + 1);
    all.values.insert(all.values.end(), groups[g].begin(), groups[g].end());
  }
  shape.data = all.values.data();
  shape.count = std::ssize(all.ids);
  ok(gsnccl_apply(plan_of_ids(comm, all.ids, true).get(), &shape, 1, op, nullptr));
  ok(gsnccl_comm_free(comm));
  std::vector<T> results(groups.size());
  for (size_t i = 0; i < all.ids.size(); ++i) results[all.ids[i] - 1] = all.values[i];
  return results;
}

RANK_TEST("products are accurate, and the same however they are dealt out", "[partition][quick]") {
  Groups<double> groups(200);
  std::vector<long double> products;
  for (int g = 0; std::vector<double>& values : groups) {
    long double& product = products.emplace_back(1);
    // In ascending order, the long ones would underflow.
    for (int left = random_size(rank.random, g++); left > 0; --left) {
      const double factor = std::abs(random_float<double>(rank.random, 0)) * 100;
      product *= values.emplace_back(std::abs(product) < 1 ? -factor : 1 / factor);
    }
  }
  const std::vector<double> expected = folded_alone(groups, GSNCCL_MUL, {.type = GSNCCL_F64});
  for (size_t g = 0; g < groups.size(); ++g)
    EXPECT(std::abs(expected[g] / products[g] - 1) < groups[g].size() * DBL_EPSILON);
  for (int i = 0; i < 3; ++i) check_deal(rank, groups, GSNCCL_MUL, expected);
}

// T is one entry's bytes.
template <class T, class Make>
void check_entries_of(Rank& rank, gsnccl_field shape, const Make& make) {
  Groups<T> groups(100);
  for (int g = 1; std::vector<T>& values : groups)
    std::generate_n(std::back_inserter(values), random_size(rank.random, g++), make);
  for (const int op : {GSNCCL_ADD, GSNCCL_MUL, GSNCCL_AVERAGE}) {
    const std::vector<T> expected = folded_alone(groups, op, shape);
    const Hand<T> hand = deal(rank, groups, true);
    const OwnedPlan plan = plan_of_ids(rank.comm, hand.ids, true);
    const Array<T> values(rank, hand.values);
    shape.data = values.data();
    shape.count = std::ssize(hand.ids);
    ok(gsnccl_apply(plan.get(), &shape, 1, op, rank.stream));
    EXPECT(std::ranges::equal(values.get(), hand.ids, {}, {},
                              [&](int64_t id) { return expected[std::abs(id) - 1]; }));
  }
}

RANK_TEST("complex, 16-bit and interleaved fields do not depend on the deal",
          "[partition][quick]") {
  Random& random = rank.random;
  const auto near_one = [&] { return random_float<float>(random, 0) * 0.5F; };
  check_entries_of<std::array<float, 2>>(rank, {.type = GSNCCL_COMPLEX_F32},
                                         [&] { return std::array{near_one(), near_one()}; });
  check_entries_of<uint16_t>(rank, {.type = GSNCCL_BF16}, [&] {
    return static_cast<uint16_t>(std::bit_cast<uint32_t>(near_one()) >> 16U);
  });
  check_entries_of<std::array<double, 3>>(
      rank, {.type = GSNCCL_F64, .components = 3, .component_stride = 1, .entry_stride = 3}, [&] {
        return std::array{random_float<double>(random, 3), random_float<double>(random, 0), 1.5};
      });
}

RANK_TEST("ghosts are added to their owner exactly, whoever that is", "[partition][quick]") {
  const Groups<double> groups = hard_sums<double>(rank.random);
  const std::vector<double> expected = sums_of(groups);
  const gsnccl_plan_config config = config_with(true);
  for (int i = 0; i < 3; ++i) {
    const Hand<double> hand = deal(rank, groups, false);
    gsnccl_plan* made = nullptr;
    ok(gsnccl_init_ghosts(rank.comm, std::ssize(hand.ids), hand.ids.data(), nullptr, &config,
                          &made));
    const OwnedPlan plan(made);
    const Array<double> values(rank, hand.values);
    const gsnccl_field field = values.field();
    ok(gsnccl_nbsend(made, &field, 1, GSNCCL_OP_LATER | GSNCCL_TRANSPOSE, 0, nullptr, rank.stream));
    ok(gsnccl_nbwait(made, GSNCCL_ADD, 0, rank.stream));
    ok(gsnccl_apply(made, &field, 1, GSNCCL_COPY, rank.stream));
    EXPECT_THAT(count_wrong(hand.ids, values.get(), expected), ==, 0);
  }
}

template <class T>
void check_dots(Rank& rank) {
  // Each value of the hard sums becomes an id with a few copies, and a factor of its own.
  Groups<std::array<T, 2>> ids;
  std::vector<double> terms;
  for (const std::vector<T>& values : hard_sums<T>(rank.random)) {
    const T factor = random_float<T>(rank.random, 2);
    for (const T value : values) {
      ids.emplace_back(1 + rank.random.below(3), std::array{value, factor});
      terms.push_back(static_cast<double>(value) * factor);
    }
  }
  // The largest cancel, so that the smallest matter.
  for (size_t k = terms.size(); k-- > 0;) {
    if (std::abs(terms[k]) < 1e-3) continue;
    ids.emplace_back(1, std::array{-ids[k][0][0], ids[k][0][1]});
    terms.push_back(-terms[k]);
  }
  for (int i = 0; i < 2; ++i) {
    const auto hand = deal(rank, ids, true);
    const OwnedPlan plan = plan_of_ids(rank.comm, hand.ids, true);
    const Array<std::array<T, 2>> both(rank, hand.values);
    const gsnccl_field x{both.data(), std::ssize(hand.ids), kTypeOf<T>, 1, 1, 2};
    gsnccl_field y = x;
    y.data = &(*both.data())[1];
    EXPECT(same_bits(dot(rank, plan.get(), x, y), exact_sum(terms)));
  }
}

RANK_TEST("a dot product is the exact sum of its products", "[partition][property][quick]") {
  check_dots<double>(rank);
  check_dots<float>(rank);
}

RANK_TEST("operations that need no order give what they always do",
          "[partition][property][quick]") {
  for (int i = 0; i < options().cases / 4; ++i) {
    const Pattern pattern = (i % 2 == 0 ? random_ids : random_lists)(rank.random, rank.ranks, 400);
    const Plan plan(rank, pattern, init_plan(rank, rank.comm, pattern, true));
    for (const int direction : pattern.directions()) {
      Exchange sums(plan, {GSNCCL_ADD | direction, {{GSNCCL_I64, 2}, {GSNCCL_U8}}});
      sums.apply_and_check();
      Exchange least(plan, {GSNCCL_MIN | direction, {{GSNCCL_F32, 3, Layout::kInterleaved}}});
      least.split_and_check(1);
      Exchange bits(plan, {GSNCCL_XOR | direction, {{GSNCCL_BYTES, 1, Layout::kOuter, 7}}});
      bits.apply_and_check();
    }
  }
}

RANK_TEST("no source is the first of several", "[partition][quick]") {
  const OwnedPlan plan = plan_of_ids(rank.comm, {1, 1}, true);
  const Array<double> values(rank, {1, 2});
  const gsnccl_field field = values.field();
  expect_error(gsnccl_apply(plan.get(), &field, 1, GSNCCL_FIRST, rank.stream),
               GSNCCL_ERROR_ARGUMENT, {"GSNCCL_FIRST", "any_partition"});
}

RANK_TEST("a pile that lacks a rank's values becomes NaN", "[.slips][peers]") {
  Doomed doomed(rank);
  const OwnedPlan plan = plan_of_ids(doomed.comm.get(), {1, 1}, true);
  const Array<double> values(rank, {1, 2});
  const gsnccl_field field = values.field();
  rank.barrier();
  const int op = rank.is_last() ? GSNCCL_MUL : GSNCCL_ADD;
  const int status = gsnccl_apply(plan.get(), &field, 1, op, rank.stream);
  const std::vector<double> found = values.get();
  EXPECT((std::isnan(found[0]) && std::isnan(found[1])) ||
         (status != GSNCCL_SUCCESS && found == std::vector<double>{1, 2}));
  EXPECT(eventually([&] { return gsnccl_comm_status(doomed.comm.get()) != 0; }));
  EXPECT(rank.any(gsnccl_comm_status(doomed.comm.get()) == GSNCCL_ERROR_MISMATCH));
}

}  // namespace
}  // namespace test
