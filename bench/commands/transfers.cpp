// The subcommands that lead from one array to another.
#include <algorithm>
#include <array>
#include <cstring>

#include "baselines/exchange.hpp"
#include "commands/commands.hpp"
#include "harness/cuda.hpp"
#include "harness/library.hpp"
#include "harness/nccl.hpp"
#include "harness/report.hpp"
#include "harness/world.hpp"
#include "mesh/hash.hpp"

namespace bench {
namespace {

// Small enough for two to be added.
int32_t value_at(int rank, int32_t entry) {
  return static_cast<int32_t>(1 + noise(rank, entry) % (INT32_MAX / 2));
}

struct Forest {
  std::vector<int32_t> rank, index;
  Reference reference;
};

// Every rank has `size` leaves of every other, or of itself if it is alone. Runs of roots and of
// leaves alternate, so one array can hold both. Copy leads to the leaves, and add back.
Forest runs_of_leaves(int32_t size, bool adds) {
  const int rank = world_rank(), ranks = world_size();
  if (size > INT32_MAX / 4 / ranks) {
    throw std::runtime_error("a size is at most " + std::to_string(INT32_MAX / 4 / ranks));
  }
  const int32_t count = sent_entry(std::max(ranks - 1, 1) * size) + 2 * kRun;
  Forest forest{std::vector<int32_t>(count, -1), std::vector<int32_t>(count), {}};
  auto& [input, result, scales] = forest.reference;
  for (int32_t i = 0; i < count; ++i) input.push_back(value_at(rank, i));
  result = input;
  for (int peer = 0, slot = 0; peer < ranks; ++peer) {
    if (peer == rank && ranks > 1) continue;
    for (int32_t k = 0; k < size; ++k, ++slot) {
      const int32_t root = sent_entry(slot);
      const int32_t root_there = sent_entry((rank > peer ? rank - 1 : rank) * size + k);
      forest.rank[root + kRun] = peer;
      forest.index[root + kRun] = root_there;
      if (adds) {
        result[root] += value_at(peer, root_there + kRun);
      } else {
        result[root + kRun] = value_at(peer, root_there);
      }
    }
  }
  return forest;
}

Call copy_into(const gsnccl_field& to) {
  return [to](const gsnccl_field& from, cudaStream_t stream) {
    const size_t bytes = from.count * sizeof(double);
    if (from.memory == GSNCCL_MEMORY_HOST) {
      std::memcpy(to.data, from.data, bytes);
    } else {
      BENCH_CUDA(cudaMemcpyAsync(to.data, from.data, bytes, cudaMemcpyDeviceToDevice, stream));
    }
  };
}

Row time_transfer(const RaceOptions& options, int32_t size, bool adds, Communicator& comm) {
  const int op = adds ? GSNCCL_ADD | GSNCCL_TRANSPOSE : GSNCCL_COPY;
  const Forest forest = runs_of_leaves(size, adds);
  const auto field = field_in(comm.on_device(), forest.reference);
  const auto source = field_in(comm.on_device(), forest.reference);
  const gsnccl_field from = source->descriptor();
  const Plan plan = comm->plan_forest(from.count, forest.rank, forest.index);
  const Call transfer = [&](const gsnccl_field& to, cudaStream_t stream) {
    plan->transfer(from, to, op, stream);
  };

  Race race(*field, options);
  race.enter_part("transfer", transfer, in_turn(copy_into(from), transfer));
  race.enter("apply", plan.apply(op));
  race.run();
  return Row()
      .add("doubles", size)
      .add("op", adds ? "add" : "copy")
      .add("peers", plan.transport())
      .add_timings(race, kTransferContenders)
      .add_ratio("x-apply", race.best({"apply"}), race.best({"transfer"}));
}

// The matrix of examples/spmv.cu. A rank's array has its part of x, and then its leaves.
class Matrix {
 public:
  Matrix() {
    const int rank = world_rank();
    for (int32_t i = 0; i < roots(); ++i) {
      forest.reference.input.push_back(value_at(rank, i));
    }
    forest.reference.result = forest.reference.input;
    for (const int32_t column : remote_columns(rank)) {
      const int32_t owner = column / share_, index = column % share_;
      forest.rank.push_back(owner);
      forest.index.push_back(index);
      forest.reference.input.push_back(-1);
      forest.reference.result.push_back(value_at(owner, index));
    }
  }

  int32_t roots() const { return first(world_rank() + 1) - first(world_rank()); }

  // The matrix's pattern is symmetric, and so a peer's two lists are equally long.
  Halo halo() const {
    Halo halo;
    for (int32_t leaf = 0; leaf < std::ssize(forest.rank); ++leaf) {
      halo.receive.push_back(roots() + leaf);
      const int32_t peer = forest.rank[leaf];
      if (!halo.peer.empty() && halo.peer.back() == peer) continue;
      for (const int32_t column : remote_columns(peer)) {
        if (column / share_ == world_rank()) halo.send.push_back(column % share_);
      }
      halo.peer.push_back(peer);
      halo.offset.push_back(std::ssize(halo.send));
    }
    return halo;
  }

