#pragma once

#include <bit>
#include <cstdint>
#include <vector>

namespace gsnccl {

// A set of a plan's entries: a bit mask with running counts, which takes two bits per entry of the
// plan. That is small enough for look-ups to hit the cache most of the time.
class EntrySet {
 public:
  // `members` is a range of entries below `count`.
  EntrySet(int64_t count, auto&& members) : words_(count / kWordBits + 1) {
    for (const uint32_t entry : members) words_[entry / kWordBits].bits |= bit_of(entry);
    for (Word& word : words_) {
      word.before = size_;
      size_ += std::popcount(word.bits);
    }
  }

  uint32_t size() const { return size_; }
  bool contains(uint32_t entry) const {
    return (words_[entry / kWordBits].bits & bit_of(entry)) != 0;
  }
  // How many members are lower.
  uint32_t position(uint32_t entry) const {
    const Word& word = words_[entry / kWordBits];
    return word.before + std::popcount(word.bits & (bit_of(entry) - 1));
  }

 private:
  static constexpr uint32_t kWordBits = 32;
  struct Word {
    uint32_t bits, before;
  };

  static uint32_t bit_of(uint32_t entry) { return 1U << entry % kWordBits; }

  std::vector<Word> words_;
  uint32_t size_ = 0;
};

}  // namespace gsnccl
