// What the host's loops do with a few rows at a time: load them from their PLACES, fold them, and
// store the results. A loop is a choice of folder, shape and place.
#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstring>
#include <utility>

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

#include "backend/host/batches.hpp"
#include "wire/operations.hpp"

// A row's code must be in its loop, whatever the compiler thinks of its size. Where it would not
// shrink there, that would take minutes to compile.
#if defined(__OPTIMIZE__) && !defined(__SANITIZE_ADDRESS__)
#define GSNCCL_IN_LOOP __attribute__((always_inline))
#else
#define GSNCCL_IN_LOOP
#endif

namespace gsnccl::rows {

// ---- Values ----

// As wide as every processor's vectors.
constexpr size_t kVectorBytes = 16;

template <class T>
struct VectorOf {
  using Type __attribute__((vector_size(kVectorBytes))) = T;
};
template <class T>
using Vector = typename VectorOf<T>::Type;

// A count that is known when compiling, so that loops up to it vanish.
template <uint32_t kCount>
using Fixed = std::integral_constant<uint32_t, kCount>;

// Calls visit(i) for i from `first` up to `end`.
template <class Visit>
GSNCCL_IN_LOOP inline void each(uint32_t first, uint32_t end, const Visit& visit) {
  for (size_t i = first; i < end; ++i) {
    asm("" : "+r"(i));  // these loops are too short to gain from vectors
    visit(i);
  }
}
template <uint32_t kEnd, class Visit>
GSNCCL_IN_LOOP inline void each(uint32_t first, Fixed<kEnd> /*end*/, const Visit& visit) {
#pragma GCC unroll 16
  for (size_t i = first; i < kEnd; ++i) visit(i);
}

template <uint32_t kCount, class Make>
GSNCCL_IN_LOOP inline auto array_of(const Make& make) {
  return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) GSNCCL_IN_LOOP {
    return std::array{make(kIndex)...};
  }(std::make_index_sequence<kCount>());
}

template <class T, size_t kSize>
constexpr Fixed<kSize> size_of(const std::array<T, kSize>& /*values*/) {
  return {};
}

template <class T, size_t kSize, class Change>
GSNCCL_IN_LOOP inline auto map(const std::array<T, kSize>& values, const Change& change) {
  return array_of<kSize>([&](size_t i) GSNCCL_IN_LOOP { return change(values[i]); });
}

// ---- Folds ----

template <template <class> class Operation, class Scalar, class Values>
GSNCCL_IN_LOOP inline Values combine_vectors(Operation<Scalar> /*operation*/, Values a, Values b) {
  return Operation<Values>::combine(a, b);
}
// Floats have branches, and not every processor compares vectors of eight-byte integers.
template <class Scalar, bool kLeast, class Values>
GSNCCL_IN_LOOP inline Values combine_vectors(Extreme<Scalar, kLeast> operation, Values a,
                                             Values b) {
  if constexpr (std::integral<Scalar> && sizeof(Scalar) < 8) {
    return Extreme<Values, kLeast>::combine(a, b);
  } else {
    Values result{};
#pragma GCC unroll 4
    for (size_t i = 0; i < kVectorBytes / sizeof(Scalar); ++i)
      result[i] = operation.combine(a[i], b[i]);
    return result;
  }
}

// Static, so that the compiler knows which registers it spares, and a loop keeps its values there.
template <class Operation, class Values>
__attribute__((noinline, cold, const)) static Values exactly(Values a, Values b) {
  return combine_vectors(Operation(), a, b);
}

// A FOLDER runs several folds side by side. source(c) is an array with the c-th value of each,
// which is a Scalar or a vector of them.
template <class Operation>
struct PlainFolder {
  using Scalar = decltype(Operation::empty());
  static constexpr bool kWantsVectors = false;

  template <class Count, class Source>
  GSNCCL_IN_LOOP static auto fold(Count count, const Source& source) {
    auto results = source(0);
    each(1, count, [&](size_t c) GSNCCL_IN_LOOP {
      const auto next = source(c);
      each(0, size_of(next),
           [&](size_t f) GSNCCL_IN_LOOP { results[f] = combine(results[f], next[f]); });
    });
    return results;
  }

