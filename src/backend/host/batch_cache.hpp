#pragma once

#include "backend/host/batches.hpp"
#include "gsnccl.h"

namespace gsnccl {

// A Schedule's batches. Each is made for the first exchange in host memory that needs it, so a plan
// that only serves the device pays nothing.
class BatchCache {
 public:
  struct Found {
    const RowBatches* stages = nullptr;  // by Stage
    const RowBatches* groups = nullptr;
  };

  explicit BatchCache(const Schedule& schedule) : schedule_(schedule) {}

  Found of(Direction direction, int op) {
    if (op == GSNCCL_AVERAGE || op == GSNCCL_FIRST) return find(direction, op);
    if (usual_[direction].groups == nullptr) usual_[direction] = find(direction, op);
    return usual_[direction];
  }

  int64_t bytes() const {
    int64_t total = 0;
    for (const auto& [key, stages] : flows_) {
      for (const RowBatches& batches : stages) total += batches.bytes();
    }
    for (const auto& [key, batches] : groups_) total += batches.bytes();
    return total;
  }

 private:
  Found find(Direction direction, int op) {
    const Flow& flow = *schedule_.flows[direction];
    const std::pair flow_key(&flow, op == GSNCCL_AVERAGE);
    if (!flows_.contains(flow_key)) {
      flows_[flow_key] = {batches_of(flow, kSend, op), batches_of(flow, kLocal, op),
                          batches_of(flow, kReceive, op), batches_of(flow, kFinish, op)};
    }
    if (!schedule_.groups.has_negatives) direction = kSymmetric;
    const std::pair groups_key(direction, direction == kTransposed && op == GSNCCL_FIRST);
    if (!groups_.contains(groups_key))
      groups_[groups_key] = batches_of(schedule_.groups, direction, op);
    return {flows_[flow_key].data(), &groups_[groups_key]};
  }

  const Schedule& schedule_;
  std::array<Found, kDirections> usual_;
  std::map<std::pair<const Flow*, bool>, std::array<RowBatches, kStages>> flows_;
  std::map<std::pair<Direction, bool>, RowBatches> groups_;
};

}  // namespace gsnccl
