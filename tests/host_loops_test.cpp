// The host's loops, which depend on a row's shape, on runs of rows, and on the bytes of an entry.
#include <cmath>

#include "support/exchange.hpp"
#include "support/rank_test.hpp"

namespace test {
namespace {

// Each operation that has a meaning, on one word, on vectors with each remainder, and on strides.
void try_every_loop(const Plan& plan, int direction) {
  for (const int type : {GSNCCL_F32, GSNCCL_F64, GSNCCL_U32, GSNCCL_I64}) {
    const bool floating = type == GSNCCL_F32 || type == GSNCCL_F64;
    for (const int op : kAllOperations) {
      const bool bitwise = op == GSNCCL_AND || op == GSNCCL_OR || op == GSNCCL_XOR;
      if (op == GSNCCL_COPY || (floating ? bitwise : op == GSNCCL_AVERAGE)) continue;
      const Values values =
          op == GSNCCL_MIN || op == GSNCCL_MAX ? Values::kSpecial : Values::kOrdinary;
      const int components = 2 + plan.rank().random.below(10);
      for (const Shape& shape : {Shape{type}, Shape{type, components, Layout::kInterleaved},
                                 Shape{type, 2, Layout::kStrided}}) {
        Exchange(plan, {op | direction, {shape}, values, false}).apply_and_check();
      }
    }
  }
}

// The same for the values that are not their own words, with signs and without.
void try_every_lane_loop(const Plan& plan, int direction) {
  Random& random = plan.rank().random;
  for (const int type : kAllTypes) {
    for (const int op : kAllOperations) {
      if (!takes(type, op) || (op == GSNCCL_COPY && !allows_copy(plan.pattern(), direction)))
        continue;
      const Values values = random.one_in(2) ? Values::kSpecial : Values::kOrdinary;
      Shape shape{type, 1 + random.below(3), Layout::kInterleaved, type == GSNCCL_BYTES ? 7 : 0};
      std::vector shapes{shape};
      shape.with_signs = is_floating(type);
      if (shape.with_signs) shapes.push_back(shape);
      Exchange(plan, {op | direction, shapes, values, false}).apply_and_check();
    }
  }
}

RANK_TEST("runs of every step and length, among rows that are in none", "[loops]") {
  Indices entries;
  int next = 0;
  for (const int step : {1, -1, 3}) {
    for (const int length : {15, 16, 1, 17, 2, 140}) {
      const int span = length * std::abs(step);
      for (int i = 0; i < length; ++i) entries.push_back(next + (step < 0 ? span : 0) + i * step);
      next += span + 2;
    }
  }
  Pattern pattern = Pattern::without_messages(rank.ranks, 3 * next);
  Indices others = entries;
  for (int32_t& entry : others) entry += next;
  for (int from = 0; from < rank.ranks; ++from) {
    pattern.connect(from, entries, (from + 1) % rank.ranks, others);
    pattern.connect(from, entries, from, range(2 * next, static_cast<int>(entries.size())));
  }
  const Plan plan(rank, pattern);
  for (const int direction : pattern.directions()) try_every_loop(plan, direction);
  Exchange(plan, {GSNCCL_COPY, {{GSNCCL_F64, 9, Layout::kInterleaved}}, Values::kMixedBytes, false})
      .apply_and_check();
}

RANK_TEST("the groups of hexahedra, with all ids positive and with few", "[loops]") {
  Pattern pattern = box(rank.ranks, 3, 2);
  try_every_loop(Plan(rank, pattern), 0);
  for (Part& part : pattern.parts) {
    for (int64_t& id : part.ids) id = rank.random.one_in(4) ? id : -id;
  }
  const Plan plan(rank, pattern);
  for (const int direction : pattern.directions()) try_every_loop(plan, direction);
}

RANK_TEST("narrow values and signs, in runs and in groups of every kind", "[loops]") {
  Ids ids;
  for (const int copies : {2, 3}) {
    for (const int length : {1, 17, 130}) {
      const auto first = static_cast<int64_t>(ids.size()) + 1;
      for (int i = 0; i < copies * length; ++i) ids.push_back(first + i % length);
    }
  }
  std::vector<Ids> parts(rank.ranks, Ids(ids.size()));
  parts[0] = ids;
  Pattern few_positive = box(rank.ranks, 2, 2);
  for (Part& part : few_positive.parts) {
    for (int64_t& id : part.ids) id = rank.random.one_in(2) ? id : -id;
  }
  for (const Pattern& pattern : {Pattern::of_ids(parts), box(rank.ranks, 2, 2), few_positive}) {
    const Plan plan(rank, pattern);
    give_signs(plan);
    for (const int direction : pattern.directions()) try_every_lane_loop(plan, direction);
  }
}

// Sums meet ties and overflow, and products and averages the subnormal numbers.
RANK_TEST("every half is widened and rounded as the reference does", "[loops]") {
  constexpr size_t kHalves = 1 << 16;
  Ids ids(2 * kHalves);
  std::vector<uint16_t> given(ids.size());
  for (size_t i = 0; i < ids.size(); ++i) {
    ids[i] = static_cast<int64_t>(i / 2) + 1;
    given[i] = i % 2 == 0 ? i / 2 : rank.random.below(kHalves);
  }
  std::vector<Ids> parts(rank.ranks, Ids(ids.size()));
  parts[0] = ids;
  const Plan plan(rank, Pattern::of_ids(parts));
  const std::vector<Source> sources{{0, 0, true}, {0, 1, true}};
  for (const int type : {GSNCCL_F16, GSNCCL_BF16}) {
    for (const int op : {GSNCCL_ADD, GSNCCL_MUL, GSNCCL_MAX, GSNCCL_AVERAGE}) {
      std::vector<uint16_t> values = given;
      apply_to(plan, op, type, std::as_writable_bytes(std::span(values)));
      size_t wrong = 0;
      for (size_t i = 0; rank.index == 0 && i < ids.size(); i += 2) {
        const Word wanted = fold(type, op, sources, {given[i], given[i + 1]});
        if (values[i] != values[i + 1] || !are_alike(type, values[i], wanted)) ++wrong;
      }
      EXPECT(wrong == 0);
    }
  }
}

// Among special values nearly every fold would have a NaN, which takes another path.
RANK_TEST("min and max order zeros by their signs", "[loops][quick]") {
  Ids ids;
  std::vector<double> values;
  std::vector<bool> has_negative, has_positive;
  for (const int size : {2, 3, 4, 8}) {
    for (int signs = 0; signs < 1 << size; ++signs) {
      const auto id = static_cast<int64_t>(ids.size()) + 1;
      for (int member = 0; member < size; ++member) {
        ids.push_back(id);
        values.push_back((signs >> member & 1) != 0 ? -0.0 : 0.0);
        has_negative.push_back(signs != 0);
        has_positive.push_back(signs != (1 << size) - 1);
      }
    }
  }
  std::vector<Ids> parts(rank.ranks, Ids(ids.size()));
  parts[0] = ids;
  const Plan plan(rank, Pattern::of_ids(parts));
  const std::vector<double> least = applied(plan, GSNCCL_MIN, values);
  const std::vector<double> most = applied(plan, GSNCCL_MAX, values);
  for (size_t i = 0; rank.index == 0 && i < ids.size(); ++i) {
    EXPECT(least[i] == 0 && std::signbit(least[i]) == has_negative[i]);
    EXPECT(most[i] == 0 && std::signbit(most[i]) != has_positive[i]);
  }
}

}  // namespace
}  // namespace test
