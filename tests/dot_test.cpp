// Dot products and reductions.
#include <map>
#include <numeric>
#include <set>

#include "support/doomed.hpp"
#include "support/rank_test.hpp"
#include "support/sums.hpp"

namespace test {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// Small whole numbers, whose sums are exact in any order and type.
double whole(uint64_t seed, int rank, int64_t entry) {
  return static_cast<double>(hash(hash(seed, rank), entry) % 15) - 7;
}

// By rank and entry, from the rules in gsnccl.h.
using Counted = std::vector<std::vector<bool>>;

Counted counted_in(const Pattern& pattern) {
  Counted counted;
  const auto listed = [](const std::vector<Listing>& listings, int peer) {
    Indices joined;
    for (const Listing& listing : listings) {
      if (listing.peer == peer)
        joined.insert(joined.end(), listing.index.begin(), listing.index.end());
    }
    return joined;
  };
  for (int r = 0; r < pattern.ranks(); ++r) {
    const Part& part = pattern.parts[r];
    counted.emplace_back(part.count, !pattern.from_ids);
    for (int peer = 0; peer < pattern.ranks(); ++peer) {
      const Indices sources = listed(pattern.parts[peer].send, r), sent = listed(part.send, peer);
      for (size_t k = 0; const int entry : listed(part.recv, peer)) {
        const bool is_first = std::pair(r, entry) <= std::pair(peer, sources[k++]);
        if (!is_first || std::ranges::count(sent, entry) == 0) counted[r][entry] = false;
      }
    }
  }
  std::set<int64_t> seen;
  for (const bool negative : {false, true}) {
    for (int r = 0; pattern.from_ids && r < pattern.ranks(); ++r) {
      for (int i = 0; const int64_t id : pattern.parts[r].ids) {
        const bool is_alone = id == 0 && !pattern.zero_is_id;
        if (is_alone || ((id < 0) == negative && seen.insert(std::abs(id)).second))
          counted[r][i] = true;
        ++i;
      }
    }
  }
  return counted;
}

// Entries that do not count hold NaN. x has its components apart, and y interleaved.
template <class T>
void check_counts(Rank& rank, gsnccl_plan* plan, const Counted& counted, int components = 1,
                  Where where = Where::current()) {
  const uint64_t seed = rank.random.next();
  const size_t count = counted[rank.index].size();
  std::vector<T> xs(count * components, kNan);
  std::vector<T> ys = xs;
  double expected = 0;
  for (int r = 0; r < rank.ranks; ++r) {
    for (size_t i = 0; i < counted[r].size(); ++i) {
      for (int c = 0; counted[r][i] && c < components; ++c) {
        const double x = whole(seed + c, r, i);
        const double y = whole(~seed + c, r, i);
        expected += x * y;
        if (r != rank.index) continue;
        xs[c * count + i] = x;
        ys[i * components + c] = y;
      }
    }
  }
  const Array<T> x(rank, xs);
  const Array<T> y(rank, ys);
  gsnccl_field interleaved = y.field(components);
  interleaved.component_stride = 1;
  interleaved.entry_stride = components;
  const double found = dot(rank, plan, x.field(components), interleaved);
  expect(found == expected, std::to_string(found) + " is " + std::to_string(expected), where);
}

RANK_TEST("a dot product counts each id once", "[dot][quick][wide]") {
  std::vector patterns{ring(rank.ranks, 70), shared_and_local(rank.ranks, 700),
                       Pattern::without_messages(rank.ranks, 0)};
  for (int i = 0; i < options().cases / 8; ++i) {
    patterns.push_back(random_ids(rank.random, rank.ranks, 300));
    patterns.push_back(random_lists(rank.random, rank.ranks, 300));
  }
  for (bool any_partition = false; const Pattern& pattern : patterns) {
    const OwnedPlan plan(init_plan(rank, rank.comm, pattern, any_partition = !any_partition));
    check_counts<double>(rank, plan.get(), counted_in(pattern));
    check_counts<float>(rank, plan.get(), counted_in(pattern), 3);
  }
}

RANK_TEST("entries that lists send to each other count once", "[dot][quick]") {
  Pattern pattern = all_to_all(rank.ranks, 3);
  for (Part& part : pattern.parts) part.count = 5;
  pattern.connect(0, {4, 3}, 0, {3, 4});
  Counted counted(rank.ranks, {false, false, false, true, true});
  counted[0] = {true, true, true, true, false};
  const Plan plan(rank, pattern);
  check_counts<double>(rank, plan.get(), counted);
}

RANK_TEST("a dot product has more entries than the GPU has threads", "[dot][large]") {
  Pattern pattern = Pattern::without_messages(rank.ranks, 10);
  pattern.parts[0].count = 2'500'001;
  for (const bool any_partition : {false, true}) {
    const OwnedPlan plan(init_plan(rank, rank.comm, pattern, any_partition));
    check_counts<double>(rank, plan.get(), counted_in(pattern));
    check_counts<float>(rank, plan.get(), counted_in(pattern));
  }
}

RANK_TEST("a box's dot product leaves out halos, padding and repeated nodes", "[dot][quick]") {
  for (const int order : {GSNCCL_ORDER_C, GSNCCL_ORDER_FORTRAN}) {
    gsnccl_box box;
    ok(gsnccl_box_init(&box, sizeof box));
    box.dimensions = 3;
    box.order = order;
    for (int a = 0; a < 3; ++a) {
      box.extent[a] = 9 + a;
      box.below[a] = 1;
      box.above[a] = box.padding[a] = a;
    }
    box.periodic[0] = box.nodal[1] = 1;
    gsnccl_plan* made = nullptr;
    ok(gsnccl_init_box(rank.comm, &box, nullptr, &made));
    const OwnedPlan plan(made);
    Counted counted;
    for (int r = 0; r < rank.ranks; ++r) {
      gsnccl_block b;
      ok(gsnccl_box_query(&box, rank.ranks, r, &b, sizeof b));
      counted.emplace_back(b.count);
      const int64_t nodes = b.extent[1] - (b.position[1] + 1 < b.grid[1] ? 1 : 0);
      for (int64_t cell = 0; cell < b.extent[0] * nodes * b.extent[2]; ++cell) {
        counted[r][b.first + cell % b.extent[0] * b.stride[0] +
                   cell / b.extent[0] % nodes * b.stride[1] +
                   cell / b.extent[0] / nodes * b.stride[2]] = true;
      }
    }
    check_counts<double>(rank, plan.get(), counted, 2);
  }
}

RANK_TEST("a forest's dot product is over its roots", "[dot][quick]") {
  const int32_t next = (rank.index + 1) % rank.ranks;
  const auto expect = [&](const Indices& owner, const Indices& index,
                          const std::vector<bool>& counted) {
    gsnccl_plan* made = nullptr;
    ok(gsnccl_init_forest(rank.comm, std::ssize(counted), std::ssize(owner), owner.data(),
                          index.data(), nullptr, &made));
    const OwnedPlan plan(made);
    check_counts<double>(rank, plan.get(), Counted(rank.ranks, counted));
  };
  // In two arrays, whether or not a root that has a leaf shares its index with one.
  expect({next, next, next}, {0, 1, 1}, {true, true});
  expect({next, next}, {1, 0}, {true, true});
  expect({next}, {3}, {true, true, true, true});
  // In one, with its ghosts after the roots or among them.
  expect({-1, -1, next}, {0, 0, 1}, {true, true});
  expect({-1, next, -1}, {0, 2, 0}, {true, false, true});
}

RANK_TEST("one call takes many pairs, of every floating type and with signs", "[dot][quick]") {
  for (const bool any_partition : {false, true}) {
    const OwnedPlan plan = plan_of_ids(rank.comm, {0, 0}, any_partition);
    const Array<double> doubles(rank, {1, 2, 3, 4});
    const Array<float> floats(rank, {5, 6, 7, 8});
    const Array<uint16_t> halves(rank, {0x4000, 0xc200});  // 2, -3; as bf16, 2, -32
    gsnccl_field complex = floats.field(1, GSNCCL_COMPLEX_F32);
    complex.count = 2;
    EXPECT(dot(rank, plan.get(), complex, complex) == 174.0 * rank.ranks);
    const std::array<int8_t, 2> signs{1, -1};
    ok(gsnccl_set_signs(plan.get(), 2, signs.data()));

    const std::array kinds{doubles.field(2), floats.field(), halves.field(1, GSNCCL_F16),
                           halves.field(1, GSNCCL_BF16), complex};
    const std::array<double, 5> plain{30, 61, 13, 1028, 174};
    const std::array<double, 5> with_signs{-10, -11, -5, -1020, -52};
    constexpr int kPairs = 37;
    std::vector<gsnccl_field> x;
    std::vector<gsnccl_field> y;
    std::vector<double> expected;
    for (int p = 0; p < kPairs; ++p) {
      x.push_back(kinds[p % 5]);
      y.push_back(kinds[p % 5]);
      if (p % 3 == 0) (p % 2 == 0 ? x : y).back().type |= GSNCCL_WITH_SIGNS;
      expected.push_back((p % 3 == 0 ? with_signs : plain)[p % 5] * rank.ranks);
    }
    const Array<double> result(rank, std::vector<double>(kPairs));
    ok(gsnccl_dot(plan.get(), x.data(), y.data(), kPairs, result.data(), rank.stream));
    EXPECT(result.get() == expected);
  }
}

RANK_TEST("floats are added in f64, to the same bits on every rank", "[dot][quick][wide]") {
  constexpr int kCount = 5000;
  const Plan plan(rank, Pattern::without_messages(rank.ranks, kCount));
  std::vector<float> own;
  std::vector<double> terms;
  for (int i = 0; i < kCount * rank.ranks; ++i) {
    const auto value = static_cast<float>(rank.random.below(1 << 24)) / 3;
    terms.push_back(static_cast<double>(value) * value);
    if (i / kCount == rank.index) own.push_back(value);
  }
  const Array<float> x(rank, own);
  const double found = dot(rank, plan.get(), x.field(), x.field());
  EXPECT(std::abs(found / exact_sum(terms) - 1) < 1e-14);
  EXPECT(dot(rank, plan.get(), x.field(), x.field()) == found);
  rank.expect_same_everywhere(std::to_string(std::bit_cast<uint64_t>(found)));
}

RANK_TEST("a NaN of any bits reaches the result", "[dot][quick]") {
  for (const bool any_partition : {false, true}) {
    const OwnedPlan plan = plan_of_ids(rank.comm, {0}, any_partition);
    const Array<double> one(rank, {1});
    const Array<double> x(rank, {rank.is_last() ? std::bit_cast<double>(~uint64_t{0}) : 1});
    EXPECT(std::isnan(dot(rank, plan.get(), x.field(), one.field())));
    EXPECT(dot(rank, plan.get(), one.field(), one.field()) == rank.ranks);
  }
}

RANK_TEST("the caller's values are folded over all ranks", "[dot][quick][wide]") {
  constexpr int kValues = 35;
  const auto values_of = [&](int r) {
    std::vector<double> values{r == rank.ranks - 1 ? kNan : 1, r == 0 ? -INFINITY : 2.0,
                               r == 0 ? std::bit_cast<double>(0xf5f5f5f5f5f5f5f5) : 0};
    while (values.size() < kValues) values.push_back(whole(1, r, std::ssize(values)));
    return values;
  };
  for (const bool any_partition : {false, true}) {
    const OwnedPlan plan = plan_of_ids(rank.comm, {}, any_partition);
    for (const int op : {GSNCCL_ADD, GSNCCL_MIN, GSNCCL_MAX}) {
      std::vector<double> expected = values_of(0);
      for (int r = 1; r < rank.ranks; ++r) {
        std::ranges::transform(expected, values_of(r), expected.begin(), [op](double a, double b) {
          return op == GSNCCL_ADD || std::isnan(b) ? a + b
                 : op == GSNCCL_MIN                ? std::min(a, b)
                                                   : std::max(a, b);
        });
      }
      // A communicator with a GPU serves host memory too.
      for (const bool device : {false, on_device()}) {
        const Array<double> values(rank, values_of(rank.index), device);
        ok(gsnccl_allreduce(plan.get(), values.data(), kValues, op, rank.stream));
        EXPECT(std::ranges::equal(values.get(), expected, same_bits<double>));
      }
    }
  }
}

RANK_TEST("reductions follow each other without a wait, on two streams", "[dot]") {
  constexpr int kCalls = 600;  // the round counter wraps
  const Stream other;
  for (const bool any_partition : {false, true}) {
    const OwnedPlan plan = plan_of_ids(rank.comm, Ids(3000, 0), any_partition);
    std::vector<double> ramp(3000 + kCalls);
    std::iota(ramp.begin(), ramp.end(), 0);
    const Array<double> x(rank, ramp);
    const Array<double> ones(rank, std::vector<double>(3000, 1));
    const Array<double> results(rank, std::vector<double>(kCalls));
    const gsnccl_field y = ones.field();
    std::vector<double> expected;
    for (int call = 0; call < kCalls; ++call) {
      const gsnccl_field shifted{.data = x.data() + call, .count = 3000, .type = GSNCCL_F64};
      if (call % 97 == rank.index) delay(rank.stream, 300);
      ok(gsnccl_dot(plan.get(), &shifted, &y, 1, results.data() + call,
                    call % 3 == 0 ? other : rank.stream));
      expected.push_back(rank.ranks * 3000 * (call + 1499.5));
    }
    synchronize(other);
    EXPECT(results.get() == expected);
  }
}

RANK_TEST("a reduction's messages grow with the logarithm of the ranks",
          "[dot][threads][wide][log]") {
  gsnccl_comm_config config = rank.config();
  config.device = GSNCCL_CURRENT_DEVICE;
  config.transport = GSNCCL_TRANSPORT_HOST;
  config.direct_domain = rank.index;  // a host each
  const Comm comm(rank, config);
  for (const bool any_partition : {false, true}) {
    const OwnedPlan plan = plan_of_ids(comm.get(), {}, any_partition);
    double value = 1;
    ok(gsnccl_allreduce(plan.get(), &value, 1, GSNCCL_ADD, nullptr));
    // A slow wait sends notes too, so the fewest of several count.
    int64_t fewest = INT64_MAX;
    for (int call = 0; call < 3; ++call) {
      const int64_t before = comm.port().messages;
      ok(gsnccl_allreduce(plan.get(), &(value = 1), 1, GSNCCL_ADD, nullptr));
      fewest = std::min(fewest, comm.port().messages - before);
      EXPECT(value == rank.ranks);
    }
    const auto ranks = static_cast<unsigned>(rank.ranks);
    const int steps = std::countr_zero(std::bit_floor(ranks));
    EXPECT_THAT(fewest, <=, std::has_single_bit(ranks) ? steps : steps + 2);
  }
}

// ---- With an exchange ----

template <class T>
void check_exchange_with_dot(Rank& rank, const Plan& plan, const Counted& counted, int op,
                             int components, bool split) {
  const Pattern& pattern = plan.pattern();
  const uint64_t seed = rank.random.next();
  std::vector<T> before;
  std::vector<T> ys;
  for (int k = 0; k < plan.count() * components; ++k) {
    before.push_back(whole(seed, rank.index, k));
    const int64_t id = pattern.from_ids ? pattern.parts[rank.index].ids[k % plan.count()] : k;
    ys.push_back(whole(~seed + k / plan.count(), 0, std::abs(id)));
  }
  const Array<T> plain(rank, before);
  const Array<T> x(rank, before);
  const Array<T> y(rank, ys);
  const Array<double> result(rank, {-1, -1});
  const gsnccl_field plain_field = plain.field(components);
  ok(gsnccl_apply(plan.get(), &plain_field, 1, op, rank.stream));
  const std::vector<T> after = plain.get();

  const gsnccl_field field = x.field(components);
  for (const bool with_itself : {false, true}) {
    const gsnccl_field other = with_itself ? field : y.field(components);
    x.set(before);
    if (split) {
      ok(gsnccl_nbsend(plan.get(), &field, 1, op, 3, nullptr, rank.stream));
      ok(gsnccl_nbwait_dot(plan.get(), &other, 1, op, 3, result.data(), rank.stream));
    } else {
      ok(gsnccl_apply_dot(plan.get(), &field, &other, 1, op, result.data(), rank.stream));
    }
    int64_t own = 0;
    for (size_t k = 0; k < after.size(); ++k) {
      if (counted[rank.index][k % plan.count()])
        own += static_cast<int64_t>(after[k]) * static_cast<int64_t>((with_itself ? after : ys)[k]);
    }
    const std::vector<int64_t> shares = rank.gather(own);
    EXPECT(x.get() == after);
    EXPECT(result.get() ==
           (std::vector<double>{1.0 * std::reduce(shares.begin(), shares.end()), -1}));
  }
}

void check_exchanges_with_dots(Rank& rank, const Pattern& pattern, bool any_partition, bool split) {
  const Plan plan(rank, pattern, init_plan(rank, rank.comm, pattern, any_partition));
  const Counted counted = counted_in(pattern);
  for (const int direction : pattern.directions()) {
    check_exchange_with_dot<double>(rank, plan, counted, GSNCCL_ADD | direction, 1, split);
    check_exchange_with_dot<float>(rank, plan, counted, GSNCCL_ADD | direction, 2, !split);
  }
  if (pattern.from_ids)
    check_exchange_with_dot<double>(rank, plan, counted, GSNCCL_MAX | GSNCCL_SYMMETRIC, 1, split);
}

RANK_TEST("an exchange delivers the dot product of its result", "[dot][quick]") {
  std::vector patterns{box(rank.ranks, 5, 4), ring(rank.ranks, 50)};
  for (int i = 0; i < options().cases / 8; ++i)
    patterns.push_back(random_ids(rank.random, rank.ranks, 3000));
  for (int n = 0; const Pattern& pattern : patterns) {
    ++n;
    check_exchanges_with_dots(rank, pattern, n % 3 == 0, n % 2 == 0);
  }
}

RANK_TEST("a field beyond the GPU's cache is exchanged and multiplied", "[dot][gpu][large]") {
  int cache_bytes = 0;
  cuda_ok(cudaDeviceGetAttribute(&cache_bytes, cudaDevAttrL2CacheSize, rank.device()));
  // Groups lie close together at both ends, and one spans the lone entries between them.
  Pattern pattern = box(rank.ranks, 10, 7);
  Ids& ids = pattern.parts[0].ids;
  for (int64_t& id : ids) id = rank.random.one_in(20) ? -id : id;
  ids.insert(ids.begin() + std::ssize(ids) / 2, cache_bytes / sizeof(double), 0);
  ids.insert(ids.end(), 100'001, 0);
  pattern.parts[0].count = static_cast<int>(ids.size());
  check_exchanges_with_dots(rank, pattern, false, false);
}

RANK_TEST("an exchange of several fields delivers a dot product for each", "[dot][quick]") {
  const OwnedPlan plan = plan_of_ids(rank.comm, {1, 1, 0}, false);
  const Array<double> u(rank, {1, 2, 5});
  const Array<float> v(rank, {2, 2, 1});
  const Array<double> result(rank, {0, 0});
  const std::array fields{u.field(), v.field()};
  ok(gsnccl_apply_dot(plan.get(), fields.data(), fields.data(), 2, GSNCCL_ADD, result.data(),
                      rank.stream));
  const double n = rank.ranks;
  EXPECT(result.get() == (std::vector{9 * n * n + 25 * n, 16 * n * n + n}));
}

RANK_TEST("a plan's first dot products are captured", "[dot][graph][quick]") {
  for (const bool any_partition : {false, true}) {
    const Array<double> x(rank, {0, 0, 0, 0, 0});
    const Array<double> y(rank, {1, 1, 2, 2, 2});
    const Array<double> result(rank, {0, 0, 0});
    const int64_t own = 2 + rank.index;
    OwnedPlan plan = plan_of_ids(rank.comm, {1, 1, own, own, own}, any_partition);
    const gsnccl_field field = x.field();
    const gsnccl_field other = y.field();
    const Graph graph(rank.stream, [&] {
      ok(gsnccl_dot(plan.get(), &field, &other, 1, result.data(), rank.stream));
      ok(gsnccl_nbsend(plan.get(), &field, 1, GSNCCL_ADD, 0, nullptr, rank.stream));
      ok(gsnccl_nbwait_dot(plan.get(), &other, 1, GSNCCL_ADD, 0, result.data() + 1, rank.stream));
      ok(gsnccl_allreduce(plan.get(), result.data() + 2, 1, GSNCCL_MAX, rank.stream));
    });
    for (const double value : {1, 2, 3, 4}) {
      if (value == 3) plan.reset();  // the graph stays valid
      x.set(std::vector(5, value));
      result.set({0, 0, value + rank.index});
      graph.launch(rank.stream);
      const double n = rank.ranks;
      EXPECT(result.get() == (std::vector{value * (1 + 2 * n), value * 8 * n, value + n - 1}));
    }
  }
}

// ---- Mistakes ----

RANK_TEST("a bad dot product is refused, and changes nothing", "[dot][quick]") {
  const OwnedPlan owned = plan_of_ids(rank.comm, {1, 1}, false);
  gsnccl_plan* plan = owned.get();
  const Array<double> values(rank, {1, 2, 3, 4});
  const Array<double> out(rank, {-1});
  const gsnccl_field x = values.field();
  const auto refuses = [&](int status, const std::vector<std::string>& words,
                           Where where = Where::current()) {
    expect_error(status, GSNCCL_ERROR_ARGUMENT, words, where);
  };
  const auto with = [&](const gsnccl_field& y) {
    return gsnccl_dot(plan, &x, &y, 1, out.data(), rank.stream);
  };
  refuses(gsnccl_dot(nullptr, &x, &x, 1, out.data(), rank.stream), {"plan"});
  refuses(gsnccl_dot(plan, nullptr, &x, 1, out.data(), rank.stream), {"x is NULL"});
  refuses(gsnccl_dot(plan, &x, nullptr, 1, out.data(), rank.stream), {"y is NULL"});
  refuses(gsnccl_dot(plan, &x, &x, 0, out.data(), rank.stream), {"npairs"});
  refuses(gsnccl_dot(plan, &x, &x, 1, nullptr, rank.stream), {"result"});
  refuses(with(values.field(1, GSNCCL_I64)), {"y[0].type", "floating"});
  refuses(with(values.field(1, GSNCCL_F32)), {"y[0].type", "x[0].type"});
  refuses(with(values.field(2)), {"y[0].components"});
  refuses(with(values.field(4)), {"y[0].count"});
  refuses(with(values.field(1, kTypeOf<double> | GSNCCL_WITH_SIGNS)), {"gsnccl_set_signs"});
  refuses(gsnccl_allreduce(plan, out.data(), 1, GSNCCL_MUL, rank.stream), {"op"});
  refuses(gsnccl_allreduce(plan, out.data(), 0, GSNCCL_ADD, rank.stream), {"nvalues"});
  refuses(gsnccl_allreduce(plan, nullptr, 1, GSNCCL_ADD, rank.stream), {"values"});
  refuses(gsnccl_apply_dot(plan, &x, nullptr, 1, GSNCCL_ADD, out.data(), rank.stream), {"y"});
  double pageable = 0;
  if (on_device() && gsnccl_dot(plan, &x, &x, 1, &pageable, rank.stream) == GSNCCL_SUCCESS) {
    synchronize(rank.stream);  // this GPU reaches all host memory
    EXPECT(pageable == 1);
  }
  expect_error(gsnccl_nbwait_dot(plan, &x, 1, GSNCCL_ADD, 0, out.data(), rank.stream),
               GSNCCL_ERROR_STATE, {"gsnccl_nbsend"});
  EXPECT(values.get() == (std::vector<double>{1, 2, 3, 4}) && out.get()[0] == -1);

  ok(gsnccl_nbsend(plan, &x, 1, GSNCCL_ADD, 0, nullptr, rank.stream));
  refuses(gsnccl_nbwait_dot(plan, &x, 2, GSNCCL_ADD, 0, out.data(), rank.stream), {"nfields"});
  refuses(gsnccl_nbwait_dot(plan, &x, 1, GSNCCL_MAX, 0, out.data(), rank.stream), {"op"});
  ok(gsnccl_nbwait_dot(plan, &x, 1, GSNCCL_ADD, 0, out.data(), rank.stream));
  EXPECT(out.get()[0] == 9.0 * rank.ranks * rank.ranks);
}

RANK_TEST("a rank that slips in a reduction fails it on all", "[.slips][peers]") {
  enum Slip : uint8_t { kOperation, kCount, kSilence };
  for (const bool any_partition : {false, true}) {
    for (const Slip slip : {kOperation, kCount, kSilence}) {
      const Note note("slip " + std::to_string(slip));
      Doomed doomed(rank);
      const Array<double> values(rank, {1, 1});
      const OwnedPlan plan = plan_of_ids(doomed.comm.get(), {}, any_partition);
      ok(gsnccl_allreduce(plan.get(), values.data(), 2, GSNCCL_ADD, rank.stream));
      values.set({1, 1});
      rank.barrier();
      if (slip != kSilence || !rank.is_last()) {
        const int status = gsnccl_allreduce(
            plan.get(), values.data(), slip == kCount && rank.is_last() ? 1 : 2,
            slip == kOperation && rank.is_last() ? GSNCCL_MAX : GSNCCL_ADD, rank.stream);
        const double found = values.get()[0];
        EXPECT(std::isnan(found) || status != GSNCCL_SUCCESS);
        EXPECT(eventually([&] { return gsnccl_comm_status(doomed.comm.get()) != 0; }));
      }
      const int cause = slip == kSilence ? GSNCCL_ERROR_TIMEOUT : GSNCCL_ERROR_MISMATCH;
      // NCCL never ends messages of unequal length. Between hosts and without a thread that may use
      // MPI, nothing else looks while all ranks wait on their streams, as docs/errors.md says.
      const bool is_unseen = slip == kCount && on_device() && options().transport == "apart" &&
                             options().relay == "off";
      const int status = gsnccl_comm_status(doomed.comm.get());
      EXPECT(rank.any(status == cause || (is_unseen && status == GSNCCL_ERROR_TIMEOUT)));
      ok(gsnccl_comm_abort(doomed.comm.get()));
    }
  }
}

}  // namespace
}  // namespace test
