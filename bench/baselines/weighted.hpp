// Dot products as Neko and nekRS take them, and the floors of a dot product. Each takes f32 or f64,
// and `y` and `weights` have the field's type.
#pragma once

#include <array>

#include "harness/field.hpp"

namespace bench {

// This rank's sum of field * y * weights, in two kernels. The two shapes have a thread for each
// entry, and as many threads as the GPU holds.
std::array<Call, 2> weighted_dots(const void* y, const void* weights, int64_t count,
                                  double* result);

// Reads the field and y once, in the same two shapes.
std::array<Call, 2> read_both(const void* y);

// Reads both, and writes the field negated. y is positive.
Call negate_by(const void* y);

}  // namespace bench
