// gslib's callers duplicate an MPI communicator for nearly every handle. All that have the same
// ranks in the same order share one gsnccl_comm here.
#pragma once

#include <gsnccl_mpi.h>

namespace gsnccl::gslib {

// The layout of gslib's `struct comm`.
struct Comm {
  unsigned rank;
  unsigned ranks;
  MPI_Comm mpi;
};

Comm from_fortran(int mpi, int ranks);

// Collective the first time for a group of ranks. The result lasts until MPI_Finalize.
gsnccl_comm* shared_comm(const Comm& comm);

// A plan from ids. One that is left at MPI_Finalize is freed then.
class Plan {
 public:
  Plan(gsnccl_comm* comm, int64_t count, const int64_t* ids);
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  ~Plan();

  gsnccl_plan* get() const { return plan_; }

 private:
  gsnccl_plan* plan_ = nullptr;
};

// In MPI_COMM_WORLD; 0 if MPI was not running at the first set-up.
int world_rank();

// With status 1.
[[noreturn]] void end_job();

}  // namespace gsnccl::gslib
