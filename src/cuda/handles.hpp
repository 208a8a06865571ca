// A stream, an event and a cuBLAS handle for the application, each made when it is first asked for.
#pragma once

#include "cuda/resources.hpp"

namespace gsnccl {

// Its calls, and its destruction, need a SetupScope for its device.
class Handles {
 public:
  explicit Handles(cudaStream_t borrowed) : stream_(borrowed) {}

  cudaStream_t stream();
  cudaEvent_t event();
  void* cublas();

 private:
  struct CublasReleaser {
    int (*destroy)(void*);
    uint64_t context;
    void operator()(void* handle) const {
      if (context_id() == context) destroy(handle);
    }
  };

  cudaStream_t stream_;
  Stream own_stream_;
  Event event_;
  std::unique_ptr<void, CublasReleaser> cublas_{nullptr, {}};
};

}  // namespace gsnccl
