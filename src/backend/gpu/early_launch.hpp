// Loads and launches kernels that may start while the one before them ends.
#pragma once

#include "backend/gpu/launch.hpp"
#include "cuda/check.hpp"
#include "cuda/driver.hpp"

namespace gsnccl {

template <class Arguments>
cudaFunction_t load_kernel(void (*kernel)(Arguments)) {
  const auto* symbol = reinterpret_cast<const void*>(kernel);
  cudaFuncAttributes attributes{};
  cudaFunction_t function = nullptr;
  GSNCCL_CUDA(cudaFuncGetAttributes(&attributes, symbol));
  GSNCCL_CUDA(cudaGetFuncBySymbol(&function, symbol));
  return function;
}

// `arguments` is the kernel's one parameter. Its blocks have kBlockThreads.
inline void launch_early(const KernelSetup& setup, cudaFunction_t function, dim3 grid,
                         uint32_t shared_bytes, void* arguments, cudaStream_t stream) {
  CUlaunchAttribute early{.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
  early.value.programmaticStreamSerializationAllowed = 1;
  const CUlaunchConfig config{
      grid.x, grid.y,       1,      kBlockThreads, 1,
      1,      shared_bytes, stream, &early,        setup.early_launch ? 1U : 0U};
  GSNCCL_DRIVER(cuLaunchKernelEx, &config, function, &arguments, nullptr);
}

}  // namespace gsnccl
