// Runs batches on a call's fields, each part of those with the fastest loop that serves it.
//
// In host memory a message or the scratch holds one record after another, so that an entry's
// interleaved components move together.
#pragma once

#include "backend/call.hpp"
#include "backend/host/word_loops.hpp"
#include "wire/layout.hpp"

namespace gsnccl {

class Loops {
 public:
  // Comes first, and again when the call's operation has been named.
  void choose(const Call& call);

  void run(const RowBatches& batches, std::span<const Port> ports, const Call& call) const;

 private:
  struct Choice {
    WordLoop loop;  // null where the values need more than words do
    Strip strip;
    uint32_t first_lane, end_lane;
  };

  std::vector<Choice> choices_;
};

}  // namespace gsnccl