  // Up to here, each rank has rows enough for that.
  static constexpr int kMostRanks = 64;

  Forest forest;

 private:
  static constexpr int32_t kRows = 60'000;
  static constexpr std::array kOffsets{-900, -30, -1, 1, 30, 900};

  int32_t first(int rank) const { return std::min(rank * share_, kRows); }

  std::vector<int32_t> remote_columns(int rank) const {
    std::vector<int32_t> columns;
    for (int32_t row = first(rank); row < first(rank + 1); ++row) {
      for (const int offset : kOffsets) {
        const int32_t column = (row + offset + kRows) % kRows;
        if (column / share_ != rank) columns.push_back(column);
      }
    }
    std::ranges::sort(columns);
    columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
    return columns;
  }

  int32_t share_ = (kRows + world_size() - 1) / world_size();
};

// One group and no kernel: each run of consecutive roots goes straight to its run of leaves.
Call group_in_place(ncclComm_t comm, const Halo& halo, const Forest& forest) {
  struct Run {
    int32_t peer, first, count;
  };
  std::vector<Run> sends, receives;
  for (size_t p = 0; p < halo.peer.size(); ++p) {
    for (int64_t slot = halo.offset[p]; slot < halo.offset[p + 1]; ++slot) {
      const auto add = [&](auto& runs, const std::vector<int32_t>& roots, int32_t entry) {
        if (slot == halo.offset[p] || roots[slot] != roots[slot - 1] + 1) {
          runs.push_back({halo.peer[p], entry, 0});
        }
        ++runs.back().count;
      };
      add(sends, halo.send, halo.send[slot]);
      add(receives, forest.index, halo.receive[slot]);
    }
  }
  return [=](const gsnccl_field& field, cudaStream_t stream) {
    auto* data = static_cast<double*>(field.data);
    BENCH_NCCL(ncclGroupStart());
    for (const Run& run : sends) {
      BENCH_NCCL(ncclSend(data + run.first, run.count, ncclDouble, run.peer, comm, stream));
    }
    for (const Run& run : receives) {
      BENCH_NCCL(ncclRecv(data + run.first, run.count, ncclDouble, run.peer, comm, stream));
    }
    BENCH_NCCL(ncclGroupEnd());
  };
}

}  // namespace

int run_transfer(const Options& options) {
  Communicator comm;
  Report report("transfer", options.json, select_gpu_for(comm),
                {std::string("one forest, between two arrays and within one; ") + kTimingLegend,
                 "every rank has leaves of every other, or of itself if it is alone; copy leads to "
                 "the leaves and add back; x-apply is the transfer's speed-up"});
  for (const int32_t size : options.sizes) {
    for (const bool adds : {false, true}) report.add(time_transfer(options.race, size, adds, comm));
  }
  return report.finish();
}

int run_spmv(const Options& options) {
  if (world_size() < 2 || world_size() > Matrix::kMostRanks) {
    throw std::runtime_error("spmv runs on 2 to " + std::to_string(Matrix::kMostRanks) + " ranks");
  }
  Communicator comm;
  Report report(
      "spmv", options.json, select_gpu_for(comm),
      {std::string("the exchange of the sparse matrix-vector example; ") + kTimingLegend,
       "gsnccl is gsnccl_transfer; split is its two halves, as the example calls them",
       "one-group packs and unpacks; in-place is the group alone, which this matrix's band allows",
       "x-NAME is gsnccl's speed-up, and split-x-NAME that of split"});
  Nccl nccl;
  const Matrix matrix;
  const Forest& forest = matrix.forest;
  const auto field = field_in(comm.on_device(), forest.reference);
  const gsnccl_field x = part_of(field->descriptor(), 0, matrix.roots());
  const gsnccl_field leaves = part_of(field->descriptor(), x.count, std::ssize(forest.rank));
  const Plan plan = comm->plan_forest(x.count, forest.rank, forest.index);

  Race race(*field, options.race);
  race.enter("gsnccl", plan.transfer(GSNCCL_COPY, {x}, {leaves}));
  race.enter("split", plan.split_transfer(GSNCCL_COPY, {x}, {leaves}));
  const Halo halo = matrix.halo();
  if (comm.on_device() && options.race.wants("one-group")) {
    race.enter("one-group", one_group_copy(nccl.get(), halo));
  }
  if (comm.on_device() && options.race.wants("in-place")) {
    race.enter("in-place", group_in_place(nccl.get(), halo, forest));
  }
  race.run();
  report.add(Row()
                 .add("leaves", leaves.count)
                 .add("peers", plan.transport())
                 .add_timings(race, kSpmvContenders)
                 .add_speed_ups(race, {"one-group", "in-place"})
                 .add_ratio("split-x-one-group", race.best({"one-group"}), race.best({"split"})));
  return report.finish();
}

}  // namespace bench
