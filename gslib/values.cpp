#include "values.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace gsnccl::gslib {
namespace {

using Group = Groups::Group;

// One value of each entry.
template <class T>
struct Lane {
  T* first;
  size_t stride;
  T& operator[](uint32_t entry) const { return first[entry * stride]; }
};

template <class T, class Visit>
void for_lanes_of(const Call& call, const Visit& visit) {
  for (void* array : call.arrays) {
    for (unsigned k = 0; k < call.width; ++k)
      visit(Lane<T>{static_cast<T*>(array) + k, call.width});
  }
}

template <class Visit>
void for_floating_lanes(const Call& call, const Visit& visit) {
  call.domain == kDouble ? for_lanes_of<double>(call, visit) : for_lanes_of<float>(call, visit);
}

// Integers are signed only where that matters, so that sums and products wrap.
template <class Visit>
void for_lanes(const Call& call, const Visit& visit) {
  if (call.domain <= kFloat) return for_floating_lanes(call, visit);
  call.domain == kInt ? for_lanes_of<uint32_t>(call, visit) : for_lanes_of<uint64_t>(call, visit);
}

template <class T>
auto with_sign(T value) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<std::make_signed_t<T>>(value);
  } else {
    return value;
  }
}

std::span<const uint32_t> contributors(const Call& call, Group group) {
  return call.transposed ? group.entries : group.entries.first(group.unflagged);
}

std::span<const uint32_t> receivers(const Call& call, Group group) {
  return call.transposed ? group.entries.first(group.unflagged) : group.entries;
}

// By integer arithmetic, which vectorises and cannot trap on whatever lies between the entries.
template <class Word, class Float>
[[gnu::always_inline]] inline bool scan(const Call& call, std::span<const Run> runs) {
  constexpr Word kMagnitude = std::numeric_limits<Word>::max() >> 1;
  constexpr auto kInfinity = std::bit_cast<Word>(std::numeric_limits<Float>::infinity());
  Word signs = 0;
  for (const void* array : call.arrays) {
    for (const Run run : runs) {
#pragma GCC unroll 4
      for (size_t i = size_t{run.first} * call.width; i < size_t{run.end} * call.width; ++i) {
        signs |=
            kInfinity - (std::bit_cast<Word>(static_cast<const Float*>(array)[i]) & kMagnitude);
      }
    }
  }
  return signs > kMagnitude;
}

// gslib takes the low 32 bits.
template <class T>
Prefix prefix_of(T value) {
  uint32_t bits = 0;
  if constexpr (std::is_integral_v<T>) {
    bits = static_cast<uint32_t>(value);
  } else if (std::abs(value) < 0x1p63) {
    bits = static_cast<uint32_t>(static_cast<int64_t>(value));
  }
  if (bits == 0) return {};
  const uint32_t digits = bits << std::countl_zero(bits);
  return {digits, ~digits, static_cast<uint32_t>(std::bit_width(bits))};
}

// The least and the greatest of some strings of digits part where any two of them first do.
uint32_t value_of(Prefix prefix) {
  if (prefix.length == Prefix().length) return 0;
  const uint32_t alike = std::countl_zero(prefix.digits ^ ~prefix.complement);
  return prefix.digits >> (32 - std::min(prefix.length, alike));
}

Prefix least(Prefix a, Prefix b) {
  return {std::min(a.digits, b.digits), std::min(a.complement, b.complement),
          std::min(a.length, b.length)};
}

}  // namespace

void cover(std::vector<Run>& runs, uint32_t entry) {
  constexpr uint32_t kLongestGap = 32;  // quicker to scan than to skip
  if (runs.empty() || entry - runs.back().end > kLongestGap) runs.push_back({entry, entry});
  runs.back().end = entry + 1;
}

#if defined(__x86_64__) && !defined(__clang__)
[[gnu::target_clones("avx2", "default")]]
#endif
bool has_nan(const Call& call, std::span<const Run> runs) {
  return call.domain == kDouble ? scan<uint64_t, double>(call, runs)
                                : scan<uint32_t, float>(call, runs);
}

