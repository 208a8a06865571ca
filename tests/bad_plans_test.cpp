// Bad input to set-up on one rank is refused on all, and the communicator goes on working.
#include <limits>

#include "support/allocations.hpp"
#include "support/exchange.hpp"
#include "support/rank_test.hpp"

namespace test {
namespace {

using Words = std::vector<std::string>;

// The arguments of gsnccl_init for a ring with 2 peers, 3 values for each and 15 entries.
struct Arguments {
  explicit Arguments(const Part& part)
      : count(part.count), send(part.send, 0), recv(part.recv, 0) {}

  int64_t count;
  FlatLists send;
  FlatLists recv;
  gsnccl_lists send_view = send.view();
  gsnccl_lists recv_view = recv.view();
  gsnccl_plan_config config = default_plan_config();
  gsnccl_plan* made = nullptr;
  gsnccl_plan** plan = &made;
};

void expect_refused_on_all(Rank& rank, int status, int wanted, const Words& words, Where where) {
  expect_error(status, wanted, words, where);
  rank.expect_same_everywhere(gsnccl_last_error(), where);
}

void expect_lists_refused(Rank& rank, const std::function<void(Arguments&)>& spoil,
                          const Words& words, Where where = Where::current()) {
  Arguments a(ring(rank.ranks, 3).parts[rank.index]);
  if (rank.is_last()) spoil(a);
  const int status = gsnccl_init(rank.comm, a.count, &a.send_view, &a.recv_view, &a.config, a.plan);
  expect_refused_on_all(rank, status, GSNCCL_ERROR_ARGUMENT, words, where);
  expect(a.made == nullptr, "no plan is made", where);
}

void expect_still_working(Rank& rank) {
  const Plan plan(rank, shared_and_local(rank.ranks, 3));
  Exchange(plan).apply_and_check();
}

RANK_TEST("bad lists", "[bad][quick]") {
  using A = Arguments;
  const std::string ranks = std::to_string(rank.ranks);
  expect_lists_refused(rank, [](A& a) { a.send.index[4] = 15; }, {"send", "index[4]", "15"});
  expect_lists_refused(rank, [](A& a) { a.recv.index[0] = -2; }, {"recv", "index[0]", "-2"});
  expect_lists_refused(rank, [&](A& a) { a.send.rank[1] = rank.ranks; },
                       {"send", "rank[1]", ranks});
  expect_lists_refused(rank, [](A& a) { a.recv.rank[0] = -1; }, {"recv", "rank[0]", "-1"});
  expect_lists_refused(rank, [](A& a) { a.send.offset[2] = 2; }, {"send", "offset[2]", "2"});
  expect_lists_refused(rank, [](A& a) { a.recv.offset[0] = -9; }, {"recv", "offset[0]", "-9"});
  expect_lists_refused(rank, [](A& a) { a.send.offset[2] = int64_t{1} << 40; },
                       {"offset[2]", "1099511627776"});
  expect_lists_refused(rank, [](A& a) { a.send_view.peers = -3; }, {"send", "peers", "-3"});
  expect_lists_refused(rank, [](A& a) { a.send_view.rank = nullptr; }, {"send", "rank", "NULL"});
  expect_lists_refused(rank, [](A& a) { a.recv_view.offset = nullptr; },
                       {"recv", "offset", "NULL"});
  expect_lists_refused(rank, [](A& a) { a.recv_view.index = nullptr; }, {"recv", "index", "NULL"});
  expect_still_working(rank);
}

RANK_TEST("lists that the two sides disagree on", "[bad][quick]") {
  const std::string last = "rank " + std::to_string(rank.ranks - 1);
  expect_lists_refused(rank, [](Arguments& a) { --a.send.offset[2]; }, {last});
  expect_lists_refused(rank, [](Arguments& a) { --a.recv.offset[2]; }, {last});
  expect_lists_refused(rank, [](Arguments& a) { a.send_view.peers = 0; }, {last});
  expect_lists_refused(rank, [](Arguments& a) { a.recv_view.peers = 0; }, {last});
  expect_still_working(rank);
}

RANK_TEST("a bad count, config or handle", "[bad]") {
  using A = Arguments;
  expect_lists_refused(rank, [](A& a) { a.count = -8; }, {"count", "-8"});
  expect_lists_refused(rank, [](A& a) { a.count = int64_t{1} << 31; }, {"count", "2147483648"});
  expect_lists_refused(rank, [](A& a) { a.config.size = 0; }, {"size", "0"});
  expect_lists_refused(rank, [](A& a) { a.config.index_base = 2; }, {"index_base", "2"});
  expect_lists_refused(rank, [](A& a) { a.config.zero_is_id = 7; }, {"zero_is_id", "7"});
  expect_lists_refused(rank, [](A& a) { a.config.unique = -1; }, {"unique", "-1"});
  expect_lists_refused(rank, [](A& a) { a.plan = nullptr; }, {"plan", "NULL"});
  expect_still_working(rank);
}

RANK_TEST("a plan config that differs between ranks", "[bad][peers]") {
  expect_lists_refused(rank, [](Arguments& a) { a.config.zero_is_id = 1; }, {"zero_is_id"});
  expect_lists_refused(rank, [](Arguments& a) { a.config.unique = 1; }, {"unique"});
  const auto count_from_one = [](Arguments& a) {
    a.config.index_base = 1;
    for (int32_t& entry : a.send.index) ++entry;
    for (int32_t& entry : a.recv.index) ++entry;
  };
  expect_lists_refused(rank, count_from_one, {"index_base"});
  expect_still_working(rank);
}

RANK_TEST("bad ids", "[bad][quick]") {
  const Ids good{1, 2, 3};
  const Ids bad{1, 2, std::numeric_limits<int64_t>::min()};
  const auto refused = [&](int64_t count, const int64_t* ids, const Words& words) {
    gsnccl_plan* plan = nullptr;
    const int status = rank.is_last() ? gsnccl_init_ids(rank.comm, count, ids, nullptr, &plan)
                                      : gsnccl_init_ids(rank.comm, 3, good.data(), nullptr, &plan);
    expect_refused_on_all(rank, status, GSNCCL_ERROR_ARGUMENT, words, Where::current());
  };
  refused(3, bad.data(), {"ids[2]", std::to_string(bad[2])});
  refused(3, nullptr, {"ids", "NULL"});
  refused(-1, good.data(), {"count", "-1"});
  // Refused before the ids are read, or this would crash.
  refused(int64_t{1} << 40, good.data(), {"count", "1099511627776"});
  expect_still_working(rank);
}

RANK_TEST("ranks in different collective calls", "[bad][peers]") {
  const Plan parent(rank, shared_and_local(rank.ranks, 3));
  gsnccl_plan* plan = nullptr;
  int64_t found = 0;
  const auto refused = [&](const std::function<int()>& odd_call, const std::string& name) {
    const int status = rank.is_last() ? odd_call() : gsnccl_assemble(parent.get());
    expect_refused_on_all(rank, status, GSNCCL_ERROR_STATE, {"gsnccl_assemble", name},
                          Where::current());
  };
  refused([&] { return gsnccl_init_ids(rank.comm, 0, nullptr, nullptr, &plan); }, "a plan");
  refused([&] { return gsnccl_init_assembled(parent.get(), nullptr, &plan); }, "from another");
  refused([&] { return gsnccl_watch_report(parent.get(), &found, nullptr, 0); }, "watch_report");
  expect_still_working(rank);
}

// Fails each large allocation of `init` in turn, on the last rank.
void starve(Rank& rank, const std::function<int(gsnccl_plan**)>& init) {
  // The library may give the communicator up if it cannot find even a few bytes.
  constexpr size_t kLarge = 8192;
  for (int64_t failing = 0;; ++failing) {
    const Note note("the failure of allocation " + std::to_string(failing));
    gsnccl_plan* plan = nullptr;
    int status = GSNCCL_SUCCESS;
    bool failed = false;
    {
      const AllocationWatch watch(rank.is_last() ? failing : -1, kLarge);
      status = init(&plan);
      failed = rank.is_last() && watch.count() > failing;
    }
    // A sort, say, can do without its scratch space.
    if (rank.any(status != GSNCCL_SUCCESS)) {
      expect_refused_on_all(rank, status, GSNCCL_ERROR_MEMORY, {"memory"}, Where::current());
      ok(gsnccl_comm_status(rank.comm));
    }
    if (status == GSNCCL_SUCCESS) ok(gsnccl_free(plan));
    if (!rank.any(failed)) {
      EXPECT(failing > 0 && status == GSNCCL_SUCCESS);
      return;
    }
  }
}

RANK_TEST("memory runs out on one rank", "[bad][memory][allocations]") {
  // NCCL starts with the first plan that needs it, and does not expect operator new to throw.
  const Plan first(rank, all_to_all(rank.ranks, 1));
  const Ids ids = shared_and_local(rank.ranks, 2100).parts[rank.index].ids;
  starve(rank, [&](gsnccl_plan** plan) {
    return gsnccl_init_ids(rank.comm, std::ssize(ids), ids.data(), nullptr, plan);
  });
  Indices owners(2100, 0);
  owners.resize(ids.size(), rank.index);
  for (const int32_t* given : std::array<const int32_t*, 2>{owners.data(), nullptr}) {
    starve(rank, [&](gsnccl_plan** plan) {
      return gsnccl_init_ghosts(rank.comm, std::ssize(ids), ids.data(), given, nullptr, plan);
    });
  }
  const Indices next(5000, (rank.index + 1) % rank.ranks);
  const Indices roots(5000, 7);
  starve(rank, [&](gsnccl_plan** plan) {
    return gsnccl_init_forest(rank.comm, 8, 5000, next.data(), roots.data(), nullptr, plan);
  });
  const Arguments a(ring(rank.ranks, 2100).parts[rank.index]);
  starve(rank, [&](gsnccl_plan** plan) {
    return gsnccl_init(rank.comm, a.count, &a.send_view, &a.recv_view, nullptr, plan);
  });
  expect_still_working(rank);
}

}  // namespace
}  // namespace test
