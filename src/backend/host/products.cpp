#include "backend/host/products.hpp"

#include <algorithm>
#include <bit>

namespace gsnccl {
namespace {

// Few enough entries that interleaved ones stay in cache from lane to lane.
constexpr size_t kBatchWords = 64;

// Calls visit(first, end, product) for each lane of each batch of the mask's words, where
// product(entry) gives a term.
template <class Visit>
void for_each_batch(const Factors& factors, const EntryMask& counted, const int8_t* signs,
                    const Visit& visit) {
  for (size_t first = 0; first < counted.size(); first += kBatchWords) {
    const auto on_lane = [&](const auto x, const auto y) {
      visit(first, std::min(first + kBatchWords, counted.size()),
            [=](uint32_t entry) { return product_of(x.load(entry), y.load(entry)); });
    };
    for (uint32_t lane = 0; lane < factors.lanes; ++lane) {
      if (factors.are_plain()) {
        with_factors<LaneKinds::kNumbers>(factors, lane, signs, on_lane);
      } else {
        with_factors<LaneKinds::kAny>(factors, lane, signs, on_lane);
      }
    }
  }
}

template <class Visit>
void for_each_entry(const EntryMask& mask, size_t word, const Visit& visit) {
  for (uint32_t bits = mask[word]; bits != 0; bits &= bits - 1) {
    visit(static_cast<uint32_t>(word * kMaskBits + std::countr_zero(bits)));
  }
}

}  // namespace

ExactWords exact_words_of(double value) {
  ExactWords words{};
  deposit(value, [&](uint32_t w, int64_t part) { words[w] += part; });
  return words;
}

// Short sums are more accurate than one long one, and the processor overlaps them.
double add_products(const Factors& factors, const EntryMask& counted, const int8_t* signs) {
  double total = 0;
  for_each_batch(factors, counted, signs, [&](size_t first, size_t end, const auto product) {
    double of_batch = 0;
    for (size_t word = first; word < end; ++word) {
      double of_word = 0;
      for_each_entry(counted, word, [&](uint32_t entry) { of_word += product(entry); });
      of_batch += of_word;
    }
    total += of_batch;
  });
  return total;
}

ExactWords add_products_exactly(const Factors& factors, const EntryMask& counted,
                                const int8_t* signs) {
  ExactWords words{};
  const auto spill = [&](double term) {
    deposit(term, [&](uint32_t w, int64_t part) { words[w] += part; });
  };
  for_each_batch(factors, counted, signs, [&](size_t first, size_t end, const auto product) {
    RunningSum sum;
    for (size_t word = first; word < end; ++word) {
      for_each_entry(counted, word, [&](uint32_t entry) { sum.add(product(entry), spill); });
    }
    std::ranges::for_each(sum.parts(), spill);
    for (uint32_t w = kDigits; w-- > 0;) words[w] = carried(words.data(), w);
  });
  return words;
}

}  // namespace gsnccl
