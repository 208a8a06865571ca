// The operations, written once for host and device.
#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

#include "wire/types.hpp"

namespace gsnccl {

// In the order of their constants in gsnccl.h, which start at 1.
constexpr std::array kOperationNames{
    "GSNCCL_ADD", "GSNCCL_MUL", "GSNCCL_MIN", "GSNCCL_MAX",   "GSNCCL_COPY",   "GSNCCL_OP_LATER",
    "GSNCCL_AND", "GSNCCL_OR",  "GSNCCL_XOR", "GSNCCL_FIRST", "GSNCCL_AVERAGE"};

inline const char* operation_name(int op) { return kOperationNames.at(op - 1); }

// What loops run for an operation. GSNCCL_FIRST is a copy whose source is chosen beforehand, and an
// average is a sum that is divided afterwards.
constexpr int basic_operation(int op) {
  return op == GSNCCL_FIRST ? GSNCCL_COPY : op == GSNCCL_AVERAGE ? GSNCCL_ADD : op;
}

constexpr bool is_bitwise(int op) {
  return op == GSNCCL_AND || op == GSNCCL_OR || op == GSNCCL_XOR;
}
constexpr bool is_extreme(int op) { return op == GSNCCL_MIN || op == GSNCCL_MAX; }

// Why the pair has no meaning, or null if it has one.
constexpr const char* obstacle(Type type, int op) {
  if (basic_operation(op) == GSNCCL_COPY || op == GSNCCL_OP_LATER) return nullptr;
  if (is_bitwise(op)) return is_floating(type.fold) ? "has no bitwise operations" : nullptr;
  if (type.fold == Fold::kNone) return "can only be copied or combined bitwise";
  if (is_extreme(op) && is_pair(type.storage)) return "has no order";
  if (op == GSNCCL_AVERAGE && !is_floating(type.fold)) return "cannot hold a fraction";
  return nullptr;
}

template <class Word>
using FloatOf = std::conditional_t<sizeof(Word) == 8, double, float>;

template <class Word>
GSNCCL_INLINE Word mean(Word sum, uint32_t count) {
  using Float = FloatOf<Word>;
  // Most groups are pairs, and halving gives the bits that a division would.
  if (count == 2) return bits_as<Word>(bits_as<Float>(sum) * Float{0.5});
  return bits_as<Word>(bits_as<Float>(sum) / static_cast<Float>(count));
}

// A product that no compiler may fuse with the sum that uses it.
template <class Float>
GSNCCL_INLINE Float rounded_product(Float a, Float b) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(Float) == 8) {
    return __dmul_rn(a, b);
  } else {
    return __fmul_rn(a, b);
  }
#else
  const volatile Float product = a * b;
  return product;
#endif
}

// Each has `combine`; `empty`, the fold of nothing; and `neutral`, which changes no bit of a fold.

template <class T>
struct Add {
  static GSNCCL_INLINE T combine(T a, T b) { return a + b; }
  static GSNCCL_INLINE T empty() { return 0; }
  static GSNCCL_INLINE T neutral() { return -T{0}; }  // +0 would turn a sum of -0 into +0
};

template <class T>
struct Mul {
  static GSNCCL_INLINE T combine(T a, T b) { return a * b; }
  static GSNCCL_INLINE T empty() { return 1; }
  static GSNCCL_INLINE T neutral() { return 1; }
};

template <class T, bool kLeast>
struct Extreme {
  using Limits = std::numeric_limits<T>;

  static GSNCCL_INLINE T combine(T a, T b) {
    if constexpr (std::is_floating_point_v<T>) {
      if (std::isnan(a)) return a;
      if (a == b) return std::signbit(a) == kLeast ? a : b;
    }
    return (kLeast ? a < b : a > b) ? a : b;
  }
  static GSNCCL_INLINE T empty() {
    if constexpr (Limits::has_infinity) return kLeast ? Limits::infinity() : -Limits::infinity();
    return kLeast ? Limits::max() : Limits::min();
  }
  static GSNCCL_INLINE T neutral() { return empty(); }
};

// A copy is this too: it has one source, and all the others are neutral.
template <class T>
struct Or {
  static GSNCCL_INLINE T combine(T a, T b) { return a | b; }
  static GSNCCL_INLINE T empty() { return 0; }
  static GSNCCL_INLINE T neutral() { return 0; }
};

