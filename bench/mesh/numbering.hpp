// The points of a mesh at a polynomial order. Their global numbers follow from the topology alone,
// so a rank numbers its own elements' points without a message.
#pragma once

#include "mesh/topology.hpp"

namespace bench {

inline constexpr int kMaxOrder = 63;

// What summing a field of ones over the whole mesh must show.
struct Counts {
  int64_t points = 0;  // with every copy counted
  int64_t distinct = 0;
  int64_t multiplicities = 0;  // summed over all copies

  bool operator==(const Counts&) const = default;
};

// From how many elements use each entity, without numbering a point.
Counts count_points(const Topology& topology, int order);

struct Points {
  std::vector<int32_t> number;  // of each entry of a field, from 0
  int32_t distinct = 0;         // in the whole mesh
  int32_t first_interior = 0;   // from here on, points lie inside an element and have one copy
};

// The points of `elements`, element after element. A hexahedron has (order + 1)^3 and a
// quadrilateral (order + 1)^2, x fastest.
Points number_points(const Topology& topology, int order, std::span<const int32_t> elements);

}  // namespace bench
