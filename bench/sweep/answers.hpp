// What the sweep's problems must give, worked out without the library. All calls are collective.
#pragma once

#include "sweep/problems.hpp"

namespace bench {

// Folds the values of all ranks' entries into one for each group. Entries without one are left out.
std::vector<int32_t> fold_groups(const Points& points, int op,
                                 const std::function<std::optional<int32_t>(size_t)>& value_of);

// With `narrow`, values are so small that every type holds them.
Reference reference_for(const Problem& problem, int op, bool narrow, int seed);

// A factor y whose copies agree, and its dot product with the result of `x`.
struct Product {
  Reference y, result;
};
Product product_with(const Problem& problem, const Reference& x);

// This rank's entries that an exchange cannot avoid.
struct Traffic {
  int64_t touched = 0;
  int64_t accesses = 0;  // reads and writes
};
Traffic traffic_of(const Problem& problem, int op);

}  // namespace bench
