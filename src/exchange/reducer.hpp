// One plan's dot products and reductions: a rank's own sums, and then the exchanges of a Butterfly.
#pragma once

#include "backend/gpu/device_sums.hpp"
#include "exchange/exchange.hpp"

namespace gsnccl {

class Plan;

// The other side of an exchange's dot products, and where they go.
struct DotTarget {
  const gsnccl_field* y;
  int count;
  double* result;
};

class Reducer {
 public:
  explicit Reducer(Plan& plan);

  void dot(const gsnccl_field* x, DotTarget target, void* stream);
  // Calls end(), which ends the call that `exchange` has read, and takes the result's products.
  void dot_after(Exchange& exchange, DotTarget target, void* stream,
                 const std::function<void()>& end);
  void allreduce(double* values, int count, int op, void* stream);

  void add_bytes_to(gsnccl_plan_info& info) const;

 private:
  // An Executor with the state of its last call.
  struct Run {
    Executor* executor = nullptr;
    Call call{.tag = GSNCCL_TAG_APPLY};
    Executor::Workspace* workspace = nullptr;
  };

  // One of the calls that make up a reduction.
  struct Round {
    Round() = default;
    Round(const Program& program, Direction direction);

    uint64_t serial = 0;
    Direction direction = kForward;
    std::array<Run, 2> runs;  // in host and in device memory
  };

  // Some of a call's sums.
  struct Batch {
    std::span<const Factors> pairs;  // empty for the caller's own values
    double* result;
    uint32_t count;
    int op;
    bool exact;
  };

  void connect();
  void prepare();
  void admit();
  bool can_take_tiles(const Call& call) const;
  void reduce(double* result, int count, int op);
  void reduce_on_host(const Batch& batch);
  void reduce_on_device(const Batch& batch, Sums sums);
  void launch(const Batch& batch, const Sums& sums);
  void run_rounds(const Batch& batch, void* words);
  void run(Round& round, const Batch& batch);
  Run& run_of(Round& round) const { return round.runs[given_.on_device ? 1 : 0]; }

  Plan& plan_;
  Communicator& comm_;

  // It runs the reduction's kernel. That has the only round's peers if `own_is_all_`, or else none.
  Round own_;
  bool own_is_all_ = false;
  std::vector<Round> rounds_;  // those in which this rank has peers
  std::optional<EntryMask> counted_;
  DeviceSums* device_ = nullptr;  // which the back end of `own_` keeps, for the sake of graphs

  // Of the call that was read last.
  Call given_;  // only its memory and stream
  std::vector<Factors> pairs_;
  std::vector<gsnccl_field> exchanged_;
};

}  // namespace gsnccl
