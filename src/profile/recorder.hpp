// One communicator's profile on this rank. Any thread may read it while another exchanges.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <optional>

#include "backend/call.hpp"
#include "profile/stamp_ring.hpp"
#include "transport/transport.hpp"

namespace gsnccl {

// The exchange on a tag, as the profiler sees it.
struct Probe {
  bool on = false;
  bool has_record = false;  // in the ring
  Sample sample{};
  uint64_t step_started = 0;
  std::vector<uint64_t> host_stamps;
};

class Recorder {
 public:
  static void start();
  static void stop();
  static int starts() { return starts_.load(std::memory_order_relaxed); }

  // With a folder, it records always.
  void open(int rank, int ranks, uint64_t group, const std::string& folder);
  // It may be null. With a GPU it needs a SetupScope.
  void attach(Gpu* gpu);
  // Writes the trace, if there is a folder for it.
  void finish();

  bool on() const { return always_ || starts() > 0; }

  // Allocates now what the first exchange on the device would.
  void prepare();

  // These go around a step, and never fail it. An exchange's first `begin` sets the call's stamps.
  using Carriers = std::function<std::vector<Carrier>()>;
  void begin(Probe& probe, Step step, const char* job, const Schedule& schedule,
             const Carriers& carriers, Call& call) noexcept;
  void end(Probe& probe, Step step, const Schedule& schedule, const Call& call, bool done) noexcept;

  std::string name_of(const PlanProfile& plan);
  void rename(PlanProfile& plan, const char* name);
  Totals totals();
  Totals totals(const PlanProfile& plan, int peer_rank);
  void reset();
  void write(const std::string& folder);

 private:
  struct Span {
    uint64_t begin, end;
    uint64_t length() const { return end - begin; }
  };

  struct CallEvent {
    std::shared_ptr<PlanProfile> plan;
    Span span;
    int64_t sent_bytes, received_bytes;
    const char* category;
  };

  struct PhaseEvents {
    std::shared_ptr<PlanProfile> plan;
    std::array<Span, 4> spans;  // in the order of their tracks
    bool on_device;
  };

  StampRing& ring();
  uint32_t book_for(const std::shared_ptr<PlanProfile>& plan, const char* job,
                    const Schedule& schedule, const Carriers& carriers, bool on_device);
  void count(const Probe& probe, Step step, const Schedule& schedule, const Call& call);
  void time(const Sample& sample, std::span<const uint64_t> stamps);
  Profile profile() const;

  static inline std::atomic<int> starts_ = 0;

  bool always_ = false;
  std::string folder_;
  Profile identity_;
  Gpu* gpu_ = nullptr;

  std::mutex mutex_;
  std::mutex name_mutex_;  // also held to change a name, and never around a call of CUDA
  std::optional<StampRing> ring_;
  uint64_t epoch_ = 1;  // a reset starts the next
  Totals totals_{};
  std::vector<std::shared_ptr<PlanProfile>> plans_;
  std::deque<CallEvent> calls_;
  std::deque<PhaseEvents> phases_;
  int64_t dropped_events_ = 0;
  // The least time from a call to its first stamp, which places the GPU's clock on the host's.
  int64_t gpu_lead_ = INT64_MAX;
};

}  // namespace gsnccl
