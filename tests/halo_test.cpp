// Copies that users' kernels make. An ordinary transfer in host memory says where each ghost's
// value must come from.
#include <cstring>
#include <optional>
#include <thread>

#include "support/doomed.hpp"
#include "support/halo_kernels.hpp"
#include "support/random_box.hpp"
#include "support/rank_test.hpp"

namespace test {
namespace {

using kernels::label_of;
using kernels::value_of;

// Four fields, with the values of a step.
class Arrays {
 public:
  Arrays(const Rank& rank, int64_t count) : rank_(rank), count_(count), memory_(15 * count + 16) {
    for (int lane = 0, bytes = 8; lane < 4; ++lane, bytes /= 2) {
      constexpr std::array kTypes{GSNCCL_F64, GSNCCL_I32, GSNCCL_BYTES, GSNCCL_U8};
      fields[lane] = {.data = memory_.data() + (16 - 2 * bytes) * count,
                      .count = count,
                      .type = kTypes[lane],
                      .element_size = bytes};
    }
    fill(0);
  }

  [[nodiscard]] kernels::Lanes lanes() const {
    return {static_cast<uint64_t*>(fields[0].data), static_cast<uint32_t*>(fields[1].data),
            static_cast<uint16_t*>(fields[2].data), static_cast<uint8_t*>(fields[3].data)};
  }

  void fill(uint64_t step) const {
    const auto bytes =
        image([&](int entry) { return value_of(label_of(rank_.index, entry), step); });
    copy(memory_.data(), bytes.data(), bytes.size(), rank_.stream);
    synchronize(rank_.stream);
  }

  template <class Value>
  [[nodiscard]] bool holds(const Value& value) const {
    std::vector<std::byte> bytes(15 * count_);
    copy(bytes.data(), memory_.data(), bytes.size(), rank_.stream);
    synchronize(rank_.stream);
    return bytes == image(value);
  }

  std::array<gsnccl_field, 4> fields{};

 private:
  template <class Value>
  [[nodiscard]] std::vector<std::byte> image(const Value& value) const {
    std::vector<std::byte> all(15 * count_);
    for (int entry = 0; entry < count_; ++entry) {
      const uint64_t bits = value(entry);
      for (int bytes = 8; bytes > 0; bytes /= 2)
        std::memcpy(&all[(16 - 2 * bytes) * count_ + entry * bytes], &bits, bytes);
    }
    return all;
  }

  const Rank& rank_;
  int64_t count_;
  Buffer memory_;
};

// A halo that has been given the values of step 0.
class Stepper {
 public:
  Stepper(Rank& rank, const Plan& plan, int given, int taken, std::optional<gsnccl_block> box = {})
      : rank_(rank),
        box_(box),
        roots_(rank, given),
        leaves_(rank, taken),
        origins_(taken, -1),
        state_(16 + taken * sizeof(int64_t)) {
    cuda_ok(kernels::load_halo_kernels());
    std::vector<int64_t> labels(given);
    for (int entry = 0; entry < given; ++entry) labels[entry] = label_of(rank.index, entry);
    const gsnccl_field from{labels.data(), given, GSNCCL_I64},
        to{origins_.data(), taken, GSNCCL_I64};
    ok(gsnccl_transfer(plan.get(), &from, &to, 1, GSNCCL_COPY, nullptr));
    std::vector<int64_t> start(2);
    start.insert(start.end(), origins_.begin(), origins_.end());
    copy(state_.data(), start.data(), state_.size(), rank.stream);
    synchronize(rank.stream);
    auto* words = reinterpret_cast<uint64_t*>(state_.data());
    next = {.lanes = leaves_.lanes(),
            .origins = reinterpret_cast<int64_t*>(words + 2),
            .rank = rank.index,
            .given = given,
            .taken = taken,
            .replayed = words + 1,
            .wrong = reinterpret_cast<unsigned long long*>(words)};
    ok(gsnccl_halo_create(plan.get(), roots_.fields.data(), 4, GSNCCL_VIEW_VERSION, &halo));
    ok(gsnccl_halo_give(halo, roots_.fields.data(), 4, rank.stream));
  }
  Stepper(Rank& rank, const Plan& plan) : Stepper(rank, plan, plan.count(), plan.count()) {}
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;
  ~Stepper() { ok(gsnccl_halo_free(halo)); }

