#include "reference.hpp"

#include <gsnccl.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <type_traits>
#include <unordered_map>

namespace test {
namespace {

// ---- Which values meet ----

bool takes_part(const Pattern& pattern, int64_t id) { return id != 0 || pattern.zero_is_id; }
bool contributes(int64_t id, int direction) { return id >= 0 || direction != 0; }
bool receives(int64_t id, int direction) { return id >= 0 || direction != GSNCCL_TRANSPOSE; }

const std::vector<Listing>& outgoing(const Part& part, int direction) {
  return direction == GSNCCL_TRANSPOSE ? part.recv : part.send;
}
const std::vector<Listing>& incoming(const Part& part, int direction) {
  return direction == GSNCCL_TRANSPOSE ? part.send : part.recv;
}

Indices joined(const std::vector<Listing>& listings, int peer) {
  Indices indices;
  for (const Listing& listing : listings) {
    if (listing.peer == peer)
      indices.insert(indices.end(), listing.index.begin(), listing.index.end());
  }
  return indices;
}

Reference list_reference(const Pattern& pattern, int rank, int op) {
  const int direction = direction_of(op);
  const bool copies = replaces(op);
  const Part& own = pattern.parts[rank];
  std::vector<std::vector<Source>> arriving(own.count);
  std::vector<uint8_t> leaves(own.count);
  for (int peer = 0; peer < pattern.ranks(); ++peer) {
    const Indices from = joined(outgoing(pattern.parts[peer], direction), rank);
    const Indices into = joined(incoming(own, direction), peer);
    for (size_t k = 0; k < into.size(); ++k)
      arriving[into[k]].push_back({peer, from[k], peer == rank});
    if (peer == rank) continue;
    for (const int entry : joined(outgoing(own, direction), peer)) leaves[entry] = 1;
  }

  Reference result{{}, std::vector<uint8_t>(own.count, 1)};
  for (int entry = 0; entry < own.count; ++entry) {
    std::vector<Source>& sources = arriving[entry];
    if (sources.empty()) continue;
    if (!copies) {
      sources.insert(std::ranges::lower_bound(sources, rank, {}, &Source::rank),
                     {rank, entry, true});
      if (leaves[entry] != 0) result.writable[entry] = 0;
    }
    result.folds.push_back({std::move(sources), {entry}});
  }
  return result;
}

struct Group {
  Fold fold;
  bool shared = false;
  bool leaves = false;  // another rank receives the result
};

std::vector<Group> groups_of(const Pattern& pattern, int rank, int direction) {
  std::unordered_map<int64_t, size_t> place;
  for (const int64_t id : pattern.parts[rank].ids) {
    if (takes_part(pattern, id)) place.try_emplace(std::abs(id), place.size());
  }
  std::vector<Group> groups(place.size());
  for (int holder = 0; holder < pattern.ranks(); ++holder) {
    for (int entry = 0; entry < pattern.parts[holder].count; ++entry) {
      const int64_t id = pattern.parts[holder].ids[entry];
      const auto found = place.find(std::abs(id));
      if (found == place.end()) continue;
      Group& group = groups[found->second];
      if (contributes(id, direction)) group.fold.sources.push_back({holder, entry, false});
      if (holder != rank) {
        group.shared = true;
        group.leaves = group.leaves || receives(id, direction);
      } else if (receives(id, direction)) {
        group.fold.destinations.push_back(entry);
      }
    }
  }
  return groups;
}

Reference id_reference(const Pattern& pattern, int rank, int op) {
  const int direction = direction_of(op);
  const Part& own = pattern.parts[rank];
  Reference result{{}, std::vector<uint8_t>(own.count, 1)};
  for (Group& group : groups_of(pattern, rank, direction)) {
    for (Source& source : group.fold.sources) {
      source.read_at_wait = !group.shared;
      // The header does not say when a shared entry that stays on its rank is read.
      if (group.shared && source.rank == rank &&
          (!group.leaves || receives(own.ids[source.index], direction))) {
        result.writable[source.index] = 0;
      }
    }
    const bool changes = !group.fold.sources.empty() || !replaces(op);
    if (changes && !group.fold.destinations.empty()) result.folds.push_back(std::move(group.fold));
  }
  return result;
}

bool lists_allow_copy(const Pattern& pattern, int direction) {
  for (const Part& part : pattern.parts) {
    std::vector<int> arrivals(part.count);
    for (const Listing& listing : incoming(part, direction)) {
      for (const int entry : listing.index) ++arrivals[entry];
    }
    if (std::ranges::any_of(arrivals, [](int count) { return count > 1; })) return false;
  }
  return true;
}

bool ids_allow_copy(const Pattern& pattern, int direction) {
  struct Roles {
    int sources = 0;
    bool received = false;
  };
  std::unordered_map<int64_t, Roles> groups;
  for (const Part& part : pattern.parts) {
    for (const int64_t id : part.ids) {
      if (!takes_part(pattern, id)) continue;
      Roles& roles = groups[std::abs(id)];
      if (contributes(id, direction)) ++roles.sources;
      roles.received = roles.received || receives(id, direction);
      if (roles.received && roles.sources > 1) return false;
    }
  }
  return true;
}

// ---- How they are folded ----

template <class T>
T from_word(Word word) {
  T value;
  std::memcpy(static_cast<void*>(&value), &word, sizeof value);
  return value;
}

template <class T>
Word to_word(T value) {
  Word word = 0;
  std::memcpy(&word, &value, sizeof value);
  return word;
}

// The two 16-bit floats, from their definition.
struct Half {
  explicit Half(int type) : places(type == GSNCCL_F16 ? 10 : 7) {}

