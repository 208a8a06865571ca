// What the profiler keeps for a plan, and what it notes of one exchange.
#pragma once

#include <memory>

#include "profile/trace.hpp"

namespace gsnccl {

// Its communicator's Recorder guards it.
struct PlanProfile {
  struct Peer {
    int rank;
    gsnccl_transport transport;
    bool waits_in_stream;  // its transport has kernels of its own, which do the waiting
    Totals totals;
  };

  // One job in one memory space. Its peers are those of the job's schedule.
  struct Book {
    const char* job;
    bool on_device;
    Totals totals;
    std::vector<Peer> peers;
  };

  std::string name;
  std::string choice;  // as gsnccl_plan_query gives it
  uint64_t epoch = 0;  // its books are void unless this is the recorder's
  std::vector<Book> books;
};

struct Sample {
  std::shared_ptr<PlanProfile> plan;
  uint64_t epoch;
  uint64_t started;  // by the host's clock
  uint32_t book;
  bool split;  // the caller's work may lie between its phases
};

}  // namespace gsnccl
