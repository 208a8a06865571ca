// gsnccl's exchanges, as the calls that a race times.
#pragma once

#include <gsnccl.hpp>
#include <optional>
#include <string>

#include "harness/field.hpp"
#include "harness/gpu.hpp"
#include "harness/halo.hpp"

namespace bench {

gsnccl_comm_config config_for(gsnccl_transport transport);

// Over all ranks, on the current device. Collective at its first use, so that a contender which is
// left out costs nothing.
class Communicator {
 public:
  explicit Communicator(gsnccl_transport transport = GSNCCL_TRANSPORT_AUTO)
      : config_(config_for(transport)) {}
  explicit Communicator(const gsnccl_comm_config& config) : config_(config) {}

  const gsnccl::Comm& get();
  const gsnccl::Comm* operator->() { return &get(); }
  bool on_device() { return get().info().device >= 0; }

 private:
  gsnccl_comm_config config_;
  std::optional<gsnccl::Comm> comm_;
};

// Collective, and before the communicator's first use. As select_gpu, but empty too if the
// communicator serves host memory only.
std::optional<Gpu> select_gpu_for(Communicator& comm);

gsnccl::Plan halo_plan(Communicator& comm, int64_t count, const Halo& halo);

// Copies, and the calls that it hands out, share the one plan.
class Plan {
 public:
  Plan(gsnccl::Plan plan) : plan_(std::make_shared<gsnccl::Plan>(std::move(plan))) {}

  const gsnccl::Plan* operator->() const { return plan_.get(); }
  // Collective. What the peers of all ranks got, such as "relay", "direct+nccl" or "none".
  std::string transport() const;

  // With `arrays`, it exchanges those, in place of the field that it is called with.
  Call apply(int op, const std::vector<gsnccl_field>& arrays = {}) const;
  // Send, then `between` if there is one, then wait.
  Call split(int op, const Call& between = {}) const;
  // These ignore the field that they are called with.
  Call transfer(int op, const Shapes& from, const Shapes& to) const;
  Call split_transfer(int op, const Shapes& from, const Shapes& to) const;
  // One call, with each f64 component as a field of its own.
  Call copy_as_fields() const;
  // Collective. For adding up one f64 component.
  Halves assemble(gsnccl_memory memory = GSNCCL_MEMORY_DEVICE) const;

 private:
  std::shared_ptr<const gsnccl::Plan> plan_;
};

// Ranks inside this process: all on the current device, or in host memory.
gsnccl::Mesh make_mesh(int ranks, gsnccl_memory memory);

// `call` on this one field, captured once in a CUDA graph and then replayed.
Call replayed(const Call& call, const CheckedField& field);

}  // namespace bench
