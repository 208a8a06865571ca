#pragma once

#include <algorithm>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/integers.hpp"

namespace gsnccl {

// Stores equal blocks once. Each starts at a multiple of kAlignment values.
template <class T, size_t kAlignment>
class BlockStore {
 public:
  void reserve(size_t values) { values_.reserve(values); }

  // Where the block starts.
  size_t add(std::span<const T> block) {
    const std::string_view bytes(reinterpret_cast<const char*>(block.data()), block.size_bytes());
    const size_t next = values_.size();
    const size_t known =
        by_hash_.try_emplace(std::hash<std::string_view>{}(bytes), next).first->second;
    if (next - known >= block.size() &&
        std::ranges::equal(block, std::span(values_).subspan(known, block.size()))) {
      return known;
    }
    values_.insert(values_.end(), block.begin(), block.end());
    values_.resize(round_up(values_.size(), kAlignment));
    return next;
  }

  std::vector<T> take() && { return std::move(values_); }

 private:
  std::vector<T> values_;
  std::unordered_map<size_t, size_t> by_hash_;
};

}  // namespace gsnccl
