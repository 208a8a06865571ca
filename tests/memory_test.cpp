// Each allocation fails in turn, on the last rank. The address sanitizer's run finds the leaks.
#include <numeric>

#include "support/allocations.hpp"
#include "support/exchange.hpp"
#include "support/rank_test.hpp"

namespace test {
namespace {

using Calls = std::vector<std::function<int()>>;

// Calls that make every kind of plan, and use it. Their input is all allocated beforehand.
class Workload {
 public:
  Workload(const Rank& rank, const Comm& comm, int width)
      : comm_(comm.get()),
        ids_(shared_and_local(rank.ranks, width).parts[rank.index].ids),
        count_(std::ssize(ids_)),
        entries_(range(0, width)),
        send_(all_to_all(rank.ranks, width).parts[rank.index].send, 0),
        values_(2 * (3 * count_ + 2)) {
    // Each rank owns some ids, so gathers go both ways. A rank that only sends cannot be warned.
    for (const int64_t id : ids_) signed_ids_.push_back(id % rank.ranks == rank.index ? id : -id);
    std::iota(values_.begin(), values_.end(), rank.index);
    from_ = {.data = values_.data(), .count = std::ssize(values_) / 2, .type = GSNCCL_F64};
    to_ = from_;
    to_.data = values_.data() + from_.count;
    ok(gsnccl_box_init(&box_, sizeof box_));
    box_.dimensions = 2;
    box_.extent[0] = box_.grid[0] = rank.ranks;
    box_.extent[1] = width;
    box_.periodic[0] = box_.below[0] = box_.above[0] = 1;
  }
  Workload(const Workload&) = delete;
  Workload& operator=(const Workload&) = delete;
  ~Workload() {
    for (gsnccl_plan* plan : {first_, derived_}) {
      if (plan != nullptr) ok(gsnccl_free(plan));
    }
  }

  static constexpr std::array kKinds{"lists", "box", "ghosts and subset", "ids and assembled"};

  Calls setup(size_t kind) {
    const gsnccl_lists lists = send_.view();
    const std::array<Calls, kKinds.size()> calls{{
        {[=, this] { return gsnccl_init(comm_, count_, &lists, &lists, nullptr, &first_); }},
        {[this] { return gsnccl_init_box(comm_, &box_, nullptr, &first_); }},
        {[this] {
           return gsnccl_init_ghosts(comm_, count_, ids_.data(), nullptr, nullptr, &first_);
         },
         [this] {
           return gsnccl_init_subset(first_, std::ssize(entries_), entries_.data(), nullptr,
                                     &derived_);
         }},
        {[this] { return gsnccl_init_ids(comm_, count_, signed_ids_.data(), nullptr, &first_); },
         [this] { return gsnccl_assemble(first_); },
         [this] { return gsnccl_init_assembled(first_, nullptr, &derived_); }},
    }};
    return calls[kind];
  }

  Calls exchanges(size_t kind) {
    Calls calls{[this] { return gsnccl_apply(first_, &from_, 1, GSNCCL_ADD, nullptr); },
                [this] { return gsnccl_nbsend(last(), &to_, 1, GSNCCL_ADD, 7, nullptr, nullptr); },
                [this] { return gsnccl_nbwait(last(), GSNCCL_ADD, 7, nullptr); }};
    if (kind + 1 < kKinds.size()) return calls;
    calls.emplace_back(
        [this] { return gsnccl_gather(first_, &from_, &to_, 1, GSNCCL_ADD, nullptr); });
    calls.emplace_back(
        [this] { return gsnccl_scatter(first_, &to_, &from_, 1, GSNCCL_COPY, nullptr); });
    return calls;
  }

  [[nodiscard]] const std::vector<double>& values() const { return values_; }

 private:
  [[nodiscard]] gsnccl_plan* last() const { return derived_ != nullptr ? derived_ : first_; }

