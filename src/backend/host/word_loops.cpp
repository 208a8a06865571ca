#include "backend/host/word_loops.hpp"

#include <algorithm>
#include <concepts>
#include <cstring>
#include <utility>

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

#include "wire/operations.hpp"

// A row's code must be in its loop, whatever the compiler thinks of its size. Where it would not
// shrink there, that would take minutes to compile.
#if defined(__OPTIMIZE__) && !defined(__SANITIZE_ADDRESS__)
#define GSNCCL_IN_LOOP __attribute__((always_inline))
#else
#define GSNCCL_IN_LOOP
#endif

namespace gsnccl {
namespace {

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
  GSNCCL_IN_LOOP static Vector<Scalar> combine(Vector<Scalar> a, Vector<Scalar> b) {
    Vector<Scalar> result{};
#pragma GCC unroll 4
    for (size_t i = 0; i < kVectorBytes / sizeof(Scalar); ++i) result[i] = combine(a[i], b[i]);
    return result;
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
        each(0, all, [&](size_t f) GSNCCL_IN_LOOP { best[f] = exactly(best[f], next[f]); });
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

  __attribute__((noinline, cold, const)) static Floats exactly(Floats a, Floats b) {
    return PlainFolder<Extreme<Float, kLeast>>::combine(a, b);
  }
};

template <class Word>
struct Copier {
  using Scalar = Word;
  static constexpr bool kWantsVectors = false;

  template <class Count, class Source>
  GSNCCL_IN_LOOP static auto fold(Count /*count*/, const Source& source) {
    return source(0);
  }
};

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
// addresses in column c. Those come together, since a load may wait for earlier stores' addresses.
template <class Fold, class Value, uint32_t kCount, class Shape, class At>
GSNCCL_IN_LOOP inline void run_values(Shape shape, const At& at) {
  const auto source = [&](size_t c) GSNCCL_IN_LOOP {
    return map(at(shape.first_source + c), [](const char* address) GSNCCL_IN_LOOP {
      Value value;
      std::memcpy(&value, address, sizeof value);
      return value;
    });
  };
  std::array<Value, kCount> results;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  if constexpr (Fold::kWantsVectors && sizeof(Value) < kVectorBytes && kCount > 1) {
    const auto pairs = Fold::fold(shape.sources, [&](size_t c) GSNCCL_IN_LOOP {
      const auto values = source(c);
      return array_of<kCount / 2>(
          [&](size_t p) GSNCCL_IN_LOOP { return Vector<Value>{values[2 * p], values[2 * p + 1]}; });
    });
    results = array_of<kCount>([&](size_t v) GSNCCL_IN_LOOP { return pairs[v / 2][v % 2]; });
  } else {
    results = Fold::fold(shape.sources, source);
  }
  each(shape.first_target, shape.width, [&](size_t c) GSNCCL_IN_LOOP {
    const auto targets = at(c);
    each(0, Fixed<kCount>(), [&](size_t v) GSNCCL_IN_LOOP {
      const Value value = results[v];
      std::memcpy(targets[v], &value, sizeof value);
    });
  });
}

// Runs the `bytes` from each column's start on.
template <class Fold, class Shape>
GSNCCL_IN_LOOP inline void run_bytes(Shape shape, char* const* starts, size_t bytes) {
  using Scalar = typename Fold::Scalar;
  size_t done = 0;
  // Two vectors at a time, of which the last two may overlap.
  while (done + kVectorBytes <= bytes) {
    const size_t second = std::min(done + kVectorBytes, bytes - kVectorBytes);
    run_values<Fold, Vector<Scalar>, 2>(shape, [&](size_t c) GSNCCL_IN_LOOP {
      return std::array{starts[c] + done, starts[c] + second};
    });
    done = second + kVectorBytes;
  }
  for (; done < bytes; done += sizeof(Scalar)) {
    run_values<Fold, Scalar, 1>(
        shape, [&](size_t c) GSNCCL_IN_LOOP { return std::array{starts[c] + done}; });
    if (2 * sizeof(Scalar) == kVectorBytes) break;
  }
}

// For longer copies the C library may use an instruction that, on some processors, is ten times as
// slow at some distances between the two arrays.
void copy_bytes(char* to, const char* from, size_t bytes) {
  constexpr size_t kPiece = 2048;
  for (size_t done = 0; done < bytes; done += kPiece)
    std::memmove(to + done, from + done, std::min(kPiece, bytes - done));
}

// NOLINTBEGIN(cppcoreguidelines-pro-type-member-init): a shape fills as much room as it uses.

// One strip of one batch. It copies what its loops need, because their stores may alias anything.
template <class Fold, class Shape>
class Sweep {
 public:
  GSNCCL_IN_LOOP Sweep(Shape shape, const RowBatches& batches, const RowBatch& batch,
                       const Strip& strip, const Port* ports)
      : shape_(shape),
        indices_(&batches.indices[batch.indices]),
        count_(batch.count),
        bytes_(strip.bytes),
        is_dense_(strip.read.stride == strip.bytes && strip.written.stride == strip.bytes &&
                  (batch.is_local || strip.record == strip.bytes)),
        regions_(&batches.regions[batch.regions]),
        strip_(strip),
        ports_(ports) {
    if constexpr (kIsFixed) {
      each(0, shape.width, [&](size_t c) GSNCCL_IN_LOOP {
        arrays_[c] = array_in(!Shape::kIsLocal         ? regions_[c]
                              : c < shape.first_target ? regions_[0]
                                                       : kWrittenRegion);
      });
    } else {
      arrays_[0] = strip.written;
    }
  }

