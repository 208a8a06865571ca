#include "transport/nccl/calls.hpp"

#include <dlfcn.h>

#include <thread>

namespace gsnccl {
namespace {

// Through its own handle, so that a preloaded profiler sees only the application's calls.
NcclLibrary load_nccl() {
  constexpr int kOldestVersion = NCCL_VERSION(2, 18, 0);
  void* library = dlopen("libnccl.so.2", RTLD_NOW);
  if (library == nullptr) {
    fail(GSNCCL_ERROR_NCCL, "NCCL is needed, but cannot be loaded: ",
         dlerror(),  // NOLINT(concurrency-mt-unsafe): glibc keeps it per thread.
         ". Link it, or add its folder to LD_LIBRARY_PATH");
  }
  NcclLibrary found{};
#define GSNCCL_FIND(name) \
  found.name = reinterpret_cast<decltype(found.name)>(dlsym(library, #name));
  GSNCCL_NCCL_CALLS(GSNCCL_FIND)
#undef GSNCCL_FIND
  if (found.ncclGetVersion != nullptr) found.ncclGetVersion(&found.version);
  if (found.version < kOldestVersion) {
    fail(GSNCCL_ERROR_NCCL, "NCCL is too old: it has version ", found.version,
         ", and gsnccl needs ", kOldestVersion, " or later");
  }
  return found;
}

}  // namespace

const NcclLibrary& nccl() {
  static const NcclLibrary loaded = load_nccl();
  return loaded;
}

void check_nccl(ncclResult_t result, const char* call) {
  if (result == ncclSuccess || result == ncclInProgress) return;
  throw NcclError(GSNCCL_ERROR_NCCL, text(call, " failed: ", nccl().ncclGetErrorString(result),
                                          ": ", nccl().ncclGetLastError(nullptr)));
}

bool in_progress(ncclComm_t comm) {
  ncclResult_t state = ncclSuccess;
  GSNCCL_NCCL(ncclCommGetAsyncError, comm, &state);
  check_nccl(state, "a transfer by NCCL");
  return state == ncclInProgress;
}

void await_call(ncclComm_t comm, Health& health, const char* whose) {
  for (Stopwatch stopwatch; in_progress(comm); std::this_thread::yield()) {
    health.check();
    if (stopwatch.look() <= health.timeout()) continue;
    fail(GSNCCL_ERROR_TIMEOUT, whose, " last call of NCCL did not end within ", health.timeout(),
         " s (GSNCCL_TIMEOUT sets the deadline)");
  }
}

void enqueue(ncclComm_t comm, MessagePairs pairs, cudaStream_t stream) {
  for (const auto& [rank, peer, out, in] : pairs) {
    GSNCCL_NCCL(ncclSend, out.data(), out.size(), ncclChar, rank, comm, stream);
    GSNCCL_NCCL(ncclRecv, in.data(), in.size(), ncclChar, rank, comm, stream);
  }
}

Suspects peers_in(MessagePairs pairs, Suspects peers) {
  for (const WholeMessages::Pair& pair : pairs) peers.add({&pair.rank, 1});
  return peers;
}

}  // namespace gsnccl
