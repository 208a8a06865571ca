#include "cuda/pointers.hpp"

#include <link.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <utility>

namespace gsnccl {
namespace {

// The shared libraries that this process has ever loaded.
uint64_t libraries_loaded() {
  uint64_t count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* first, size_t, void* out) {
        *static_cast<uint64_t*>(out) = first->dlpi_adds;
        return 1;
      },
      &count);
  return count;
}

// The system reads the word for us, and reports a fault where we would crash.
bool host_can_read(const void* pointer) {
  const timespec at_once{};
  const uintptr_t word = reinterpret_cast<uintptr_t>(pointer) & ~uintptr_t{3};
  return syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, ~0U, &at_once) == 0 || errno != EFAULT;
}

// For a pointer that the driver does not know.
Residence inspect_unknown(const void* pointer, const Device* device, cudaStream_t stream) {
  CUdevice gpu = device != nullptr ? device->ordinal : -1;
  if (device == nullptr && driver().cuCtxGetDevice(&gpu) != CUDA_SUCCESS) return {};
  // What cudaMallocAsync gives inside a capture is only an address until the graph is launched.
  const ContextScope scope(device != nullptr && !device->is_current() ? device : nullptr);
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  if (stream != nullptr) driver().cuStreamIsCapturing(stream, &capture);
  if (capture != CU_STREAM_CAPTURE_STATUS_NONE && !host_can_read(pointer))
    return {Space::kDevice, gpu};
  int reaches = 0;
  driver().cuDeviceGetAttribute(&reaches, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, gpu);
  return {reaches != 0 ? Space::kReachable : Space::kPageable};
}

}  // namespace

// Looking for a library that is not loaded searches the disk, which is too slow for every exchange.
bool PointerInspector::find_driver() const {
  const uint64_t libraries = libraries_loaded();
  if (std::exchange(libraries_seen_, libraries) == libraries) return false;
  return has_driver_ = Driver::find().cuPointerGetAttributes != nullptr;
}

Residence PointerInspector::inspect(const void* pointer, const Device* device,
                                    cudaStream_t stream) const {
  if (!has_driver_ && !find_driver()) return {.is_everywhere = true};
  unsigned type = 0;
  unsigned managed = 0;
  int owner = -1;
  std::array names{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  std::array<void*, 3> values{&type, &managed, &owner};
  const auto address = reinterpret_cast<CUdeviceptr>(pointer);
  if (driver().cuPointerGetAttributes(names.size(), names.data(), values.data(), address) !=
      CUDA_SUCCESS)
    return {};
  if (managed != 0) return {Space::kManaged, owner};
  if (type == CU_MEMORYTYPE_DEVICE) return {Space::kDevice, owner};
  if (type == CU_MEMORYTYPE_HOST) return {Space::kReachable};
  return inspect_unknown(pointer, device, stream);
}

}  // namespace gsnccl
