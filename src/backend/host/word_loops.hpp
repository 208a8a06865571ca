// The fast loops, for values that lie in a field as they do in a message.
#pragma once

#include "backend/host/batches.hpp"
#include "wire/layout.hpp"

namespace gsnccl {

// Where one column's values lie.
struct Array {
  char* data;
  int64_t stride;
};

// Lanes of one field that lie side by side in it, and so move together.
struct Strip {
  Array read, written;
  uint32_t bytes;  // of one entry
  uint32_t record_offset;
  uint32_t record;
};

// The batch's rows have at least one source.
using WordLoop = void (*)(const RowBatches& batches, const RowBatch& batch, const Strip& strip,
                          const Port* ports);

WordLoop word_loop(Type type, int op);

}  // namespace gsnccl
