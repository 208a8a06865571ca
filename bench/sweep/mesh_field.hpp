#pragma once

#include <array>

#include "harness/cuda.hpp"
#include "harness/library.hpp"

namespace bench {

// One rank's f64 field, cut into unequal pieces for the ranks of a device mesh. The answer stays
// the same. The ranks work on the mesh's streams, so this waits for the whole device.
class MeshField : public CheckedField {
 public:
  MeshField(std::unique_ptr<CheckedField> whole, std::span<const int64_t> ids)
      : whole_(std::move(whole)),
        memory_(static_cast<gsnccl_memory>(whole_->descriptor().memory)),
        mesh_(make_mesh(kRanks, memory_)) {
    std::array<int64_t, kRanks> counts{};
    std::array<const int64_t*, kRanks> pieces{};
    const auto start = [&](int rank) { return std::ssize(ids) * (rank + (rank + 1) / 2) / 6; };
    for (int rank = 0; rank < kRanks; ++rank) {
      counts[rank] = start(rank + 1) - start(rank);
      pieces[rank] = ids.data() + start(rank);
      add_array(outer(GSNCCL_F64)[0], static_cast<double*>(whole_->descriptor().data) + start(rank),
                counts[rank], memory_);
    }
    gsnccl::check(
        gsnccl_mesh_init_ids(mesh_.get(), counts.data(), pieces.data(), nullptr, plans_.data()));
    for (gsnccl_plan* plan : plans_) owners_.emplace_back(plan);
  }

  Call apply(int op) const {
    return [this, op](const gsnccl_field&, cudaStream_t) {
      gsnccl::check(gsnccl_mesh_apply(mesh_.get(), plans_.data(), arrays().data(), 1, op, nullptr));
    };
  }

  cudaStream_t stream() const override { return whole_->stream(); }
  void fill(double scale) override {
    whole_->fill(scale);
    synchronize();
  }
  void synchronize() override {
    if (memory_ == GSNCCL_MEMORY_DEVICE) BENCH_CUDA(cudaDeviceSynchronize());
  }
  int64_t count_wrong(bool against_result, double scale) override {
    synchronize();
    return whole_->count_wrong(against_result, scale);
  }

 private:
  static constexpr int kRanks = 4;

  std::unique_ptr<CheckedField> whole_;
  gsnccl_memory memory_;
  gsnccl::Mesh mesh_;
  std::array<gsnccl_plan*, kRanks> plans_{};
  std::vector<gsnccl::Plan> owners_;
};

}  // namespace bench