  gsnccl_comm* comm_;
  Ids ids_, signed_ids_;
  int64_t count_;
  Indices entries_;
  FlatLists send_;
  gsnccl_box box_{};
  std::vector<double> values_;
  gsnccl_field from_{}, to_{};
  gsnccl_plan* first_ = nullptr;
  gsnccl_plan* derived_ = nullptr;
};

gsnccl_comm_config quiet_host_config(const Rank& rank) {
  gsnccl_comm_config config = rank.config();
  config.transport = GSNCCL_TRANSPORT_HOST;
  config.error_handler = [](void*, int, const char*) {};
  return config;
}

// A call that leaves the communicator working has changed nothing, so it is made again.
int make_calls(const Comm& comm, const Calls& calls) {
  for (const auto& call : calls) {
    int status = call();
    if (status == GSNCCL_ERROR_MEMORY && gsnccl_comm_status(comm.get()) == 0) status = call();
    if (status != GSNCCL_SUCCESS) return status;
  }
  return GSNCCL_SUCCESS;
}

// With `only_large`, only the large allocations of set-up fail, and the communicator must survive.
void fail_each_allocation(Rank& rank, size_t kind, bool only_large) {
  std::vector<double> right;
  for (int64_t failing = -1, allocations = 0; failing < allocations; ++failing) {
    const Note note(Workload::kKinds[kind] + (", allocation " + std::to_string(failing)));
    const Comm comm(rank, quiet_host_config(rank));
    Workload work(rank, comm, only_large ? 2100 : 24);
    const Calls setup = work.setup(kind);
    const Calls exchanges = work.exchanges(kind);
    std::optional<AllocationWatch> watch(std::in_place, rank.is_last() ? failing : -1,
                                         only_large ? 8192 : 0);
    int status = make_calls(comm, setup);
    if (status == GSNCCL_SUCCESS && !only_large) status = make_calls(comm, exchanges);
    const int64_t counted = watch->count();
    watch.reset();
    if (status == GSNCCL_SUCCESS && only_large) status = make_calls(comm, exchanges);

    if (failing < 0) {
      ok(status);
      right = work.values();
      allocations = rank.gather(counted).back();
      EXPECT_THAT(allocations, >, 0);
    } else if (status == GSNCCL_SUCCESS || only_large) {
      EXPECT(status == GSNCCL_SUCCESS && work.values() == right);
    } else if (rank.is_last()) {
      expect_error(status, GSNCCL_ERROR_MEMORY, {"memory"});
    } else {
      expect_error(status, GSNCCL_ERROR_ABORTED, {"failed on rank"});
    }
    rank.barrier();
  }
}

// Over MPI, each failure would use up one of MPI's communicators.
RANK_TEST("each host allocation of every kind of plan fails", "[.allocations][threads][peers]") {
  for (size_t kind = 0; kind < Workload::kKinds.size(); ++kind)
    fail_each_allocation(rank, kind, false);
}

RANK_TEST("a communicator survives the failure of each large allocation",
          "[.allocations][large][threads]") {
  for (size_t kind = 0; kind < Workload::kKinds.size(); ++kind)
    fail_each_allocation(rank, kind, true);
}

RANK_TEST("each host allocation of a communicator fails", "[.allocations][threads][peers]") {
  gsnccl_comm_config config = quiet_host_config(rank);
  // A rank that fails this early cannot always tell the others.
  config.timeout = options().deadline / 20;
  for (int64_t failing = 0;; ++failing) {
    Comm comm(rank);
    std::optional<AllocationWatch> watch(std::in_place, rank.is_last() ? failing : -1);
    const int status = comm.create(&config);
    const bool failed = rank.is_last() && watch->count() > failing;
    watch.reset();
    EXPECT((status == GSNCCL_SUCCESS) == (comm.get() != nullptr));
    EXPECT(status != GSNCCL_ERROR_INTERNAL);
    // The last rank may have failed in the last step, which this one had finished.
    const int freed = comm.release();
    EXPECT(freed == GSNCCL_SUCCESS || freed == GSNCCL_ERROR_ABORTED ||
           freed == GSNCCL_ERROR_TIMEOUT);
    EXPECT_THAT(comm.port().open_requests, ==, 0);
    if (!rank.any(failed || status != GSNCCL_SUCCESS)) return;
  }
}

// All that is left of the GPU's memory. The first pieces can be given back one by one.
class Hoard {
 public:
  static constexpr int kSmallPieces = 128;

  void take_all() {
    constexpr size_t kPage = size_t{2} << 20;
    for (int piece = 0; piece < kSmallPieces; ++piece) take(kPage);
    for (size_t bytes = size_t{1} << 36; bytes >= kPage;) {
      if (!take(bytes)) bytes /= 2;
    }
    cudaGetLastError();
  }
  void give_back(int piece) { pieces_[piece].reset(); }

 private:
  bool take(size_t bytes) {
    void* memory = nullptr;
    if (cudaMalloc(&memory, bytes) != cudaSuccess) return false;
    pieces_.emplace_back(memory, cudaFree);
    return true;
  }

  std::vector<std::shared_ptr<void>> pieces_;
};

// With a page more each time, so that one allocation after another is the one that fails.
RANK_TEST("the GPU's memory runs out", "[.full][gpu][peers]") {
  const Comm comm(rank, rank.config());
  const Plan connected(rank, comm.get(), shared_and_local(rank.ranks, 1));
  const Pattern pattern = shared_and_local(rank.ranks, 1 << 15);
  const Ids& ids = pattern.parts[rank.index].ids;
  gsnccl_plan* made = nullptr;
  {
    Hoard hoard;
    rank.barrier();
    if (rank.is_last()) hoard.take_all();
    int refusals = 0;
    for (; refusals < Hoard::kSmallPieces; ++refusals) {
      rank.barrier();
      const int status = gsnccl_init_ids(comm.get(), std::ssize(ids), ids.data(), nullptr, &made);
      if (status == GSNCCL_SUCCESS) break;
      expect_error(status, GSNCCL_ERROR_MEMORY, {"memory"});
      rank.expect_same_everywhere(gsnccl_last_error());
      ok(gsnccl_comm_status(comm.get()));
      if (rank.is_last()) hoard.give_back(refusals);
    }
    EXPECT_THAT(refusals, >, 0);
  }
  rank.barrier();
  if (made == nullptr) end_job("the plan was never made");
  const Plan plan(rank, pattern, made);
  Exchange(plan).apply_and_check();
}

}  // namespace
}  // namespace test
