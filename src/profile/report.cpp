// The Recorder's calls that read what it has recorded.
#include "comm/config.hpp"
#include "profile/recorder.hpp"

namespace gsnccl {

std::string Recorder::name_of(const PlanProfile& plan) {
  const std::scoped_lock lock(name_mutex_);
  return plan.name;
}

void Recorder::rename(PlanProfile& plan, const char* name) {
  const std::scoped_lock lock(mutex_, name_mutex_);
  plan.name = name;
}

Totals Recorder::totals() {
  const std::scoped_lock lock(mutex_);
  if (ring_) ring_->collect();
  return totals_;
}

Totals Recorder::totals(const PlanProfile& plan, int peer_rank) {
  const std::scoped_lock lock(mutex_);
  if (ring_) ring_->collect();
  Totals sum{};
  if (plan.epoch != epoch_) return sum;
  for (const PlanProfile::Book& book : plan.books) {
    if (peer_rank == kAllPeers) accumulate(sum, book.totals);
    for (const PlanProfile::Peer& peer : book.peers) {
      if (peer.rank == peer_rank) accumulate(sum, peer.totals);
    }
  }
  return sum;
}

void Recorder::reset() {
  const std::scoped_lock lock(mutex_);
  ++epoch_;
  totals_ = {};
  plans_.clear();
  calls_.clear();
  phases_.clear();
  dropped_events_ = 0;
}

Profile Recorder::profile() const {
  Profile profile = identity_;
  profile.dropped_events = dropped_events_;
  for (const auto& plan : plans_) {
    if (!plan->choice.empty()) profile.rows.push_back({plan->name, kChoiceRow, plan->choice, {}});
    for (const PlanProfile::Book& book : plan->books) {
      const std::string name = plan->name + book.job;
      profile.rows.push_back({name, kAllPeers, book.on_device ? "device" : "host", book.totals});
      for (const auto& [rank, transport, waits_in_stream, totals] : book.peers) {
        profile.rows.push_back({name, rank, kTransportNames[transport], totals});
      }
    }
  }
  return profile;
}

void Recorder::write(const std::string& folder) {
  const std::scoped_lock lock(mutex_);
  if (ring_) ring_->collect();
  TraceWriter trace(folder, text("gsnccl-", identity_.group, "-rank", identity_.rank), profile());
  for (const auto& [plan, span, sent, received, category] : calls_) {
    trace.add({plan->name, category, TraceWriter::kCalls, span.begin, span.end, sent, received});
  }
  for (const auto& [plan, spans, on_device] : phases_) {
    const uint64_t lead = on_device ? gpu_lead_ : 0;
    for (size_t phase = 0; phase < spans.size(); ++phase) {
      if (spans[phase].length() == 0) continue;
      trace.add({plan->name, on_device ? "gpu" : "host",
                 static_cast<TraceWriter::Track>(TraceWriter::kPack + phase),
                 spans[phase].begin - lead, spans[phase].end - lead});
    }
  }
  trace.finish();
}

}  // namespace gsnccl