  GSNCCL_IN_LOOP static Scalar combine(Scalar a, Scalar b) { return Operation::combine(a, b); }
  template <class Values>
  GSNCCL_IN_LOOP static Values combine(Values a, Values b) {
    return combine_vectors(Operation(), a, b);
  }
};

template <class Operation>
struct Folder : PlainFolder<Operation> {};

// The operation's own tests for NaN and for equal values would be branches that data decides. The
// processor's min and max are right but for NaN, which is rare, and for the sign of a zero. A
// minimum has the or of all signs, and a maximum the and.
template <std::floating_point Float, bool kLeast>
struct Folder<Extreme<Float, kLeast>> {
  using Scalar = Float;
  using Floats = Vector<Float>;
  using Bits = Vector<uint64_t>;
  static constexpr bool kWantsVectors = true;

  template <class Count, class Source>
  GSNCCL_IN_LOOP static auto fold(Count count, const Source& source) {
    const auto vectors = [&](size_t c) GSNCCL_IN_LOOP {
      return map(source(c), [](auto value) GSNCCL_IN_LOOP { return Floats{value}; });
    };
    auto best = vectors(0);
    auto signs = map(best, [](Floats values) GSNCCL_IN_LOOP { return bits_as<Bits>(values); });
    const auto all = size_of(best);
    Floats nans{};
    each(0, all, [&](size_t f) GSNCCL_IN_LOOP { nans = mark_nans(nans, best[f]); });
    each(1, count, [&](size_t c) GSNCCL_IN_LOOP {
      const auto next = vectors(c);
      each(0, all, [&](size_t f) GSNCCL_IN_LOOP {
        best[f] = (kLeast ? best[f] < next[f] : best[f] > next[f]) ? best[f] : next[f];
        signs[f] = kLeast ? signs[f] | bits_as<Bits>(next[f]) : signs[f] & bits_as<Bits>(next[f]);
        nans = mark_nans(nans, next[f]);
      });
    });
    const Bits sign_bit = bits_as<Bits>(-Floats{});
    each(0, all, [&](size_t f) GSNCCL_IN_LOOP {
      const Bits bits = bits_as<Bits>(best[f]);
      best[f] =
          bits_as<Floats>(kLeast ? bits | (signs[f] & sign_bit) : bits & (signs[f] | ~sign_bit));
    });
    if (has_marks(nans)) [[unlikely]] {
      best = vectors(0);
      each(1, count, [&](size_t c) GSNCCL_IN_LOOP {
        const auto next = vectors(c);
        each(0, all, [&](size_t f) GSNCCL_IN_LOOP {
          best[f] = exactly<Extreme<Float, kLeast>>(best[f], next[f]);
        });
      });
    }
    if constexpr (sizeof(source(0)[0]) == sizeof(Float)) {
      return map(best, [](Floats values) GSNCCL_IN_LOOP { return values[0]; });
    } else {
      return best;
    }
  }

  // A mark has all bits set, and so is a NaN itself.
  GSNCCL_IN_LOOP static Floats mark_nans(Floats marks, Floats values) {
#if defined(__x86_64__)
    if constexpr (sizeof(Float) == 8) {
      return _mm_cmpunord_pd(marks, values);
    } else {
      return _mm_cmpunord_ps(marks, values);
    }
#else
    return bits_as<Floats>(bits_as<Bits>(marks) | bits_as<Bits>(values != values));
#endif
  }

  GSNCCL_IN_LOOP static bool has_marks(Floats marks) {
#if defined(__x86_64__)
    return _mm_movemask_epi8(bits_as<__m128i>(marks)) != 0;
#else
    return (bits_as<Bits>(marks)[0] | bits_as<Bits>(marks)[1]) != 0;
#endif
  }
};

// Its results are those of `mean`.
template <std::floating_point Float>
class Averager {
 public:
  using Scalar = Float;
  static constexpr bool kWantsVectors = false;

