// Forests, and transfers between two arrays. The reference sees those as the two parts of one.
#include <algorithm>
#include <numeric>

#include "support/allocations.hpp"
#include "support/ghosts.hpp"
#include "support/rank_test.hpp"

namespace test {
namespace {

using Doubles = std::vector<double>;

constexpr Entry kNoRoot{-1, -99};

// What all ranks pass to gsnccl_init_forest.
struct Forest {
  Indices roots;   // by rank
  Origins leaves;  // by rank and leaf
  int index_base = 0;

  int init(const Rank& rank, gsnccl_plan** plan) const {
    Indices ranks;
    Indices indices;
    for (const Entry& root : leaves[rank.index]) {
      ranks.push_back(root.rank);
      indices.push_back(root.index + index_base);
    }
    gsnccl_plan_config config = default_plan_config();
    config.index_base = index_base;
    return gsnccl_init_forest(rank.comm, roots[rank.index], std::ssize(ranks), ranks.data(),
                              indices.data(), &config, plan);
  }

  [[nodiscard]] gsnccl_plan* make(const Rank& rank) const {
    gsnccl_plan* plan = nullptr;
    ok(init(rank, &plan));
    return plan;
  }

  // With each rank's leaves after its roots.
  [[nodiscard]] Pattern pattern() const {
    Origins origins(roots.size());
    for (int rank = 0; rank < std::ssize(roots); ++rank) {
      for (int i = 0; i < roots[rank] + std::ssize(leaves[rank]); ++i) {
        const bool has_root = i >= roots[rank] && leaves[rank][i - roots[rank]].rank >= 0;
        origins[rank].push_back(has_root ? leaves[rank][i - roots[rank]] : Entry{rank, i});
      }
    }
    return pattern_of(origins);
  }
};

// Leaf k belongs to root k of the next rank.
Forest shifted(int ranks, int count) {
  Forest forest{Indices(ranks, count), Origins(ranks)};
  for (int rank = 0; rank < ranks; ++rank) {
    for (int k = 0; k < count; ++k) forest.leaves[rank].push_back({(rank + 1) % ranks, k});
  }
  return forest;
}

// Some ranks have no roots or no leaves. With `repeats`, a root may have several leaves.
Forest random_forest(Rank& rank, int most_roots, bool repeats) {
  Random& random = rank.random;
  Forest forest{{}, Origins(rank.ranks), random.below(2)};
  std::vector<Entry> roots;
  for (int owner = 0; owner < rank.ranks; ++owner) {
    forest.roots.push_back(random.one_in(6) ? 0 : 1 + random.below(most_roots));
    for (int i = 0; i < forest.roots.back(); ++i) roots.push_back({owner, i});
  }
  if (random.one_in(2)) random.shuffle(roots);
  for (std::vector<Entry>& leaves : forest.leaves) {
    leaves.resize(random.one_in(6) ? 0 : 1 + random.below(400), kNoRoot);
    for (Entry& leaf : leaves) {
      if (roots.empty() || random.one_in(8)) continue;
      leaf = repeats ? roots[random.below(std::ssize(roots))] : roots.back();
      if (!repeats) roots.pop_back();
    }
  }
  return forest;
}

// An exchange's fields, each cut into two arrays: the first `roots` entries, and the others.
class Transfer {
 public:
  Transfer(const Plan& plan, int roots, const Call& call)
      : plan_(&plan), op_(call.op), exchange_(plan, call) {
    for (gsnccl_field field : exchange_.fields()) {
      const int64_t size = field.type == GSNCCL_BYTES ? field.element_size : size_of(field.type);
      if (field.component_stride == 0) field.component_stride = field.count;
      from_.emplace_back(field).count = roots;
      field.data =
          static_cast<char*>(field.data) + roots * size * std::max<int64_t>(field.entry_stride, 1);
      field.count -= roots;
      to_.push_back(field);
    }
    if (direction_of(op_) == GSNCCL_TRANSPOSE) std::swap(from_, to_);
  }

