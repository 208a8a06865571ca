// The loops for one lane, in rows that lie in one array. Those are most rows, and they hold no
// words of a message, so values keep the field's form from place to folder.
#pragma once

#include "backend/field.hpp"
#include "backend/host/half_folder.hpp"

namespace gsnccl::rows {

// The place of a value that is multiplied by a sign on its way in and out. It has one or two
// floats of a Word each. Rounding is symmetric, so a half takes its sign while it is narrow.
template <class Word>
struct SignedPlace {
  char* address;
  Word flip;

  GSNCCL_IN_LOOP SignedPlace(const Strided& field, uint32_t entry)
      : address(field.at(entry)),
        flip(static_cast<Word>(field.signs[entry]) & Word{1} << (8 * sizeof(Word) - 1)) {}

  template <class Value>
  using Words = std::array<Word, sizeof(Value) / sizeof(Word)>;

  template <class Value>
  GSNCCL_IN_LOOP Words<Value> turned(Words<Value> words) const {
    return map(words, [&](Word word) GSNCCL_IN_LOOP -> Word { return word ^ flip; });
  }
  template <class Value>
  GSNCCL_IN_LOOP friend void load(SignedPlace place, Value& value) {
    Words<Value> words;
    load(place.address, words);
    value = bits_as<Value>(place.turned<Value>(words));
  }
  template <class Value>
  GSNCCL_IN_LOOP friend void store(SignedPlace place, Value value) {
    store(place.address, place.turned<Value>(bits_as<Words<Value>>(value)));
  }
};

// Rows that are listed, with the last one repeated up to a multiple of kRowsAtOnce.
struct Listed {
  const RowBatch& batch;
  const uint32_t* indices;
  size_t count;
};

template <class Fold, class Place, class Shape>
__attribute__((noinline)) void run_listed(Shape shape, const Listed listed, const Strided field) {
  using Scalar = typename Fold::Scalar;
  constexpr bool kIsFixed = std::is_empty_v<Shape>;
  constexpr uint32_t kRows = kIsFixed && sizeof(Scalar) != 2 ? 2 : kRowsAtOnce;
  const Fold folder = folder_for<Fold>(listed.batch.divisor);
  const size_t width = shape.width;
  const uint32_t* const end = listed.indices + listed.count * width;
  for (const uint32_t* rows = listed.indices; rows < end; rows += kRows * width) {
    const auto at = [&](size_t c) GSNCCL_IN_LOOP {
      return array_of<kRows>([&](size_t r) GSNCCL_IN_LOOP {
        if constexpr (std::is_pointer_v<Place>) {
          return field.at(rows[r * width + c]);
        } else {
          return Place(field, rows[r * width + c]);
        }
      });
    };
    if constexpr (kIsFixed) {
      const auto places = array_of<Shape::kRoom>(at);  // or each store would have them found again
      run_values<Scalar, kRows>(folder, shape, [&](size_t c) GSNCCL_IN_LOOP { return places[c]; });
    } else {
      run_values<Scalar, kRows>(folder, shape, at);
    }
  }
}

// Most rows are pairs, which have a loop of their own.
template <class Fold, class Place>
void run_places(const Listed& listed, const Strided& field) {
  constexpr bool kCopies = std::is_same_v<Fold, Copier<typename Fold::Scalar>>;
  using Pairs = std::conditional_t<kCopies, FixedShape<2, 1, 1>, FixedShape<2, 2, 2>>;
  const RowShape shape = listed.batch.shape;
  const uint32_t first_source = kCopies ? shape.copied : 0;
  if (first_source == 0 && Pairs::fits(shape, listed.batch))
    return run_listed<Fold, Place>(Pairs{}, listed, field);
  const uint32_t first_target = shape.width - shape.targets;
  run_listed<Fold, Place>(AnyShape<true>{shape.width, shape.sources, first_source, first_target},
                          listed, field);
}

// For values of floats that have the size of a Word.
template <class Fold, class Word>
void run_floats(const Listed& listed, const Strided& field) {
  if (field.signs != nullptr) return run_places<Fold, SignedPlace<Word>>(listed, field);
  run_places<Fold, char*>(listed, field);
}

// Calls visit(the type_identity of a folder), for an operation other than a copy.
template <class Scalar, class Visit>
void with_folder(int op, const Visit& visit) {
  constexpr bool kFloats = std::floating_point<Scalar>;
  constexpr bool kWide = sizeof(Scalar) == 8;
  using Word = std::conditional_t<kFloats, std::conditional_t<kWide, uint64_t, uint32_t>, Scalar>;
  if constexpr (kFloats) {
    if (op == GSNCCL_AVERAGE) return visit(std::type_identity<Averager<Scalar>>());
  }
  const Fold fold = !kFloats ? Fold::kU32 : kWide ? Fold::kF64 : Fold::kF32;
  with_any_operation<Word>(fold, op, [&]<class Operation>(OnWords<Word, Operation>) {
    if constexpr (std::is_same_v<decltype(Operation::empty()), Scalar>)
      visit(std::type_identity<Folder<Operation>>());
  });
}

// A Format is given for halves.
template <class Word, class... Format>
void run_reals(const Listed& listed, const Strided& field, int op) {
  if (op == GSNCCL_COPY) return run_floats<Copier<Word>, Word>(listed, field);
  with_folder<FloatOf<Word>>(op, [&]<class Wide>(std::type_identity<Wide>) {
    if constexpr (sizeof(Word) == 2) {
      run_floats<HalfFolder<Format..., Wide>, Word>(listed, field);
    } else {
      run_floats<Wide, Word>(listed, field);
    }
  });
}

// The lane has no word loop, and the rows are in place and have sources. Any kind of copy
// is given as GSNCCL_COPY.
inline void run_groups(const Listed& listed, const Lane& lane, int op) {
  Strided field = lane.to;
  switch (lane.storage) {
    case Storage::kSkipped:
      return;
    case Storage::kPair32:
      return run_floats<Folder<ComplexMul<uint32_t>>, uint32_t>(listed, field);
    case Storage::kPair64:
      return run_floats<Folder<ComplexMul<uint64_t>>, uint64_t>(listed, field);
    case Storage::kF16:
      return run_reals<uint16_t, F16>(listed, field, op);
    case Storage::kBf16:
      return run_reals<uint16_t, Bf16>(listed, field, op);
    default:
      break;
  }
  if (lane.fold == Fold::kF32) return run_reals<uint32_t>(listed, field, op);
  if (lane.fold == Fold::kF64) return run_reals<uint64_t>(listed, field, op);
  // What is left is a u8, or a piece of raw bytes.
  for (uint32_t b = 0; b < lane.bytes; ++b, ++field.data) {
    if (op == GSNCCL_COPY) {
      run_places<Copier<uint8_t>, char*>(listed, field);
    } else {
      with_folder<uint8_t>(op, [&]<class Fold>(std::type_identity<Fold>) {
        run_places<Fold, char*>(listed, field);
      });
    }
  }
}

}  // namespace gsnccl::rows
