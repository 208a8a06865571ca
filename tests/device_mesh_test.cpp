// The mesh's own calls, and those that act for all ranks. With --mesh, the other files' tests cover
// a thread for each rank.
#include <nccl.h>

#include <list>

#include "support/exchange.hpp"
#include "support/rank_test.hpp"

namespace test {
namespace {

// Rank 0 makes the call while the other threads stand still.
void from_one_thread(const Rank& rank, const std::function<void()>& call) {
  rank.barrier();
  if (rank.index == 0) call();
  rank.barrier();
}

template <class T>
std::vector<T*> of_all_ranks(const Rank& rank, T* own) {
  std::vector<T*> all;
  for (const int64_t address : rank.gather(reinterpret_cast<int64_t>(own))) {
    all.push_back(reinterpret_cast<T*>(address));
  }
  return all;
}

// Returns this rank's plan.
gsnccl_plan* make_together(const Rank& rank, const std::function<int(gsnccl_plan**)>& make) {
  std::vector<gsnccl_plan*> plans(rank.ranks);
  from_one_thread(rank, [&] { ok(make(plans.data())); });
  gsnccl_plan* own = of_all_ranks(rank, plans.data())[0][rank.index];
  rank.barrier();
  return own;
}

gsnccl_plan* make_together(const Rank& rank, const Pattern& pattern) {
  return make_together(rank, [&](gsnccl_plan** plans) {
    gsnccl_plan_config config = default_plan_config();
    config.index_base = pattern.index_base;
    config.zero_is_id = pattern.zero_is_id ? 1 : 0;
    std::vector<int64_t> counts;
    std::vector<const int64_t*> ids;
    std::list<FlatLists> lists;
    std::vector<gsnccl_lists> send, recv;
    for (const Part& part : pattern.parts) {
      counts.push_back(part.count);
      ids.push_back(part.ids.data());
      send.push_back(lists.emplace_back(part.send, config.index_base).view());
      recv.push_back(lists.emplace_back(part.recv, config.index_base).view());
    }
    return pattern.from_ids
               ? gsnccl_mesh_init_ids(rank.mesh, counts.data(), ids.data(), &config, plans)
               : gsnccl_mesh_init(rank.mesh, counts.data(), send.data(), recv.data(), &config,
                                  plans);
  });
}

// Every rank's arguments for one exchange.
struct Together {
  Together(const Rank& rank, gsnccl_plan* plan, const std::vector<gsnccl_field>& own)
      : plans(of_all_ranks(rank, plan)),
        streams(of_all_ranks<void>(rank, rank.stream)),
        count(static_cast<int>(own.size())) {
    for (const gsnccl_field* list : of_all_ranks(rank, own.data())) {
      fields.insert(fields.end(), list, list + count);
    }
    rank.barrier();
  }

  std::vector<gsnccl_plan*> plans;
  std::vector<void*> streams;
  int count;
  std::vector<gsnccl_field> fields;
};

class Doubles {
 public:
  Doubles(const Rank& rank, std::vector<double> values)
      : stream_(rank.stream), values_(std::move(values)), buffer_(values_.size() * sizeof(double)) {
    copy(buffer_.data(), values_.data(), buffer_.size(), stream_);
    synchronize(stream_);
  }
  [[nodiscard]] gsnccl_field field() const {
    return {.data = buffer_.data(), .count = std::ssize(values_), .type = GSNCCL_F64};
  }
  const std::vector<double>& read() {
    synchronize(stream_);
    copy(values_.data(), buffer_.data(), buffer_.size(), stream_);
    synchronize(stream_);
    return values_;
  }

