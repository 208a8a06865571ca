// Plans from global ids.
#include <algorithm>
#include <limits>

#include "support/exchange.hpp"
#include "support/rank_test.hpp"

namespace test {
namespace {

using Doubles = std::vector<double>;

Pattern same_on_all(const Rank& rank, const Ids& ids) {
  return Pattern::of_ids(std::vector<Ids>(rank.ranks, ids));
}

// For patterns whose reference is too dear for the usual round.
void exercise_large(Rank& rank, Pattern pattern) {
  const Plan plan(rank, std::move(pattern));
  Exchange(plan).apply_and_check();
  Exchange(plan, {GSNCCL_ADD, {{GSNCCL_F32, 2, Layout::kInterleaved}}}).split_and_check(0);
}

// A group of each size on every rank, mixed up; `shared` gives the ranks the same ids.
Pattern groups_of_sizes(Rank& rank, const std::vector<int>& sizes, bool shared) {
  std::vector<Ids> ids(rank.ranks);
  int64_t id = 0;
  for (Ids& part : ids) {
    if (shared) id = 0;
    for (const int size : sizes) part.insert(part.end(), size, ++id);
    rank.random.shuffle(part);
  }
  return Pattern::of_ids(std::move(ids));
}

// Literal results keep the reference fold honest, too.
RANK_TEST("ids give the results worked out by hand", "[ids][quick]") {
  const Plan plan(rank, same_on_all(rank, {5, 0, -5, 5, -9, 0}));
  const Doubles input{1, 2, 4, 8, 16, 32};
  const double n = rank.ranks;
  const double top = std::numeric_limits<double>::infinity();
  EXPECT((applied(plan, GSNCCL_ADD, input) == Doubles{9 * n, 2, 9 * n, 9 * n, 0, 32}));
  EXPECT((applied(plan, GSNCCL_MIN, input) == Doubles{1, 2, 1, 1, top, 32}));
  EXPECT((applied(plan, GSNCCL_ADD | GSNCCL_TRANSPOSE, input) ==
          Doubles{13 * n, 2, 4, 13 * n, 16, 32}));
  EXPECT((applied(plan, GSNCCL_ADD | GSNCCL_SYMMETRIC, input) ==
          Doubles{13 * n, 2, 13 * n, 13 * n, 16 * n, 32}));
}

RANK_TEST("ranks agree on a sum whose order matters", "[ids][quick]") {
  // From left to right the 1 is lost; in any other order of the last two it survives.
  const Doubles terms{1e16, 1, -1e16};
  std::vector<Ids> ids(rank.ranks, Ids{0});
  Doubles input{0};
  for (int term = 0; term < std::ssize(terms); ++term) {
    const int holder = std::max(0, rank.ranks - 3 + term);
    ids[holder].push_back(1);
    if (holder == rank.index) input.push_back(terms[term]);
  }
  const Plan plan(rank, Pattern::of_ids(ids));
  EXPECT(applied(plan, GSNCCL_ADD, input) == Doubles(input.size(), 0));
}

RANK_TEST("shared, local and single ids", "[ids][quick]") {
  exercise(rank, shared_and_local(rank.ranks, 33));
}

RANK_TEST("zero is left alone, unless it is an id", "[ids][quick]") {
  Pattern pattern = same_on_all(rank, {0, 3, 0, 0, -3});
  exercise(rank, pattern);
  pattern.zero_is_id = true;
  exercise(rank, pattern);
}

RANK_TEST("ids with one positive copy allow a copy", "[ids][quick]") {
  std::vector<Ids> ids(rank.ranks);
  for (int holder = 0; holder < rank.ranks; ++holder) {
    for (int id = 1; id <= 40; ++id) {
      ids[holder].push_back(id % rank.ranks == holder ? id : -id);
      if (id % 3 == 0) ids[holder].push_back(-id);
    }
    rank.random.shuffle(ids[holder]);
  }
  const Pattern pattern = Pattern::of_ids(ids);
  EXPECT(allows_copy(pattern, 0));
  exercise(rank, pattern);
}

RANK_TEST("where nothing contributes, the result is the identity", "[ids]") {
  std::vector<Ids> ids(rank.ranks);
  for (int holder = 0; holder < rank.ranks; ++holder) {
    const int own = -10 * (holder + 1);
    ids[holder] = {-1, own, -2, own - 1, -2, own};
  }
  const Plan plan(rank, Pattern::of_ids(ids));
  for (const int operation : kOperations) {
    Exchange(plan, {operation, {{GSNCCL_F32}, {GSNCCL_F64}, {GSNCCL_I32}, {GSNCCL_I64}}})
        .apply_and_check();
  }
  exercise(rank, plan.pattern());
}

RANK_TEST("ids that differ only in their high bits", "[ids][quick]") {
  constexpr int64_t kLargest = std::numeric_limits<int64_t>::max();
  Ids ids{kLargest, -kLargest, kLargest - 1};
  for (int bit = 31; bit < 63; ++bit) {
    ids.insert(ids.end(), {int64_t{1} << bit, (int64_t{1} << bit) + 7, int64_t{1} << bit});
  }
  exercise(rank, same_on_all(rank, ids));
}

RANK_TEST("ranks with no entries", "[ids][quick]") {
  std::vector<Ids> ids(rank.ranks);
  exercise(rank, Pattern::of_ids(ids));
  for (int holder = rank.ranks - 1; holder >= 0; holder -= 2) ids[holder] = {4, 2, -4, 1, 2};
  exercise(rank, Pattern::of_ids(ids));
}

RANK_TEST("groups whose sizes straddle the runs of the fold", "[ids][quick]") {
  const std::vector<int> sizes{1,  2,  3,  4,  7,   8,   9,    31,   32,
                               33, 63, 64, 65, 128, 129, 4095, 4096, 4097};
  for (const bool shared : {false, true}) exercise(rank, groups_of_sizes(rank, sizes, shared));
}

RANK_TEST("signs decide the length of a fold", "[ids]") {
  Pattern pattern = groups_of_sizes(rank, {66, 67, 90, 130, 200, 5000}, true);
  for (Part& part : pattern.parts) {
    for (int64_t& id : part.ids) id = rank.random.one_in(8) ? -id : id;
  }
  exercise(rank, pattern);
}

RANK_TEST("one id with 300,000 copies", "[ids][large]") {
  std::vector<Ids> ids(rank.ranks);
  ids.back().assign(300'000, 12);
  exercise_large(rank, Pattern::of_ids(ids));
  for (Ids& part : ids) part.resize(std::max<size_t>(part.size(), 70), 12);
  exercise_large(rank, Pattern::of_ids(ids));
}

std::vector<uint8_t> primaries_of(const Plan& plan) {
  std::vector<uint8_t> primary(plan.count());
  ok(gsnccl_plan_primary(plan.get(), primary.data()));
  return primary;
}

gsnccl_plan* make_unique(const Rank& rank, const Pattern& pattern) {
  gsnccl_plan_config config = default_plan_config();
  config.unique = 1;
  const Ids& ids = pattern.parts[rank.index].ids;
  gsnccl_plan* plan = nullptr;
  ok(gsnccl_init_ids(rank.comm, std::ssize(ids), ids.data(), &config, &plan));
  return plan;
}

// Learns the library's choice on all ranks, checks it, and gives the other entries negative ids.
Pattern with_signs_of(const Plan& unique) {
  const Rank& rank = unique.rank();
  Pattern pattern = unique.pattern();
  const std::vector<uint8_t> primary = primaries_of(unique);
  std::map<int64_t, int> chosen;  // for each id that has a positive copy
  for (int i = 0; i < std::ranges::max(pattern.parts, {}, &Part::count).count; ++i) {
    const Ids marks = rank.gather(i < unique.count() ? primary[i] : 0);
    for (int holder = 0; holder < rank.ranks; ++holder) {
      if (i >= pattern.parts[holder].count) continue;
      int64_t& id = pattern.parts[holder].ids[i];
      if (id <= 0) EXPECT_THAT(marks[holder], ==, id == 0);
      if (id > 0) chosen[id] += static_cast<int>(marks[holder]);
      if (marks[holder] == 0) id = -std::abs(id);
    }
  }
  for (const auto& [id, entries] : chosen) EXPECT_THAT(entries, ==, 1);
  return pattern;
}

RANK_TEST("unique ids act like ids with one positive entry", "[ids][quick][property]") {
  for (int round = 0; round < 2 + options().cases / (on_device() ? 10 : 4); ++round) {
    const Note note("pattern " + std::to_string(round));
    Pattern given = round < 2 ? groups_of_sizes(rank, {1, 2, 64, 65, 70}, round == 0)
                              : random_ids(rank.random, rank.ranks, 60);
    given.zero_is_id = false;
    const Pattern signs = with_signs_of(Plan(rank, given, make_unique(rank, given)));
    const Plan plan(rank, signs, make_unique(rank, given));
    for (const int direction : signs.directions()) {
      Exchange(plan, {kOperations[rank.random.below(4)] | direction}).apply_and_check();
    }
    Exchange(plan, {GSNCCL_COPY}).split_and_check(0);
  }
}

RANK_TEST("unique ids spread over the ranks; otherwise the lowest rank is primary", "[ids]") {
  constexpr int kShare = 200;
  Ids ids;
  for (int i = 1; i <= kShare * rank.ranks; ++i)
    ids.insert(ids.end(), {-4096L * i, 4096L * i, 4096L * i});
  const Pattern pattern = same_on_all(rank, ids);
  const std::vector<uint8_t> spread = primaries_of(Plan(rank, pattern, make_unique(rank, pattern)));
  EXPECT_THAT(std::abs(std::ranges::count(spread, 1) - kShare), <, kShare / 3);
  const std::vector<uint8_t> lowest = primaries_of(Plan(rank, pattern));
  for (size_t i = 0; i < ids.size(); ++i) EXPECT_THAT(lowest[i], ==, rank.index == 0 && i % 3 == 1);
}

RANK_TEST("boxes of low order", "[ids]") {
  for (const int order : {1, 2, 3}) exercise(rank, box(rank.ranks, 5, order));
}

RANK_TEST("large boxes", "[ids][large]") {
  exercise_large(rank, box(rank.ranks, 8, 7));
  exercise_large(rank, box(rank.ranks, 9, 4));
}

// Enough tiles for a block to take several components at once.
RANK_TEST("large interleaved fields with signed ids", "[ids][large]") {
  Ids ids = box(1, 11, 3).parts[0].ids;
  for (int64_t& id : ids) id *= rank.random.one_in(8) ? -1 : 1;
  std::vector<Ids> parts(rank.ranks, ids);
  for (int other = 1; other < rank.ranks; ++other) parts[other].resize(100);
  const Plan plan(rank, Pattern::of_ids(std::move(parts)));
  Exchange(plan, {GSNCCL_ADD, {{GSNCCL_F64, 7, Layout::kInterleaved}}}).apply_and_check();
  Exchange(plan, {GSNCCL_MAX | GSNCCL_TRANSPOSE, {{GSNCCL_I32, 9, Layout::kInterleaved}}})
      .apply_and_check();
  give_signs(plan);
  for (const auto& [op, type] :
       std::initializer_list<std::pair<int, int>>{{GSNCCL_AVERAGE, GSNCCL_F64},
                                                  {GSNCCL_AVERAGE | GSNCCL_TRANSPOSE, GSNCCL_F16},
                                                  {GSNCCL_MAX, GSNCCL_BF16},
                                                  {GSNCCL_FIRST, GSNCCL_F32},
                                                  {GSNCCL_XOR, GSNCCL_U8}}) {
    const bool with_signs = type == GSNCCL_F32 || type == GSNCCL_F16;
    Exchange(plan, {op, {{type, 7, Layout::kInterleaved, 0, with_signs}}}).apply_and_check();
  }
}

RANK_TEST("a large box with shuffled entries", "[ids][large]") {
  Pattern pattern = box(rank.ranks, 15, 3);
  for (Part& part : pattern.parts) rank.random.shuffle(part.ids);
  exercise_large(rank, std::move(pattern));
}

}  // namespace
}  // namespace test