std::vector<Patch> hide_nans(const Call& call, const Groups& groups) {
  std::vector<Patch> patches;
  for_floating_lanes(call, [&]<class T>(Lane<T> lane) {
    const T neutral = call.operation == kMin ? INFINITY : -INFINITY;
    const auto store_later = [&](uint32_t entry, T value) {
      std::memcpy(&patches.emplace_back(Patch{&lane[entry]}).bytes, &value, sizeof value);
    };
    groups.for_each([&](Group group) {
      const auto sources = contributors(call, group);
      const auto targets = receivers(call, group);
      const T first = lane[group.entries[0]];
      const bool hides_all = !sources.empty() && std::isnan(first);
      for (size_t k = 0; k < sources.size(); ++k) {
        T& value = lane[sources[k]];
        if (!hides_all && !std::isnan(value)) continue;
        if (k >= targets.size()) store_later(sources[k], value);
        value = neutral;
      }
      for (size_t k = 0; hides_all && k < targets.size(); ++k) store_later(targets[k], first);
    });
  });
  return patches;
}

void restore(const Call& call, std::span<const Patch> patches) {
  const size_t size = call.domain == kDouble ? sizeof(double) : sizeof(float);
  for (const Patch& patch : patches) std::memcpy(patch.place, &patch.bytes, size);
}

void bound_ghosts(const Call& call, const Groups& groups) {
  if (groups.ghosts().empty()) return;
  for_floating_lanes(call, [&]<class T>(Lane<T> lane) {
    const T sign = call.operation == kMin ? 1 : -1;
    const T infinite = sign * std::numeric_limits<T>::infinity();
    for (const uint32_t ghost : groups.ghosts()) {
      if (lane[ghost] == infinite || std::isnan(lane[ghost]))
        lane[ghost] = sign * std::numeric_limits<T>::max();
    }
  });
}

void fold_ghosts(const Call& call, const Groups& groups) {
  if (groups.repeated_ghosts().empty()) return;
  for_lanes(call, [&]<class T>(Lane<T> lane) {
    const auto fold = [&](const auto& combine) {
      for (const auto [first, later] : groups.repeated_ghosts())
        lane[first] = combine(lane[first], lane[later]);
    };
    switch (call.operation) {
      case kAdd:
        return fold([](T a, T b) { return a + b; });
      case kMul:
        return fold([](T a, T b) { return a * b; });
      case kMin:
        return fold([](T a, T b) { return with_sign(b) < with_sign(a) ? b : a; });
      case kMax:
        return fold([](T a, T b) { return with_sign(b) > with_sign(a) ? b : a; });
      default:
        return fold(
            [](T a, T b) { return static_cast<T>(value_of(least(prefix_of(a), prefix_of(b)))); });
    }
  });
}

std::vector<Prefix> read_prefixes(const Call& call, const Groups& groups, size_t count) {
  const size_t lanes = call.arrays.size() * call.width;
  std::vector<Prefix> prefixes(count * lanes);
  size_t at = 0;
  for_lanes(call, [&](auto lane) {
    groups.for_each([&](Group group) {
      for (const uint32_t entry : contributors(call, group))
        prefixes[entry * lanes + at] = prefix_of(lane[entry]);
    });
    ++at;
  });
  return prefixes;
}

void write_prefixes(const Call& call, const Groups& groups, std::span<const Prefix> prefixes) {
  const size_t lanes = call.arrays.size() * call.width;
  size_t at = 0;
  for_lanes(call, [&]<class T>(Lane<T> lane) {
    groups.for_each([&](Group group) {
      for (const uint32_t entry : receivers(call, group))
        lane[entry] = static_cast<T>(value_of(prefixes[entry * lanes + at]));
    });
    ++at;
  });
}

}  // namespace gsnccl::gslib
