#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>
#include <vector>

namespace bench {

enum class Shape { kHexahedron, kTetrahedron, kQuadrilateral };

// Connectivity only: a gather-scatter never needs coordinates.
struct Mesh {
  Shape shape = Shape::kHexahedron;
  int32_t vertices = 0;
  // Vertex numbers from 0, element after element. A tetrahedron's ascend, so that neighbours see an
  // edge or a face the same way round. The others' are in tensor order, x fastest.
  std::vector<int32_t> corners;

  int dimensions() const { return shape == Shape::kQuadrilateral ? 2 : 3; }
  bool is_tensor() const { return shape != Shape::kTetrahedron; }
  int corners_per_element() const { return shape == Shape::kHexahedron ? 8 : 4; }
  int32_t elements() const { return static_cast<int32_t>(corners.size() / corners_per_element()); }
  std::span<const int32_t> corners_of(int32_t element) const {
    const size_t count = corners_per_element();
    return std::span(corners).subspan(element * count, count);
  }
};

// Few enough that all the elements' edges can be counted in 32 bits.
inline constexpr int32_t kMaxElements = INT32_MAX / 27;

// A mesh that cannot be read, made or numbered. The message is for the user.
struct MeshError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace bench
