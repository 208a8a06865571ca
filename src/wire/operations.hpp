// The operations, written once for host and device.
#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

#include "wire/types.hpp"

namespace gsnccl {

// In the order of their constants in gsnccl.h, which start at 1.
constexpr std::array kOperationNames{"GSNCCL_ADD", "GSNCCL_MUL",  "GSNCCL_MIN",
                                     "GSNCCL_MAX", "GSNCCL_COPY", "GSNCCL_OP_LATER"};

inline const char* operation_name(int op) { return kOperationNames.at(op - 1); }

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

// A copy has one source, so it is a fold in which all the others are neutral.
template <class T>
struct Copy {
  static GSNCCL_INLINE T combine(T a, T b) { return a | b; }
  static GSNCCL_INLINE T empty() { return 0; }
  static GSNCCL_INLINE T neutral() { return 0; }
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
// multiply unsigned, which wraps.
template <class Word, class Visit>
GSNCCL_INLINE auto with_operation(Fold fold, int op, const Visit& visit) {
  constexpr bool kWide = sizeof(Word) == 8;
  using Float = std::conditional_t<kWide, double, float>;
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
  return visit(OnWords<Word, Copy<Word>>{});
}

}  // namespace gsnccl
