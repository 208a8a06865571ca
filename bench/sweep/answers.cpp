#include "sweep/answers.hpp"

#include <algorithm>

#include "harness/world.hpp"
#include "mesh/hash.hpp"

namespace bench {
namespace {

struct Role {
  bool contributes, receives;
};

// Where a plan that is not from ids folds what arrives, groups must be pairs.
Role role_of(const Problem& problem, size_t entry, int op) {
  const bool source = problem.source[entry] != 0;
  if ((op & GSNCCL_TRANSPOSE) != 0) return {true, source};
  if (!problem.ids.empty()) return {source, true};
  return {source || op != GSNCCL_COPY, !source};
}

// Marks the first source of each group, on the lowest rank that has one.
std::vector<bool> first_sources(const Problem& problem) {
  const int rank = world_rank();
  std::vector<int32_t> lowest = fold_groups(problem.points, GSNCCL_MIN, [&](size_t i) {
    return problem.source[i] != 0 ? std::optional(rank) : std::nullopt;
  });
  std::vector<bool> first(problem.source.size());
  for (size_t i = 0; i < first.size(); ++i) {
    first[i] = problem.source[i] != 0 && lowest[problem.points.number[i]] == rank;
    if (first[i]) lowest[problem.points.number[i]] = -1;
  }
  return first;
}

std::vector<int32_t> copies_of(const Points& points) {
  return fold_groups(points, GSNCCL_ADD, [](size_t) { return 1; });
}

int32_t input_for(int operation, bool narrow, int32_t random) {
  // Few factors are 2, so that products stay small.
  if (operation == GSNCCL_MUL) return random < 128 ? 2 : random % 2 * 2 - 1;
  // A mean of up to eight of these is whole.
  if (operation == GSNCCL_AVERAGE) return 840 * (random - 512);
  return narrow ? random % 8 : random - 512;
}

}  // namespace

std::vector<int32_t> fold_groups(const Points& points, int op,
                                 const std::function<std::optional<int32_t>(size_t)>& value_of) {
  const auto fold = [&](int32_t identity, MPI_Op over_ranks, auto combine) {
    std::vector<int32_t> folded(points.distinct, identity);
    for (size_t i = 0; i < points.number.size(); ++i) {
      if (points.number[i] == Problem::kAlone) continue;
      int32_t& group = folded[points.number[i]];
      group = combine(group, value_of(i).value_or(identity));
    }
    reduce_over_ranks(std::span(folded).first(points.first_interior), over_ranks);
    return folded;
  };
  switch (op) {
    case GSNCCL_MUL:
      return fold(1, MPI_PROD, std::multiplies());
    case GSNCCL_MIN:
      return fold(INT32_MAX, MPI_MIN, std::ranges::min);
    case GSNCCL_MAX:
      return fold(INT32_MIN, MPI_MAX, std::ranges::max);
    case GSNCCL_AND:
      return fold(-1, MPI_BAND, std::bit_and());
    case GSNCCL_OR:
      return fold(0, MPI_BOR, std::bit_or());
    case GSNCCL_XOR:
      return fold(0, MPI_BXOR, std::bit_xor());
    default:  // an add, or the one value of a copy
      return fold(0, MPI_SUM, std::plus());
  }
}

Reference reference_for(const Problem& problem, int op, bool narrow, int seed) {
  const int operation = op & ~GSNCCL_TRANSPOSE, stream = world_rank() + seed * world_size();
  const std::vector<int32_t>& number = problem.points.number;
  Reference reference{.input = std::vector<int32_t>(number.size()),
                      .scales = operation != GSNCCL_MUL};
  for (size_t i = 0; i < number.size(); ++i) {
    reference.input[i] =
        input_for(operation, narrow, static_cast<int32_t>(noise(stream, i) % 1024));
  }
  const auto sign = [&](size_t i) { return problem.signs.empty() ? 1 : problem.signs[i]; };
  const auto first = op == GSNCCL_FIRST ? first_sources(problem) : std::vector<bool>();
  const std::vector<int32_t> folded = fold_groups(problem.points, operation, [&](size_t i) {
    const bool counts = first.empty() ? role_of(problem, i, op).contributes : first[i];
    return counts ? std::optional(sign(i) * reference.input[i]) : std::nullopt;
  });
  const auto copies = op == GSNCCL_AVERAGE ? copies_of(problem.points) : std::vector<int32_t>();
  reference.result = reference.input;
  for (size_t i = 0; i < number.size(); ++i) {
    if (number[i] == Problem::kAlone || !role_of(problem, i, op).receives) continue;
    reference.result[i] = sign(i) * folded[number[i]] / (copies.empty() ? 1 : copies[number[i]]);
  }
  return reference;
}

Product product_with(const Problem& problem, const Reference& x) {
  const std::vector<bool> counts = first_sources(problem);
  Reference y;
  int64_t sum = 0;
  for (size_t i = 0; i < counts.size(); ++i) {
    y.input.push_back(2 + problem.points.number[i] % 5);
    if (counts[i]) sum += int64_t{x.result[i]} * y.input[i];
  }
  return {y, {{0}, {static_cast<int32_t>(sum_over_ranks(sum))}}};
}

Traffic traffic_of(const Problem& problem, int op) {
  const std::vector<int32_t> copies = copies_of(problem.points);
  Traffic traffic;
  for (size_t i = 0; i < problem.source.size(); ++i) {
    const int32_t number = problem.points.number[i];
    if (number == Problem::kAlone || copies[number] == 1) continue;
    const Role role = role_of(problem, i, op);
    ++traffic.touched;
    traffic.accesses += role.contributes && role.receives ? 2 : 1;
  }
  return traffic;
}

}  // namespace bench
