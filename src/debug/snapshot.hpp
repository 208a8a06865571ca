// For comparing fields before and after an exchange. It blocks, and works in host memory.
#pragma once

#include "backend/call.hpp"
#include "cuda/device.hpp"

namespace gsnccl {

// A copy of the fields that a call writes, as one record of bytes per entry.
class Snapshot {
 public:
  // After the stream's earlier work. Empty if that cannot be waited for, in a graph capture.
  static std::optional<Snapshot> take(const Call& call, int64_t entries, const Device* device,
                                      void* stream);

  // The records, for an exchange that copies them.
  gsnccl_field field();

  std::vector<int64_t> entries_unlike(const Snapshot& other) const;
  bool operator==(const Snapshot&) const = default;

 private:
  Snapshot(int64_t entries, uint32_t record) : record_(record), bytes_(entries * record) {}

  uint32_t record_;
  std::vector<char> bytes_;
};

}  // namespace gsnccl
