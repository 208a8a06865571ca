// A bad call is refused at once, names its argument, and changes nothing.
#include <algorithm>
#include <chrono>
#include <limits>
#include <set>
#include <span>

#include "support/exchange.hpp"
#include "support/rank_test.hpp"

namespace test {
namespace {

using Words = std::vector<std::string>;
constexpr int kArgument = GSNCCL_ERROR_ARGUMENT;
constexpr int kState = GSNCCL_ERROR_STATE;

// Two fields of 20 entries, and an exchange in flight that must survive whatever is refused.
// Only the last rank makes the bad calls, so a refusal that involved the others would show.
class Scene {
 public:
  explicit Scene(Rank& rank, const Pattern& pattern)
      : plan(rank, pattern), idle(plan, {GSNCCL_ADD, {Shape{}, Shape{}}}), flying_(plan) {
    ok(flying_.send(0));
  }
  Scene(const Scene&) = delete;
  Scene& operator=(const Scene&) = delete;
  ~Scene() {
    flying_.check_unchanged();
    ok(flying_.wait(0));
    flying_.check();
    idle.check_unchanged();
    idle.apply_and_check();
  }

  void refuses(const gsnccl_field* fields, int nfields, int op, const Words& words,
               Where where = Where::current()) const {
    cudaStream_t stream = plan.rank().stream;
    if (!plan.rank().is_last()) return;
    expect_error(gsnccl_apply(plan.get(), fields, nfields, op, stream), kArgument, words, where);
    expect_error(gsnccl_nbsend(plan.get(), fields, nfields, op, 1, nullptr, stream), kArgument,
                 words, where);
  }

  void refuses(int op, const Words& words, Where where = Where::current()) const {
    refuses(idle.fields().data(), 2, op, words, where);
  }

  void refuses(const std::function<void(gsnccl_field&)>& spoil_second, Words words,
               Where where = Where::current()) const {
    std::vector<gsnccl_field> fields = idle.fields();
    spoil_second(fields[1]);
    words.emplace_back("fields[1]");
    refuses(fields.data(), 2, GSNCCL_ADD, words, where);
  }

  Plan plan;
  Exchange idle;

