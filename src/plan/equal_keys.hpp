// Groups the items 0 to count - 1 by a 64-bit key, in linear time. There are fewer than 2^31.
//
// Items are dealt into buckets by a hash of the key, and each bucket is grouped within the cache.
// So the time per item hardly depends on the keys' order, pattern or number.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <span>

#include "core/large_vector.hpp"

namespace gsnccl {

// The index of a group's last item serves as the group's name.
class EqualKeys {
 public:
  template <class Key>
  EqualKeys(size_t count, const Key& key) : links_(large_vector<uint32_t>(count)) {
    // The cache must hold one line of every bucket here, and then one whole bucket in `link`.
    const size_t buckets = static_cast<size_t>(std::sqrt(count)) / 4 + 1;
    std::vector<uint32_t> starts(buckets + 1);
    for (size_t i = 0; i < count; ++i) ++starts[scale(mix(key(i)), buckets)];
    std::inclusive_scan(starts.begin(), starts.end(), starts.begin());
    std::vector<Item> items = large_vector<Item>(count);
    for (uint32_t i = 0; i < count; ++i) {
      const uint64_t hash = mix(key(i));
      const uint32_t at = --starts[scale(hash, buckets)];
      items[at] = {hash, i};
      __builtin_prefetch(&items[at - std::min(at, kItemsPerLine)]);
    }
    link(items, starts);
  }

  uint32_t count() const { return static_cast<uint32_t>(links_.size()); }
  uint32_t last(uint32_t item) const { return links_[item] < kLast ? links_[item] : item; }
  // The size of the group that ends with this item, or 0 if none does.
  uint32_t copies(uint32_t item) const {
    const uint32_t link = links_[item];
    return link < kLast ? 0 : link - kLast + 1;
  }
  size_t groups() const { return groups_; }

  // Before `list_members`, call one of these for each group of several items: `place` lists it from
  // position `at` on, and `leave_out` skips it. Either overwrites the count that `copies` reads.
  void place(uint32_t last, uint32_t at) { links_[last] = kLast | (at + 1); }
  void leave_out(uint32_t last) { links_[last] = kLast; }

  // For each group placed at `at`, sets member(at + k) to value(the group's k-th item).
  template <class Member, class Value>
  void list_members(const Member& member, const Value& value) && {
    // Each batch takes three passes, so that the cache misses of the second one overlap.
    std::array<std::pair<uint32_t, uint32_t>, kBatch> batch;
    for (uint32_t start = 0; start < count(); start += kBatch) {
      size_t size = 0;
      for (uint32_t i = start; i < std::min(start + kBatch, count()); ++i) {
        batch[size] = {i, last(i)};
        size += links_[i] != kLast ? 1 : 0;
      }
      for (auto& [item, at] : std::span(batch).first(size)) {
        uint32_t& next = links_[at];
        at = next & ~kLast;
        next += at != 0 ? 1 : 0;
      }
      for (const auto& [item, at] : std::span(batch).first(size)) {
        if (at != 0) member(at - 1) = value(item);
      }
    }
    links_ = std::vector<uint32_t>();
  }

 private:
  static constexpr uint32_t kItemsPerLine = 6;
  static constexpr uint32_t kBatch = 1024;
  static constexpr uint32_t kLast = 1U << 31;

  struct [[gnu::packed]] Item {
    uint64_t hash;  // `mix` is one to one, so equal hashes mean equal keys
    uint32_t index;
  };

  // Fills `links_`. Each bucket starts at one of `starts`, and has its items by falling index.
  void link(std::span<const Item> items, std::span<const uint32_t> starts);

  // Per item, the index of its group's last item. A last item instead has kLast plus the number of
  // other members or, once placed, plus 1 + the position for the next. Plain kLast lists nothing.
  std::vector<uint32_t> links_;
  size_t groups_ = 0;
};

}  // namespace gsnccl
