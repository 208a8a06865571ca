#include "ghosts.hpp"

#include <set>

namespace test {
namespace {

void check_queries(const Plan& plan, const Origins& origins, Where where) {
  std::map<Entry, std::multiset<int>> holders;
  for (int rank = 0; rank < std::ssize(origins); ++rank) {
    for (const Entry& origin : origins[rank]) holders[origin].insert(rank);
  }
  const std::vector<Entry>& own = origins[plan.rank().index];
  expect(plan.info().count == std::ssize(own), "the plan's count", where);
  std::vector<int32_t> owner(own.size());
  std::vector<int64_t> multiplicity(own.size());
  std::vector<uint8_t> shared(own.size());
  std::vector<uint8_t> primary(own.size());
  ok(gsnccl_plan_primary(plan.get(), primary.data()), where);
  ok(gsnccl_plan_owner(plan.get(), owner.data()), where);
  ok(gsnccl_plan_multiplicity(plan.get(), multiplicity.data()), where);
  ok(gsnccl_plan_shared(plan.get(), shared.data()), where);
  for (size_t i = 0; i < own.size(); ++i) {
    const std::multiset<int>& ranks = holders[own[i]];
    expect(owner[i] == own[i].rank, "an entry's owner", where);
    const Entry itself{plan.rank().index, static_cast<int>(i)};
    expect((primary[i] != 0) == (own[i] == itself), "whether an entry is primary", where);
    expect(multiplicity[i] == std::ssize(ranks), "an entry's multiplicity", where);
    expect((shared[i] != 0) == (*ranks.begin() != *ranks.rbegin()), "an entry's sharing", where);
  }
}

}  // namespace

Pattern pattern_of(const Origins& origins) {
  Pattern pattern = Pattern::without_messages(static_cast<int>(origins.size()), 0);
  for (int rank = 0; rank < pattern.ranks(); ++rank) {
    pattern.parts[rank].count = static_cast<int>(origins[rank].size());
    std::map<int, std::pair<Indices, Indices>> by_owner;
    for (int index = 0; index < pattern.parts[rank].count; ++index) {
      const Entry& origin = origins[rank][index];
      if (origin == Entry{rank, index}) continue;
      by_owner[origin.rank].first.push_back(origin.index);
      by_owner[origin.rank].second.push_back(index);
    }
    for (const auto& [owner, lists] : by_owner) {
      pattern.connect(owner, lists.first, rank, lists.second);
    }
  }
  return pattern;
}

void check_ghost_plan(const Plan& plan, const Origins& origins, Where where) {
  check_queries(plan, origins, where);
  const Shape raw{GSNCCL_BYTES, 1, Layout::kStrided, 3};
  Exchange(plan, {GSNCCL_COPY, {{GSNCCL_F64}, raw, {GSNCCL_I32, 2, Layout::kInterleaved}}})
      .split_and_check(0, where);
  Exchange(plan, {GSNCCL_ADD | GSNCCL_TRANSPOSE}).apply_and_check(where);
  const int operation = kOperations[plan.rank().random.below(4)];
  const int direction = plan.rank().random.one_in(2) ? GSNCCL_TRANSPOSE : 0;
  Exchange(plan, {operation | direction, {{GSNCCL_F32, 2}}}).apply_and_check(where);
}

}  // namespace test
