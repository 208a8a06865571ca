#pragma once

#include <array>

#include "mesh/mesh.hpp"

namespace bench {

// Cells along x, y and z.
using Extents = std::array<int32_t, 3>;

Mesh open_box(Extents cells);

// At least three cells each way: with fewer, two edges would have the same vertices.
Mesh periodic_box(Extents cells);

// An open rectangle.
Mesh quadrilaterals(int32_t cells_x, int32_t cells_y);

// An open box with six tetrahedra in each cell, and up to 48 at a vertex.
Mesh tetrahedra(Extents cells);

// Those tetrahedra cut into four hexahedra each, as meshers do it, and each of these turned at
// random. So valence is uneven, and neighbours meet in every orientation.
Mesh turned_hexahedra(Extents cells);

}  // namespace bench
