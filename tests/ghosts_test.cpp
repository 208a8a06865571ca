// Plans from ids and owners, subsets of plans, and the debugging calls.
#include "support/ghosts.hpp"

#include <algorithm>

#include "support/rank_test.hpp"

namespace test {
namespace {

// What all ranks pass to gsnccl_init_ghosts.
struct Mesh {
  std::vector<Ids> ids;
  std::map<int64_t, int> owner;

  int init(const Rank& rank, gsnccl_plan** plan) const {
    const Ids& own = ids[rank.index];
    Indices owners;
    for (const int64_t id : own) owners.push_back(owner.at(id));
    return gsnccl_init_ghosts(rank.comm, std::ssize(own), own.data(), owners.data(), nullptr, plan);
  }

  [[nodiscard]] Origins origins() const {
    Origins origins;
    for (const Ids& held : ids) {
      origins.emplace_back();
      for (const int64_t id : held) {
        const Ids& home = ids[owner.at(id)];
        const auto index = static_cast<int>(std::ranges::find(home, id) - home.begin());
        origins.back().push_back({owner.at(id), index});
      }
    }
    return origins;
  }

  [[nodiscard]] gsnccl_plan* make(const Rank& rank) const {
    gsnccl_plan* plan = nullptr;
    ok(init(rank, &plan));
    return plan;
  }
};

// Ids of both signs, 0 and the extremes, in any order and repeated. Some ranks have none.
Mesh random_mesh(Rank& rank, int most_entries, int distinct) {
  Random& random = rank.random;
  Mesh mesh{std::vector<Ids>(rank.ranks), {}};
  std::map<int64_t, int> copies;
  for (int holder = 0; holder < rank.ranks; ++holder) {
    mesh.ids[holder].resize(random.one_in(6) ? 0 : 1 + random.below(most_entries));
    for (int64_t& id : mesh.ids[holder]) {
      const int drawn = random.below(distinct);
      id = drawn == 0 ? INT64_MIN : drawn == 1 ? INT64_MAX : drawn - distinct / 2;
      if (random.one_in(++copies[id])) mesh.owner[id] = holder;
    }
  }
  return mesh;
}

int rounds(int least) { return std::max(least, options().cases / (on_device() ? 10 : 4)); }

// Each rank owns entries 0 to 3. Entries 4 and 5 are ghosts of the next rank's 0 and 1.
Mesh ring_mesh(int ranks) {
  Mesh mesh;
  for (int rank = 0; rank < ranks; ++rank) {
    const int64_t own = 10 * rank;
    const int64_t next = 10 * ((rank + 1) % ranks);
    mesh.ids.push_back({own, own + 1, own + 2, own + 3, next, next + 1});
    for (int i = 0; i < 4; ++i) mesh.owner[own + i] = rank;
  }
  return mesh;
}

RANK_TEST("ghosts in any order, repeated or absent", "[ghosts][quick][property]") {
  constexpr std::array kDistinct{3, 40, 400, 100'000};
  for (int round = 0; round < rounds(4); ++round) {
    const Note note("mesh " + std::to_string(round));
    const Mesh mesh = random_mesh(rank, 400, kDistinct[round % kDistinct.size()]);
    const Origins origins = mesh.origins();
    check_ghost_plan(Plan(rank, pattern_of(origins), mesh.make(rank)), origins);
  }
}

RANK_TEST("chosen owners are balanced, and do not depend on the order", "[ghosts]") {
  constexpr int kShare = 200;
  Mesh mesh{std::vector<Ids>(rank.ranks), {}};
  for (Ids& ids : mesh.ids) {
    for (int i = 0; i < kShare * rank.ranks; ++i) ids.push_back(int64_t{i} * 4096);
  }
  for (int round = 0; round < 2; ++round) {
    for (Ids& ids : mesh.ids) rank.random.shuffle(ids);
    const Ids& own = mesh.ids[rank.index];
    gsnccl_plan* plan = nullptr;
    ok(gsnccl_init_ghosts(rank.comm, std::ssize(own), own.data(), nullptr, nullptr, &plan));
    Indices owners(own.size());
    ok(gsnccl_plan_owner(plan, owners.data()));
    for (size_t i = 0; i < own.size(); ++i) mesh.owner.try_emplace(own[i], owners[i]);
    EXPECT_THAT(std::abs(std::ranges::count(owners, rank.index) - kShare), <, kShare / 3);
    const Origins origins = mesh.origins();
    check_ghost_plan(Plan(rank, pattern_of(origins), plan), origins);
  }
}

RANK_TEST("remaking a ghost plan takes no more device memory", "[ghosts]") {
  const Mesh mesh = ring_mesh(rank.ranks);
  ok(gsnccl_free(mesh.make(rank)));
  const int64_t pool = query(rank.comm).pool_bytes;
  for (int round = 0; round < 3; ++round) ok(gsnccl_free(mesh.make(rank)));
  EXPECT_THAT(query(rank.comm).pool_bytes, ==, pool);
}

// The last rank passes `ids` and `owners`. The others own one entry, with the id 77 + rank.
void expect_refused(const Rank& rank, Ids ids, Indices owners,
                    const std::vector<std::string>& words, Where where = Where::current()) {
  if (!rank.is_last()) {
    ids = {77 + rank.index};
    owners = {rank.index};
  }
  gsnccl_plan* plan = nullptr;
  expect_error(gsnccl_init_ghosts(rank.comm, std::ssize(ids), ids.data(),
                                  owners.empty() ? nullptr : owners.data(), nullptr, &plan),
               GSNCCL_ERROR_ARGUMENT, words, where);
  expect(plan == nullptr, "no plan", where);
}

RANK_TEST("bad owners are refused on all ranks", "[ghosts][bad]") {
  const int last = rank.ranks - 1;
  const std::string last_rank = "rank " + std::to_string(last);
  expect_refused(rank, {5, 55}, {last, rank.ranks}, {"owners[1]", "id 55"});
  expect_refused(rank, {-55}, {-1}, {"owners[0] is -1", "id -55"});
  if (rank.ranks == 1) return;
  expect_refused(rank, {55}, {0}, {"id 55", "rank 0", last_rank, "does not have"});
  expect_refused(rank, {77}, {last}, {"id 77", "two owners", "rank 0", last_rank});
  expect_refused(rank, {55, 55}, {0, last}, {"id 55", "two owners"});
  expect_refused(rank, {55}, {}, {"owners is NULL"});
  if (rank.ranks == 2) return;
  expect_refused(rank, {77}, {1}, {"id 77", "rank 1", last_rank});
  Mesh mesh{std::vector<Ids>(rank.ranks), {{9, 1}}};
  mesh.ids[0] = mesh.ids[2] = {9};
  gsnccl_plan* plan = nullptr;
  expect_error(mesh.init(rank, &plan), GSNCCL_ERROR_ARGUMENT, {"id 9", "rank 0", "rank 1"});
}

// Each rank owns `kOwned` ids, and has ghosts of the next rank's first `kGhosts`.
struct LargeRing {
  static constexpr int kOwned = 131'072;
  static constexpr int kGhosts = 4096;

  LargeRing(const Rank& rank, bool scattered) {
    for (int i = 0; i < kOwned + kGhosts; ++i) {
      owners.push_back((rank.index + i / kOwned) % rank.ranks);
      const int64_t number = int64_t{owners.back()} * kOwned + i % kOwned;
      ids.push_back(scattered ? static_cast<int64_t>(hash(0, number)) : number);
    }
  }

  int init(const Rank& rank, gsnccl_plan** plan) const {
    return gsnccl_init_ghosts(rank.comm, std::ssize(ids), ids.data(), owners.data(), nullptr, plan);
  }

  Ids ids;
  Indices owners;
};

RANK_TEST("with given owners, set-up traffic follows the ghosts", "[ghosts][peers]") {
  for (const bool scattered : {false, true}) {
    const int64_t before = query(rank.comm).setup_bytes;
    gsnccl_plan* plan = nullptr;
    ok(LargeRing(rank, scattered).init(rank, &plan));
    EXPECT_THAT(query(rank.comm).setup_bytes - before, <, 2 * LargeRing::kOwned);
    ok(gsnccl_free(plan));
  }
}

RANK_TEST("ranks that both claim an id of a large plan are refused", "[ghosts][bad][peers]") {
  gsnccl_plan* plan = nullptr;
  LargeRing ranges(rank, false);
  if (rank.is_last()) ranges.ids[9000] = 70'000;
  expect_error(ranges.init(rank, &plan), GSNCCL_ERROR_ARGUMENT,
               {"id 70000", "two owners", "rank 0"});
  // Scattered ids are sampled, which finds a fault that all ghosts have.
  LargeRing scattered(rank, true);
  std::ranges::fill(scattered.owners, rank.index);
  expect_error(scattered.init(rank, &plan), GSNCCL_ERROR_ARGUMENT, {"two owners"});
}

RANK_TEST("without gaps in the ids, one double claim is found in any order",
          "[ghosts][bad][peers]") {
  LargeRing ring(rank, false);
  // Dealt out in turn, around 0, so that no two make a run.
  for (int64_t& id : ring.ids)
    id = id % LargeRing::kOwned * rank.ranks + id / LargeRing::kOwned - 1000;
  ring.ids.push_back(ring.ids[7]);  // a repeat on the owner is no second claim
  ring.owners.push_back(rank.index);
  gsnccl_plan* plan = nullptr;
  const int64_t before = query(rank.comm).setup_bytes;
  ok(ring.init(rank, &plan));
  EXPECT_THAT(query(rank.comm).setup_bytes - before, <, 2 * LargeRing::kOwned);
  ok(gsnccl_free(plan));

  const int64_t taken = int64_t{70'000} * rank.ranks - 1000;
  const std::string name = "id " + std::to_string(taken);
  LargeRing extra = ring;
  if (rank.is_last()) {
    ring.ids[9000] = taken;  // in place of one of its own, which leaves the count right
    extra.ids.push_back(taken);
    extra.owners.push_back(rank.index);
  }
  for (const LargeRing* wrong : {&ring, &extra})
    expect_error(wrong->init(rank, &plan), GSNCCL_ERROR_ARGUMENT, {name, "two owners", "rank 0"});
}

// ---- Subsets ----

// By rank: two thirds of the entries, either packed together or each in its place.
std::vector<Indices> random_selection(Random& random, const Pattern& parent, bool packed) {
  std::vector<Indices> selection;
  for (const Part& part : parent.parts) {
    Indices& entries = selection.emplace_back(range(0, part.count));
    for (int32_t& entry : entries) entry = random.one_in(3) ? -1 : entry;
    if (packed) std::erase(entries, -1);
  }
  return selection;
}

int place_in(const Indices& entries, int entry) {
  const auto found = std::ranges::find(entries, entry);
  return found == entries.end() ? -1 : static_cast<int>(found - entries.begin());
}

gsnccl_plan* make_subset(const Plan& parent, Indices entries, int index_base) {
  gsnccl_plan_config config = default_plan_config();
  config.index_base = index_base;
  for (int32_t& entry : entries) entry += index_base;
  gsnccl_plan* plan = nullptr;
  ok(gsnccl_init_subset(parent.get(), std::ssize(entries), entries.data(), &config, &plan));
  return plan;
}

RANK_TEST("subsets of a ghost plan outlive it", "[ghosts][quick][property]") {
  for (int round = 0; round < rounds(2); ++round) {
    const Note note("mesh " + std::to_string(round));
    const bool packed = round % 2 != 0;
    const Mesh mesh = random_mesh(rank, 300, 200);
    const Origins whole = mesh.origins();
    Plan parent(rank, pattern_of(whole), mesh.make(rank));
    const std::vector<Indices> selection = random_selection(rank.random, parent.pattern(), packed);
    Origins origins(rank.ranks);
    for (int r = 0; r < rank.ranks; ++r) {
      for (const int entry : selection[r]) {
        Entry origin = entry < 0 ? Entry{r, -1} : whole[r][entry];
        if (entry >= 0) origin.index = place_in(selection[origin.rank], origin.index);
        const Entry itself{r, static_cast<int>(origins[r].size())};
        origins[r].push_back(origin.index < 0 ? itself : origin);
      }
    }
    const Plan subset(rank, pattern_of(origins),
                      make_subset(parent, selection[rank.index], packed ? 1 : 0));
    parent.free();
    check_ghost_plan(subset, origins);
  }
}

RANK_TEST("a subset of a list plan, in another order", "[ghosts]") {
  constexpr int kWidth = 150;
  const Plan parent(rank, all_to_all(rank.ranks, kWidth));
  std::vector<Indices> selection = random_selection(rank.random, parent.pattern(), true);
  for (Indices& entries : selection) rank.random.shuffle(entries);
  Pattern pattern = Pattern::without_messages(rank.ranks, 0);
  for (int from = 0; from < rank.ranks; ++from) {
    pattern.parts[from].count = static_cast<int>(selection[from].size());
    for (int to = 0; to < rank.ranks; ++to) {
      for (int k = 0; to != from && k < pattern.parts[from].count; ++k) {
        const int there = place_in(selection[to], selection[from][k]);
        if (there >= 0) pattern.connect(from, {k}, to, {there});
      }
    }
  }
  const Plan subset(rank, pattern, make_subset(parent, selection[rank.index], 0));
  Exchange(subset).apply_and_check();
}

RANK_TEST("bad subsets are refused on all ranks", "[ghosts][bad]") {
  const Plan lists(rank, ring(rank.ranks, 2));
  const Plan ids(rank, shared_and_local(rank.ranks, 2));
  const auto refused = [&](const Plan& parent, const Indices& bad, const char* words) {
    const Indices entries = rank.is_last() ? bad : Indices{0};
    gsnccl_plan* plan = nullptr;
    expect_error(
        gsnccl_init_subset(parent.get(), std::ssize(entries), entries.data(), nullptr, &plan),
        GSNCCL_ERROR_ARGUMENT, {words});
  };
  refused(lists, {0, 10}, "entries[1] is 10");
  refused(lists, {-2}, "entries[0] is -2");
  refused(lists, {3, 1, 3}, "entries[0] and entries[2]");
  refused(ids, {0}, "from ids");
  if (rank.ranks > 1) refused(rank.is_last() ? ids : lists, {0}, "differs between ranks");
}

// ---- Debugging ----

// Of a ring mesh, in an exchange's first field. The other entries keep their bytes.
void spoil(const Exchange& exchange, int entry, cudaStream_t stream) {
  const double value = -12345.678;
  copy(static_cast<double*>(exchange.fields()[0].data) + entry, &value, sizeof value, stream);
  synchronize(stream);
}

RANK_TEST("the check names stale ghosts, and writes nothing", "[ghosts][quick]") {
  const Mesh mesh = ring_mesh(rank.ranks);
  const Plan plan(rank, pattern_of(mesh.origins()), mesh.make(rank));
  Exchange exchange(plan, {GSNCCL_COPY, {{GSNCCL_F64}, {GSNCCL_BYTES, 2, Layout::kStrided, 5}}});
  const auto stale = [&](int first_field, int64_t room) {
    Ids found_and_entries(1 + room, -1);
    ok(gsnccl_check_ghosts(plan.get(), &exchange.fields()[first_field], 2 - first_field,
                           found_and_entries.data(), found_and_entries.data() + 1, room,
                           rank.stream));
    return found_and_entries;
  };
  EXPECT(stale(0, 3) == Ids({2, 4, 5, -1}));
  EXPECT(stale(1, 1) == Ids({2, 4}));
  exchange.check_unchanged();
  exchange.apply_and_check();
  EXPECT(stale(0, 0) == Ids{0});
  if (rank.is_last()) spoil(exchange, 5, rank.stream);
  EXPECT(stale(0, 1) == (rank.is_last() ? Ids{1, 5} : Ids{0, -1}));
}

RANK_TEST("a watched plan reports the exchanges that changed nothing anywhere", "[ghosts]") {
  const Mesh mesh = ring_mesh(rank.ranks);
  const Plan plan(rank, pattern_of(mesh.origins()), mesh.make(rank));
  Exchange exchange(plan, {GSNCCL_COPY});
  const auto report = [&] {
    Ids numbers(80);
    int64_t found = 0;
    ok(gsnccl_watch_report(plan.get(), &found, numbers.data(), std::ssize(numbers)));
    numbers.resize(found);
    return numbers;
  };
  ok(gsnccl_watch(plan.get(), 1));
  exchange.apply_and_check();
  ok(exchange.apply());
  if (rank.is_last()) spoil(exchange, 4, rank.stream);
  ok(exchange.apply());
  // What the caller writes between send and wait is not the exchange's doing.
  ok(exchange.send(0));
  spoil(exchange, 3, rank.stream);
  expect_error(gsnccl_watch(plan.get(), 0), GSNCCL_ERROR_BUSY, {"tag 0"});
  ok(exchange.wait(0));
  EXPECT(report() == Ids({1, 3}));

  for (int i = 0; i < 66; ++i) ok(exchange.apply());
  ok(gsnccl_watch(plan.get(), 0));
  ok(exchange.apply());
  const Ids numbers = report();
  EXPECT(numbers.size() == 66 && numbers.back() == 65);
}

}  // namespace
}  // namespace test
