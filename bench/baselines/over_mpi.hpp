// Exchanges of f64 values, written by hand over MPI. All of them block the host.
#pragma once

#include "baselines/packing.hpp"

namespace bench {

// Where the messages lie.
enum class Route {
  kMapped,  // staged: in pinned memory, which the kernels write and read
  kCopied,  // staged: in pinned memory, with a copy engine between that and the kernels
  kDevice,  // in device memory, for a GPU-aware MPI
  kHost     // in ordinary memory, as the field does
};

struct MpiDesign {
  const char* name;  // "staged" or "gpu-aware"
  Route route;
};

// Collective. Whether MPI says, on all ranks, that it takes device memory.
bool mpi_is_gpu_aware();

// Collective. Those that are open to a field. The variants of a design share its name.
std::vector<MpiDesign> mpi_designs(bool on_device);

// The design of nekRS, Neko and libParanumal: pack, post the receives, wait for the pack, send,
// wait for the messages, unpack. `between` is queued behind the packing, and runs while they
// travel.
Call over_mpi(const Packing& packing, Route route, const Call& between = {});

// The same messages between host buffers, and nothing else. It leaves the field alone.
Call bare_wire(const Halo& halo);

// Adds up one f64 value in device memory over all ranks, on the host.
Call staged_all_reduce();

}  // namespace bench
