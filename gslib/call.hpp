#pragma once

#include <span>

namespace gsnccl::gslib {

// These have the values of gslib's gs_dom and gs_op.
enum Domain : unsigned { kDouble, kFloat, kInt, kLong, kLongLong, kDomains };
enum Operation : unsigned { kAdd, kMul, kMin, kMax, kPrefix, kOperations };

// The arguments of an exchange of any form.
struct Call {
  std::span<void* const> arrays;
  unsigned width;  // interleaved values per entry
  Domain domain;
  Operation operation;
  bool transposed;

  bool is_floating_extreme() const {
    return domain <= kFloat && (operation == kMin || operation == kMax);
  }
};

}  // namespace gsnccl::gslib
