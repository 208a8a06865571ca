// Device memory, from the driver's virtual memory calls. Unlike cudaFree and CUDA IPC, they never
// wait for running kernels, and memory lasts until every process has unmapped it.
#pragma once

#include <list>
#include <map>

#include "core/system.hpp"
#include "cuda/resources.hpp"

namespace gsnccl {

// One allocation, mapped for one device.
class Slab {
 public:
  // CUDA's unit of allocation.
  static constexpr int64_t kPage = int64_t{2} << 20;

  // New memory, or that of a `file` which another Slab has shared. `bytes` are whole pages.
  Slab(int device, int64_t bytes, const File* file = nullptr);
  Slab(const Slab&) = delete;
  Slab& operator=(const Slab&) = delete;
  ~Slab() { release(); }

  char* data() const { return reinterpret_cast<char*>(address_); }  // NOLINT(*-no-int-to-ptr)
  int64_t bytes() const { return bytes_; }
  File share() const;

 private:
  void release() const noexcept;

  int64_t bytes_;
  CUmemGenericAllocationHandle handle_ = 0;
  CUdeviceptr address_ = 0;
  bool mapped_ = false;
};

// A block of over half a page has a slab of its own, and smaller ones share slabs of one page. A
// slab ends with its last block, so the pool holds little more than twice what is in use.
class Pool {
 public:
  struct Block {
    char* data;
    int64_t bytes;
    const Slab& slab;
    uint64_t slab_number;  // from 1, and never used again

    bool has_own_slab() const { return bytes > Slab::kPage / 2; }
  };

  explicit Pool(int device) : device_(device) {}

  // The pool must outlive the block.
  std::shared_ptr<const Block> allocate(int64_t bytes);
  int64_t bytes() const;

 private:
  struct UsedSlab {
    UsedSlab(int device, int64_t bytes, uint64_t number) : slab(device, bytes), number(number) {}

    Slab slab;
    uint64_t number;
    bool is_shared = false;
    std::map<int64_t, int64_t> used;  // start to end
  };

  std::shared_ptr<const Block> take(std::list<UsedSlab>::iterator entry, int64_t start,
                                    int64_t bytes);

  int device_;
  uint64_t slabs_made_ = 0;
  std::list<UsedSlab> slabs_;
};

}  // namespace gsnccl
