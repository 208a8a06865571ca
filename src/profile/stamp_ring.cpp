#include "profile/stamp_ring.hpp"

#include <algorithm>

#include "backend/call.hpp"

namespace gsnccl {

StampRing::StampRing(Gpu& gpu, Deliver deliver) : gpu_(gpu), deliver_(std::move(deliver)) {
  for (size_t p = 0; p < kSheets; ++p) sheets_[p].start = p * kSheetWords;
  copy_and_wait(stamps_, copies_.get(), sizeof(*copies_), stream_);
}

StampRing::~StampRing() {
  if (!gpu_.device().is_lost()) cudaStreamSynchronize(stream_);
}

uint64_t* StampRing::take(const Sample& sample, size_t peers) {
  const size_t words = kPeerArrivals + peers;
  if (words > kSheetWords) return nullptr;
  if (open_ == nullptr || open_->used + words > kSheetWords) turn_sheet();
  if (open_ == nullptr) return nullptr;
  const size_t first = open_->start + open_->used;
  open_->records.push_back({sample, static_cast<uint32_t>(first), static_cast<uint32_t>(words)});
  open_->used += words;
  return stamps_ + first;
}

void StampRing::turn_sheet() {
  const SetupScope scope(&gpu_.device());
  open_ = nullptr;
  for (Sheet& sheet : sheets_) {
    if (sheet.copying) {
      if (cudaEventQuery(sheet.copied.get()) != cudaSuccess) continue;
      read(sheet);
    }
    if (!sheet.records.empty()) {
      copy(sheet);
    } else if (open_ == nullptr) {
      for (const uint64_t time : std::span(*copies_).subspan(sheet.start, sheet.used)) {
        sheet.stale_until = std::max(sheet.stale_until, time);
      }
      sheet.used = 0;
      open_ = &sheet;
    }
  }
}

void StampRing::collect() {
  if (gpu_.device().is_lost()) return;
  const SetupScope scope(&gpu_.device());
  for (Sheet& sheet : sheets_) {
    if (!sheet.records.empty()) copy(sheet);
  }
  GSNCCL_CUDA(cudaStreamSynchronize(stream_));
  for (Sheet& sheet : sheets_) read(sheet);
}

void StampRing::copy(Sheet& sheet) {
  GSNCCL_CUDA(cudaMemcpyAsync(&(*copies_)[sheet.start], stamps_ + sheet.start,
                              sheet.used * sizeof(uint64_t), cudaMemcpyDeviceToHost, stream_));
  GSNCCL_CUDA(cudaEventRecord(sheet.copied.get(), stream_));
  sheet.copying = true;
}

void StampRing::read(Sheet& sheet) {
  sheet.copying = false;
  std::erase_if(sheet.records, [&](const Record& record) {
    const std::span stamps = std::span(*copies_).subspan(record.first, record.words);
    const bool has_peers = record.words > kPeerArrivals;
    const uint64_t oldest =
        has_peers ? std::min({stamps[kPackBegin], stamps[kWaitEnd], stamps[kUnpackEnd]})
                  : std::min(stamps[kLocalBegin], stamps[kLocalEnd]);
    if (oldest <= sheet.stale_until) return false;
    std::ranges::replace_if(stamps, [&](uint64_t time) { return time <= sheet.stale_until; }, 0);
    deliver_(record.sample, stamps);
    return true;
  });
}

}  // namespace gsnccl