 private:
  Exchange flying_;
};

RANK_TEST("bad field descriptors", "[bad][quick]") {
  using F = gsnccl_field;
  const Scene scene(rank, ring(rank.ranks, 4));
  scene.refuses([](F& f) { f.data = nullptr; }, {"data", "NULL"});
  scene.refuses([](F& f) { f.count = 19; }, {"count", "19", "20"});
  scene.refuses([](F& f) { f.count = -1; }, {"count", "-1"});
  scene.refuses([](F& f) { f.type = 0; }, {"type", "0"});
  scene.refuses([](F& f) { f.type = 66; }, {"type", "66"});
  scene.refuses([](F& f) { f.components = -2; }, {"components", "-2"});
  scene.refuses([](F& f) { f.component_stride = -30; }, {"component_stride", "-30"});
  scene.refuses([](F& f) { f.entry_stride = -4; }, {"entry_stride", "-4"});
  scene.refuses([](F& f) { f.entry_stride = std::numeric_limits<int64_t>::max(); }, {"stride"});
  scene.refuses([](F& f) { f.memory = 9; }, {"memory", "9"});
  scene.refuses([](F& f) { f.element_size = 4; }, {"element_size", "4"});
  scene.refuses([](F& f) { f.type = GSNCCL_BYTES; }, {"element_size", "0"});
  scene.refuses([](F& f) { f.reserved[1] = 5; }, {"reserved"});
  scene.refuses([](F& f) { f.data = static_cast<char*>(f.data) + 2; }, {"data", "align"});
}

RANK_TEST("fields that overlap", "[bad]") {
  const Scene scene(rank, ring(rank.ranks, 4));
  auto* first = static_cast<double*>(scene.idle.fields()[0].data);
  for (const int shift : {0, 19}) {
    scene.refuses([&](gsnccl_field& f) { f.data = first + shift; }, {"fields[0]", "overlap"});
  }
  const auto overlap_components = [](gsnccl_field& f) {
    f.components = 2;
    f.component_stride = 1;
  };
  scene.refuses(overlap_components, {"overlap"});
}

RANK_TEST("fields that interleave without overlapping are accepted", "[bad]") {
  const Plan plan(rank, shared_and_local(rank.ranks, 4));
  Exchange exchange(plan, {GSNCCL_ADD, {{GSNCCL_F64, 2, Layout::kInterleaved}}});
  std::array<gsnccl_field, 2> members{exchange.fields()[0], exchange.fields()[0]};
  members[0].components = members[1].components = 1;
  members[1].data = static_cast<double*>(members[0].data) + 1;
  ok(gsnccl_apply(plan.get(), members.data(), 2, GSNCCL_ADD, rank.stream));
  exchange.check();
}

// The fields' elements, as offsets from `origin`. One that is in two places is listed twice.
std::multiset<int64_t> elements_of(std::span<const gsnccl_field> fields, const double* origin) {
  std::multiset<int64_t> elements;
  for (const gsnccl_field& f : fields) {
    for (int64_t i = 0; i < f.count; ++i) {
      for (int64_t c = 0; c < f.components; ++c) {
        elements.insert(static_cast<double*>(f.data) - origin + i * f.entry_stride +
                        c * f.component_stride);
      }
    }
  }
  return elements;
}

RANK_TEST("random layouts are refused if, and only if, they overlap", "[bad]") {
  std::vector<double> memory(200);
  const auto up_to = [&](int most) { return 1 + rank.random.below(most); };
  for (const int entries : {1, 2, 5}) {
    gsnccl_plan* plan = nullptr;
    ok(gsnccl_init(rank.comm, entries, nullptr, nullptr, nullptr, &plan));
    for (int trial = 0; trial < 2000; ++trial) {
      std::array<gsnccl_field, 2> fields{};
      for (gsnccl_field& field : fields) {
        field = {&memory[up_to(20)], entries, GSNCCL_F64, up_to(4), up_to(up_to(16)), up_to(16)};
      }
      const std::multiset<int64_t> elements = elements_of(fields, memory.data());
      const bool overlap = std::ranges::adjacent_find(elements) != elements.end();
      EXPECT_THAT(gsnccl_apply(plan, fields.data(), 2, GSNCCL_ADD, nullptr), ==,
                  overlap ? kArgument : GSNCCL_SUCCESS);
    }
    ok(gsnccl_free(plan));
  }
}

RANK_TEST("an overlap among very many components is found quickly", "[bad]") {
  constexpr int kMany = 60'000;
  std::vector<double> memory(4 * kMany);
  gsnccl_plan* plan = nullptr;
  ok(gsnccl_init(rank.comm, 2, nullptr, nullptr, nullptr, &plan));
  // In each, only the first field's last component meets the second field.
  const std::array<gsnccl_field, 4> interleaved_and_outer{{
      {memory.data(), 2, GSNCCL_F64, kMany, 1, 2 * kMany},
      {&memory[kMany - 1], 2, GSNCCL_F64, kMany, 1, 2 * kMany},
      {memory.data(), 2, GSNCCL_F64, kMany, 2, 1},
      {&memory[2 * kMany - 1], 2, GSNCCL_F64, kMany, 2, 1},
  }};
  const auto start = std::chrono::steady_clock::now();
  for (const int first : {0, 2}) {
    expect_error(gsnccl_apply(plan, &interleaved_and_outer[first], 2, GSNCCL_ADD, nullptr),
                 kArgument, {"fields[1] overlaps fields[0]"});
  }
  EXPECT(std::chrono::steady_clock::now() - start < std::chrono::seconds(2));
  ok(gsnccl_free(plan));
}

RANK_TEST("a profile's folder that cannot even be looked up", "[bad]") {
  const std::string too_long(300, 'x');
  expect_error(gsnccl_profile_write(rank.comm, too_long.c_str()), kArgument, {"cannot be made"});
}

RANK_TEST("bad numbers of fields and bytes", "[bad]") {
  const Scene scene(rank, ring(rank.ranks, 4));
  const std::vector<gsnccl_field> many(GSNCCL_MAX_FIELDS + 1, scene.idle.fields()[0]);
  scene.refuses(nullptr, 1, GSNCCL_ADD, {"fields", "NULL"});
  scene.refuses(many.data(), 0, GSNCCL_ADD, {"nfields", "0"});
  scene.refuses(many.data(), -1, GSNCCL_ADD, {"nfields", "-1"});
  scene.refuses(many.data(), GSNCCL_MAX_FIELDS + 1, GSNCCL_ADD, {"nfields", "513"});
  gsnccl_field field = many[0];
  field.components = GSNCCL_MAX_ENTRY_BYTES / 8 + 1;
  scene.refuses(&field, 1, GSNCCL_ADD, {std::to_string(GSNCCL_MAX_ENTRY_BYTES)});
  field = many[0];
  field.type = GSNCCL_BYTES;
  field.element_size = 8;
  scene.refuses(&field, 1, GSNCCL_ADD, {"BYTES", "ADD"});
}

RANK_TEST("bad operations", "[bad][quick]") {
  const Scene lists(rank, ring(rank.ranks, 4));
  lists.refuses(0, {"op", "0"});
  lists.refuses(77, {"op", "77"});
  lists.refuses(-1, {"op", "-1"});
  lists.refuses(GSNCCL_ADD | 0x1000, {"op", "4097"});
  lists.refuses(GSNCCL_ADD | GSNCCL_SYMMETRIC, {"SYMMETRIC"});
  expect_error(
      gsnccl_apply(lists.plan.get(), lists.idle.fields().data(), 2, GSNCCL_OP_LATER, rank.stream),
      kArgument, {"OP_LATER"});
  const Scene ids(rank, shared_and_local(rank.ranks, 5));
  ids.refuses(GSNCCL_OP_LATER, {"OP_LATER"});
  ids.refuses(GSNCCL_ADD | GSNCCL_TRANSPOSE | GSNCCL_SYMMETRIC, {"op", "769"});
}

RANK_TEST("bad tags and reservations", "[bad]") {
  const Scene scene(rank, ring(rank.ranks, 4));
  gsnccl_plan* plan = scene.plan.get();
  int done = 0;
  for (const int tag : {-2, GSNCCL_MAX_TAG + 1}) {
    const Words words{"tag", std::to_string(tag)};
    expect_error(scene.idle.send(tag), kArgument, words);
    expect_error(scene.idle.wait(tag), kArgument, words);
    expect_error(gsnccl_nbrecv(plan, tag), kArgument, words);
    expect_error(gsnccl_test(plan, tag, rank.stream, &done), kArgument, words);
    expect_error(gsnccl_reserve(plan, 8, tag), kArgument, words);
  }
  expect_error(scene.idle.send(GSNCCL_TAG_APPLY), kArgument, {"tag", "-1"});
  for (const int bytes : {-8, GSNCCL_MAX_ENTRY_BYTES + 4}) {
    expect_error(gsnccl_reserve(plan, bytes, 1), kArgument, {"entry_bytes", std::to_string(bytes)});
  }
}

RANK_TEST("calls out of order", "[bad][quick]") {
  Scene scene(rank, ring(rank.ranks, 4));
  gsnccl_plan* plan = scene.plan.get();
  expect_error(scene.idle.wait(3), kState, {"tag 3"});
  expect_error(scene.idle.send(0), kState, {"tag 0"});
  expect_error(gsnccl_free(plan), GSNCCL_ERROR_BUSY, {"tag 0"});
  expect_error(gsnccl_nbwait(plan, GSNCCL_MAX, 0, rank.stream), kArgument, {"MAX", "ADD"});
  expect_error(gsnccl_nbwait(plan, GSNCCL_ADD | GSNCCL_TRANSPOSE, 0, rank.stream), kArgument,
               {"direction"});

  Exchange later(scene.plan);
  ok(later.send_for_later(2));
  expect_error(gsnccl_nbwait(plan, GSNCCL_OP_LATER, 2, rank.stream), kArgument, {"OP_LATER"});
  ok(later.wait(2));
  expect_error(later.wait(2), kState, {"tag 2"});
  later.check();
}

RANK_TEST("memory that is not the communicator's", "[bad][gpu]") {
  const Scene scene(rank, ring(rank.ranks, 4));
  std::array<double, 32> host{};
  scene.refuses([&](gsnccl_field& f) { f.data = host.data(); }, {"host", "device"});
}

void refuse_another_device(Rank& rank) {
  const Scene scene(rank, ring(rank.ranks, 4));
  const int other = (rank.device() + 1) % device_count();
  cuda_ok(cudaSetDevice(other));
  const Buffer elsewhere(scene.idle.buffer().size());
  cuda_ok(cudaSetDevice(rank.device()));
  scene.refuses([&](gsnccl_field& f) { f.data = elsewhere.data(); },
                {"device " + std::to_string(other), "communicator's"});
}

TEST_CASE("a field on another device", "[bad][gpu]") {
  if (on_device() && device_count() < 2) SKIP("needs two GPUs");
  on_every_rank("a field on another device", "[gpu]", refuse_another_device);
}

RANK_TEST("null handles and outputs", "[bad]") {
  const Scene scene(rank, ring(rank.ranks, 4));
  gsnccl_plan* plan = scene.plan.get();
  const gsnccl_field* fields = scene.idle.fields().data();
  const auto names = [](int status, const char* argument, Where where = Where::current()) {
    expect_error(status, kArgument, {argument, "NULL"}, where);
  };
  gsnccl_comm* comm = nullptr;
  gsnccl_plan* made = nullptr;
  gsnccl_comm_info comm_info{};
  gsnccl_plan_info plan_info{};
  gsnccl_peer_info peer_info{};
  int done = 0;
  names(gsnccl_comm_config_init(nullptr, sizeof(gsnccl_comm_config)), "config");
  names(gsnccl_plan_config_init(nullptr, sizeof(gsnccl_plan_config)), "config");
  names(gsnccl_comm_create(nullptr, nullptr, &comm), "messaging");
  names(gsnccl_comm_create_self(nullptr, nullptr), "comm");
  names(gsnccl_comm_free(nullptr), "comm");
  names(gsnccl_comm_status(nullptr), "comm");
  names(gsnccl_comm_abort(nullptr), "comm");
  names(gsnccl_comm_query(nullptr, &comm_info, sizeof comm_info), "comm");
  names(gsnccl_comm_query(rank.comm, nullptr, sizeof comm_info), "info");
  names(gsnccl_init(nullptr, 0, nullptr, nullptr, nullptr, &made), "comm");
  names(gsnccl_init_ids(nullptr, 0, nullptr, nullptr, &made), "comm");
  names(gsnccl_free(nullptr), "plan");
  names(gsnccl_plan_query(nullptr, &plan_info, sizeof plan_info), "plan");
  names(gsnccl_plan_query(plan, nullptr, sizeof plan_info), "info");
  names(gsnccl_plan_peer(nullptr, 0, &peer_info, sizeof peer_info), "plan");
  names(gsnccl_plan_shared(plan, nullptr), "shared");
  names(gsnccl_plan_multiplicity(plan, nullptr), "multiplicity");
  names(gsnccl_plan_owner(plan, nullptr), "owner");
  names(gsnccl_apply(nullptr, fields, 1, GSNCCL_ADD, nullptr), "plan");
  names(gsnccl_nbsend(nullptr, fields, 1, GSNCCL_ADD, 0, nullptr, nullptr), "plan");
  names(gsnccl_nbrecv(nullptr, 0), "plan");
  names(gsnccl_nbwait(nullptr, GSNCCL_ADD, 0, nullptr), "plan");
  names(gsnccl_test(nullptr, 0, nullptr, &done), "plan");
  names(gsnccl_test(plan, 0, nullptr, nullptr), "done");
  names(gsnccl_reserve(nullptr, 8, 0), "plan");
  for (const int peer : {-1, 77}) {
    expect_error(gsnccl_plan_peer(plan, peer, &peer_info, sizeof peer_info), kArgument,
                 {"peer", std::to_string(peer)});
  }
}

RANK_TEST("new pointers are checked in a call that is otherwise the last one again", "[bad]") {
  const Plan plan(rank, Pattern::of_ids(std::vector<Ids>(rank.ranks, {1, 1})));
  std::array<double, 6> values{1, 2, 3, 4, 5, 6};
  std::array<gsnccl_field, 2> fields{};
  const auto add = [&](void* first, void* second) {
    fields[0] = {.data = first, .count = 2, .type = GSNCCL_F64};
    fields[1] = {.data = second, .count = 2, .type = GSNCCL_F64};
    return gsnccl_apply(plan.get(), fields.data(), 2, GSNCCL_ADD, nullptr);
  };
  double* const data = values.data();
  ok(add(data, data + 2));
  expect_error(add(data, nullptr), GSNCCL_ERROR_ARGUMENT, {"fields[1].data", "NULL"});
  expect_error(add(reinterpret_cast<char*>(data) + 4, data + 4), GSNCCL_ERROR_ARGUMENT,
               {"aligned"});
  expect_error(add(data + 1, data), GSNCCL_ERROR_ARGUMENT, {"overlaps"});
  ok(add(data + 4, data));
  const double ranks = rank.ranks;
  EXPECT(values[1] == 6 * ranks * ranks && values[2] == 7 * ranks && values[5] == 11 * ranks);
}

}  // namespace
}  // namespace test
