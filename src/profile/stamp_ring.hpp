// Device memory in which kernels note times, and its way back to the host.
//
// Nothing is added to the caller's streams. Now and then whole sheets are copied on a stream of our
// own, and a record counts once the copy shows its last stamp. Times only grow, so a sheet needs no
// clearing: whatever is no later than its previous use is stale.
#pragma once

#include <array>
#include <functional>
#include <span>

#include "backend/gpu/gpu.hpp"
#include "profile/plan_profile.hpp"

namespace gsnccl {

class StampRing {
 public:
  // Gets each finished record, with 0 for the stamps that its exchange lacks.
  using Deliver = std::function<void(const Sample&, std::span<const uint64_t>)>;

  // Making and destroying one need a SetupScope.
  StampRing(Gpu& gpu, Deliver deliver);
  StampRing(const StampRing&) = delete;
  StampRing& operator=(const StampRing&) = delete;
  ~StampRing();

  // Null if the GPU is so far behind that all sheets are in use. It never waits.
  uint64_t* take(const Sample& sample, size_t peers);
  // Gives the last record back unused.
  void withdraw() {
    if (!open_->records.empty()) open_->records.pop_back();
  }

  // Delivers all that has finished. It waits for our copies, and not for any exchange.
  void collect();

 private:
  static constexpr size_t kSheetWords = 8192;
  static constexpr size_t kSheets = 16;

  using Stamps = std::array<uint64_t, kSheets * kSheetWords>;

  struct Record {
    Sample sample;
    uint32_t first, words;
  };

  struct Sheet {
    size_t start = 0;
    size_t used = 0;
    uint64_t stale_until = 0;
    std::vector<Record> records;  // not yet delivered
    Event copied = make_event();
    bool copying = false;
  };

  void turn_sheet();
  void copy(Sheet& sheet);
  void read(Sheet& sheet);

  Gpu& gpu_;
  Deliver deliver_;
  cudaStream_t stream_ = setup_stream();
  std::shared_ptr<const Pool::Block> block_ = gpu_.tables().allocate(sizeof(Stamps));
  uint64_t* stamps_ = reinterpret_cast<uint64_t*>(block_->data);
  std::shared_ptr<Stamps> copies_ = allocate_pinned<Stamps>();
  std::array<Sheet, kSheets> sheets_;
  Sheet* open_ = nullptr;
};

}  // namespace gsnccl
