#include "mesh/numbering.hpp"

#include <algorithm>
#include <bit>
#include <string>
#include <utility>

namespace bench {
namespace {

// Vertices' points come first, then those inside edges, faces and elements.
class Layout {
 public:
  Layout(const Topology& topology, int order) : topology_(topology) {
    if (order < 1 || order > kMaxOrder) {
      throw MeshError("the order is " + std::to_string(order) + ", not 1 to " +
                      std::to_string(kMaxOrder));
    }
    const bool tensor = topology.mesh().is_tensor();
    for (int d = 1; d < 4; ++d) {
      inside_[d] = tensor ? inside_[d - 1] * (order - 1) : inside_[d - 1] * (order - d) / d;
    }
    for (int d = 0; d < 4; ++d) first_[d + 1] = first_[d] + inside_[d] * topology.entities(d);
    for (const Part& part : topology.parts()) per_element_ += inside_[part.dimension];
  }

  int64_t inside(int dimension) const { return inside_[dimension]; }
  int64_t per_element() const { return per_element_; }
  int64_t first_interior() const { return first_[topology_.mesh().dimensions()]; }
  int64_t distinct() const { return first_[4]; }
  int32_t first_point(int32_t element, const Part& part) const {
    return static_cast<int32_t>(first_[part.dimension] +
                                inside_[part.dimension] * topology_.entity(element, part));
  }

 private:
  const Topology& topology_;
  std::array<int64_t, 4> inside_{1};
  std::array<int64_t, 5> first_{};
  int64_t per_element_ = 0;
};

// A way through the points inside a part of a hexahedron or a quadrilateral, fastest axis first.
struct Walk {
  int start = 0;
  std::array<int, 3> stride{};
  std::array<int, 3> steps{1, 1, 1};
};

// Every element that has an edge or a face must walk it the same way: from its smallest vertex, and
// first towards the smaller of that one's neighbours.
Walk walk_of(const Part& part, std::span<const int32_t> vertex, int order) {
  const bool shared = std::popcount(part.corners) < std::ssize(vertex);
  int origin = std::countr_zero(part.corners);
  for (int corner = origin; shared && corner < std::ssize(vertex); ++corner) {
    if ((part.corners >> corner & 1) != 0 && vertex[corner] < vertex[origin]) origin = corner;
  }

  Walk walk;
  std::array<int32_t, 3> towards{};
  for (int axis = 0, stride = 1, used = 0; axis < 3; ++axis, stride *= order + 1) {
    const bool backwards = (origin >> axis & 1) != 0;
    if (backwards) walk.start += order * stride;
    const int neighbour = origin ^ 1 << axis;
    if ((part.corners >> neighbour & 1) == 0) continue;
    towards[used] = vertex[neighbour];
    walk.steps[used] = order - 1;
    walk.stride[used] = backwards ? -stride : stride;
    walk.start += walk.stride[used++];
  }
  if (shared && part.dimension == 2 && towards[1] < towards[0]) {
    std::swap(walk.stride[0], walk.stride[1]);
  }
  return walk;
}

void number_tensor(const Topology& topology, const Layout& layout, int order, int32_t element,
                   int32_t* number) {
  for (const Part& part : topology.parts()) {
    if (layout.inside(part.dimension) == 0) continue;
    const Walk walk = walk_of(part, topology.mesh().corners_of(element), order);
    int32_t next = layout.first_point(element, part);
    for (int k = 0; k < walk.steps[2]; ++k) {
      for (int j = 0; j < walk.steps[1]; ++j) {
        int32_t* line = number + walk.start + k * walk.stride[2] + j * walk.stride[1];
        for (int i = 0; i < walk.steps[0]; ++i) line[i * walk.stride[0]] = next++;
      }
    }
  }
}

// A point weighs the four corners, and lies inside the part whose corners have any weight. Corners
// ascend in every element, so all meet the points of an edge or a face in the same order.
void number_tetrahedron(const Topology& topology, const Layout& layout, int order, int32_t element,
                        int32_t* number) {
  std::array<int32_t, 16> next{};
  for (const Part& part : topology.parts()) next[part.corners] = layout.first_point(element, part);
  for (int d = 0; d <= order; ++d) {
    for (int c = 0; c + d <= order; ++c) {
      for (int b = 0; b + c + d <= order; ++b) {
        const int a = order - b - c - d;
        *number++ = next[(a > 0) + 2 * (b > 0) + 4 * (c > 0) + 8 * (d > 0)]++;
      }
    }
  }
}

}  // namespace

Counts count_points(const Topology& topology, int order) {
  const Layout layout(topology, order);
  Counts counts{layout.per_element() * topology.mesh().elements(), layout.distinct(), 0};
  for (int dimension = 0; dimension < 4; ++dimension) {
    std::vector<int64_t> valence(topology.entities(dimension));
    for (int32_t entity : topology.uses(dimension)) ++valence[entity];
    for (int64_t copies : valence) {
      counts.multiplicities += layout.inside(dimension) * copies * copies;
    }
  }
  return counts;
}

Points number_points(const Topology& topology, int order, std::span<const int32_t> elements) {
  const Layout layout(topology, order);
  const int64_t entries = layout.per_element() * std::ssize(elements);
  // Room is left for one more entry per element.
  if (const int64_t most = std::max(entries, layout.distinct()); most > INT32_MAX - kMaxElements) {
    throw MeshError("order " + std::to_string(order) + " gives " + std::to_string(most) +
                    " points, too many to number in 32 bits");
  }

  Points points{std::vector<int32_t>(entries), static_cast<int32_t>(layout.distinct()),
                static_cast<int32_t>(layout.first_interior())};
  const auto number_element = topology.mesh().is_tensor() ? number_tensor : number_tetrahedron;
  for (size_t i = 0; i < elements.size(); ++i) {
    number_element(topology, layout, order, elements[i], &points.number[i * layout.per_element()]);
  }
  return points;
}

}  // namespace bench