  explicit Averager(uint32_t divisor)
      : divides_(!std::has_single_bit(divisor)),
        by_(divides_ ? static_cast<Float>(divisor) : 1 / static_cast<Float>(divisor)) {}

  template <class Count, class Source>
  GSNCCL_IN_LOOP auto fold(Count count, const Source& source) const {
    const auto sums = Folder<Add<Float>>::fold(count, source);
    if (divides_) [[unlikely]]
      return map(sums, [&](auto sum) GSNCCL_IN_LOOP { return sum / by_; });
    return map(sums, [&](auto sum) GSNCCL_IN_LOOP { return sum * by_; });
  }

 private:
  bool divides_;  // a power of two has an exact inverse, and a product is quicker
  Float by_;
};

template <class Fold>
GSNCCL_IN_LOOP inline Fold folder_for(uint32_t divisor) {
  if constexpr (std::is_empty_v<Fold>) {
    return {};
  } else {
    return Fold(divisor);
  }
}

template <class Word>
struct Copier {
  using Scalar = Word;
  static constexpr bool kWantsVectors = false;

  template <class Count, class Source>
  GSNCCL_IN_LOOP static auto fold(Count /*count*/, const Source& source) {
    return source(0);
  }
};

// ---- Places ----

// The plainest place is an address. Others have `load` and `store` of their own.
template <class Value>
GSNCCL_IN_LOOP inline void load(const char* address, Value& value) {
  std::memcpy(&value, address, sizeof value);
}
template <class Value>
GSNCCL_IN_LOOP inline void store(char* address, Value value) {
  std::memcpy(address, &value, sizeof value);
}

// ---- Rows ----

template <uint32_t kWidth, uint32_t kSources, uint32_t kTargets>
struct FixedShape {
  static constexpr uint32_t kRoom = kWidth;
  static constexpr Fixed<kWidth> width{};
  static constexpr Fixed<kSources> sources{};
  static constexpr uint32_t first_source = 0;
  static constexpr uint32_t first_target = kWidth - kTargets;
  // There are registers for few arrays, so a wide shape serves local batches only.
  static constexpr bool kIsLocal = kWidth > kMostRunColumns;

  static bool fits(RowShape shape, const RowBatch& batch) {
    return shape.width == kWidth && shape.sources == kSources && shape.targets == kTargets &&
           (!kIsLocal || batch.is_local);
  }
};

// With kInPlace, all columns lie in the field that is written.
template <bool kInPlace>
struct AnyShape {
  static constexpr uint32_t kRoom = kMostColumns;
  static constexpr bool kIsLocal = kInPlace;
  uint32_t width, sources, first_source, first_target;
};

// Runs kCount Values of a shape, and loads all of them before it stores any. at(c) has their
// places in column c. Those come together, since a load may wait for earlier stores' addresses.
template <class Value, uint32_t kCount, class Fold, class Shape, class At>
GSNCCL_IN_LOOP inline void run_values(const Fold& folder, Shape shape, const At& at) {
  const auto source = [&](size_t c) GSNCCL_IN_LOOP {
    return map(at(shape.first_source + c), [](auto place) GSNCCL_IN_LOOP {
      Value value;
      load(place, value);
      return value;
    });
  };
  std::array<Value, kCount> results;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  if constexpr (Fold::kWantsVectors && sizeof(Value) < kVectorBytes && kCount > 1) {
    const auto pairs = folder.fold(shape.sources, [&](size_t c) GSNCCL_IN_LOOP {
      const auto values = source(c);
      return array_of<kCount / 2>(
          [&](size_t p) GSNCCL_IN_LOOP { return Vector<Value>{values[2 * p], values[2 * p + 1]}; });
    });
    results = array_of<kCount>([&](size_t v) GSNCCL_IN_LOOP { return pairs[v / 2][v % 2]; });
  } else {
    results = folder.fold(shape.sources, source);
  }
  each(shape.first_target, shape.width, [&](size_t c) GSNCCL_IN_LOOP {
    const auto targets = at(c);
    each(0, Fixed<kCount>(), [&](size_t v) GSNCCL_IN_LOOP { store(targets[v], results[v]); });
  });
}

}  // namespace gsnccl::rows
