// NCCL's entry points, and the calls of them that both set-up and exchanges make.
#pragma once

#include <nccl.h>

#include "comm/suspects.hpp"
#include "transport/whole_messages.hpp"

// clang-format off
#define GSNCCL_NCCL_CALLS(X)                                                                     \
  X(ncclGetVersion) X(ncclGetErrorString) X(ncclGetLastError) X(ncclGetUniqueId)                 \
  X(ncclCommInitRankConfig) X(ncclCommInitAll) X(ncclCommDestroy) X(ncclCommAbort)               \
  X(ncclCommGetAsyncError) X(ncclCommUserRank) X(ncclCommCount) X(ncclCommCuDevice)              \
  X(ncclGroupStart) X(ncclGroupEnd) X(ncclSend) X(ncclRecv)
// clang-format on

#define GSNCCL_NCCL(name, ...) ::gsnccl::check_nccl(::gsnccl::nccl().name(__VA_ARGS__), #name)

namespace gsnccl {

struct NcclLibrary {
#define GSNCCL_MEMBER(name) decltype(&::name) name;  // NOLINT(bugprone-macro-parentheses)
  GSNCCL_NCCL_CALLS(GSNCCL_MEMBER)
#undef GSNCCL_MEMBER
  int version;
};

// The application's NCCL if it has one loaded. Otherwise the first call loads one, or throws.
const NcclLibrary& nccl();

// As NCCL reports it, with no rank named.
struct NcclError : Error {
  using Error::Error;
};

void check_nccl(ncclResult_t result, const char* call);

// A communicator is non-blocking if it is borrowed and was made so, or under NCCL_COMM_BLOCKING=0.
// This throws any failure that NCCL knows of.
bool in_progress(ncclComm_t comm);

// Until NCCL has finished its last call on the communicator, whose kernel is then in its stream.
void await_call(ncclComm_t comm, Health& health, const char* whose);

// The group is closed whatever fails inside it. Returns whether NCCL is still working on it.
template <class Enqueue>
bool group(const Enqueue& enqueue) {
  GSNCCL_NCCL(ncclGroupStart);
  try {
    enqueue();
  } catch (...) {
    nccl().ncclGroupEnd();
    throw;
  }
  const ncclResult_t ended = nccl().ncclGroupEnd();
  check_nccl(ended, "ncclGroupEnd");
  return ended == ncclInProgress;
}

using MessagePairs = std::span<const WholeMessages::Pair>;

void enqueue(ncclComm_t comm, MessagePairs pairs, cudaStream_t stream);

// Adds their ranks to `peers`.
Suspects peers_in(MessagePairs pairs, Suspects peers = Suspects());

}  // namespace gsnccl
