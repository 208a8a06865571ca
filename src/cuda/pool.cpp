#include "cuda/pool.hpp"

#include <algorithm>

#include "core/integers.hpp"

namespace gsnccl {
namespace {

constexpr CUmemAllocationHandleType kAsFile = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;

CUmemAllocationProp properties_for(int device) {
  int can_share = 0;
  GSNCCL_DRIVER(cuDeviceGetAttribute, &can_share,
                CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED, device);
  int can_rdma = 0;  // NCCL may hand our buffers to a network card
  GSNCCL_DRIVER(cuDeviceGetAttribute, &can_rdma,
                CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED, device);
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.requestedHandleTypes = can_share != 0 ? kAsFile : CU_MEM_HANDLE_TYPE_NONE;
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, device};
  properties.allocFlags.gpuDirectRDMACapable = can_rdma != 0 ? 1 : 0;
  return properties;
}

}  // namespace

Slab::Slab(int device, int64_t bytes, const File* file) : bytes_(bytes) {
  const CUmemAllocationProp properties = properties_for(device);
  if (file == nullptr) {
    GSNCCL_DRIVER(cuMemCreate, &handle_, bytes, &properties, 0);
  } else {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes the descriptor so.
    void* descriptor = reinterpret_cast<void*>(intptr_t{file->get()});
    GSNCCL_DRIVER(cuMemImportFromShareableHandle, &handle_, descriptor, kAsFile);
  }
  try {
    GSNCCL_DRIVER(cuMemAddressReserve, &address_, bytes, 0, 0, 0);
    GSNCCL_DRIVER(cuMemMap, address_, bytes, 0, handle_, 0);
    mapped_ = true;
    const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    GSNCCL_DRIVER(cuMemSetAccess, address_, bytes, &access, 1);
  } catch (...) {
    release();
    throw;
  }
}

void Slab::release() const noexcept {
  if (mapped_) driver().cuMemUnmap(address_, bytes_);
  if (address_ != 0) driver().cuMemAddressFree(address_, bytes_);
  driver().cuMemRelease(handle_);
}

File Slab::share() const {
  int descriptor = -1;
  GSNCCL_DRIVER(cuMemExportToShareableHandle, &descriptor, handle_, kAsFile, 0);
  return File(descriptor);
}

std::shared_ptr<const Pool::Block> Pool::allocate(int64_t bytes) {
  constexpr int64_t kAlignment = 256;
  bytes = round_up(std::max<int64_t>(bytes, 1), kAlignment);
  const bool shares = bytes <= Slab::kPage / 2;
  for (auto entry = slabs_.begin(); shares && entry != slabs_.end(); ++entry) {
    if (!entry->is_shared) continue;
    int64_t start = 0;
    for (const auto& [used_start, used_end] : entry->used) {
      if (used_start - start >= bytes) break;
      start = used_end;
    }
    if (Slab::kPage - start >= bytes) return take(entry, start, bytes);
  }
  slabs_.emplace_back(device_, round_up(bytes, Slab::kPage), ++slabs_made_).is_shared = shares;
  return take(std::prev(slabs_.end()), 0, bytes);
}

std::shared_ptr<const Pool::Block> Pool::take(std::list<UsedSlab>::iterator entry, int64_t start,
                                              int64_t bytes) {
  const auto give_back = [this, entry, start](const Block* block) {
    delete block;
    entry->used.erase(start);
    // The first shared slab stays, or else a program that re-plans would map one each time.
    if (entry->used.empty() && entry != std::ranges::find(slabs_, true, &UsedSlab::is_shared))
      slabs_.erase(entry);
  };
  std::shared_ptr<const Block> block(
      new Block{entry->slab.data() + start, bytes, entry->slab, entry->number}, give_back);
  entry->used[start] = start + bytes;
  return block;
}

int64_t Pool::bytes() const {
  int64_t total = 0;
  for (const UsedSlab& entry : slabs_) total += entry.slab.bytes();
  return total;
}

}  // namespace gsnccl
