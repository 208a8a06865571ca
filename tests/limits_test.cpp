// Refusals past the limits, sizes past what 32 bits hold, and resources over many cycles.
#include <malloc.h>
#include <sys/mman.h>

#include <deque>
#include <filesystem>

#include "support/allocations.hpp"
#include "support/exchange.hpp"
#include "support/rank_test.hpp"

namespace test {
namespace {

constexpr int64_t kMostEntries = INT32_MAX;

// Room for any input that is just past a limit. The first touch of it ends the test.
class Untouchable {
 public:
  Untouchable() : memory_(mmap(nullptr, kBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    if (memory_ == MAP_FAILED) end_job("there is no address space left");
  }
  Untouchable(const Untouchable&) = delete;
  Untouchable& operator=(const Untouchable&) = delete;
  ~Untouchable() { munmap(memory_, kBytes); }

  template <class T>
  [[nodiscard]] T* as() const {
    return static_cast<T*>(memory_);
  }

 private:
  static constexpr size_t kBytes = (kMostEntries + 1) * sizeof(int64_t);
  void* memory_;
};

// The call is made twice: with no large allocation granted, and with few of any size. A call that
// wants more gets another status, and never the memory.
void expect_cheap_refusal(const std::function<int()>& call, const std::vector<std::string>& words,
                          Where where = Where::current()) {
  constexpr size_t kLargeBytes = 16 << 10;
  constexpr int64_t kFewAllocations = 1000;
  const auto capped = [&](int64_t failing, size_t least_bytes) {
    const AllocationWatch watch(failing, least_bytes);
    return call();
  };
  expect_error(capped(0, kLargeBytes), GSNCCL_ERROR_ARGUMENT, words, where);
  expect_error(capped(kFewAllocations, 0), GSNCCL_ERROR_ARGUMENT, words, where);
}

RANK_TEST("too many entries are refused before any rank reads its input", "[bad][caps]") {
  const Untouchable input;
  const Plan parent(rank, ring(rank.ranks, 3));
  gsnccl_plan* plan = nullptr;
  for (const int64_t too_many : {kMostEntries + 1, int64_t{INT64_MAX}}) {
    const int64_t count = rank.is_last() ? too_many : kMostEntries;
    const std::vector<std::string> words{"count", std::to_string(too_many), "2147483647"};
    const auto* ids = input.as<int64_t>();
    const auto* numbers = input.as<int32_t>();
    const auto* lists = input.as<gsnccl_lists>();
    expect_cheap_refusal(
        [&] { return gsnccl_init(rank.comm, count, lists, lists, nullptr, &plan); }, words);
    expect_cheap_refusal([&] { return gsnccl_init_ids(rank.comm, count, ids, nullptr, &plan); },
                         words);
    expect_cheap_refusal(
        [&] { return gsnccl_init_ghosts(rank.comm, count, ids, numbers, nullptr, &plan); }, words);
    expect_cheap_refusal(
        [&] { return gsnccl_init_subset(parent.get(), count, numbers, nullptr, &plan); }, words);
    const auto forest = [&](int64_t roots, int64_t leaves) {
      return gsnccl_init_forest(rank.comm, roots, leaves, numbers, numbers, nullptr, &plan);
    };
    expect_cheap_refusal([&] { return forest(count, kMostEntries); },
                         {"roots", words[1], words[2]});
    expect_cheap_refusal([&] { return forest(kMostEntries, count); },
                         {"leaves", words[1], words[2]});
    expect_cheap_refusal(
        [&] { return gsnccl_set_signs(parent.get(), too_many, input.as<int8_t>()); }, words);
  }
  Exchange(parent).apply_and_check();
}

RANK_TEST("too long lists are refused before any rank reads an index", "[bad][caps]") {
  const Untouchable index;
  const std::array<int32_t, 2> peers{0, rank.ranks - 1};
  const std::array<int64_t, 3> at_limit{0, 1, kMostEntries};
  gsnccl_plan* plan = nullptr;
  for (const int64_t too_many : {kMostEntries + 1, int64_t{INT64_MAX}}) {
    const std::array<int64_t, 3> past_limit{0, kMostEntries / 2, too_many};
    const gsnccl_lists good{2, peers.data(), at_limit.data(), index.as<int32_t>()};
    gsnccl_lists bad = good;
    if (rank.is_last()) bad.offset = past_limit.data();
    expect_cheap_refusal([&] { return gsnccl_init(rank.comm, 9, &bad, &good, nullptr, &plan); },
                         {"send", std::to_string(too_many), "2147483647"});
    expect_cheap_refusal([&] { return gsnccl_init(rank.comm, 9, &good, &bad, nullptr, &plan); },
                         {"recv", std::to_string(too_many), "2147483647"});
  }
}

void expect_box_refused(const Rank& rank, gsnccl_box box, const std::vector<std::string>& words,
                        Where where = Where::current()) {
  box.size = sizeof box;
  gsnccl_plan* plan = nullptr;
  expect_cheap_refusal([&] { return gsnccl_init_box(rank.comm, &box, nullptr, &plan); }, words,
                       where);
}

RANK_TEST("too large a box is refused before its cells are listed", "[bad][caps]") {
  const std::vector<std::string> words{"box.extent", "2147483647"};
  expect_box_refused(rank, {.dimensions = 4}, {"dimensions", "4"});
  expect_box_refused(rank, {.dimensions = 1, .extent = {INT64_MAX}}, {"box.extent"});
  // Only the first rank's block is too large.
  expect_box_refused(rank, {.dimensions = 1, .extent = {rank.ranks * kMostEntries + 1}}, words);
  expect_box_refused(rank, {.dimensions = 3, .extent = {1 << 22, 1 << 22, 1 << 22}}, words);
  expect_box_refused(
      rank, {.dimensions = 1, .periodic = {1}, .below = {INT32_MAX}, .extent = {rank.ranks}},
      words);
  expect_box_refused(rank, {.dimensions = 1, .padding = {INT32_MAX}, .extent = {rank.ranks}},
                     words);
}

RANK_TEST("a box that sends too much is refused before it is listed", "[bad][caps][peers]") {
  // Every block is within the limit, but the first has the cell that all halos repeat.
  expect_box_refused(rank, {.dimensions = 1, .periodic = {1}, .below = {1 << 30}, .extent = {1}},
                     {"halos", "2147483647"});
  expect_box_refused(rank,
                     {.dimensions = 2,
                      .corners = 1,
                      .periodic = {1, 1},
                      .below = {40'000, 0},
                      .above = {0, 40'000},
                      .extent = {1, 1}},
                     {"halos", "2147483647"});
}

RANK_TEST("a box query takes no memory for the most ranks", "[bad][caps]") {
  gsnccl_box box{.size = sizeof box, .dimensions = 1, .extent = {kMostEntries * kMostEntries}};
  gsnccl_block block{};
  const auto query = [&](int32_t ranks, int32_t index) {
    return [&, ranks, index] { return gsnccl_box_query(&box, ranks, index, &block, sizeof block); };
  };
  // What 2^31 becomes in the argument.
  expect_cheap_refusal(query(INT32_MIN, 0), {"ranks"});
  expect_cheap_refusal(query(INT32_MAX, INT32_MAX), {"rank is", "2147483647"});
  ++box.extent[0];
  expect_cheap_refusal(query(INT32_MAX, 0), {"box.extent", "2147483647"});
  ok(query(INT32_MAX, INT32_MAX - 1)());
  EXPECT_THAT(block.count, ==, kMostEntries);
  EXPECT_THAT(block.offset[0] + block.count, ==, box.extent[0]);
}

RANK_TEST("too many fields are refused before one is read", "[bad][caps]") {
  const Untouchable input;
  const auto* fields = input.as<gsnccl_field>();
  const Plan plan(rank, shared_and_local(rank.ranks, 3));
  const Plan lists(rank, ring(rank.ranks, 3));
  gsnccl_plan* p = plan.get();
  auto* result = input.as<double>();
  ok(gsnccl_assemble(p));
  for (const int n : {GSNCCL_MAX_FIELDS + 1, INT32_MAX}) {
    const std::vector<std::string> words{"nfields", std::to_string(n), "512"};
    expect_cheap_refusal([&] { return gsnccl_apply(p, fields, n, GSNCCL_ADD, nullptr); }, words);
    expect_cheap_refusal(
        [&] { return gsnccl_nbsend(p, fields, n, GSNCCL_ADD, 0, nullptr, nullptr); }, words);
    expect_cheap_refusal(
        [&] { return gsnccl_apply_dot(p, fields, fields, n, GSNCCL_ADD, result, nullptr); }, words);
    expect_cheap_refusal([&] { return gsnccl_dot(p, fields, fields, n, result, nullptr); },
                         {words[1], words[2]});
  }
  for (const int n : {GSNCCL_MAX_FIELDS / 2 + 1, INT32_MAX}) {
    const std::vector<std::string> words{"nfields", std::to_string(n), "256"};
    expect_cheap_refusal([&] { return gsnccl_gather(p, fields, fields, n, GSNCCL_ADD, nullptr); },
                         words);
    expect_cheap_refusal([&] { return gsnccl_scatter(p, fields, fields, n, GSNCCL_COPY, nullptr); },
                         words);
    expect_cheap_refusal(
        [&] { return gsnccl_transfer(lists.get(), fields, fields, n, GSNCCL_COPY, nullptr); },
        words);
  }
  Exchange(plan).apply_and_check();
}

RANK_TEST("too high a tag is refused before room is made for it", "[bad][caps]") {
  const Untouchable input;
  const Plan plan(rank, ring(rank.ranks, 3));
  gsnccl_plan* p = plan.get();
  int done = 0;
  for (const int tag : {GSNCCL_MAX_TAG + 1, INT32_MAX}) {
    const std::vector<std::string> words{"tag", std::to_string(tag), "32767"};
    const auto* field = input.as<gsnccl_field>();
    expect_cheap_refusal(
        [&] { return gsnccl_nbsend(p, field, 1, GSNCCL_ADD, tag, nullptr, nullptr); }, words);
    expect_cheap_refusal([&] { return gsnccl_nbrecv(p, tag); }, words);
    expect_cheap_refusal([&] { return gsnccl_nbwait(p, GSNCCL_ADD, tag, nullptr); }, words);
    expect_cheap_refusal([&] { return gsnccl_test(p, tag, nullptr, &done); }, words);
    expect_cheap_refusal([&] { return gsnccl_reserve(p, 8, tag); }, words);
  }
  Exchange(plan).split_and_check(GSNCCL_MAX_TAG);
}

RANK_TEST("too large or distant entries are refused before they are touched", "[bad][caps]") {
  const Untouchable data;
  const Plan plan(rank, ring(rank.ranks, 3));
  const auto refused = [&](gsnccl_field field, const std::vector<std::string>& words,
                           Where where = Where::current()) {
    field.data = data.as<void>();
    field.count = plan.count();
    expect_cheap_refusal([&] { return gsnccl_apply(plan.get(), &field, 1, GSNCCL_COPY, nullptr); },
                         words, where);
  };
  for (const int bytes : {GSNCCL_MAX_ENTRY_BYTES + 4, INT32_MAX}) {
    refused({.type = GSNCCL_F32, .components = bytes / 4}, {"1048576"});
    refused({.type = GSNCCL_BYTES, .element_size = bytes}, {"1048576"});
    expect_cheap_refusal([&] { return gsnccl_reserve(plan.get(), bytes, 0); }, {"1048576"});
  }
  refused({.type = GSNCCL_F32, .entry_stride = 1 << 30}, {"entry_stride", "4 GiB"});
  refused({.type = GSNCCL_F32, .entry_stride = INT64_MAX}, {"entry_stride", "4 GiB"});
  Exchange(plan).apply_and_check();
}

// Exchanges f32 values that lie at these strides. Only they are touched, so on the host the rest
// of the field never takes memory.
void exchange_spread_out(const Plan& plan, int64_t component_stride, int64_t entry_stride) {
  constexpr int kComponents = 3;
  const Rank& rank = plan.rank();
  Exchange exchange(plan, {GSNCCL_ADD, {{GSNCCL_F32, kComponents, Layout::kExact}}});
  const auto offset = [&](int c, int entry) {
    return sizeof(float) * (c * component_stride + entry * entry_stride);
  };
  const Buffer spread(offset(kComponents - 1, plan.count() - 1) + sizeof(float));
  EXPECT_THAT(spread.size(), >, int64_t{16} << 30);
  gsnccl_field field = exchange.fields()[0];
  auto* compact = static_cast<float*>(std::exchange(field.data, spread.data()));
  field.component_stride = component_stride;
  field.entry_stride = entry_stride;
  const auto move_values = [&](bool out) {
    for (int value = 0; value < kComponents * plan.count(); ++value) {
      void* near = compact + value;
      void* far = spread.data() + offset(value / plan.count(), value % plan.count());
      copy(out ? far : near, out ? near : far, sizeof(float), rank.stream);
    }
  };
  move_values(true);
  ok(gsnccl_apply(plan.get(), &field, 1, GSNCCL_ADD, rank.stream));
  move_values(false);
  exchange.check();
}

RANK_TEST("a field over 16 GiB, with offsets past 2^31 and 2^32", "[.limits]") {
  for (const Pattern& pattern : {ring(rank.ranks, 20), shared_and_local(rank.ranks, 25)}) {
    const Plan plan(rank, pattern);
    exchange_spread_out(plan, (int64_t{1} << 31) + 5, 1);
    exchange_spread_out(plan, 1, (int64_t{1} << 32) / (plan.count() - 1) + 1);
  }
}

RANK_TEST("a message over 2 GiB", "[.limits][peers]") {
  constexpr int kEntries = 2051;
  constexpr int kComponents = 64;
  Pattern pattern = Pattern::without_messages(rank.ranks, 0);
  pattern.parts[0].count = pattern.parts[1].count = kEntries;
  pattern.connect(0, range(0, kEntries), 1, range(0, kEntries));
  // Ranks need very different times to fill and check their fields.
  gsnccl_comm_config config = rank.config();
  config.timeout = 300;
  const Shape mebibyte{GSNCCL_BYTES, kComponents, Layout::kExact,
                       GSNCCL_MAX_ENTRY_BYTES / kComponents};
  // Host memory is shared, and then sent.
  for (int pass = 0; pass < (on_device() ? 1 : 2); ++pass, config.direct_domain = rank.index) {
    const Comm comm(rank, config);
    const Plan plan(rank, comm.get(), pattern);
    Exchange(plan, {GSNCCL_COPY, {mebibyte}}).apply_and_check();
  }
}

RANK_TEST("a thousand plans are in flight at once", "[.limits]") {
  std::deque<Plan> plans;
  std::deque<Exchange> exchanges;
  for (int p = 0; p < 1000; ++p) {
    const int width = 1 + p % 17;
    exchanges.emplace_back(
        plans.emplace_back(rank, (p % 2 == 0 ? ring : shared_and_local)(rank.ranks, width)));
  }
  for (const Exchange& exchange : exchanges) ok(exchange.send(0));
  for (size_t e = exchanges.size(); e-- > 0;) ok(exchanges[e].wait(0));
  for (Exchange& exchange : exchanges) exchange.check();
}

struct Usage {
  int64_t host_bytes;
  int64_t device_bytes;
  int64_t descriptors;
};

// Ranks may share a process or a GPU, so all of them pause for this.
Usage usage(const Rank& rank) {
  rank.barrier();
  size_t free = 0;
  size_t total = 0;
  if (on_device()) cuda_ok(cudaMemGetInfo(&free, &total));
  const struct mallinfo2 heap = mallinfo2();
  const int64_t descriptors =
      std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  rank.barrier();
  return {static_cast<int64_t>(heap.uordblks + heap.hblkhd), static_cast<int64_t>(total - free),
          descriptors};
}

// The first cycles fill the pools and caches of the library, CUDA and MPI.
void expect_flat(const Rank& rank, int cycles, const std::function<void()>& cycle) {
  for (int warm_up = 0; warm_up < 3 + cycles / 10; ++warm_up) cycle();
  // Over the default cycles, this is less than the smallest allocation in each.
  constexpr int64_t kHostNoise = 256 << 10;
  constexpr int64_t kDeviceNoise = 4 << 20;
  // MPI's pools can take a megabyte once, at any time. That shows in one stretch of cycles, and a
  // leak in all of them.
  const Usage before = usage(rank);
  Usage after = before;
  int64_t least_host_growth = INT64_MAX;
  for (int stretch = 0; stretch < 3 && rank.any(least_host_growth > kHostNoise); ++stretch) {
    const int64_t start = after.host_bytes;
    for (int done = 0; done < cycles; ++done) cycle();
    after = usage(rank);
    least_host_growth = std::min(least_host_growth, after.host_bytes - start);
  }
  EXPECT_THAT(least_host_growth, <=, kHostNoise);
  EXPECT_THAT(after.device_bytes - before.device_bytes, <=, kDeviceNoise);
  // A thread rank may see the directory that another has open.
  EXPECT_THAT(after.descriptors - before.descriptors, <=, options().threads);
}

void use_once(Rank& rank, gsnccl_comm* comm, bool device) {
  const auto make = rank.random.one_in(2) ? ring : shared_and_local;
  const Plan plan(rank, comm, make(rank.ranks, 1 + rank.random.below(50)));
  Exchange(plan, {.device = device}).split_and_check(rank.random.below(2));
}

RANK_TEST("cycles of plans leave nothing behind", "[.leaks]") {
  expect_flat(rank, options().cycles, [&] { use_once(rank, rank.comm, on_device()); });
}

// MPICH runs out of communicators after 2,048.
RANK_TEST("cycles of host communicators leave nothing behind", "[.leaks]") {
  gsnccl_comm_config config = rank.config();
  config.transport = GSNCCL_TRANSPORT_HOST;
  expect_flat(rank, options().cycles, [&] { use_once(rank, Comm(rank, config).get(), false); });
}

RANK_TEST("cycles of device communicators leave nothing behind", "[.leaks][gpu]") {
  const bool dear = options().transport == "nccl" || options().transport == "mixed";
  expect_flat(rank, options().cycles / (dear ? 2000 : 100),
              [&] { use_once(rank, Comm(rank, rank.config()).get(), true); });
}

}  // namespace
}  // namespace test
