#include "cuda/device.hpp"

#include "core/error.hpp"

namespace gsnccl {

int device_count() {
  int devices = 0;
  return cudaGetDeviceCount(&devices) == cudaSuccess ? devices : 0;
}

std::string gpu_obstacle() {
  int devices = 0;
  const cudaError_t result = cudaGetDeviceCount(&devices);
  if (result == cudaSuccess) return devices > 0 ? "" : "there is no GPU";
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0) return "there is no NVIDIA driver";
  if (result == cudaErrorInsufficientDriver) {
    return text("the NVIDIA driver is too old: it serves CUDA ", driver / 1000, ".",
                driver % 1000 / 10, ", and this build of gsnccl needs CUDA ",
                CUDART_VERSION / 1000);
  }
  return text("no GPU can be used: ", cudaGetErrorString(result));
}

Device Device::open(int ordinal) {
  CUdevice wanted = 0;
  CUdevice current = 0;
  Device device{ordinal};
  GSNCCL_DRIVER(cuDeviceGet, &wanted, ordinal);
  if (driver().cuCtxGetDevice(&current) == CUDA_SUCCESS && current == wanted) {
    GSNCCL_DRIVER(cuCtxGetCurrent, &device.context);
  }
  if (device.context == nullptr || context_id(device.context) == 0) {
    // Never released, as by the runtime.
    GSNCCL_DRIVER(cuDevicePrimaryCtxRetain, &device.context, wanted);
  }
  device.id = context_id(device.context);
  return device;
}

}  // namespace gsnccl
