#include "mesh/topology.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "mesh/groups.hpp"

namespace bench {
namespace {

// Ascending, with INT32_MAX in the places that an edge or a triangle does not need.
using Vertices = std::array<int32_t, 4>;

Vertices vertices_of(std::span<const int32_t> corner, unsigned corners) {
  Vertices vertices{};
  for (int32_t& vertex : vertices) {
    vertex = corners != 0 ? corner[std::countr_zero(corners)] : INT32_MAX;
    corners &= corners - 1;
  }
  std::ranges::sort(vertices);
  return vertices;
}

// The corners of a cube that differ from `origin` along `axes` only.
unsigned span_of(unsigned origin, unsigned axes) {
  unsigned corners = 0;
  for (unsigned corner = 0; corner < 8; ++corner) {
    if ((corner & ~axes) == origin) corners |= 1u << corner;
  }
  return corners;
}

}  // namespace

Topology::Topology(Mesh mesh) : mesh_(std::move(mesh)) {
  const auto add_part = [&](int dimension, unsigned corners) {
    parts_.push_back({dimension, parts_of_dimension_[dimension]++, corners});
  };
  if (mesh_.is_tensor()) {
    const unsigned corners = mesh_.corners_per_element();
    for (unsigned axes = 0; axes < corners; ++axes) {
      for (unsigned origin = 0; origin < corners; ++origin) {
        if ((origin & axes) == 0) add_part(std::popcount(axes), span_of(origin, axes));
      }
    }
  } else {
    for (unsigned corners = 1; corners < 16; ++corners) {
      add_part(std::popcount(corners) - 1, corners);
    }
  }

  entities_[0] = mesh_.vertices;
  entity_[0] = mesh_.corners;
  const int interior = mesh_.dimensions();
  for (int dimension = 1; dimension < interior; ++dimension) number_by_vertices(dimension);
  entities_[interior] = mesh_.elements();
  entity_[interior].resize(mesh_.elements());
  std::iota(entity_[interior].begin(), entity_[interior].end(), 0);
}

// Grouping by the smallest vertex first leaves only short lists to sort.
void Topology::number_by_vertices(int dimension) {
  std::vector<Vertices> vertices;
  std::vector<int32_t> smallest;
  for (int32_t element = 0; element < mesh_.elements(); ++element) {
    for (const Part& part : parts_) {
      if (part.dimension != dimension) continue;
      vertices.push_back(vertices_of(mesh_.corners_of(element), part.corners));
      smallest.push_back(vertices.back()[0]);
    }
  }

  Groups uses = group_by(smallest, mesh_.vertices);
  for (int32_t vertex = 0; vertex < uses.size(); ++vertex) {
    std::sort(uses.member.begin() + uses.start[vertex],
              uses.member.begin() + uses.start[vertex + 1],
              [&](int32_t a, int32_t b) { return vertices[a] < vertices[b]; });
  }

  entity_[dimension].resize(vertices.size());
  const Vertices* previous = nullptr;
  for (int32_t use : uses.member) {
    if (previous == nullptr || *previous != vertices[use]) ++entities_[dimension];
    entity_[dimension][use] = entities_[dimension] - 1;
    previous = &vertices[use];
  }
}

}  // namespace bench