  [[nodiscard]] int whole() const {
    return gsnccl_transfer(plan_->get(), from_.data(), to_.data(), fields(), op_, stream());
  }

  // Changes all that it may between the two calls, and may leave the operation for the wait.
  void split(int tag, bool later) {
    const int op = later ? GSNCCL_OP_LATER | direction_of(op_) : op_;
    ok(gsnccl_nbtransfer(plan_->get(), from_.data(), to_.data(), fields(), op, tag, nullptr,
                         stream()));
    exchange_.rewrite(stream());
    ok(exchange_.wait(tag));
  }

  Exchange& exchange() { return exchange_; }

 private:
  [[nodiscard]] int fields() const { return static_cast<int>(from_.size()); }
  [[nodiscard]] cudaStream_t stream() const { return plan_->rank().stream; }

  const Plan* plan_;
  int op_;
  Exchange exchange_;
  std::vector<gsnccl_field> from_, to_;
};

// Each direction, whole and split, with copy done or refused.
void check_transfers(const Plan& plan, int roots) {
  Random& random = plan.rank().random;
  for (const int direction : {0, int{GSNCCL_TRANSPOSE}}) {
    const Note note("direction " + std::to_string(direction));
    Transfer add(plan, roots, {GSNCCL_ADD | direction});
    ok(add.whole());
    add.exchange().check();

    const Shape any{kNumberTypes[random.below(4)], 3, static_cast<Layout>(random.below(kLayouts))};
    Transfer other(plan, roots, {kOperations[random.below(4)] | direction, {any, {GSNCCL_F32}}});
    other.split(random.below(2), random.one_in(2));
    other.exchange().check();

    for (const int operation : {GSNCCL_FIRST, GSNCCL_AVERAGE, GSNCCL_MUL}) {
      Transfer further(plan, roots, {operation | direction, {{GSNCCL_COMPLEX_F64}, {GSNCCL_F16}}});
      ok(further.whole());
      further.exchange().check();
    }

    Transfer copying(
        plan, roots,
        {GSNCCL_COPY | direction, {{GSNCCL_F64}, {GSNCCL_BYTES, 2, Layout::kStrided, 7}}});
    if (allows_copy(plan.pattern(), direction)) {
      ok(copying.whole());
      copying.exchange().check();
    } else {
      expect_error(copying.whole(), GSNCCL_ERROR_ARGUMENT, {"two sources"});
      copying.exchange().check_unchanged();
    }
  }
}

// Literal values, which lie `stride` apart in the memory under test.
class Array {
 public:
  explicit Array(const Rank& rank, const Doubles& values, int stride = 1)
      : stream_(rank.stream), buffer_((values.size() * stride + 1) * sizeof(double)) {
    Doubles image(values.size() * stride + 1);
    for (size_t i = 0; i < values.size(); ++i) image[i * stride] = values[i];
    copy(buffer_.data(), image.data(), buffer_.size(), stream_);
    synchronize(stream_);
    field = {.data = buffer_.data(),
             .count = std::ssize(values),
             .type = GSNCCL_F64,
             .entry_stride = stride};
  }

  [[nodiscard]] Doubles read() const {
    Doubles image(buffer_.size() / sizeof(double));
    synchronize(stream_);
    copy(image.data(), buffer_.data(), buffer_.size(), stream_);
    synchronize(stream_);
    Doubles values;
    for (int64_t i = 0; i < field.count; ++i) values.push_back(image[i * field.entry_stride]);
    return values;
  }

  gsnccl_field field{};

