#include "profile/recorder.hpp"

#include <nvtx3/nvToolsExt.h>

#include <algorithm>

#include "profile/preloaded.hpp"

namespace gsnccl {
namespace {

constexpr size_t kMostTracedPhases = kMostTracedCalls / 4;
constexpr size_t kMostListedPlans = 4096;

constexpr std::array kStepNames{"apply", "send", "wait"};

void push_range(const std::string& name) {
  // NVTX's own lazy start is a data race between threads.
  static std::once_flag started;
  std::call_once(started, [] { nvtxInitialize(nullptr); });
  nvtxRangePushA(name.c_str());
}

}  // namespace

void Recorder::start() {
  preloaded::start();
  ++starts_;
}

void Recorder::stop() {
  int starts = starts_;
  do {
    if (starts == 0) fail(GSNCCL_ERROR_STATE, "the profiler has not been started");
  } while (!starts_.compare_exchange_weak(starts, starts - 1));
  preloaded::stop();
}

void Recorder::open(int rank, int ranks, uint64_t group, const std::string& folder) {
  identity_ = {.group = text(std::hex, group), .rank = rank, .ranks = ranks};
  always_ = !folder.empty();
  if (always_) folder_ = make_folder(folder);
}

void Recorder::attach(Gpu* gpu) {
  ring_.reset();
  gpu_ = gpu;
}

void Recorder::finish() {
  if (always_) write(folder_);
}

void Recorder::prepare() {
  const std::scoped_lock lock(mutex_);
  if (on() && gpu_ != nullptr) ring();
}

StampRing& Recorder::ring() {
  if (!ring_) {
    const SetupScope scope(&gpu_->device());
    ring_.emplace(*gpu_, std::bind_front(&Recorder::time, this));
  }
  return *ring_;
}

// ---- Exchanges ----

void Recorder::begin(Probe& probe, Step step, const char* job, const Schedule& schedule,
                     const Carriers& carriers, Call& call) noexcept {
  const std::scoped_lock lock(mutex_);
  Sample& sample = probe.sample;
  push_range(sample.plan->name);
  probe.step_started = nanoseconds_now();
  if (step == Step::kWait) return;
  probe.has_record = false;
  sample.epoch = 0;
  sample.started = probe.step_started;
  sample.split = step == Step::kSend;
  try {
    sample.book = book_for(sample.plan, job, schedule, carriers, call.on_device);
    sample.epoch = epoch_;
    if (!call.on_device) {
      probe.host_stamps.assign(kPeerArrivals + schedule.peers.size(), 0);
      call.stamps = probe.host_stamps.data();
    } else if (!schedule.peers.empty() || !schedule.groups.sizes.empty() ||
               !schedule.flows[call.direction]->slices.empty()) {
      call.stamps = ring().take(sample, schedule.peers.size());
    }
    probe.has_record = call.on_device && call.stamps != nullptr;
  } catch (...) {
    ++dropped_events_;
  }
}

void Recorder::end(Probe& probe, Step step, const Schedule& schedule, const Call& call,
                   bool done) noexcept {
  nvtxRangePop();
  const std::scoped_lock lock(mutex_);
  if (step != Step::kWait && probe.has_record && (call.captured || !done)) ring_->withdraw();
  if (!done || probe.sample.epoch != epoch_) return;
  try {
    count(probe, step, schedule, call);
    if (step != Step::kSend && !call.on_device && call.stamps != nullptr) {
      time(probe.sample, probe.host_stamps);
    }
  } catch (...) {
    ++dropped_events_;
  }
}

uint32_t Recorder::book_for(const std::shared_ptr<PlanProfile>& plan, const char* job,
                            const Schedule& schedule, const Carriers& carriers, bool on_device) {
  std::vector<PlanProfile::Book>& books = plan->books;
  if (plan->epoch != epoch_) {
    if (plans_.size() < kMostListedPlans) {
      plans_.push_back(plan);
    } else {
      ++dropped_events_;
    }
    books.clear();
    plan->epoch = epoch_;
  }
  for (uint32_t b = 0; b < books.size(); ++b) {
    if (books[b].job == job && books[b].on_device == on_device) return b;
  }
  PlanProfile::Book book{job, on_device};
  for (const auto& [transport, waits_in_stream] : carriers())
    book.peers.push_back({schedule.peers[book.peers.size()], transport, waits_in_stream});
  books.push_back(std::move(book));
  return books.size() - 1;
}

void Recorder::count(const Probe& probe, Step step, const Schedule& schedule, const Call& call) {
  const Span span{probe.step_started, nanoseconds_now()};
  PlanProfile::Book& book = probe.sample.plan->books[probe.sample.book];
  Totals more{.host_seconds = seconds_in(span.length())};
  if (step != Step::kWait) (call.captured ? more.captured : more.calls) = 1;
  const std::vector<uint32_t>& slots = schedule.flows[call.direction]->slots;
  for (size_t p = 0; more.calls > 0 && p < book.peers.size(); ++p) {
    const int64_t sent = int64_t{slots[outbox_region(p)]} * call.record;
    const int64_t received = int64_t{slots[inbox_region(p)]} * call.record;
    accumulate(book.peers[p].totals, {.calls = 1, .sent_bytes = sent, .received_bytes = received});
    accumulate(more, {.sent_bytes = sent, .received_bytes = received});
  }
  accumulate(book.totals, more);
  accumulate(totals_, more);
  if (calls_.size() == kMostTracedCalls) {
    ++dropped_events_;
    return;
  }
  calls_.push_back({probe.sample.plan, span, more.sent_bytes, more.received_bytes,
                    call.captured ? "capture" : kStepNames[static_cast<int>(step)]});
}

void Recorder::time(const Sample& sample, std::span<const uint64_t> stamps) {
  if (sample.epoch != epoch_) return;
  PlanProfile::Book& book = sample.plan->books[sample.book];
  const auto between = [](uint64_t begin, uint64_t end) {
    return begin != 0 && end > begin ? Span{begin, end} : Span{begin, begin};
  };
  const Span pack = between(stamps[kPackBegin], stamps[kPackEnd]);
  const Span local = between(stamps[kLocalBegin], stamps[kLocalEnd]);
  const Span unpack = between(stamps[kWaitEnd], stamps[kUnpackEnd]);
  Span wait = between(stamps[kWaitBegin], stamps[kWaitEnd]);

  // A transport's own kernel does its waiting in the gap before ours. Local work that is queued
  // beside it ends the time that is put to use; work that is queued after it does not.
  Span gap{};
  if (std::ranges::any_of(book.peers, &PlanProfile::Peer::waits_in_stream)) {
    const bool beside = local.begin != 0 && (sample.split || local.end < wait.begin);
    gap = between(beside ? local.end : pack.end, wait.begin);
    if (gap.length() > 0) wait.begin = gap.begin;
  }
  for (size_t p = 0; p < book.peers.size(); ++p) {
    PlanProfile::Peer& peer = book.peers[p];
    const Span own =
        peer.waits_in_stream ? gap : between(stamps[kWaitBegin], stamps[kPeerArrivals + p]);
    accumulate(peer.totals, {.timed = 1, .wait_seconds = seconds_in(own.length())});
  }

  const Totals more{.timed = 1,
                    .pack_seconds = seconds_in(pack.length()),
                    .local_seconds = seconds_in(local.length()),
                    .wait_seconds = seconds_in(wait.length()),
                    .unpack_seconds = seconds_in(unpack.length())};
  accumulate(book.totals, more);
  accumulate(totals_, more);
  if (book.on_device) {
    const uint64_t first = pack.begin != 0 ? pack.begin : local.begin;
    gpu_lead_ = std::min(gpu_lead_, static_cast<int64_t>(first - sample.started));
  }
  if (phases_.size() == kMostTracedPhases) {
    ++dropped_events_;
    return;
  }
  phases_.push_back({sample.plan, {pack, local, wait, unpack}, book.on_device});
}

}  // namespace gsnccl