  [[nodiscard]] int infinity() const { return 0x7fff >> places << places; }
  // Bits without a sign. Those of infinity give the number that would follow the largest.
  [[nodiscard]] double size_of(int bits) const {
    const int exponent = bits >> places;
    const int digits = bits - (exponent << places) + (exponent > 0 ? 1 << places : 0);
    return std::ldexp(digits, std::max(exponent, 1) - (0x3fff >> places) - places);
  }
  [[nodiscard]] float value_of(Word word) const {
    const auto bits = static_cast<int>(word & 0x7fff);
    const double size = bits < infinity() ? size_of(bits) : bits == infinity() ? INFINITY : NAN;
    return static_cast<float>((word & 0x8000) != 0 ? -size : size);
  }

  int places;
};

template <class T>
constexpr bool kIsComplex = requires(T value) { value.imag(); };

template <class T>
std::complex<T> product(std::complex<T> a, std::complex<T> b) {
  const Word one = to_word(std::complex<T>(1));
  if (to_word(a) == one || to_word(b) == one) return to_word(a) == one ? b : a;
  const volatile T ac = a.real() * b.real();
  const volatile T bd = a.imag() * b.imag();
  const volatile T ad = a.real() * b.imag();
  const volatile T bc = a.imag() * b.real();
  return {ac - bd, ad + bc};
}

template <class T>
T combine(int operation, T a, T b) {
  if constexpr (kIsComplex<T>) {
    return operation == GSNCCL_MUL ? product(a, b) : a + b;
  } else {
    if constexpr (std::is_integral_v<T>) {
      if (operation == GSNCCL_AND) return a & b;
      if (operation == GSNCCL_OR) return a | b;
      if (operation == GSNCCL_XOR) return a ^ b;
    }
    // Unsigned arithmetic wraps.
    using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
    if (operation == GSNCCL_ADD || operation == GSNCCL_AVERAGE)
      return static_cast<T>(static_cast<Wrapping>(a) + static_cast<Wrapping>(b));
    if (operation == GSNCCL_MUL)
      return static_cast<T>(static_cast<Wrapping>(a) * static_cast<Wrapping>(b));
    if (std::isnan(a)) return a;
    if (std::isnan(b)) return b;
    const bool a_is_lower = a < b || (a == b && std::signbit(a));
    return a_is_lower == (operation == GSNCCL_MIN) ? a : b;
  }
}

template <class T>
T identity(int operation) {
  using Limits = std::numeric_limits<T>;
  if (operation == GSNCCL_MIN) return Limits::has_infinity ? Limits::infinity() : Limits::max();
  if (operation == GSNCCL_MAX) return Limits::has_infinity ? -Limits::infinity() : Limits::min();
  if (operation == GSNCCL_AND) return from_word<T>(~Word{0});
  return static_cast<T>(operation == GSNCCL_MUL ? 1 : 0);
}

template <class T>
T fold_in_runs(int operation, std::vector<T> values) {
  constexpr size_t kRun = 64;
  while (values.size() > 1) {
    for (size_t i = 0; i < values.size(); ++i) {
      T& run = values[i / kRun];
      run = i % kRun == 0 ? values[i] : combine(operation, run, values[i]);
    }
    values.resize((values.size() + kRun - 1) / kRun);
  }
  return values.empty() ? identity<T>(operation) : values[0];
}

template <class T>
Word fold_by_rank(int operation, const std::vector<Source>& sources,
                  const std::vector<Word>& values) {
  std::vector<T> partials;
  std::vector<T> of_rank;
  for (size_t i = 0; i < sources.size(); ++i) {
    of_rank.push_back(from_word<T>(values[i]));
    if (i + 1 == sources.size() || sources[i + 1].rank != sources[i].rank) {
      partials.push_back(fold_in_runs(operation, std::exchange(of_rank, {})));
    }
  }
  T result = fold_in_runs(operation, std::move(partials));
  if (operation == GSNCCL_AVERAGE && !sources.empty()) result /= static_cast<int>(sources.size());
  return to_word(result);
}

bool is_complex(int type) { return type == GSNCCL_COMPLEX_F32 || type == GSNCCL_COMPLEX_F64; }

// A real value is both of its parts.
std::array<Word, 2> parts_of(int type, Word value) {
  if (!is_complex(type)) return {value, value};
  const int bits = 8 * part_size_of(type);
  return {value & ((Word{1} << bits) - 1), value >> bits};
}

bool is_nan_part(int type, Word part) {
  if (!is_floating(type)) return false;
  if (part_size_of(type) == 2) return std::isnan(Half(type).value_of(part));
  return part_size_of(type) == 4 ? std::isnan(from_word<float>(part))
                                 : std::isnan(from_word<double>(part));
}

}  // namespace

Reference reference(const Pattern& pattern, int rank, int op) {
  return pattern.from_ids ? id_reference(pattern, rank, op) : list_reference(pattern, rank, op);
}

bool allows_copy(const Pattern& pattern, int direction) {
  return pattern.from_ids ? ids_allow_copy(pattern, direction)
                          : lists_allow_copy(pattern, direction);
}

bool replaces(int op) {
  return operation_of(op) == GSNCCL_COPY || operation_of(op) == GSNCCL_FIRST;
}

bool takes(int type, int operation) {
  if (replaces(operation)) return true;
  if (operation == GSNCCL_AVERAGE) return is_floating(type);
  if (operation == GSNCCL_ADD || operation == GSNCCL_MUL) return type != GSNCCL_BYTES;
  if (operation == GSNCCL_MIN || operation == GSNCCL_MAX)
    return type != GSNCCL_BYTES && !is_complex(type);
  return !is_floating(type);
}

Word fold(int type, int operation, const std::vector<Source>& sources,
          const std::vector<Word>& values) {
  const auto as = [&]<class T>(T) { return fold_by_rank<T>(operation, sources, values); };
  if (type == GSNCCL_F32) return as(float{});
  if (type == GSNCCL_F64) return as(double{});
  if (type == GSNCCL_I32) return as(int32_t{});
  if (type == GSNCCL_I64) return as(int64_t{});
  if (type == GSNCCL_U8) return as(uint8_t{});
  if (type == GSNCCL_U32) return as(uint32_t{});
  if (type == GSNCCL_U64) return as(uint64_t{});
  if (type == GSNCCL_COMPLEX_F32) return as(std::complex<float>{});
  if (type == GSNCCL_COMPLEX_F64) return as(std::complex<double>{});
  if (type == GSNCCL_BYTES) {
    std::vector<Word> upper = values;
    for (Word& value : upper) value >>= 64U;
    return as(uint64_t{}) | fold_by_rank<uint64_t>(operation, sources, upper) << 64U;
  }
  std::vector<Word> widened = values;
  for (Word& value : widened) value = to_word(Half(type).value_of(value));
  return to_half(type, from_word<float>(fold_by_rank<float>(operation, sources, widened)));
}

int size_of(int type) { return part_size_of(type) * (is_complex(type) ? 2 : 1); }

int part_size_of(int type) {
  if (type == GSNCCL_U8) return 1;
  if (type == GSNCCL_F16 || type == GSNCCL_BF16) return 2;
  return type == GSNCCL_F64 || type == GSNCCL_I64 || type == GSNCCL_U64 ||
                 type == GSNCCL_COMPLEX_F64
             ? 8
             : 4;
}

bool is_floating(int type) {
  return type == GSNCCL_F32 || type == GSNCCL_F64 || type == GSNCCL_F16 || type == GSNCCL_BF16 ||
         is_complex(type);
}

bool is_nan(int type, Word value) {
  return is_floating(type) && std::ranges::all_of(parts_of(type, value), [&](Word part) {
           return is_nan_part(type, part);
         });
}

bool are_alike(int type, Word a, Word b) {
  return std::ranges::equal(parts_of(type, a), parts_of(type, b), [&](Word x, Word y) {
    return x == y || (is_nan_part(type, x) && is_nan_part(type, y));
  });
}

uint16_t to_half(int type, float value) {
  const Half half(type);
  if (std::isnan(value)) return 0x7fff;
  const double size = std::abs(value);
  int bits = 0;  // the largest that is not above
  for (int step = 0x4000; step > 0; step /= 2) {
    if (bits + step <= half.infinity() && half.size_of(bits + step) <= size) bits += step;
  }
  const double middle = (half.size_of(bits) + half.size_of(bits + 1)) / 2;
  if (bits < half.infinity() && (size > middle || (size == middle && bits % 2 == 1))) ++bits;
  return bits | (std::signbit(value) ? 0x8000 : 0);
}

}  // namespace test
