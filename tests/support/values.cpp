#include "values.hpp"

#include <gsnccl.h>

#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "random.hpp"
#include "reference.hpp"

namespace test {
namespace {

template <class T>
T special(Random& random) {
  using Limits = std::numeric_limits<T>;
  // Zeros come often, so that some groups hold nothing else.
  const std::array<T, 12> choices{Limits::infinity(), Limits::quiet_NaN(),  Limits::max(),
                                  Limits::min(),      Limits::denorm_min(), 1};
  const T choice = choices[random.below(choices.size())];
  if (random.one_in(2)) return choice;
  if constexpr (Limits::is_integer) {
    return ~choice;
  } else {
    return -choice;
  }
}

template <class T>
T ordinary(Random& random, int operation) {
  if constexpr (std::numeric_limits<T>::is_integer) {
    // A long product of even numbers would be 0 in any order.
    return static_cast<T>(random.next() | (operation == GSNCCL_MUL ? 1U : 0U));
  } else {
    const double unit = static_cast<double>(static_cast<int64_t>(random.next())) * 0x1p-63;
    // Factors stay near 1, so that long products neither overflow nor vanish.
    if (operation == GSNCCL_MUL) return static_cast<T>((random.one_in(2) ? 1 : -1) + unit / 128);
    return static_cast<T>(std::ldexp(unit, random.below(24) - 12));
  }
}

template <class T>
void put_number(std::span<std::byte> element, Random random, int operation, Values values) {
  const T number = values == Values::kSpecial ? special<T>(random) : ordinary<T>(random, operation);
  std::memcpy(element.data(), &number, sizeof number);
}

template <class T>
void put_complex(std::span<std::byte> element, Random random, int operation, Values values) {
  std::array<T, 2> parts{};
  for (T& part : parts)
    part = values == Values::kSpecial ? special<T>(random) : ordinary<T>(random, operation);
  if (operation == GSNCCL_MUL && values == Values::kOrdinary)
    parts = {parts[0] * T(0.6), parts[1] * T(0.8)};
  std::memcpy(element.data(), parts.data(), sizeof parts);
}

void put_half(std::span<std::byte> element, Random random, int type, int operation, Values values) {
  const uint16_t infinity = to_half(type, INFINITY);
  const std::array<int, 8> specials{infinity, infinity + 1, infinity - 1, 1, 3};
  const uint16_t half = values == Values::kSpecial
                            ? specials[random.below(specials.size())] | random.below(2) << 15
                            : to_half(type, ordinary<float>(random, operation));
  std::memcpy(element.data(), &half, sizeof half);
}

void put_bytes(std::span<std::byte> element, Random random, Values values) {
  constexpr std::array<uint32_t, 3> kUniform{0xF5F5F5F5U, 0, 0xFFFFFFFFU};
  size_t kind = kUniform.size();
  if (values >= Values::kAllF5)
    kind = static_cast<size_t>(values) - static_cast<size_t>(Values::kAllF5);
  for (size_t at = 0; at < element.size(); at += sizeof(uint32_t)) {
    if (values == Values::kMixedBytes) kind = random.below(kUniform.size() + 1);
    const auto word =
        kind < kUniform.size() ? kUniform[kind] : static_cast<uint32_t>(random.next());
    // A copy of constant size is several times faster, which counts at gigabytes.
    if (at + sizeof word <= element.size()) {
      std::memcpy(&element[at], &word, sizeof word);
    } else {
      std::memcpy(&element[at], &word, element.size() - at);
    }
  }
}

}  // namespace

void generate(std::span<std::byte> element, int type, int operation, Values values, uint64_t key) {
  const Random random(key);
  if (type == GSNCCL_BYTES || values >= Values::kAllF5) {
    put_bytes(element, random, values);
  } else if (type == GSNCCL_F32) {
    put_number<float>(element, random, operation, values);
  } else if (type == GSNCCL_F64) {
    put_number<double>(element, random, operation, values);
  } else if (type == GSNCCL_COMPLEX_F32) {
    put_complex<float>(element, random, operation, values);
  } else if (type == GSNCCL_COMPLEX_F64) {
    put_complex<double>(element, random, operation, values);
  } else if (type == GSNCCL_F16 || type == GSNCCL_BF16) {
    put_half(element, random, type, operation, values);
  } else if (type == GSNCCL_U8) {
    put_number<uint8_t>(element, random, operation, values);
  } else if (type == GSNCCL_I32 || type == GSNCCL_U32) {
    put_number<int32_t>(element, random, operation, values);
  } else {
    put_number<int64_t>(element, random, operation, values);
  }
}

}  // namespace test