  void launch(const gsnccl_view& view) {
    cuda_ok(box_ ? kernels::step_box(view, next, *box_, threads, rank_.stream)
                 : kernels::step_entries(view, next, static_cast<int>(threads.x), rank_.stream));
    ++next.step;
  }

  int step() {
    const int status = gsnccl_halo_step(halo, &view, sizeof view, rank_.stream);
    if (status == GSNCCL_SUCCESS) launch(view);
    return status;
  }

  // Steps of both kinds, some of them slow on one rank.
  void run(int64_t steps) {
    for (int64_t s = 0; s < steps; ++s) {
      const uint64_t luck = hash(next.step, rank_.index);
      next.in_bulk = luck % 2 == 0;
      next.all_first = !next.in_bulk && luck % 3 != 0;
      next.delay_microseconds = luck / 2 % 4096 == 0 ? 300 : luck / 2 % 16 == 0 ? luck >> 60 : 0;
      ok(step());
    }
  }

  // Of the values of another step, which the steps then go on from.
  void give(uint64_t step) {
    roots_.fill(next.step = step);
    ok(gsnccl_halo_give(halo, roots_.fields.data(), 4, rank_.stream));
  }

  int take() { return gsnccl_halo_take(halo, leaves_.fields.data(), 4, rank_.stream); }

  // No step has met a wrong value, and the latest reach the arrays.
  void check(Where where = Where::current()) {
    ok(take(), where);
    std::array<uint64_t, 2> counts{};
    copy(counts.data(), state_.data(), sizeof counts, rank_.stream);
    synchronize(rank_.stream);
    expect_relation(counts[0] == 0, "wrong values == 0", static_cast<int64_t>(counts[0]), 0, where);
    const auto right = [&](int entry) {
      return origins_[entry] >= 0 ? value_of(origins_[entry], next.step + counts[1])
                                  : value_of(label_of(rank_.index, entry), 0);
    };
    expect(leaves_.holds(right), "the arrays have the latest ghosts, and nothing else", where);
  }

  gsnccl_halo* halo = nullptr;
  gsnccl_view view{};
  kernels::HaloStep next{};
  dim3 threads{96};

