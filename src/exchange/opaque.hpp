// What the C interface's handles point to.
#pragma once

#include "exchange/plan.hpp"

struct gsnccl_comm : gsnccl::Communicator {
  using Communicator::Communicator;
  bool belongs_to_mesh = false;
};

struct gsnccl_plan : gsnccl::Plan {
  using Plan::Plan;
};
