// The host's side of copies that users' kernels make. docs/kernels.md has the protocol.
//
// Kernels store straight into the inboxes of DRIVEN peers. What they give to any other peer goes
// into spare cells of the rank's own inbox, and the next call FORWARDS it by an ordinary exchange.
#pragma once

#include "backend/gpu/halo_kernels.hpp"
#include "cuda/stream_order.hpp"
#include "exchange/plan.hpp"

namespace gsnccl {

// Opening and destroying one need a SetupScope.
class KernelHalo {
 public:
  explicit KernelHalo(Communicator& comm) : comm_(comm), forwarding_(comm, {}) {}

  // Collective. It must succeed before any other call.
  void open(Setup& setup, const Plan& plan, FieldList fields, int version);

  void give(FieldList fields, void* stream);
  gsnccl_view step(void* stream);
  void take(FieldList fields, void* stream);

  // Waits for the device, and throws if a graph could still use the halo.
  void check_unused() const;

  Communicator& comm() const { return comm_; }

 private:
  class Builder;

  // What a step is for, which peers compare.
  enum Kind : uint8_t { kGiving, kKeeping };

  // The lanes of fields that have `entries`. `contents` gets a hash of their types.
  std::vector<HaloLane> lanes_of(FieldList fields, int64_t entries, void* stream,
                                 uint64_t& contents) const;
  std::vector<HaloLane> own_lanes_of(FieldList fields, int64_t entries, void* stream) const;

  template <class Work>
  gsnccl_view run(Kind kind, bool takes, void* stream, const Work& work);

  Communicator& comm_;
  uint64_t serial_ = 0;
  uint64_t contents_ = 0;
  std::array<int64_t, 2> entries_{};  // that are given and taken
  inbox::View view_{};                // of the next step
  std::vector<std::shared_ptr<const void>> memory_;
  std::span<const Move> gives_, takes_;

  Peers driven_;
  Turns turns_;
  std::shared_ptr<Vigil> vigil_;

  // Between these moves, the values lie in fields of our own.
  std::span<const Move> departures_, arrivals_;
  std::vector<gsnccl_field> parcels_;
  std::vector<HaloLane> parcel_lanes_;
  Plan forwarding_;  // connected only if some rank needs it

  bool has_given_ = false;
  unsigned long long last_capture_ = 0;
  GraphCount graphs_;
};

}  // namespace gsnccl
