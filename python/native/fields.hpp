// Describes arrays to the library.
#pragma once

#include <gsnccl.h>
#include <nanobind/nanobind.h>

#include <span>
#include <vector>

namespace binding {

using Shape = std::span<const int64_t>;

// How many of an array's first axes are the plan's entries. They have the shape `entries`, or as
// many entries if either of the two is flat. The other axes are components.
int entry_axes(Shape array, Shape entries);

// `capsules` are DLPack's, and keep the memory alive. One in a tuple has GSNCCL_WITH_SIGNS.
std::vector<gsnccl_field> read_fields(const nanobind::list& capsules,
                                      const nanobind::tuple& entries);

// An array of float64 without gaps, in any memory.
std::span<double> read_doubles(nanobind::handle capsule);

}  // namespace binding
