// The heat equation's kernel, which all contenders share.
#pragma once

#include "harness/field.hpp"

namespace bench {

// The rim is the cells that have a halo cell for a neighbour.
enum class Cells { kInterior, kRim, kAll };

// One step of seven points, on a cube of `side` cells with a halo of one. It reads the field, which
// is one of the two arrays, and writes the other.
Call diffuse(int side, Cells cells, void* one, void* other);

}  // namespace bench
