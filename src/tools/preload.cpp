// libgsnccl_preload.so: stands between an application and NCCL, and profiles the calls it passes
// on.
#include <dlfcn.h>
#include <nccl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <deque>
#include <map>
#include <mutex>

#include "core/clock.hpp"
#include "core/error.hpp"
#include "profile/preloaded.hpp"
#include "profile/trace.hpp"

namespace gsnccl {
namespace {

// Raised inside each call, because NCCL builds some of its functions from others.
thread_local int muted = 0;

// A library that was loaded by dlopen, as PyTorch's NCCL is, may not be in the global scope.
void* find_in_nccl(const char* name) {
  if (void* function = dlsym(RTLD_NEXT, name)) return function;
  void* library = dlopen("libnccl.so.2", RTLD_LAZY | RTLD_NOLOAD);
  return library != nullptr ? dlsym(library, name) : nullptr;
}

template <class Function, class... Arguments>
ncclResult_t call_nccl(Function* function, Arguments... arguments) {
  if (function == nullptr) return ncclSystemError;
  ++muted;
  const ncclResult_t result = function(arguments...);
  --muted;
  return result;
}

// NCCL's own function of that name, looked up once.
#define GSNCCL_REAL(name)                                 \
  [] {                                                    \
    static void* const function = find_in_nccl(#name);    \
    return reinterpret_cast<decltype(&(name))>(function); \
  }()

int64_t bytes_in(size_t count, ncclDataType_t type) {
  // Older headers lack the names of the last types.
  constexpr std::array<size_t, 12> kSizes{1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};
  return static_cast<size_t>(type) < kSizes.size() ? count * kSizes[type] : 0;
}

struct Traffic {
  ncclComm_t comm = nullptr;
  int64_t sent = 0;
  int64_t received = 0;
  int peer = kAllPeers;  // or the root
};

class Log {
 public:
  // The variable decides until the program starts the profiler itself.
  bool on() const { return switched_ ? starts_ > 0 : !folder_.empty(); }

  void add_starts(int change) {
    starts_ += change;
    switched_ = true;
  }

  // A process goes by its rank in the largest communicator that it uses.
  void meet(ncclComm_t comm) {
    int rank = 0;
    int ranks = 0;
    if (comm == nullptr || call_nccl(GSNCCL_REAL(ncclCommCount), comm, &ranks) != ncclSuccess ||
        call_nccl(GSNCCL_REAL(ncclCommUserRank), comm, &rank) != ncclSuccess) {
      return;
    }
    const std::scoped_lock lock(mutex_);
    if (ranks <= profile_.ranks) return;
    profile_.rank = rank;
    profile_.ranks = ranks;
  }

  void add(const char* name, const Traffic& traffic, uint64_t begin, uint64_t end) noexcept {
    const std::scoped_lock lock(mutex_);
    const Totals more{.calls = 1,
                      .sent_bytes = traffic.sent,
                      .received_bytes = traffic.received,
                      .host_seconds = seconds_in(end - begin)};
    process_ = getpid();
    unwritten_ = true;
    try {
      accumulate(totals_[{name, kAllPeers}], more);
      if (traffic.peer != kAllPeers) accumulate(totals_[{name, traffic.peer}], more);
      if (events_.size() < kMostTracedCalls) return events_.push_back({name, traffic, begin, end});
    } catch (...) {  // NOLINT(bugprone-empty-catch): it is counted next.
    }
    ++profile_.dropped_events;
  }

  // Into the variable's folder, if anything is new.
  void update() noexcept {
    if (!folder_.empty() && unwritten_.exchange(false)) write(folder_.c_str());
  }

  void write(const char* folder) noexcept {
    if (process_ != getpid()) return;  // no calls, or a forked child
    const std::scoped_lock lock(mutex_);
    try {
      Profile profile = profile_;
      profile.ranks = std::max(profile.ranks, 1);
      for (const auto& [key, totals] : totals_) {
        profile.rows.push_back({std::string(key.first), key.second, "nccl", totals});
      }
      if (stem_.empty()) stem_ = text("nccl-rank", profile.rank, "-", getpid());
      TraceWriter trace(folder, stem_, profile);
      for (const auto& [name, traffic, begin, end] : events_) {
        trace.add({name, "nccl", TraceWriter::kNccl, begin, end, traffic.sent, traffic.received,
                   traffic.peer});
      }
      trace.finish();
    } catch (const std::exception& error) {
      (void)std::fprintf(stderr, "gsnccl: %s\n", error.what());
    }
  }

 private:
  struct Event {
    const char* name;
    Traffic traffic;
    uint64_t begin, end;
  };

  const std::string folder_ = folder_from_environment();
  std::atomic<int> starts_ = 0;
  std::atomic<bool> switched_ = false;
  std::atomic<bool> unwritten_ = false;
  std::mutex mutex_;
  std::atomic<pid_t> process_ = 0;  // that added the last call
  std::string stem_;
  Profile profile_{.group = kNcclGroup};
  std::map<std::pair<std::string_view, int>, Totals> totals_;
  std::deque<Event> events_;
};

// Never destroyed, since other libraries call NCCL from their exit handlers.
Log& the_log() {
  static Log* const log = new Log;
  return *log;
}

[[gnu::destructor]] void write_at_exit() { the_log().update(); }

template <class Function, class... Arguments>
ncclResult_t profile_call(const char* name, Function* function, const Traffic& traffic,
                          Arguments... arguments) {
  Log& log = the_log();
  if (muted > 0 || !log.on()) return call_nccl(function, arguments...);
  log.meet(traffic.comm);
  const uint64_t begin = nanoseconds_now();
  const ncclResult_t result = call_nccl(function, arguments...);
  if (result == ncclSuccess || result == ncclInProgress) {
    log.add(name, traffic, begin, nanoseconds_now());
  }
  return result;
}

}  // namespace
}  // namespace gsnccl

using namespace gsnccl;

#define GSNCCL_PROFILE(name, traffic, ...) \
  profile_call(#name, GSNCCL_REAL(name), traffic __VA_OPT__(, ) __VA_ARGS__)

void gsnccl_preload_switch(int change) { the_log().add_starts(change); }

void gsnccl_preload_write(const char* folder) { the_log().write(folder); }

ncclResult_t ncclReduce(const void* from, void* to, size_t count, ncclDataType_t type,
                        ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream) {
  const Traffic traffic{comm, bytes_in(count, type), 0, root};
  return GSNCCL_PROFILE(ncclReduce, traffic, from, to, count, type, op, root, comm, stream);
}

ncclResult_t ncclBcast(void* data, size_t count, ncclDataType_t type, int root, ncclComm_t comm,
                       cudaStream_t stream) {
  const Traffic traffic{comm, bytes_in(count, type), 0, root};
  return GSNCCL_PROFILE(ncclBcast, traffic, data, count, type, root, comm, stream);
}

ncclResult_t ncclBroadcast(const void* from, void* to, size_t count, ncclDataType_t type, int root,
                           ncclComm_t comm, cudaStream_t stream) {
  const Traffic traffic{comm, bytes_in(count, type), 0, root};
  return GSNCCL_PROFILE(ncclBroadcast, traffic, from, to, count, type, root, comm, stream);
}

ncclResult_t ncclAllReduce(const void* from, void* to, size_t count, ncclDataType_t type,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  const Traffic traffic{comm, bytes_in(count, type)};
  return GSNCCL_PROFILE(ncclAllReduce, traffic, from, to, count, type, op, comm, stream);
}

ncclResult_t ncclReduceScatter(const void* from, void* to, size_t count, ncclDataType_t type,
                               ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  const Traffic traffic{comm, bytes_in(count, type)};
  return GSNCCL_PROFILE(ncclReduceScatter, traffic, from, to, count, type, op, comm, stream);
}

ncclResult_t ncclAllGather(const void* from, void* to, size_t count, ncclDataType_t type,
                           ncclComm_t comm, cudaStream_t stream) {
  const Traffic traffic{comm, bytes_in(count, type)};
  return GSNCCL_PROFILE(ncclAllGather, traffic, from, to, count, type, comm, stream);
}

// NCCL's headers declare these three from 2.28 on.
extern "C" {

ncclResult_t ncclAlltoAll(const void* from, void* to, size_t count, ncclDataType_t type,
                          ncclComm_t comm, cudaStream_t stream) {
  const Traffic traffic{comm, bytes_in(count, type)};
  return GSNCCL_PROFILE(ncclAlltoAll, traffic, from, to, count, type, comm, stream);
}

ncclResult_t ncclGather(const void* from, void* to, size_t count, ncclDataType_t type, int root,
                        ncclComm_t comm, cudaStream_t stream) {
  const Traffic traffic{comm, bytes_in(count, type), 0, root};
  return GSNCCL_PROFILE(ncclGather, traffic, from, to, count, type, root, comm, stream);
}

ncclResult_t ncclScatter(const void* from, void* to, size_t count, ncclDataType_t type, int root,
                         ncclComm_t comm, cudaStream_t stream) {
  const Traffic traffic{comm, bytes_in(count, type), 0, root};
  return GSNCCL_PROFILE(ncclScatter, traffic, from, to, count, type, root, comm, stream);
}

}  // extern "C"

ncclResult_t ncclSend(const void* from, size_t count, ncclDataType_t type, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
  const Traffic traffic{comm, bytes_in(count, type), 0, peer};
  return GSNCCL_PROFILE(ncclSend, traffic, from, count, type, peer, comm, stream);
}

ncclResult_t ncclRecv(void* to, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  const Traffic traffic{comm, 0, bytes_in(count, type), peer};
  return GSNCCL_PROFILE(ncclRecv, traffic, to, count, type, peer, comm, stream);
}

ncclResult_t ncclGroupStart() { return GSNCCL_PROFILE(ncclGroupStart, {}); }

ncclResult_t ncclGroupEnd() { return GSNCCL_PROFILE(ncclGroupEnd, {}); }

ncclResult_t ncclCommCuDevice(ncclComm_t comm, int* device) {
  return GSNCCL_PROFILE(ncclCommCuDevice, {comm}, comm, device);
}

ncclResult_t ncclCommUserRank(ncclComm_t comm, int* rank) {
  return GSNCCL_PROFILE(ncclCommUserRank, {comm}, comm, rank);
}

// Python's worker processes end without running exit handlers, so these two write the trace too.

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  the_log().update();
  return call_nccl(GSNCCL_REAL(ncclCommDestroy), comm);
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  the_log().update();
  return call_nccl(GSNCCL_REAL(ncclCommAbort), comm);
}