  GSNCCL_IN_LOOP void run_rows() const {
    if (bytes_ == sizeof(Scalar) && is_dense_) {
      run_scalars([](const Array& /*array*/) { return sizeof(Scalar); });
    } else if (!Shape::kIsLocal && bytes_ == sizeof(Scalar)) {
      run_scalars([](const Array& array) { return array.stride; });
    } else {
      Starts starts;
      for (const uint32_t* row = indices_; row != end(); row += shape_.width) {
        each(0, shape_.width, [&](size_t c) GSNCCL_IN_LOOP { starts[c] = at(c, row); });
        run_bytes<Fold>(shape_, starts.data(), bytes_);
      }
    }
  }

  GSNCCL_IN_LOOP void run_runs() const {
    const uint32_t* run = indices_;
    for (uint32_t left = count_; left > 0; --left, run += 1 + 2 * shape_.width) {
      Starts starts;
      std::array<int64_t, Shape::kRoom> steps;
      bool is_contiguous = is_dense_;
      each(0, shape_.width, [&](size_t c) GSNCCL_IN_LOOP {
        const auto step = static_cast<int32_t>(run[1 + shape_.width + c]);
        starts[c] = at(c, run + 1);
        steps[c] = step * array(c).stride;
        is_contiguous &= step == 1;
      });
      size_t rows = run[0];
      const size_t bytes = is_contiguous ? bytes_ * std::exchange(rows, 1) : bytes_;
      const auto advance = [&]() GSNCCL_IN_LOOP {
        each(0, shape_.width, [&](size_t c) GSNCCL_IN_LOOP { starts[c] += steps[c]; });
      };
      if (is_contiguous && std::is_same_v<Fold, Copier<Scalar>>) {
        each(shape_.first_target, shape_.width, [&](size_t c) GSNCCL_IN_LOOP {
          copy_bytes(starts[c], starts[shape_.first_source], bytes);
        });
      } else if (bytes == sizeof(Scalar)) {
        for (; rows > 0; --rows, advance())
          run_values<Fold, Scalar, 1>(
              shape_, [&](size_t c) GSNCCL_IN_LOOP { return std::array{starts[c]}; });
      } else {
        for (; rows > 0; --rows, advance()) run_bytes<Fold>(shape_, starts.data(), bytes);
      }
    }
  }

 private:
  using Scalar = typename Fold::Scalar;
  static constexpr bool kIsFixed = std::is_empty_v<Shape>;
  using Starts = std::array<char*, Shape::kRoom>;

  GSNCCL_IN_LOOP Array array_in(uint32_t region) const {
    if (region == kWrittenRegion) return strip_.written;
    if (Shape::kIsLocal || region == kFieldRegion) return strip_.read;
    return {ports_[region].data + strip_.record_offset, strip_.record};
  }

  // Other shapes often have few rows, for which a list of the arrays would not pay.
  GSNCCL_IN_LOOP Array array(size_t c) const {
    if constexpr (kIsFixed) {
      return arrays_[c];
    } else {
      return Shape::kIsLocal ? arrays_[0] : array_in(regions_[c]);
    }
  }

  GSNCCL_IN_LOOP char* at(size_t c, const uint32_t* row) const {
    const Array in = array(c);
    return in.data + row[c] * in.stride;
  }

  const uint32_t* end() const { return indices_ + size_t{count_} * shape_.width; }

