#include "backend/host/word_loops.hpp"

#include "backend/host/rows.hpp"

namespace gsnccl {
namespace rows {
namespace {

// The place of a vector whose two halves lie apart, or overlap.
struct SplitPlace {
  char *low, *high;

  template <class Value>
  GSNCCL_IN_LOOP friend void load(SplitPlace place, Value& value) {
    uint64_t low = 0, high = 0;
    load(place.low, low);
    load(place.high, high);
    value = bits_as<Value>(Vector<uint64_t>{low, high});
  }
  template <class Value>
  GSNCCL_IN_LOOP friend void store(SplitPlace place, Value value) {
    store(place.low, bits_as<Vector<uint64_t>>(value)[0]);
    store(place.high, bits_as<Vector<uint64_t>>(value)[1]);
  }
};

// Runs the `bytes` from each column's start on.
template <class Fold, class Shape>
GSNCCL_IN_LOOP inline void run_bytes(const Fold& folder, Shape shape, char* const* starts,
                                     size_t bytes) {
  using Scalar = typename Fold::Scalar;
  size_t done = 0;
  // Two vectors at a time, of which the last two may overlap.
  while (done + kVectorBytes <= bytes) {
    const size_t second = std::min(done + kVectorBytes, bytes - kVectorBytes);
    run_values<Vector<Scalar>, 2>(folder, shape, [&](size_t c) GSNCCL_IN_LOOP {
      return std::array{starts[c] + done, starts[c] + second};
    });
    done = second + kVectorBytes;
  }
  constexpr size_t kHalf = kVectorBytes / 2;
  if constexpr (sizeof(Scalar) < kHalf) {
    if (done + kHalf <= bytes) {
      return run_values<Vector<Scalar>, 1>(folder, shape, [&](size_t c) GSNCCL_IN_LOOP {
        return std::array{SplitPlace{starts[c] + done, starts[c] + bytes - kHalf}};
      });
    }
  }
  if (done < bytes) {
    run_values<Scalar, 1>(folder, shape,
                          [&](size_t c) GSNCCL_IN_LOOP { return std::array{starts[c] + done}; });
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
      : folder_(folder_for<Fold>(batch.divisor)),
        shape_(shape),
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
        run_bytes(folder_, shape_, starts.data(), bytes_);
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
          run_values<Scalar, 1>(folder_, shape_,
                                [&](size_t c) GSNCCL_IN_LOOP { return std::array{starts[c]}; });
      } else {
        for (; rows > 0; --rows, advance()) run_bytes(folder_, shape_, starts.data(), bytes);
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
      run_values<Scalar, kRows>(folder_, shape_, [&](size_t c) GSNCCL_IN_LOOP {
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

  [[no_unique_address]] Fold folder_;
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

template <class Word, class Fold>
void fold_rows(const RowBatches& batches, const RowBatch& batch, const Strip& strip,
               const Port* ports) {
  const RowShape shape = batch.shape;
  const bool divides = std::is_same_v<Fold, Averager<FloatOf<Word>>> && batch.divisor != 1;
  if (shape.sources == 1 && !divides) return copy_rows<Word>(batches, batch, strip, ports);
  if (run_as<Fold, FixedShape<2, 2, 2>, FixedShape<2, 2, 1>, FixedShape<3, 2, 1>,
             FixedShape<4, 4, 4>, FixedShape<8, 8, 8>>(shape, batches, batch, strip, ports))
    return;
  run_any<Fold>(0, shape.sources, batches, batch, strip, ports);
}

template <class Word>
WordLoop loop_of(Fold fold, int op) {
  if (basic_operation(op) == GSNCCL_COPY) return copy_rows<Word>;
  if (op == GSNCCL_AVERAGE) return fold_rows<Word, Averager<FloatOf<Word>>>;
  return with_any_operation<Word>(fold, op, []<class Operation>(OnWords<Word, Operation>) {
    return WordLoop{fold_rows<Word, Folder<Operation>>};
  });
}

}  // namespace
}  // namespace rows

WordLoop word_loop(Type type, int op) {
  return type.word_bytes == 8 ? rows::loop_of<uint64_t>(type.fold, op)
                              : rows::loop_of<uint32_t>(type.fold, op);
}

}  // namespace gsnccl
