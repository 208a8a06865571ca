// Every pair of type and operation: its results, or its refusal.
#include <numeric>

#include "support/exchange.hpp"
#include "support/rank_test.hpp"

namespace test {
namespace {

Shape shape_of(int type, int components = 1, Layout layout = Layout::kOuter) {
  return {type, components, layout, type == GSNCCL_BYTES ? 5 : 0};
}

// Each type alone, since the device chooses its code by the call, and then all together.
void check_pairs(Rank& rank, Pattern pattern, Values values) {
  const Plan plan(rank, std::move(pattern));
  give_signs(plan);
  Random own(hash(rank.random.next(), rank.index));
  for (const int direction : plan.pattern().directions()) {
    for (const int operation : kAllOperations) {
      if (operation == GSNCCL_COPY && !allows_copy(plan.pattern(), direction)) continue;
      Call all{operation | direction, {}, values};
      for (const int type : kAllTypes) {
        if (!takes(type, operation)) continue;
        const auto layout = static_cast<Layout>(own.below(kLayouts));
        all.shapes.push_back(shape_of(type, 1 + rank.random.below(3), layout));
        all.shapes.back().with_signs = is_floating(type) && rank.random.one_in(3);
        Exchange(plan, {all.op, {all.shapes.back()}, values}).apply_and_check();
      }
      Exchange together(plan, all);
      ok(plan.pattern().from_ids ? together.send(0) : together.send_for_later(0));
      ok(together.wait(0));
      together.check();
    }
  }
}

RANK_TEST("every type with every operation", "[types][quick]") {
  check_pairs(rank, random_ids(rank.random, rank.ranks, 60), Values::kOrdinary);
  check_pairs(rank, random_lists(rank.random, rank.ranks, 60), Values::kOrdinary);
}

RANK_TEST("every type with special values", "[types]") {
  for (const Values values : {Values::kSpecial, Values::kMixedBytes}) {
    check_pairs(rank, shared_and_local(rank.ranks, 20), values);
    check_pairs(rank, ring(rank.ranks, 20), values);
  }
}

// Groups of every size up to `longest`, local and shared, with a third of their members negative.
Pattern groups_up_to(Rank& rank, int longest) {
  std::vector<Ids> ids(rank.ranks);
  for (int r = 0; r < rank.ranks; ++r) {
    for (int size = 1; size <= longest; size += 1 + size / 4) {
      for (const int64_t id : {size, size + 1000 * (r + 1)}) {
        for (int m = 0; m < size; ++m) ids[r].push_back(rank.random.one_in(3) ? -id : id);
      }
    }
    rank.random.shuffle(ids[r]);
  }
  return Pattern::of_ids(std::move(ids));
}

// Entry e of each rank receives 70 values from each rank from e on, itself included.
Pattern long_arrivals(int ranks) {
  Pattern pattern = Pattern::without_messages(ranks, 80 + ranks);
  for (int from = 0; from < ranks; ++from) {
    for (int to = 0; to < ranks; ++to) {
      for (int e = 0; e <= from; ++e)
        pattern.connect(from, range(ranks + e, 70), to, Indices(70, e));
    }
  }
  return pattern;
}

RANK_TEST("every type in long folds", "[types]") {
  check_pairs(rank, groups_up_to(rank, 150), Values::kOrdinary);
  check_pairs(rank, long_arrivals(rank.ranks), Values::kOrdinary);
}

RANK_TEST("every type on a mesh of several tiles", "[types][gpu]") {
  check_pairs(rank, box(rank.ranks, 6, 3), Values::kOrdinary);
}

// One exchange of literal values.
template <class T>
std::vector<T> applied_as(int type, const Plan& plan, int op, std::vector<T> values) {
  apply_to(plan, op, type, std::as_writable_bytes(std::span(values)));
  return values;
}

// Each rank has these ids to itself.
Pattern apart(const Rank& rank, const Ids& ids) {
  std::vector<Ids> all(rank.ranks);
  for (int64_t r = 0; r < rank.ranks; ++r) {
    for (const int64_t id : ids) all[r].push_back(id * rank.ranks + (id < 0 ? -r : r));
  }
  return Pattern::of_ids(std::move(all));
}

RANK_TEST("results that are known by heart", "[types][quick]") {
  const Plan plan(rank, apart(rank, {5, 5, 5}));
  using Halves = std::vector<uint16_t>;
  using Doubles = std::vector<double>;
  // 2048 + 1 + 1 and 256 + 1 + 1, which would stay as they are if each sum were rounded.
  EXPECT(applied_as(GSNCCL_F16, plan, GSNCCL_ADD, Halves{0x6800, 0x3c00, 0x3c00}) ==
         Halves(3, 0x6801));
  EXPECT(applied_as(GSNCCL_BF16, plan, GSNCCL_ADD, Halves{0x4380, 0x3f80, 0x3f80}) ==
         Halves(3, 0x4381));
  EXPECT(applied_as(GSNCCL_COMPLEX_F64, plan, GSNCCL_MUL, Doubles{1, 2, 3, 4, 0, 1}) ==
         Doubles({-10, -5, -10, -5, -10, -5}));
  EXPECT(applied(plan, GSNCCL_FIRST, {7, 8, 9}) == Doubles(3, 7));
  EXPECT(applied(plan, GSNCCL_AVERAGE, {1, 2, 6}) == Doubles(3, 3));
}

RANK_TEST("the first value of a ghost plan's transpose is a ghost's", "[types][quick]") {
  Pattern pattern = Pattern::without_messages(rank.ranks, 3);
  for (int to = 0; to < rank.ranks; ++to) pattern.connect(0, {0, 0}, to, {1, 2});
  const Plan plan(rank, std::move(pattern));
  const double own = 10.0 * rank.index;
  EXPECT(applied(plan, GSNCCL_FIRST | GSNCCL_TRANSPOSE, {-1, own + 1, own + 2}) ==
         std::vector({rank.index == 0 ? 1.0 : -1.0, own + 1, own + 2}));
}

RANK_TEST("a copy keeps every bit of every half", "[types]") {
  constexpr int kHalves = 1 << 16;
  Pattern pattern = Pattern::without_messages(rank.ranks, 2 * kHalves);
  for (int from = 0; from < rank.ranks; ++from)
    pattern.connect(from, range(0, kHalves), (from + 1) % rank.ranks, range(kHalves, kHalves));
  const Plan plan(rank, std::move(pattern));
  std::vector<uint16_t> wanted(size_t{2} * kHalves);
  std::iota(wanted.begin(), wanted.end(), 0);
  std::vector<uint16_t> given = wanted;
  std::fill(given.begin() + kHalves, given.end(), 0);
  for (const int type : {GSNCCL_F16, GSNCCL_BF16})
    EXPECT(applied_as(type, plan, GSNCCL_COPY, given) == wanted);
}

RANK_TEST("signs turn the copies of a value, in one array and between two", "[types][quick]") {
  using Doubles = std::vector<double>;
  constexpr int kSigned = GSNCCL_F64 | int{GSNCCL_WITH_SIGNS};
  const Plan plan(rank, apart(rank, {5, 5, 5}));
  const std::array<int8_t, 3> signs{1, -1, 1};
  ok(gsnccl_set_signs(plan.get(), 3, signs.data()));
  EXPECT(applied_as(kSigned, plan, GSNCCL_ADD, Doubles{1, 2, 4}) == Doubles({3, -3, 3}));
  EXPECT(applied(plan, GSNCCL_ADD, {1, 2, 4}) == Doubles(3, 7));

  ok(gsnccl_assemble(plan.get()));
  Doubles values{1, 2, 4, 0};
  const Buffer buffer(values.size() * sizeof(double));
  const gsnccl_field entries{.data = buffer.data(), .count = 3, .type = kSigned};
  const gsnccl_field assembled{
      .data = buffer.data() + 3 * sizeof(double), .count = 1, .type = GSNCCL_F64};
  copy(buffer.data(), values.data(), buffer.size(), rank.stream);
  ok(gsnccl_gather(plan.get(), &entries, &assembled, 1, GSNCCL_ADD, rank.stream));
  ok(gsnccl_scatter(plan.get(), &assembled, &entries, 1, GSNCCL_COPY, rank.stream));
  synchronize(rank.stream);
  copy(values.data(), buffer.data(), buffer.size(), rank.stream);
  synchronize(rank.stream);
  EXPECT(values == Doubles({3, -3, 3, 3}));
}

RANK_TEST("bad signs", "[types][bad][quick]") {
  constexpr int kArgument = GSNCCL_ERROR_ARGUMENT;
  const Plan plan(rank, ring(rank.ranks, 1));
  const Exchange floats(plan, {GSNCCL_ADD, {{.with_signs = true}}});
  const Exchange integers(plan, {GSNCCL_ADD, {{.type = GSNCCL_I32, .with_signs = true}}});
  expect_error(floats.apply(), kArgument, {"fields[0]", "gsnccl_set_signs"});
  const std::array<int8_t, 6> signs{1, -1, 1, 0, 1, 1};
  expect_error(gsnccl_set_signs(nullptr, 3, signs.data()), kArgument, {"plan"});
  expect_error(gsnccl_set_signs(plan.get(), 3, nullptr), kArgument, {"signs", "NULL"});
  expect_error(gsnccl_set_signs(plan.get(), -1, signs.data()), kArgument, {"count", "-1"});
  expect_error(gsnccl_set_signs(plan.get(), 6, signs.data()), kArgument, {"count", "6", "5"});
  expect_error(gsnccl_set_signs(plan.get(), 5, signs.data()), kArgument, {"signs[3]", "0"});
  ok(gsnccl_set_signs(plan.get(), 3, signs.data()));
  expect_error(gsnccl_set_signs(plan.get(), 3, signs.data()), GSNCCL_ERROR_STATE, {"already"});
  expect_error(floats.apply(), kArgument, {"5 entries", "3 signs"});
  expect_error(integers.apply(), kArgument, {"GSNCCL_I32", "GSNCCL_WITH_SIGNS"});

  const Plan other(rank, ring(rank.ranks, 1));
  give_signs(other);
  int64_t found = 0;
  expect_error(
      gsnccl_check_ghosts(other.get(), floats.fields().data(), 1, &found, nullptr, 0, rank.stream),
      kArgument, {"GSNCCL_WITH_SIGNS"});
}

RANK_TEST("a pair without a meaning is refused by name", "[types][bad][quick]") {
  const std::vector<std::string> types{"F32",         "F64", "I32",  "I64", "BYTES", "COMPLEX_F32",
                                       "COMPLEX_F64", "F16", "BF16", "U8",  "U32",   "U64"};
  const std::vector<std::string> operations{"ADD", "MUL", "MIN", "MAX",   "COPY",
                                            "AND", "OR",  "XOR", "FIRST", "AVERAGE"};
  const Plan plan(rank, ring(rank.ranks, 4));
  for (size_t t = 0; t < kAllTypes.size(); ++t) {
    for (size_t o = 0; o < kAllOperations.size(); ++o) {
      if (takes(kAllTypes[t], kAllOperations[o])) continue;
      const std::vector<std::string> words{"fields[0]", "GSNCCL_" + types[t],
                                           "GSNCCL_" + operations[o]};
      Exchange exchange(plan, {GSNCCL_COPY, {shape_of(kAllTypes[t])}});
      expect_error(
          gsnccl_apply(plan.get(), exchange.fields().data(), 1, kAllOperations[o], rank.stream),
          GSNCCL_ERROR_ARGUMENT, words);
      exchange.check_unchanged();
      ok(exchange.send_for_later(0));
      expect_error(gsnccl_nbwait(plan.get(), kAllOperations[o], 0, rank.stream),
                   GSNCCL_ERROR_ARGUMENT, words);
      ok(exchange.wait(0));
      exchange.check();
    }
  }
}

}  // namespace
}  // namespace test