template <class T>
struct And {
  static GSNCCL_INLINE T combine(T a, T b) { return a & b; }
  static GSNCCL_INLINE T empty() { return ~T{0}; }
  static GSNCCL_INLINE T neutral() { return empty(); }
};

template <class T>
struct Xor : Or<T> {
  static GSNCCL_INLINE T combine(T a, T b) { return a ^ b; }
};

template <class Word>
struct ComplexMul {
  using Float = FloatOf<Word>;
  using Value = Pair<Word>;

  static GSNCCL_INLINE Value combine(Value a, Value b) {
    // By the formula, a factor of 1 would change the signs of zeros and turn infinities into NaN.
    if (is_one(a)) return b;
    if (is_one(b)) return a;
    const auto times = [](Word x, Word y) {
      return rounded_product(bits_as<Float>(x), bits_as<Float>(y));
    };
    return {bits_as<Word>(times(a.re, b.re) - times(a.im, b.im)),
            bits_as<Word>(times(a.re, b.im) + times(a.im, b.re))};
  }
  static GSNCCL_INLINE Value empty() { return {bits_as<Word>(Float{1}), 0}; }
  static GSNCCL_INLINE Value neutral() { return empty(); }
  static GSNCCL_INLINE bool is_one(Value a) { return a.re == empty().re && a.im == 0; }
};

template <class Word, class Operation>
struct OnWords {
  using Value = decltype(Operation::empty());

  GSNCCL_INLINE Word operator()(Word a, Word b) const {
    return bits_as<Word>(Operation::combine(bits_as<Value>(a), bits_as<Value>(b)));
  }
  GSNCCL_INLINE Word empty() const { return bits_as<Word>(Operation::empty()); }
  GSNCCL_INLINE Word neutral() const { return bits_as<Word>(Operation::neutral()); }
};

// Calls visit(operation on Words). Only folds whose values fit a Word get code. Integers add and
// multiply unsigned, which wraps. `op` is a basic operation.
template <class Word, class Visit>
GSNCCL_INLINE auto with_usual_operation(Fold fold, int op, const Visit& visit) {
  constexpr bool kWide = sizeof(Word) == 8;
  using Float = FloatOf<Word>;
  using Signed = std::make_signed_t<Word>;
  const bool floating = fold == (kWide ? Fold::kF64 : Fold::kF32);
  if (op == GSNCCL_ADD) {
    return floating ? visit(OnWords<Word, Add<Float>>{}) : visit(OnWords<Word, Add<Word>>{});
  }
  if (op == GSNCCL_MUL) {
    return floating ? visit(OnWords<Word, Mul<Float>>{}) : visit(OnWords<Word, Mul<Word>>{});
  }
  if (op == GSNCCL_MIN) {
    return floating ? visit(OnWords<Word, Extreme<Float, true>>{})
                    : visit(OnWords<Word, Extreme<Signed, true>>{});
  }
  if (op == GSNCCL_MAX) {
    return floating ? visit(OnWords<Word, Extreme<Float, false>>{})
                    : visit(OnWords<Word, Extreme<Signed, false>>{});
  }
  return visit(OnWords<Word, Or<Word>>{});
}

// Whether that function has the operation.
constexpr bool is_usual(Fold fold, int op) {
  return op != GSNCCL_AND && op != GSNCCL_XOR && op != GSNCCL_FIRST && op != GSNCCL_AVERAGE &&
         !(is_extreme(op) && is_unsigned(fold));
}

template <class Word, class Visit>
GSNCCL_INLINE auto with_bitwise_operation(int op, const Visit& visit) {
  if (op == GSNCCL_AND) return visit(OnWords<Word, And<Word>>{});
  if (op == GSNCCL_XOR) return visit(OnWords<Word, Xor<Word>>{});
  return visit(OnWords<Word, Or<Word>>{});
}

template <class Word, class Visit>
GSNCCL_INLINE auto with_any_operation(Fold fold, int op, const Visit& visit) {
  if (op == GSNCCL_AND || op == GSNCCL_XOR) return with_bitwise_operation<Word>(op, visit);
  if (op == GSNCCL_MIN && is_unsigned(fold)) return visit(OnWords<Word, Extreme<Word, true>>{});
  if (op == GSNCCL_MAX && is_unsigned(fold)) return visit(OnWords<Word, Extreme<Word, false>>{});
  return with_usual_operation<Word>(fold, op, visit);
}

}  // namespace gsnccl
