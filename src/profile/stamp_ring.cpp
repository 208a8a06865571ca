#include "profile/stamp_ring.hpp"

#include <algorithm>

#include "backend/call.hpp"

namespace gsnccl {

StampRing::StampRing(Gpu& gpu, Deliver deliver) : gpu_(gpu), deliver_(std::move(deliver)) {
  for (size_t p = 0; p < kPages; ++p) pages_[p].start = p * kPageWords;
  copy_and_wait(stamps_, copies_.get(), sizeof(*copies_), stream_);
}

StampRing::~StampRing() {
  if (!gpu_.device().is_lost()) cudaStreamSynchronize(stream_);
}

uint64_t* StampRing::take(const Sample& sample, size_t peers) {
  const size_t words = kPeerArrivals + peers;
  if (words > kPageWords) return nullptr;
  if (open_ == nullptr || open_->used + words > kPageWords) turn_page();
  if (open_ == nullptr) return nullptr;
  const size_t first = open_->start + open_->used;
  open_->records.push_back({sample, static_cast<uint32_t>(first), static_cast<uint32_t>(words)});
  open_->used += words;
  return stamps_ + first;
}

void StampRing::turn_page() {
  const SetupScope scope(&gpu_.device());
  open_ = nullptr;
  for (Page& page : pages_) {
    if (page.copying) {
      if (cudaEventQuery(page.copied.get()) != cudaSuccess) continue;
      read(page);
    }
    if (!page.records.empty()) {
      copy(page);
    } else if (open_ == nullptr) {
      for (const uint64_t time : std::span(*copies_).subspan(page.start, page.used)) {
        page.stale_until = std::max(page.stale_until, time);
      }
      page.used = 0;
      open_ = &page;
    }
  }
}

void StampRing::collect() {
  if (gpu_.device().is_lost()) return;
  const SetupScope scope(&gpu_.device());
  for (Page& page : pages_) {
    if (!page.records.empty()) copy(page);
  }
  GSNCCL_CUDA(cudaStreamSynchronize(stream_));
  for (Page& page : pages_) read(page);
}

void StampRing::copy(Page& page) {
  GSNCCL_CUDA(cudaMemcpyAsync(&(*copies_)[page.start], stamps_ + page.start,
                              page.used * sizeof(uint64_t), cudaMemcpyDeviceToHost, stream_));
  GSNCCL_CUDA(cudaEventRecord(page.copied.get(), stream_));
  page.copying = true;
}

void StampRing::read(Page& page) {
  page.copying = false;
  std::erase_if(page.records, [&](const Record& record) {
    const std::span stamps = std::span(*copies_).subspan(record.first, record.words);
    const bool has_peers = record.words > kPeerArrivals;
    const uint64_t oldest =
        has_peers ? std::min({stamps[kPackBegin], stamps[kWaitEnd], stamps[kUnpackEnd]})
                  : std::min(stamps[kLocalBegin], stamps[kLocalEnd]);
    if (oldest <= page.stale_until) return false;
    std::ranges::replace_if(stamps, [&](uint64_t time) { return time <= page.stale_until; }, 0);
    deliver_(record.sample, stamps);
    return true;
  });
}

}  // namespace gsnccl