  // Several rows at a time, whose folds then overlap and share the loops over columns.
  template <class Stride>
  GSNCCL_IN_LOOP void run_scalars(const Stride& stride_of) const {
    constexpr uint32_t kRegisters = 8;
    constexpr uint32_t kRows = !kIsFixed ? kRowsAtOnce
                                         : std::clamp(kRegisters / Shape::kRoom,
                                                      Fold::kWantsVectors ? 2U : 1U, kRowsAtOnce);
    const size_t width = shape_.width;
    const auto run = [&](const uint32_t* rows) GSNCCL_IN_LOOP {
      const auto starts =
          array_of<kRows>([&](size_t r) GSNCCL_IN_LOOP { return rows + r * width; });
      run_values<Fold, Scalar, kRows>(shape_, [&](size_t c) GSNCCL_IN_LOOP {
        const Array in = array(c);
        return array_of<kRows>(
            [&](size_t r) GSNCCL_IN_LOOP { return in.data + starts[r][c] * stride_of(in); });
      });
    };
    for (const uint32_t* rows = indices_; rows < end(); rows += kRows * width) {
      if constexpr (kRows * Shape::kRoom <= kRegisters) {
        run(array_of<kRows * Shape::kRoom>([&](size_t i) GSNCCL_IN_LOOP {
              return rows[i];
            }).data());
      } else {
        run(rows);
      }
    }
  }

  Shape shape_;
  const uint32_t* indices_;
  uint32_t count_;
  size_t bytes_;
  bool is_dense_;  // nothing lies between the entries of any column
  const uint32_t* regions_;
  const Strip& strip_;
  const Port* ports_;
  std::array<Array, kIsFixed ? Shape::kRoom : 1> arrays_;
};

// NOLINTEND(cppcoreguidelines-pro-type-member-init)

template <class Fold, class Shape>
__attribute__((noinline)) void run_shape(const RowBatches& batches, const RowBatch& batch,
                                         const Strip& strip, const Port* ports, Shape shape) {
  const Sweep<Fold, Shape> sweep(shape, batches, batch, strip, ports);
  if constexpr (!Shape::kIsLocal) {
    if (batch.has_runs) return sweep.run_runs();
  }
  sweep.run_rows();
}

// Runs the batch as the first of the shapes that fits, and returns whether one did.
template <class Fold, class... Shapes>
GSNCCL_IN_LOOP inline bool run_as(RowShape shape, const RowBatches& batches, const RowBatch& batch,
                                  const Strip& strip, const Port* ports) {
  return ((Shapes::fits(shape, batch) &&
           (run_shape<Fold>(batches, batch, strip, ports, Shapes{}), true)) ||
          ...);
}

// Runs it with so many `sources`, from `first_source` on.
template <class Fold>
void run_any(uint32_t first_source, uint32_t sources, const RowBatches& batches,
             const RowBatch& batch, const Strip& strip, const Port* ports) {
  const uint32_t width = batch.shape.width;
  const uint32_t first_target = width - batch.shape.targets;
  if (batches.is_in_place(batch) && !batch.has_runs) {
    run_shape<Fold>(batches, batch, strip, ports,
                    AnyShape<true>{width, sources, first_source, first_target});
  } else {
    run_shape<Fold>(batches, batch, strip, ports,
                    AnyShape<false>{width, sources, first_source, first_target});
  }
}

// The shapes with loops of their own are those of a message from or to one peer, and of the faces,
// edges and corners of hexahedra, whose ids are all positive or have one positive copy.

template <class Word>
void copy_rows(const RowBatches& batches, const RowBatch& batch, const Strip& strip,
               const Port* ports) {
  using Fold = Copier<Word>;
  const RowShape shape = batch.shape;
  const auto others = static_cast<uint8_t>(std::min<int>(shape.targets, shape.width - 1));
  if (shape.copied == 0 && run_as<Fold, FixedShape<2, 1, 1>, FixedShape<3, 1, 2>,
                                  FixedShape<3, 1, 1>, FixedShape<4, 1, 3>, FixedShape<8, 1, 7>>(
                               {shape.width, 1, others, 0}, batches, batch, strip, ports))
    return;
  run_any<Fold>(shape.copied, 1, batches, batch, strip, ports);
}

template <class Word, class Operation>
void fold_rows(const RowBatches& batches, const RowBatch& batch, const Strip& strip,
               const Port* ports) {
  using Fold = Folder<Operation>;
  const RowShape shape = batch.shape;
  if (shape.sources == 1) return copy_rows<Word>(batches, batch, strip, ports);
  if (run_as<Fold, FixedShape<2, 2, 2>, FixedShape<2, 2, 1>, FixedShape<3, 2, 1>,
             FixedShape<4, 4, 4>, FixedShape<8, 8, 8>>(shape, batches, batch, strip, ports))
    return;
  run_any<Fold>(0, shape.sources, batches, batch, strip, ports);
}

template <class Word>
WordLoop loop_of(Fold fold, int op) {
  if (op == GSNCCL_COPY) return copy_rows<Word>;
  return with_any_operation<Word>(fold, op, []<class Operation>(OnWords<Word, Operation>) {
    return WordLoop{fold_rows<Word, Operation>};
  });
}

}  // namespace

WordLoop word_loop(Type type, int op) {
  return type.word_bytes == 8 ? loop_of<uint64_t>(type.fold, op) : loop_of<uint32_t>(type.fold, op);
}

}  // namespace gsnccl
