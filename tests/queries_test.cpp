// What a communicator and a plan tell about themselves.
#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "support/exchange.hpp"
#include "support/rank_test.hpp"

namespace test {
namespace {

struct Entries {
  std::vector<uint8_t> shared;
  std::vector<int64_t> multiplicity;
  std::vector<int32_t> owner;

  Entries(int count, int rank) : shared(count), multiplicity(count, 1), owner(count, rank) {}
};

Entries entries_of_ids(const Pattern& pattern, int rank) {
  const Part& own = pattern.parts[rank];
  Entries entries(own.count, rank);
  for (int entry = 0; entry < own.count; ++entry) {
    if (own.ids[entry] == 0 && !pattern.zero_is_id) continue;
    std::vector<std::pair<bool, int>> copies;  // (negative, rank), so that the owner sorts first
    for (int holder = 0; holder < pattern.ranks(); ++holder) {
      for (const int64_t id : pattern.parts[holder].ids) {
        if (std::abs(id) != std::abs(own.ids[entry])) continue;
        copies.emplace_back(id < 0, holder);
        if (holder != rank) entries.shared[entry] = 1;
      }
    }
    entries.multiplicity[entry] = std::ssize(copies);
    entries.owner[entry] = std::ranges::min(copies).second;
  }
  return entries;
}

Entries entries_of_lists(const Part& own, int rank) {
  Entries entries(own.count, rank);
  for (const Listing& listing : own.recv) {
    for (const int entry : listing.index) {
      const bool first = entries.multiplicity[entry]++ == 1;
      entries.owner[entry] = first ? listing.peer : std::min(entries.owner[entry], listing.peer);
      if (listing.peer != rank) entries.shared[entry] = 1;
    }
  }
  for (const Listing& listing : own.send) {
    for (const int entry : listing.index) {
      entries.owner[entry] = std::min(entries.owner[entry], rank);
      if (listing.peer != rank) entries.shared[entry] = 1;
    }
  }
  return entries;
}

RANK_TEST("sharing, multiplicity and owner of each entry", "[queries]") {
  for (int round = 0; round < 16; ++round) {
    const bool from_ids = round % 2 == 0;
    const Note note(from_ids ? "a plan from ids" : "a plan from lists");
    const Plan plan(rank, (from_ids ? random_ids : random_lists)(rank.random, rank.ranks, 40));
    const Entries wanted = from_ids
                               ? entries_of_ids(plan.pattern(), rank.index)
                               : entries_of_lists(plan.pattern().parts[rank.index], rank.index);
    Entries found(plan.count(), -1);
    std::ranges::fill(found.shared, 7);
    std::ranges::fill(found.multiplicity, -1);
    ok(gsnccl_plan_shared(plan.get(), found.shared.data()));
    ok(gsnccl_plan_multiplicity(plan.get(), found.multiplicity.data()));
    ok(gsnccl_plan_owner(plan.get(), found.owner.data()));
    EXPECT(found.shared == wanted.shared);
    EXPECT(found.multiplicity == wanted.multiplicity);
    EXPECT(found.owner == wanted.owner);
    EXPECT_THAT(plan.info().count, ==, plan.count());
    EXPECT_THAT(plan.info().shared, ==, std::ranges::count(wanted.shared, 1));
  }
}

RANK_TEST("peers come in ascending rank, with what they send and receive", "[queries][quick]") {
  Pattern pattern = chain(rank.ranks, 7);
  pattern.connect(0, {0}, 0, {1});
  pattern.connect(0, {}, rank.ranks - 1, {});
  const std::vector<gsnccl_peer_info> peers = Plan(rank, pattern).peers();
  EXPECT_THAT(peers.size(), ==, (rank.index > 0) + !rank.is_last());
  EXPECT(std::ranges::is_sorted(peers, {}, &gsnccl_peer_info::rank));
  for (const gsnccl_peer_info& peer : peers) {
    EXPECT_THAT(std::abs(peer.rank - rank.index), ==, 1);
    EXPECT_THAT(peer.sent, ==, peer.rank > rank.index ? 7 : 0);
    EXPECT_THAT(peer.received, ==, peer.rank < rank.index ? 7 : 0);
  }
}

RANK_TEST("a shared id travels once, however many copies it has", "[queries]") {
  const Plan plan(rank, Pattern::of_ids(std::vector<Ids>(rank.ranks, {1, 2, 1, 1, 2, 0})));
  EXPECT_THAT(plan.info().peers, ==, rank.ranks - 1);
  for (const gsnccl_peer_info& peer : plan.peers()) {
    EXPECT_THAT(peer.sent, ==, 2);
    EXPECT_THAT(peer.received, ==, 2);
  }
}

// 0 where the library may choose.
int transport_to(const Rank& rank, int peer) {
  const std::string& chosen = options().transport;
  if (query(rank.comm).device < 0) return GSNCCL_TRANSPORT_HOST;
  if (chosen == "auto") return 0;
  if (transport_named(chosen) > 0) return transport_named(chosen);
  if (chosen == "mixed" && peer / 2 == rank.index / 2)
    return std::getenv("GSNCCL_TEST_DISTANCE") == nullptr ? GSNCCL_TRANSPORT_DIRECT : 0;
  return options().relay == "off" ? GSNCCL_TRANSPORT_NCCL : transport_named(options().remote);
}

RANK_TEST("each peer has the transport that was asked for, and a reason", "[queries][quick]") {
  const bool used_nccl = query(rank.comm).uses_nccl != 0;
  const Plan plan(rank, all_to_all(rank.ranks, 2));
  bool over_nccl = used_nccl || mentions(plan.info().choice, "by nccl");
  for (const gsnccl_peer_info& peer : plan.peers()) {
    const Note note(std::string("a peer with the reason: ") + peer.reason);
    const int wanted = transport_to(rank, peer.rank);
    EXPECT(wanted == 0 ? peer.transport != GSNCCL_TRANSPORT_HOST : peer.transport == wanted);
    EXPECT(std::strlen(peer.reason) > 0);
    over_nccl = over_nccl || peer.transport == GSNCCL_TRANSPORT_NCCL;
  }
  const bool needed = rank.any(over_nccl);
  EXPECT_THAT(query(rank.comm).uses_nccl, ==, needed);
}

RANK_TEST("NCCL is not started for plans without peers", "[queries][gpu]") {
  const Comm comm(rank, rank.config());
  const Plan plan(rank, comm.get(), Pattern::without_messages(rank.ranks, 3));
  Exchange(plan).apply_and_check();
  EXPECT_THAT(query(comm.get()).uses_nccl, ==, 0);
}

RANK_TEST("the communicator knows its rank and device", "[queries][quick]") {
  const gsnccl_comm_info info = query(rank.comm);
  EXPECT_THAT(info.rank, ==, rank.index);
  EXPECT_THAT(info.ranks, ==, rank.ranks);
  if (on_device()) EXPECT_THAT(info.device, ==, rank.device());
  EXPECT((info.device == -1) == (std::strlen(info.host_only_reason) > 0));
  EXPECT_THAT(gsnccl_version(), ==, GSNCCL_VERSION);
}

RANK_TEST("exchanges do not count as set-up traffic", "[queries][peers]") {
  const gsnccl_comm_info start = query(rank.comm);
  const Plan plan(rank, ring(rank.ranks, 4));
  const gsnccl_comm_info made = query(rank.comm);
  Exchange(plan).apply_and_check();
  EXPECT_THAT(made.setup_messages, >, start.setup_messages);
  EXPECT_THAT(made.setup_bytes, >, start.setup_bytes);
  EXPECT_THAT(query(rank.comm).setup_messages, ==, made.setup_messages);
}

RANK_TEST("buffers take at most four times what the reserved exchanges move", "[queries][gpu]") {
  constexpr int64_t kSlackPerPeer = 4096;
  for (const Pattern& pattern :
       {ring(rank.ranks, 3000), chain(rank.ranks, 3000), shared_and_local(rank.ranks, 1000)}) {
    const Plan plan(rank, pattern);
    int64_t values = 0;
    for (const gsnccl_peer_info& peer : plan.peers()) values += peer.sent + peer.received;
    const auto bound = [&](int64_t entry_bytes) {
      return 4 * values * entry_bytes + kSlackPerPeer * (plan.info().peers + 1);
    };
    // A rank's messages to itself need room too, which no peer accounts for.
    if (rank.ranks == 1) values = pattern.from_ids ? 0 : plan.count();
    const int64_t at_first = plan.info().device_buffer_bytes;
    EXPECT_THAT(at_first, <=, 2 * bound(24));
    ok(gsnccl_reserve(plan.get(), 80, 4));
    const int64_t reserved = plan.info().device_buffer_bytes;
    EXPECT_THAT(reserved - at_first, <=, bound(80));
    if (rank.ranks > 1) EXPECT_THAT(reserved, >, at_first);

    Exchange(plan, {GSNCCL_ADD, {{GSNCCL_F64, 3}}}).apply_and_check();
    Exchange(plan, {GSNCCL_ADD, {{GSNCCL_F64, 3}}}).split_and_check(0);
    Exchange(plan, {GSNCCL_ADD, {{GSNCCL_F64, 10}}}).split_and_check(4);
    EXPECT_THAT(plan.info().device_buffer_bytes, ==, reserved);
  }
}

RANK_TEST("queries fill no more than the caller's struct", "[queries]") {
  const Plan plan(rank, ring(rank.ranks, 4));
  gsnccl_comm_info comm{};
  gsnccl_plan_info info{};
  comm.device = -7;
  info.peers = -7;
  ok(gsnccl_comm_query(rank.comm, &comm, offsetof(gsnccl_comm_info, device)));
  ok(gsnccl_plan_query(plan.get(), &info, offsetof(gsnccl_plan_info, peers)));
  EXPECT(comm.ranks == rank.ranks && comm.device == -7);
  EXPECT(info.count == 20 && info.peers == -7);
}

}  // namespace
}  // namespace test