 private:
  cudaStream_t stream_;
  std::vector<double> values_;
  Buffer buffer_;
};

// On the mesh's own streams.
std::vector<double> copied_together(const Rank& rank, gsnccl_plan* plan,
                                    std::vector<double> input) {
  Doubles values(rank, std::move(input));
  const Together all(rank, plan, {values.field()});
  from_one_thread(rank, [&] {
    ok(gsnccl_mesh_apply(rank.mesh, all.plans.data(), all.fields.data(), 1, GSNCCL_COPY, nullptr));
  });
  gsnccl_mesh_info info{};
  ok(gsnccl_mesh_query(rank.mesh, rank.index, &info, sizeof info));
  synchronize(static_cast<cudaStream_t>(info.stream));
  std::vector<double> result = values.read();
  rank.barrier();
  ok(gsnccl_free(plan));
  return result;
}

RANK_TEST("one thread makes plans and exchanges for all ranks", "[mesh][quick]") {
  std::vector<Pattern> patterns{ring(rank.ranks, 3000), chain(rank.ranks, 5),
                                box(rank.ranks, 4, 3)};
  for (int k = 0; k < 4; ++k) {
    patterns.push_back(random_lists(rank.random, rank.ranks, 200));
    patterns.push_back(random_ids(rank.random, rank.ranks, 200));
  }
  for (const Pattern& pattern : patterns) {
    const Plan plan(rank, pattern, make_together(rank, pattern));
    for (const int direction : pattern.directions()) {
      // All but the first need more room, or a new tag.
      const std::array ops{GSNCCL_ADD | direction, GSNCCL_MAX | direction};
      Exchange small(plan, {ops[0]});
      Exchange large(plan, {ops[1], {{GSNCCL_F64, 5}, {GSNCCL_I32, 2, Layout::kInterleaved}}});
      const std::array all{Together(rank, plan.get(), small.fields()),
                           Together(rank, plan.get(), large.fields())};
      gsnccl_plan* const* plans = all[0].plans.data();
      void* const* streams = all[0].streams.data();
      const auto run_and_check = [&](const std::function<void()>& calls) {
        from_one_thread(rank, calls);
        for (Exchange* exchange : {&small, &large}) {
          exchange->check();
          exchange->refill();
        }
      };
      run_and_check([&] {
        for (const int e : {0, 1}) {
          ok(gsnccl_mesh_apply(rank.mesh, plans, all[e].fields.data(), all[e].count, ops[e],
                               streams));
        }
      });
      run_and_check([&] {
        for (const int e : {0, 1}) {
          ok(gsnccl_mesh_nbsend(rank.mesh, plans, all[e].fields.data(), all[e].count, ops[e], e,
                                nullptr, streams));
        }
        for (const int e : {1, 0}) ok(gsnccl_mesh_nbwait(rank.mesh, plans, ops[e], e, streams));
      });
    }
  }
}

RANK_TEST("ranks on one GPU may share a stream", "[mesh][quick][gpu]") {
  const Pattern pattern = box(rank.ranks, 4, 3);
  const Plan plan(rank, pattern, make_together(rank, pattern));
  Exchange exchange(plan);
  Together all(rank, plan.get(), exchange.fields());
  const std::vector<int64_t> devices = rank.gather(rank.device());
  for (int other = 0; other < rank.ranks; ++other) {
    all.streams[other] = all.streams[std::ranges::find(devices, devices[other]) - devices.begin()];
  }
  from_one_thread(rank, [&] {
    ok(gsnccl_mesh_apply(rank.mesh, all.plans.data(), all.fields.data(), all.count, GSNCCL_ADD,
                         all.streams.data()));
  });
  synchronize(static_cast<cudaStream_t>(all.streams[rank.index]));
  exchange.check();
}

RANK_TEST("one thread serves ghosts and boxes", "[mesh][quick]") {
  const double own = rank.index;
  const double next = (rank.index + 1) % rank.ranks;
  const double previous = (rank.index + rank.ranks - 1) % rank.ranks;
  const std::array<int64_t, 2> ids{rank.index, static_cast<int64_t>(next)};
  const std::array<int32_t, 2> owners{rank.index, static_cast<int32_t>(next)};
  const auto all_ids = of_all_ranks(rank, ids.data());
  const auto all_owners = of_all_ranks(rank, owners.data());
  gsnccl_plan* ghosts = make_together(rank, [&](gsnccl_plan** plans) {
    const std::vector<int64_t> counts(rank.ranks, 2);
    return gsnccl_mesh_init_ghosts(rank.mesh, counts.data(), all_ids.data(), all_owners.data(),
                                   nullptr, plans);
  });
  EXPECT(copied_together(rank, ghosts, {own, -1}) == std::vector({own, next}));

  gsnccl_plan* line = make_together(rank, [&](gsnccl_plan** plans) {
    gsnccl_box box;
    ok(gsnccl_box_init(&box, sizeof box));
    box.dimensions = box.periodic[0] = box.below[0] = box.above[0] = 1;
    box.extent[0] = rank.ranks;
    return gsnccl_mesh_init_box(rank.mesh, &box, nullptr, plans);
  });
  EXPECT(copied_together(rank, line, {-1, own, -1}) == std::vector({previous, own, next}));
}

RANK_TEST("one thread assembles, gathers and scatters", "[mesh][quick]") {
  const Pattern pattern = Pattern::of_ids(std::vector<Ids>(rank.ranks, {7, 7}));
  const Plan plan(rank, pattern, make_together(rank, pattern));
  Doubles entries(rank, {1, 2});
  const Doubles assembled(rank, {0});
  Together all(rank, plan.get(), {entries.field()});
  const Together owned(rank, plan.get(), {assembled.field()});
  from_one_thread(rank, [&] {
    const auto assemble = [](void* plans, int32_t index, gsnccl_comm*) {
      return gsnccl_assemble(static_cast<gsnccl_plan**>(plans)[index]);
    };
    ok(gsnccl_mesh_run(rank.mesh, assemble, all.plans.data()));
    ok(gsnccl_mesh_gather(rank.mesh, all.plans.data(), all.fields.data(), owned.fields.data(), 1,
                          GSNCCL_ADD, all.streams.data()));
    ok(gsnccl_mesh_scatter(rank.mesh, all.plans.data(), owned.fields.data(), all.fields.data(), 1,
                           GSNCCL_COPY, all.streams.data()));
  });
  EXPECT(entries.read() == std::vector<double>(2, 3.0 * rank.ranks));
}

RANK_TEST("one rank's bad argument starts nothing on any", "[mesh][peers][bad]") {
  const Plan plan(rank, ring(rank.ranks, 4));
  Exchange exchange(plan);
  const Together good(rank, plan.get(), exchange.fields());
  from_one_thread(rank, [&] {
    const auto refused = [&](const std::function<void(Together&)>& spoil, const char* word) {
      Together all = good;
      spoil(all);
      expect_error(gsnccl_mesh_apply(rank.mesh, all.plans.data(), all.fields.data(), 1, GSNCCL_ADD,
                                     all.streams.data()),
                   GSNCCL_ERROR_ARGUMENT, {word});
    };
    refused([](Together& all) { all.fields[1].count = 1; }, "rank 1");
    refused([](Together& all) { all.fields[1].type = GSNCCL_I64; }, "differ");
    refused([](Together& all) { all.plans[1] = nullptr; }, "plans[1]");
    refused([](Together& all) { all.plans[1] = all.plans[0]; }, "plans[1]");
    expect_error(gsnccl_mesh_apply(rank.mesh, good.plans.data(), nullptr, 1, GSNCCL_ADD, nullptr),
                 GSNCCL_ERROR_ARGUMENT, {"fields"});
    expect_error(gsnccl_mesh_nbwait(rank.mesh, good.plans.data(), GSNCCL_ADD, 0, nullptr),
                 GSNCCL_ERROR_STATE, {"in flight"});
    expect_error(gsnccl_mesh_free(rank.mesh), GSNCCL_ERROR_BUSY, {"plans"});
    expect_error(gsnccl_comm_free(rank.comm), GSNCCL_ERROR_ARGUMENT, {"gsnccl_mesh_free"});

    std::vector<gsnccl_plan*> plans(rank.ranks);
    const std::vector<int64_t> counts(rank.ranks, 1);
    expect_error(gsnccl_mesh_init_ids(rank.mesh, counts.data(), nullptr, nullptr, plans.data()),
                 GSNCCL_ERROR_ARGUMENT, {"ids"});
    expect_error(gsnccl_mesh_init_ids(rank.mesh, nullptr, nullptr, nullptr, plans.data()),
                 GSNCCL_ERROR_ARGUMENT, {"counts"});
    gsnccl_mesh* mesh = nullptr;
    const int32_t negative = -1;
    for (const int ranks : {-1, 4097, INT32_MAX}) {
      expect_error(gsnccl_mesh_create(ranks, nullptr, nullptr, &mesh), GSNCCL_ERROR_ARGUMENT,
                   {"ranks", "4096"});
    }
    expect_error(gsnccl_mesh_create(1, &negative, nullptr, &mesh), GSNCCL_ERROR_ARGUMENT,
                 {"devices"});
    const int32_t absent = 1000;
    EXPECT(gsnccl_mesh_create(1, &absent, nullptr, &mesh) != GSNCCL_SUCCESS && mesh == nullptr);
  });
  exchange.check_unchanged();
  exchange.apply_and_check();
}

RANK_TEST("a rank that gives up leaves no other waiting", "[mesh]") {
  from_one_thread(rank, [&] {
    gsnccl_comm_config config = rank.config();
    config.timeout = 1e6;
    config.error_handler = [](void*, int, const char*) {};
    gsnccl_mesh* mesh = nullptr;
    ok(gsnccl_mesh_create(3, nullptr, &config, &mesh));
    const auto work = [](void*, int32_t index, gsnccl_comm* comm) {
      gsnccl_plan* plan = nullptr;
      return index == 2 ? gsnccl_report(GSNCCL_ERROR_STATE, "no input file")
                        : gsnccl_init_ids(comm, 0, nullptr, nullptr, &plan);
    };
    expect_error(gsnccl_mesh_run(mesh, work, nullptr), GSNCCL_ERROR_STATE, {"no input file"});
    ok(gsnccl_mesh_free(mesh));
  });
}

RANK_TEST("a rank that gives up leaves no other waiting in a host exchange", "[mesh]") {
  from_one_thread(rank, [&] {
    gsnccl_comm_config config = rank.config();
    config.error_handler = [](void*, int, const char*) {};
    gsnccl_mesh* mesh = nullptr;
    ok(gsnccl_mesh_create(2, nullptr, &config, &mesh));
    const auto work = [](void* exchanged, int32_t index, gsnccl_comm* comm) {
      const int64_t id = 1;
      double value = 1;
      const gsnccl_field field{.data = &value, .count = 1, .type = GSNCCL_F64};
      gsnccl_plan* plan = nullptr;
      gsnccl_init_ids(comm, 1, &id, nullptr, &plan);
      if (index == 0)
        *static_cast<int*>(exchanged) = gsnccl_apply(plan, &field, 1, GSNCCL_ADD, nullptr);
      gsnccl_free(plan);
      return index == 0 ? 0 : gsnccl_report(GSNCCL_ERROR_STATE, "no input file");
    };
    int exchanged = GSNCCL_SUCCESS;
    expect_error(gsnccl_mesh_run(mesh, work, &exchanged), GSNCCL_ERROR_STATE, {"no input file"});
    EXPECT_THAT(exchanged, ==, GSNCCL_ERROR_ABORTED);
    ok(gsnccl_mesh_free(mesh));
  });
}

RANK_TEST("a mesh describes its ranks", "[mesh][quick]") {
  int32_t ranks = 0;
  gsnccl_mesh_info info{};
  ok(gsnccl_mesh_size(rank.mesh, &ranks));
  ok(gsnccl_mesh_query(rank.mesh, rank.index, &info, sizeof info));
  EXPECT_THAT(ranks, ==, rank.ranks);
  EXPECT_THAT(info.device, ==, query(rank.comm).device);
  EXPECT_THAT(info.stream != nullptr, ==, info.device >= 0);
  expect_error(gsnccl_mesh_query(rank.mesh, ranks, &info, sizeof info), GSNCCL_ERROR_ARGUMENT,
               {"rank"});
  int can = 0;
  ok(gsnccl_mesh_can_access(rank.mesh, rank.index, rank.index, &can));
  EXPECT(can == 1);

  void* nccl = nullptr;
  if (info.device < 0) {
    expect_error(gsnccl_mesh_nccl(rank.mesh, 0, &nccl), GSNCCL_ERROR_CUDA, {"host memory"});
  } else if (rank.ranks > device_count() && std::getenv("NCCL_MULTI_RANK_GPU_ENABLE") == nullptr) {
    expect_error(gsnccl_mesh_nccl(rank.mesh, 0, &nccl), GSNCCL_ERROR_NCCL, {"twice"});
  }
}

RANK_TEST("a mesh of all GPUs has an NCCL communicator for each", "[mesh][gpu]") {
  from_one_thread(rank, [&] {
    gsnccl_mesh* mesh = nullptr;
    ok(gsnccl_mesh_create(0, nullptr, nullptr, &mesh));
    for (int index = 0; index < device_count(); ++index) {
      void* nccl = nullptr;
      int device = -1;
      ok(gsnccl_mesh_nccl(mesh, index, &nccl));
      EXPECT(ncclCommCuDevice(static_cast<ncclComm_t>(nccl), &device) == ncclSuccess &&
             device == index);
    }
    ok(gsnccl_mesh_free(mesh));
    int current = -1;
    cuda_ok(cudaGetDevice(&current));
    EXPECT_THAT(current, ==, rank.device());
  });
}

}  // namespace
}  // namespace test
