// One rank's share of a dot product, in host memory.
#pragma once

#include <span>

#include "backend/factors.hpp"
#include "plan/entries.hpp"
#include "wire/exact.hpp"

namespace gsnccl {

using ExactWords = std::array<int64_t, kExactWords>;

ExactWords exact_words_of(double value);

double add_products(const Factors& factors, const EntryMask& counted, const int8_t* signs);
ExactWords add_products_exactly(const Factors& factors, const EntryMask& counted,
                                const int8_t* signs);

}  // namespace gsnccl
