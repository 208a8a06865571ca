#include "mesh/generate.hpp"

#include <algorithm>
#include <string>

#include "mesh/hash.hpp"
#include "mesh/topology.hpp"

namespace bench {
namespace {

using Hexahedron = std::array<int32_t, 8>;

void check_extents(Extents cells, int32_t fewest, int elements_per_cell) {
  if (std::ranges::min(cells) < fewest) {
    throw MeshError("this kind of mesh needs at least " + std::to_string(fewest) +
                    " cells each way, not " + std::to_string(std::ranges::min(cells)));
  }
  if (1.0 * elements_per_cell * cells[0] * cells[1] * cells[2] > kMaxElements) {
    throw MeshError("the mesh would have over " + std::to_string(kMaxElements) + " elements");
  }
}

// `planes` counts the vertices each way. As many planes as cells close the box on itself.
Mesh grid(Extents cells, Extents planes) {
  Mesh mesh{Shape::kHexahedron, planes[0] * planes[1] * planes[2], {}};
  for (int32_t z = 0; z < cells[2]; ++z) {
    for (int32_t y = 0; y < cells[1]; ++y) {
      for (int32_t x = 0; x < cells[0]; ++x) {
        for (int corner = 0; corner < 8; ++corner) {
          const int32_t i = (x + (corner & 1)) % planes[0];
          const int32_t j = (y + (corner >> 1 & 1)) % planes[1];
          const int32_t k = (z + (corner >> 2)) % planes[2];
          mesh.corners.push_back(i + planes[0] * (j + planes[1] * k));
        }
      }
    }
  }
  return mesh;
}

// Quarter turns about z and x, which together reach all 24 rotations of a cube.
Hexahedron turn(Hexahedron h, int64_t choices) {
  for (; choices > 0; choices /= 3) {
    if (choices % 3 == 1) h = {h[1], h[3], h[0], h[2], h[5], h[7], h[4], h[6]};
    if (choices % 3 == 2) h = {h[2], h[3], h[6], h[7], h[0], h[1], h[4], h[5]};
  }
  return h;
}

}  // namespace

Mesh open_box(Extents cells) {
  check_extents(cells, 1, 1);
  return grid(cells, {cells[0] + 1, cells[1] + 1, cells[2] + 1});
}

Mesh periodic_box(Extents cells) {
  check_extents(cells, 3, 1);
  return grid(cells, cells);
}

Mesh quadrilaterals(int32_t cells_x, int32_t cells_y) {
  const Mesh layer = open_box({cells_x, cells_y, 1});
  Mesh mesh{Shape::kQuadrilateral, layer.vertices / 2, {}};
  for (int32_t cell = 0; cell < layer.elements(); ++cell) {
    const auto bottom = layer.corners_of(cell).first(4);
    mesh.corners.insert(mesh.corners.end(), bottom.begin(), bottom.end());
  }
  return mesh;
}

Mesh tetrahedra(Extents cells) {
  check_extents(cells, 1, 6);
  const Mesh box = open_box(cells);
  Mesh mesh{Shape::kTetrahedron, box.vertices, {}};
  for (int32_t cell = 0; cell < box.elements(); ++cell) {
    // A tetrahedron is a walk along three edges to the opposite corner. Neighbouring cells mirror
    // each other, so their faces match and the walks crowd round some of the vertices.
    const int32_t row = cell / cells[0];
    const int first = cell % cells[0] % 2 + 2 * (row % cells[1] % 2) + 4 * (row / cells[1] % 2);
    const auto corner = box.corners_of(cell);
    std::array step{1, 2, 4};
    do {
      std::array walk{corner[first], corner[first ^ step[0]], corner[first ^ step[0] ^ step[1]],
                      corner[first ^ 7]};
      std::ranges::sort(walk);
      mesh.corners.insert(mesh.corners.end(), walk.begin(), walk.end());
    } while (std::next_permutation(step.begin(), step.end()));
  }
  return mesh;
}

Mesh turned_hexahedra(Extents cells) {
  check_extents(cells, 1, 24);
  // Every vertex, edge, face and interior of a tetrahedron gets a vertex in its middle.
  const Topology coarse(tetrahedra(cells));
  std::array<int32_t, 5> first_vertex{};
  for (int d = 0; d < 4; ++d) first_vertex[d + 1] = first_vertex[d] + coarse.entities(d);

  Mesh mesh{Shape::kHexahedron, first_vertex[4], {}};
  for (int32_t element = 0; element < coarse.mesh().elements(); ++element) {
    std::array<int32_t, 16> middle_of{};
    for (const Part& part : coarse.parts()) {
      middle_of[part.corners] = first_vertex[part.dimension] + coarse.entity(element, part);
    }
    for (unsigned tip = 0; tip < 4; ++tip) {
      Hexahedron hexahedron{};
      for (unsigned corner = 0; corner < 8; ++corner) {
        // The three axes lead from the tip to the other three corners of the tetrahedron.
        const unsigned spanned = (corner << 1 | 1) << tip;
        hexahedron[corner] = middle_of[(spanned | spanned >> 4) & 15];
      }
      hexahedron = turn(hexahedron, noise(0, mesh.corners.size()));
      mesh.corners.insert(mesh.corners.end(), hexahedron.begin(), hexahedron.end());
    }
  }
  return mesh;
}

}  // namespace bench
