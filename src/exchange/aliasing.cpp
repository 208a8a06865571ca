#include "exchange/aliasing.hpp"

#include <numeric>

namespace gsnccl {
namespace {

// Elements at start, start + stride and so on, which do not overlap each other.
struct Comb {
  int64_t start, stride, teeth, width;

  int64_t end() const { return start + (teeth - 1) * stride + width; }

  bool hits(int64_t from, int64_t to) const {
    const int64_t tooth = from < start + width ? 0 : (from - start - width) / stride + 1;
    return tooth < teeth && start + tooth * stride < to;
  }
};

// A field: `count` copies of a comb, `step` bytes apart.
struct Combs {
  Comb first;
  int64_t count, step;

  Comb operator[](int64_t c) const {
    return {first.start + c * step, first.stride, first.teeth, first.width};
  }
  int64_t end() const { return first.end() + (count - 1) * step; }
  int64_t first_beyond(int64_t address) const {
    return address < first.end() ? 0 : (address - first.end()) / step + 1;
  }
};

// One for each component, but adjacent components make one with wider teeth.
Combs combs_of(const Footprint& f) {
  const Field& field = f.field;
  const bool adjacent = field.component_stride == field.element_size;
  const int64_t width = (adjacent ? f.components : 1) * field.element_size;
  const int64_t stride = f.entries > 1 ? field.entry_stride : width;
  return {{reinterpret_cast<int64_t>(field.data), stride, f.entries, width},
          adjacent ? 1 : f.components,
          field.component_stride};
}

bool collide(const Comb& a, const Comb& b) {
  // The pattern repeats, so one period of it is enough, from where both have begun.
  const int64_t period = b.stride / std::gcd(a.stride, b.stride);
  const int64_t first = b.start > a.start ? (b.start - a.start) / a.stride : 0;
  for (int64_t tooth = first; tooth < std::min(a.teeth, first + period + 2); ++tooth) {
    const int64_t from = a.start + tooth * a.stride;
    if (b.hits(from, from + a.width)) return true;
  }
  return false;
}

}  // namespace

bool overlaps_itself(const Footprint& f) {
  const Field& field = f.field;
  const bool components_apart = field.component_stride >= f.entries * field.entry_stride;
  const bool entries_apart = field.entry_stride >= f.components * field.component_stride;
  if (f.components == 1 || components_apart || entries_apart) return false;
  // Strides are whole elements, so two elements either coincide or miss each other.
  const int64_t common = std::gcd(field.component_stride, int64_t{field.entry_stride});
  return field.entry_stride / common < f.components && field.component_stride / common < f.entries;
}

bool overlap(const Footprint& one, const Footprint& other) {
  const Combs a = combs_of(one);
  const Combs b = combs_of(other);
  if (a.end() <= b.first.start || b.end() <= a.first.start) return false;
  for (int64_t i = 0; i < a.count; ++i) {
    for (int64_t j = b.first_beyond(a[i].start); j < b.count && b[j].start < a[i].end(); ++j) {
      if (collide(a[i], b[j])) return true;
    }
  }
  return false;
}

}  // namespace gsnccl
