// Folds whose result does not depend on the order of their values, for host and device.
//
// Only floating sums and products need care. Their `Values` have load(k) and store(k, word), and
// may be left in another order.
#pragma once

#include <cstring>

#include "backend/call.hpp"
#include "wire/exact.hpp"
#include "wire/layout.hpp"

#ifdef __CUDACC__
#define GSNCCL_RARE __host__ __device__ __noinline__
#else
#define GSNCCL_RARE
#endif

namespace gsnccl {

constexpr bool depends_on_order(int op) {
  return basic_operation(op) == GSNCCL_ADD || op == GSNCCL_MUL;
}

// ---- Sums ----

template <class Float, class Values>
GSNCCL_RARE Float sum_in_digits(Values values, uint32_t count) {
  std::array<int64_t, kExactWords> words{};
  for (uint32_t k = 0; k < count; ++k) {
    deposit(bits_as<Float>(values.load(k)), [&](uint32_t w, int64_t part) { words[w] += part; });
  }
  return rounded<Float>(words.data());
}

// The exact sum, rounded once. Twice the precision nearly always holds it.
template <class Float, class Values>
GSNCCL_INLINE Float exact_sum(const Values& values, uint32_t count) {
  Expansion<sizeof(Float) / 4> sum{{bits_as<Float>(values.load(0))}};
  bool is_exact = true;
  for (uint32_t k = 1; k < count; ++k) is_exact &= sum.add(bits_as<Float>(values.load(k))) == 0;
  if (!is_exact) {
    // A field that has blown up has many of these, and they need no digits.
    Float not_finite = 0;
    for (uint32_t k = 0; k < count; ++k) {
      const auto value = bits_as<Float>(values.load(k));
      if (!std::isfinite(value)) not_finite += value;
    }
    return not_finite != 0 ? not_finite : sum_in_digits<Float>(values, count);
  }
  // Adding a zero could change the sign of one.
  const bool has_rest = sizeof(Float) == 8 && sum.parts.back() != 0;
  return static_cast<Float>(has_rest ? sum.parts[0] + sum.parts.back() : sum.parts[0]);
}

// ---- Products ----

// A float's bits without their sign. Of a complex value, the larger part's.
template <class Word>
GSNCCL_INLINE auto magnitude(Word word) {
  if constexpr (kIsPair<Word>) {
    return magnitude(word.re) < magnitude(word.im) ? magnitude(word.im) : magnitude(word.re);
  } else {
    return static_cast<Word>(word << 1);
  }
}

template <class Word>
GSNCCL_INLINE bool is_smaller(Word a, Word b) {
  if (magnitude(a) != magnitude(b)) return magnitude(a) < magnitude(b);
  if constexpr (kIsPair<Word>) {
    return a.re != b.re ? a.re < b.re : a.im < b.im;
  } else {
    return a < b;
  }
}

// A heap sort, which needs no room.
template <class Values>
GSNCCL_INLINE void sort_by_magnitude(const Values& values, uint32_t count) {
  for (uint32_t start = count / 2, end = count; end > 1;) {
    const bool is_built = start == 0;
    const auto sinking = values.load(is_built ? --end : --start);
    if (is_built) values.store(end, values.load(0));
    uint32_t at = start;
    for (uint32_t child = 2 * at + 1; child < end; child = 2 * at + 1) {
      if (child + 1 < end && is_smaller(values.load(child), values.load(child + 1))) ++child;
      if (!is_smaller(sinking, values.load(child))) break;
      values.store(at, values.load(child));
      at = child;
    }
    values.store(at, sinking);
  }
}

// Takes the largest factor that is left while the product is below 1, and otherwise the smallest.
// So it stays in range wherever some order would.
template <class Operation, class Values>
GSNCCL_RARE auto sorted_product(Operation combine, Values values, uint32_t count) {
  sort_by_magnitude(values, count);
  auto product = combine.neutral();
  for (uint32_t first = 0, end = count; first < end;) {
    const bool is_small = magnitude(product) < magnitude(combine.neutral());
    product = combine(product, values.load(is_small ? --end : first++));
  }
  return product;
}

// ---- All operations ----

template <class Word, class Operation, class Values>
GSNCCL_INLINE Word fold_in_any_order(OnWords<Word, Operation> combine, const Values& values,
                                     uint32_t count) {
  using Float = FloatOf<Word>;
  if constexpr (kIsPair<Word> || std::is_same_v<Operation, Mul<Float>>) {
    return sorted_product(combine, values, count);
  } else if constexpr (std::is_same_v<Operation, Add<Float>>) {
    return bits_as<Word>(exact_sum<Float>(values, count));
  } else {
    Word result = values.load(0);
    for (uint32_t k = 1; k < count; ++k) result = combine(result, values.load(k));
    return result;
  }
}

// One lane of a pile. Its slots lie as those of a message do in that kind of memory.
template <class Word>
struct PiledWords {
  char* buffer;
  uint32_t first_slot, record, record_offset;

#ifdef __CUDA_ARCH__
  GSNCCL_INLINE Word* at(uint32_t k) const {
    return reinterpret_cast<Word*>(buffer +
                                   slot_offset<Word>(first_slot + k, record, record_offset));
  }
  GSNCCL_INLINE Word load(uint32_t k) const { return *at(k); }
  GSNCCL_INLINE void store(uint32_t k, Word word) const { *at(k) = word; }
#else
  // There a word may be aligned to four bytes only.
  GSNCCL_INLINE char* at(uint32_t k) const {
    return buffer + uint64_t{first_slot + k} * record + record_offset;
  }
  GSNCCL_INLINE Word load(uint32_t k) const {
    Word word{};
    std::memcpy(&word, at(k), sizeof(word));
    return word;
  }
  GSNCCL_INLINE void store(uint32_t k, Word word) const { std::memcpy(at(k), &word, sizeof(word)); }
#endif
};

template <class Word>
struct PiledWords<Pair<Word>> {
  char* buffer;
  uint32_t first_slot, record, record_offset;

  GSNCCL_INLINE PiledWords<Word> part(uint32_t index) const {
    return {buffer, first_slot, record, record_offset + index * uint32_t{sizeof(Word)}};
  }
  GSNCCL_INLINE Pair<Word> load(uint32_t k) const { return {part(0).load(k), part(1).load(k)}; }
  GSNCCL_INLINE void store(uint32_t k, Pair<Word> pair) const {
    part(0).store(k, pair.re);
    part(1).store(k, pair.im);
  }
};

// What the piles of one exchange share.
struct Piles {
  const Pile* piles;
  const uint32_t* targets;
  uint32_t count;
  uint32_t record;
  char* buffer;
};

// Folds one lane of a pile into its targets. After a failure, see Runner::spoil.
template <class Access>
GSNCCL_INLINE void fold_pile(const Piles& all, uint32_t index, const Access& access, int named_op,
                             bool failed) {
  using Word = typename Access::Word;
  const Pile pile = all.piles[index];
  Word result = nan_word<Word>();
  if (failed) {
    if (pile.from_peers == 0 || !is_floating(access.lane.fold)) return;
  } else {
    const PiledWords<Word> values{all.buffer, pile.first_slot, all.record,
                                  access.lane.record_offset};
    result = access.with(basic_operation(named_op), [&](auto combine) {
      return fold_in_any_order(combine, values, pile.values);
    });
    if constexpr (kAverages<Access>) {
      if (named_op == GSNCCL_AVERAGE) result = mean(result, pile.values);
    }
  }
  for (uint32_t t = 0; t < pile.targets; ++t)
    access.store(all.targets[pile.first_target + t], result);
}

}  // namespace gsnccl