 private:
  Rank& rank_;
  std::optional<gsnccl_block> box_;
  Arrays roots_, leaves_;
  std::vector<int64_t> origins_;
  Buffer state_;
};

void check_box(Rank& rank, const gsnccl_box& box, dim3 threads, int steps) {
  gsnccl_block block{};
  gsnccl_plan* made = nullptr;
  ok(gsnccl_box_query(&box, rank.ranks, rank.index, &block, sizeof block));
  ok(gsnccl_init_box(rank.comm, &box, nullptr, &made));
  const auto count = static_cast<int>(block.count);
  // The plan is freed first.
  Stepper stepper(rank, Plan(rank, {}, made), count, count, block);
  stepper.threads = threads;
  stepper.run(steps);
  stepper.check();
}

gsnccl_box cube(int64_t extent, int width) {
  gsnccl_box box{.size = sizeof box, .dimensions = 3, .corners = 1};
  for (int a = 0; a < 3; ++a) {
    box.extent[a] = extent;
    box.below[a] = box.above[a] = width;
    box.periodic[a] = 1;
  }
  return box;
}

RANK_TEST("a kernel gives and takes along lists", "[halo][gpu][quick]") {
  for (const Pattern& pattern : {ring(rank.ranks, 77), chain(rank.ranks, 300)}) {
    const Plan plan(rank, pattern);
    Stepper stepper(rank, plan);
    stepper.run(5);
    stepper.check();
    stepper.check();
    stepper.threads = 5;
    stepper.run(2);
    stepper.give(1000);
    stepper.run(3);
    stepper.check();
  }
}

RANK_TEST("a kernel gives and takes in a box", "[halo][gpu][quick]") {
  check_box(rank, cube(14, 2), {8, 4, 2}, 20);
}

RANK_TEST("a kernel gives and takes in random boxes", "[halo][gpu]") {
  for (int round = 0; round < options().cases / 2; ++round) {
    const Note note("box " + std::to_string(round));
    const gsnccl_box box = random_box(rank.random);
    const dim3 threads(1 + rank.random.below(20), 1 + rank.random.below(4),
                       1 + rank.random.below(3));
    check_box(rank, box, threads, 12);
  }
}

RANK_TEST("a kernel gives a forest's roots and takes its leaves", "[halo][gpu]") {
  Random random(hash(rank.random.next(), rank.index));
  const auto roots_of = [](int owner) { return 40 + 500 * owner; };
  Indices owner(1000 - 90 * (rank.index % 8)), index(owner.size());
  for (size_t leaf = 0; leaf < owner.size(); ++leaf) {
    owner[leaf] = random.one_in(3) ? -1 : random.below(rank.ranks);
    index[leaf] = random.below(roots_of(std::max(owner[leaf], 0)));
  }
  gsnccl_plan* made = nullptr;
  ok(gsnccl_init_forest(rank.comm, roots_of(rank.index), std::ssize(owner), owner.data(),
                        index.data(), nullptr, &made));
  const Plan plan(rank, {}, made);
  Stepper stepper(rank, plan, roots_of(rank.index), static_cast<int>(owner.size()));
  stepper.run(9);
  stepper.check();
}

RANK_TEST("two halos and ordinary exchanges share a plan, across the rounds' wrap", "[halo][gpu]") {
  const Plan plan(rank, ring(rank.ranks, 200));
  Stepper first(rank, plan), second(rank, plan);
  for (int round = 0; round < 10; ++round) {
    first.run(30);
    Exchange(plan, {GSNCCL_ADD}).apply_and_check();
    second.run(1);
  }
  first.check();
  second.check();
}

RANK_TEST("a halo has more lanes than the library copies in one launch", "[halo][gpu]") {
  constexpr int kComponents = 37;
  const Plan plan(rank, ring(rank.ranks, 20));
  std::vector<int32_t> values(plan.count() * kComponents), found(values.size());
  for (int i = 0; i < std::ssize(values); ++i) values[i] = i * rank.ranks + rank.index;
  const Buffer buffer(values.size() * sizeof(int32_t));
  copy(buffer.data(), values.data(), buffer.size(), rank.stream);
  gsnccl_field field{buffer.data(), plan.count(), GSNCCL_I32, kComponents, 1, kComponents};
  gsnccl_halo* halo = nullptr;
  ok(gsnccl_halo_create(plan.get(), &field, 1, GSNCCL_VIEW_VERSION, &halo));
  ok(gsnccl_halo_give(halo, &field, 1, rank.stream));
  ok(gsnccl_halo_take(halo, &field, 1, rank.stream));
  copy(found.data(), buffer.data(), buffer.size(), rank.stream);
  synchronize(rank.stream);
  ok(gsnccl_halo_free(halo));
  field.data = values.data();
  ok(gsnccl_apply(plan.get(), &field, 1, GSNCCL_COPY, nullptr));
  EXPECT(found == values);
}

RANK_TEST("steps replay in graphs of any length, between plain ones", "[halo][graph]") {
  const Plan plan(rank, ring(rank.ranks, 150));
  Stepper stepper(rank, plan);
  for (const int steps : {1, 3, 4}) {
    const Graph graph(rank.stream, [&] {
      stepper.run(steps);
      cuda_ok(kernels::count_steps(stepper.next.replayed, steps, rank.stream));
    });
    stepper.next.step -= steps;
    for (int launch = 0; launch < 70; ++launch) graph.launch(rank.stream);
    stepper.check();
    graph.launch(rank.stream);
    if (steps == 1) expect_error(gsnccl_halo_free(stepper.halo), GSNCCL_ERROR_BUSY, {"graph"});
    stepper.run(2);
  }
  stepper.check();
}

// Every block waits for a ghost, and each rank has several times the blocks that the GPU holds.
RANK_TEST("a grid that is larger than the GPU keeps no peer off it", "[halo][gpu][large]") {
  const Plan plan(rank, ring(rank.ranks, 200'000));
  Stepper stepper(rank, plan);
  for (int round = 0; round < 6; ++round) {
    if (rank.index == round % rank.ranks) delay(rank.stream, 3000);
    stepper.run(2);
  }
  stepper.check();
  check_box(rank, cube(150, 1), {32, 8}, 4);
}

RANK_TEST("a million steps with random delays", "[.steps][gpu]") {
  Pattern pattern = ring(rank.ranks, 60);
  // An interior entry goes one way, to a rank that sends nothing back if there are four.
  pattern.connect(0, {125}, rank.ranks / 2, {130});
  const Plan plan(rank, pattern);
  Stepper stepper(rank, plan);
  stepper.run(options().exchanges);
  stepper.check();
}

// ---- Faults ----

// A halo on a communicator that the test will spoil.
struct DoomedHalo {
  explicit DoomedHalo(Rank& rank, double timeout = 20)
      : doomed(rank, timeout),
        plan(rank, doomed.comm.get(), ring(rank.ranks, 40)),
        stepper(rank, plan) {
    stepper.run(2);
    synchronize(rank.stream);
    rank.barrier();
  }

  // The stream drains, and then the failure is known and sticks.
  void await_failure() {
    synchronize(plan.rank().stream);
    EXPECT(eventually([&] { return gsnccl_comm_status(doomed.comm.get()) != GSNCCL_SUCCESS; }));
    EXPECT_THAT(stepper.step(), ==, gsnccl_comm_status(doomed.comm.get()));
  }

  // Enough for a failure to have gone around the ring.
  void step_until_failure() {
    for (int step = 0; step < 4 + plan.rank().ranks && stepper.step() == GSNCCL_SUCCESS;) ++step;
    await_failure();
  }

  Doomed doomed;
  Plan plan;
  Stepper stepper;
};

RANK_TEST("a give that is left out is reported", "[.faults][halo][gpu]") {
  for (const bool by_take : {false, true}) {
    DoomedHalo halo(rank);
    if (rank.is_last()) halo.stepper.next.left_out = 47;
    ok(halo.stepper.step());
    halo.stepper.next.left_out = -1;
    if (by_take) halo.stepper.take();
    halo.step_until_failure();
    const bool knows = mentions(gsnccl_last_error(), "left out the give");
    if (knows) {
      halo.doomed.expect_failed(GSNCCL_ERROR_MISMATCH,
                                {"rank " + std::to_string(rank.ranks - 1), "entry"});
    }
    EXPECT(rank.any(knows));
  }
}

RANK_TEST("a step ends at the deadline, or at an abort", "[.faults][halo][gpu][peers][mpi]") {
  for (const bool aborts : {false, true}) {
    DoomedHalo halo(rank, aborts ? 20 : options().deadline);
    if (rank.index == 0) {
      const int failure = aborts ? GSNCCL_ERROR_ABORTED : GSNCCL_ERROR_TIMEOUT;
      const std::jthread aborter([&] {
        pause_ms(100);
        if (aborts) gsnccl_comm_abort(halo.doomed.comm.get());
      });
      // Where the caller moves the messages, the call itself waits for them.
      EXPECT_THAT(halo.stepper.step(), ==, options().relay == "caller" ? failure : GSNCCL_SUCCESS);
      halo.await_failure();
      halo.doomed.expect_failed(failure);
    }
    rank.barrier();
    ok(gsnccl_comm_abort(halo.doomed.comm.get()));
  }
}

RANK_TEST("a rank that takes where its peers step is reported", "[.faults][halo][ipc][peers]") {
  DoomedHalo halo(rank);
  if (rank.is_last()) ok(halo.stepper.take());
  halo.step_until_failure();
  halo.doomed.expect_cause(GSNCCL_ERROR_MISMATCH);
}

RANK_TEST("a kernel that misuses its view is reported", "[.faults][halo][gpu]") {
  const auto reported = [&](int status, const char* words, const auto& misuse) {
    DoomedHalo halo(rank);
    if (rank.is_last()) misuse(halo.stepper);
    halo.step_until_failure();
    if (rank.is_last()) halo.doomed.expect_failed(status, {words});
  };
  reported(GSNCCL_ERROR_STATE, "out of turn",
           [](Stepper& stepper) { stepper.launch(stepper.view); });
  reported(GSNCCL_ERROR_ARGUMENT, "lane 4", [](Stepper& stepper) {
    stepper.next.in_bulk = false;
    stepper.next.last_lane = 4;
  });
  reported(GSNCCL_ERROR_ARGUMENT, "lane 0", [](Stepper& stepper) {
    stepper.next.in_bulk = false;
    stepper.next.last_lane = 0;  // whose values are wider
  });
  reported(GSNCCL_ERROR_ARGUMENT, "Box for a box plan", [&](Stepper& stepper) {
    ok(gsnccl_halo_step(stepper.halo, &stepper.view, sizeof stepper.view, rank.stream));
    cuda_ok(kernels::step_box(stepper.view, stepper.next, {}, 32, rank.stream));
  });
}

RANK_TEST("bad halos are refused on all ranks", "[halo][bad]") {
  const Plan plan(rank, ring(rank.ranks, 4));
  const gsnccl_field good{.type = GSNCCL_F64};
  gsnccl_halo* halo = nullptr;
  const auto create = [&](const Plan& from, const gsnccl_field& last,
                          int version = GSNCCL_VIEW_VERSION) {
    return gsnccl_halo_create(from.get(), rank.is_last() ? &last : &good, 1, version, &halo);
  };
  const auto refused = [](int status, const char* words, Where where = Where::current()) {
    expect_error(status, GSNCCL_ERROR_ARGUMENT, {words}, where);
  };
  refused(create(plan, good, 2), "version is 2");
  refused(create(Plan(rank, shared_and_local(rank.ranks, 3)), good), "from ids");
  Pattern twice = Pattern::without_messages(rank.ranks, 3);
  twice.connect(0, {0, 1}, 0, {2, 2});
  refused(create(Plan(rank, twice), good), "two sources");
  const gsnccl_field wide{.type = GSNCCL_COMPLEX_F64};
  refused(gsnccl_halo_create(plan.get(), &wide, 1, GSNCCL_VIEW_VERSION, &halo), "16 bytes");
  refused(gsnccl_halo_free(nullptr), "halo is NULL");
  if (query(rank.comm).device < 0)
    return expect_error(create(plan, good), GSNCCL_ERROR_CUDA, {"host memory only"});
  refused(create(plan, {.type = int{GSNCCL_F64} | GSNCCL_WITH_SIGNS}), "bit for bit");
  if (rank.ranks > 1) refused(create(plan, {.type = GSNCCL_F32}), "types and components");

  ok(create(plan, good));
  gsnccl_view view{};
  expect_error(gsnccl_halo_step(halo, &view, sizeof view, rank.stream), GSNCCL_ERROR_STATE,
               {"gsnccl_halo_give comes first"});
  refused(gsnccl_halo_step(halo, &view, 8, rank.stream), "size is 8");
  std::vector<double> on_host(plan.count());
  const Buffer buffer(plan.count() * sizeof(double), true);
  const auto give = [&](const gsnccl_field& field) {
    return gsnccl_halo_give(halo, &field, 1, rank.stream);
  };
  refused(give({on_host.data(), plan.count(), GSNCCL_F64}), "host memory");
  refused(give({buffer.data(), plan.count(), GSNCCL_I64}), "other types");
  refused(give({buffer.data(), 1, GSNCCL_F64}), "count is 1");
  ok(gsnccl_halo_free(halo));
}

}  // namespace
}  // namespace test