 private:
  cudaStream_t stream_;
  Buffer buffer_;
};

Doubles transferred(const Plan& plan, int op, const Doubles& from, const Doubles& to) {
  const Array source(plan.rank(), from, 3);
  const Array destination(plan.rank(), to, 2);
  ok(gsnccl_transfer(plan.get(), &source.field, &destination.field, 1, op, plan.rank().stream));
  EXPECT(source.read() == from);
  return destination.read();
}

int rounds(int least) { return std::max(least, options().cases / (on_device() ? 8 : 2)); }

RANK_TEST("a forest gives the results worked out by hand", "[forest][quick]") {
  Forest forest{Indices(rank.ranks, 3), {}};
  for (int r = 0; r < rank.ranks; ++r) {
    const int next = (r + 1) % rank.ranks;
    forest.leaves.push_back({{next, 2}, kNoRoot, {r, 0}, {next, 2}});
  }
  const Plan plan(rank, {}, forest.make(rank));
  const Doubles roots{1, 2, 4};
  const Doubles leaves{10, 20, 40, 80};
  EXPECT(transferred(plan, GSNCCL_COPY, roots, leaves) == Doubles({4, 20, 1, 4}));
  EXPECT(transferred(plan, GSNCCL_ADD, roots, leaves) == Doubles({14, 20, 41, 84}));
  EXPECT(transferred(plan, GSNCCL_ADD | GSNCCL_TRANSPOSE, leaves, roots) == Doubles({41, 2, 94}));
  EXPECT(transferred(plan, GSNCCL_MIN | GSNCCL_TRANSPOSE, leaves, {50, 2, 4}) ==
         Doubles({40, 2, 4}));
}

RANK_TEST("signs on a forest's leaves", "[forest][quick]") {
  const Plan plan(rank, {}, shifted(rank.ranks, 2).make(rank));
  const std::array<int8_t, 2> signs{-1, 1};
  ok(gsnccl_set_signs(plan.get(), 2, signs.data()));
  Doubles values{1, 2, 10, 20};
  const Buffer buffer(values.size() * sizeof(double));
  const gsnccl_field roots{.data = buffer.data(), .count = 2, .type = GSNCCL_F64};
  const gsnccl_field leaves{.data = buffer.data() + 2 * sizeof(double),
                            .count = 2,
                            .type = GSNCCL_F64 | int{GSNCCL_WITH_SIGNS}};
  copy(buffer.data(), values.data(), buffer.size(), rank.stream);
  ok(gsnccl_transfer(plan.get(), &roots, &leaves, 1, GSNCCL_ADD, rank.stream));
  ok(gsnccl_transfer(plan.get(), &leaves, &roots, 1, GSNCCL_ADD | GSNCCL_TRANSPOSE, rank.stream));
  synchronize(rank.stream);
  copy(values.data(), buffer.data(), buffer.size(), rank.stream);
  synchronize(rank.stream);
  EXPECT(values == Doubles({-8, 24, 9, 22}));
}

RANK_TEST("random forests", "[forest][quick][property]") {
  constexpr std::array kMostRoots{400, 2, 400, 40, 30'000};
  for (int round = 0; round < rounds(4); ++round) {
    const Note note("forest " + std::to_string(round));
    const Forest forest =
        random_forest(rank, kMostRoots[round % kMostRoots.size()], round % 3 != 0);
    check_transfers(Plan(rank, forest.pattern(), forest.make(rank)), forest.roots[rank.index]);
  }
}

RANK_TEST("a forest with a few leaves to most roots", "[forest][quick]") {
  constexpr int kLeaves = 3000;
  Random& random = rank.random;
  for (const int apart : {1, 61}) {
    Forest forest{Indices(rank.ranks, kLeaves / 4 * apart), Origins(rank.ranks)};
    for (std::vector<Entry>& leaves : forest.leaves) {
      // Long stretches on one rank or without a root, and then a mixture.
      for (int k = 0; k < kLeaves; ++k) {
        const int owner = k < kLeaves / 2 ? k / 150 % (rank.ranks + 1) : random.below(rank.ranks);
        leaves.push_back(owner == rank.ranks ? kNoRoot
                                             : Entry{owner, random.below(kLeaves / 4) * apart});
      }
    }
    check_transfers(Plan(rank, forest.pattern(), forest.make(rank)), forest.roots[rank.index]);
  }
}

RANK_TEST("the transposed add of a forest is the adjoint", "[forest][quick][property]") {
  for (int round = 0; round < rounds(2); ++round) {
    const Forest forest = random_forest(rank, 60, true);
    const Plan plan(rank, {}, forest.make(rank));
    Random random(hash(round, rank.index));
    Doubles x(forest.roots[rank.index]);
    Doubles y(forest.leaves[rank.index].size());
    for (Doubles* values : {&x, &y})
      std::ranges::generate(*values, [&] { return random.below(999); });
    const auto dot = [&](const Doubles& a, const Doubles& b) {
      const Ids parts =
          rank.gather(static_cast<int64_t>(std::inner_product(a.begin(), a.end(), b.begin(), 0.0)));
      return std::reduce(parts.begin(), parts.end());
    };
    const int64_t forward = dot(transferred(plan, GSNCCL_ADD, x, Doubles(y.size())), y);
    const int64_t back =
        dot(x, transferred(plan, GSNCCL_ADD | GSNCCL_TRANSPOSE, y, Doubles(x.size())));
    EXPECT_THAT(forward, ==, back);
  }
}

RANK_TEST("lists lead from one array to another", "[forest][quick][property]") {
  for (int round = 0; round < rounds(3); ++round) {
    const Note note("pattern " + std::to_string(round));
    const Pattern given = random_lists(rank.random, rank.ranks, 300);
    Pattern doubled = given;
    for (Part& part : doubled.parts) {
      for (Listing& listing : part.recv) {
        for (int32_t& entry : listing.index) entry += part.count;
      }
      part.count *= 2;
    }
    const Part& own = given.parts[rank.index];
    const FlatLists send(own.send, 0);
    const FlatLists recv(own.recv, 0);
    const std::array lists{send.view(), recv.view()};
    gsnccl_plan* plan = nullptr;
    ok(gsnccl_init(rank.comm, own.count, lists.data(), &lists[1], nullptr, &plan));
    check_transfers(Plan(rank, doubled, plan), own.count);
  }
}

RANK_TEST("with lists, each array needs only the entries that are listed for it", "[forest]") {
  Pattern pattern = Pattern::without_messages(rank.ranks, 4);
  for (int r = 0; r < rank.ranks; ++r) pattern.connect(r, {1, 0}, (r + 1) % rank.ranks, {0, 3});
  const Plan plan(rank, pattern);
  EXPECT(transferred(plan, GSNCCL_ADD, {1, 2}, {10, 20, 30, 40}) == Doubles({12, 20, 30, 41}));
  // The same array on both sides is an exchange in place.
  const Array both(rank, {10, 20, 30, 40});
  ok(gsnccl_transfer(plan.get(), &both.field, &both.field, 1, GSNCCL_ADD, rank.stream));
  EXPECT(both.read() == Doubles({30, 20, 30, 50}));
}

// Ranks cut the first axis, and each array has a halo of one site all round.
RANK_TEST("a forest in one array serves a periodic lattice of four axes", "[forest][quick]") {
  constexpr int kSide = 3;
  constexpr int kPadded = kSide + 2;
  constexpr int kCount = kPadded * kPadded * kPadded * kPadded;
  Origins origins(rank.ranks);
  Forest forest{Indices(rank.ranks, kCount), Origins(rank.ranks)};
  for (int r = 0; r < rank.ranks; ++r) {
    for (int entry = 0; entry < kCount; ++entry) {
      Entry root{r, 0};
      for (int stride = kCount / kPadded; stride > 0; stride /= kPadded) {
        const int at = entry / stride % kPadded - 1;
        const int step = at < 0 ? -1 : at / kSide;
        if (stride == kCount / kPadded) root.rank = (r + step + rank.ranks) % rank.ranks;
        root.index += (at - step * kSide + 1) * stride;
      }
      origins[r].push_back(root);
      forest.leaves[r].push_back(root == Entry{r, entry} ? kNoRoot : root);
    }
  }
  const Plan plan(rank, pattern_of(origins), forest.make(rank));
  Exchange(plan, {GSNCCL_COPY}).apply_and_check();
  Exchange(plan, {GSNCCL_MAX | GSNCCL_TRANSPOSE}).split_and_check(0);
  Exchange sum(plan, {GSNCCL_ADD | GSNCCL_TRANSPOSE, {{GSNCCL_F32, 2}}});
  const gsnccl_field* field = sum.fields().data();
  ok(gsnccl_transfer(plan.get(), field, field, 1, GSNCCL_ADD | GSNCCL_TRANSPOSE, rank.stream));
  sum.check();

  Indices owners(kCount);
  std::vector<uint8_t> primary(kCount);
  ok(gsnccl_plan_owner(plan.get(), owners.data()));
  ok(gsnccl_plan_primary(plan.get(), primary.data()));
  EXPECT(std::ranges::equal(owners, origins[rank.index], {}, {}, &Entry::rank));
  EXPECT_THAT(std::ranges::count(primary, 1), ==, kSide * kSide * kSide * kSide);
  constexpr int kShared = 2 * (kPadded * kPadded * kPadded + kSide * kSide * kSide);
  EXPECT_THAT(plan.info().shared, ==, rank.ranks > 1 ? kShared : 0);
}

RANK_TEST("a transfer replays in a graph", "[forest][graph]") {
  const Forest forest = shifted(rank.ranks, 300);
  const Plan plan(rank, forest.pattern(), forest.make(rank));
  Transfer transfer(plan, 300, {});
  const Graph graph(rank.stream, [&] { ok(transfer.whole()); });
  for (int replay = 0; replay < 3; ++replay) {
    transfer.exchange().refill();
    graph.launch(rank.stream);
    transfer.exchange().check();
  }
}

RANK_TEST("a watched transfer reports whether it changed its destination", "[forest]") {
  Forest forest = shifted(rank.ranks, 2);
  forest.roots.assign(rank.ranks, 5);
  const Plan plan(rank, {}, forest.make(rank));
  ok(gsnccl_watch(plan.get(), 1));
  transferred(plan, GSNCCL_COPY, {1, 2, 3, 4, 5}, {1, 0});
  transferred(plan, GSNCCL_COPY, {1, 2, 3, 4, 5}, {1, 2});
  transferred(plan, GSNCCL_ADD | GSNCCL_TRANSPOSE, {1, 2}, {1, 2, 3, 4, 5});
  int64_t found = 0;
  int64_t needless = 0;
  ok(gsnccl_watch_report(plan.get(), &found, &needless, 1));
  EXPECT(found == 1 && needless == 1);
}

RANK_TEST("a forest's set-up grows with its leaves and not its roots", "[forest]") {
  Forest forest = shifted(rank.ranks, 100);
  forest.roots.assign(rank.ranks, INT32_MAX);
  for (std::vector<Entry>& leaves : forest.leaves) {
    for (Entry& root : leaves) root.index = INT32_MAX - 1 - root.index % 90 * (1 << 24);
  }
  ok(gsnccl_free(shifted(rank.ranks, 1).make(rank)));  // so that the transports have started
  gsnccl_plan* made = nullptr;
  {
    const AllocationWatch large(-1, 1 << 20);
    made = forest.make(rank);
    EXPECT_THAT(large.count(), ==, 0);
  }
  const gsnccl_plan_info info = Plan(rank, {}, made).info();
  EXPECT_THAT(info.host_bytes + info.device_table_bytes, <, 20'000);
}

RANK_TEST("bad forests are refused on all ranks", "[forest][bad][quick]") {
  const std::string last = "rank " + std::to_string(rank.ranks - 1);
  gsnccl_plan* plan = nullptr;
  const auto expect_refused = [&](int status, const std::vector<std::string>& words) {
    expect_error(status, GSNCCL_ERROR_ARGUMENT, words);
    rank.expect_same_everywhere(gsnccl_last_error());
    EXPECT(plan == nullptr);
  };
  const auto with_leaf = [&](Entry root, int index_base = 0) {
    Forest forest = shifted(rank.ranks, 9);
    forest.leaves.back()[7] = root;
    forest.index_base = index_base;
    return forest.init(rank, &plan);
  };
  expect_refused(with_leaf({rank.ranks, 0}),
                 {"leaf 7", "rank[7] is " + std::to_string(rank.ranks)});
  expect_refused(with_leaf({-2, 0}), {"leaf 7", "rank[7] is -2"});
  expect_refused(with_leaf({0, -1}), {"leaf 7", "index[7] is -1"});
  expect_refused(with_leaf({0, -1}, 1), {"leaf 8", "index[7] is 0", "from 1"});
  expect_refused(with_leaf({0, 9}), {"leaf 7 of " + last, "index[7] is 9", "rank 0 has 9 roots"});
  expect_refused(with_leaf({rank.ranks - 1, 9}, 1), {"leaf 8 of " + last, "index[7] is 10"});

  const int32_t zero = 0;
  const auto with = [&](int64_t roots, int64_t leaves, const int32_t* ranks, const int32_t* index) {
    return rank.is_last()
               ? gsnccl_init_forest(rank.comm, roots, leaves, ranks, index, nullptr, &plan)
               : gsnccl_init_forest(rank.comm, 1, 1, &zero, &zero, nullptr, &plan);
  };
  expect_refused(with(-1, 1, &zero, &zero), {"roots is -1"});
  expect_refused(with(1, int64_t{1} << 31, &zero, &zero), {"leaves is 2147483648"});
  expect_refused(with(1, 1, nullptr, &zero), {"rank is NULL"});
  expect_refused(with(1, 1, &zero, nullptr), {"index is NULL"});
  ok(with(1, 0, nullptr, nullptr));
  ok(gsnccl_free(plan));
}

RANK_TEST("bad transfers are refused", "[forest][bad]") {
  Forest forest = shifted(rank.ranks, 3);
  forest.roots.assign(rank.ranks, 5);
  const Plan plan(rank, {}, forest.make(rank));
  const Plan ids(rank, shared_and_local(rank.ranks, 1));
  const Array roots(rank, Doubles(5));
  const Array leaves(rank, Doubles(3));
  const auto refused = [&](const Plan& on, const gsnccl_field* from, const gsnccl_field* to, int op,
                           const char* words) {
    expect_error(gsnccl_transfer(on.get(), from, to, 1, op, rank.stream), GSNCCL_ERROR_ARGUMENT,
                 {words});
  };
  gsnccl_field other = leaves.field;
  other.type = GSNCCL_I64;
  refused(plan, &roots.field, &other, GSNCCL_ADD, "to[0].type");
  other = roots.field;
  other.data = static_cast<double*>(other.data) + 1;
  refused(plan, &roots.field, &other, GSNCCL_ADD, "to[0] overlaps from[0]");
  refused(plan, nullptr, &leaves.field, GSNCCL_ADD, "from is NULL");
  refused(plan, &roots.field, nullptr, GSNCCL_ADD, "to is NULL");
  refused(plan, &leaves.field, &roots.field, GSNCCL_ADD, "from[0].count is 3");
  refused(plan, &roots.field, &leaves.field, GSNCCL_ADD | GSNCCL_TRANSPOSE, "to[0].count is 3");
  refused(plan, &roots.field, &leaves.field, GSNCCL_ADD | GSNCCL_SYMMETRIC, "GSNCCL_SYMMETRIC");
  refused(plan, &roots.field, &leaves.field, GSNCCL_OP_LATER, "GSNCCL_OP_LATER");
  refused(plan, &roots.field, &roots.field, GSNCCL_ADD, "two arrays");
  refused(ids, &roots.field, &leaves.field, GSNCCL_ADD, "from ids");
  expect_error(gsnccl_apply(plan.get(), &roots.field, 1, GSNCCL_ADD, rank.stream),
               GSNCCL_ERROR_ARGUMENT, {"two arrays"});
  EXPECT(transferred(plan, GSNCCL_COPY, {1, 2, 3, 4, 5}, {0, 0, 0}) == Doubles({1, 2, 3}));
}

}  // namespace
}  // namespace test
