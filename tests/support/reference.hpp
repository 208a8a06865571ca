// What an exchange must compute, written from the words of gsnccl.h alone: serial, one value at a
// time, and with no code of the library's.
#pragma once

#include <cstdint>
#include <vector>

#include "pattern.hpp"

namespace test {

constexpr int operation_of(int op) { return op & 0xFF; }
constexpr int direction_of(int op) { return op & ~0xFF; }

struct Source {
  int rank;
  int index;
  bool read_at_wait;
};

struct Fold {
  std::vector<Source> sources;  // in fold order
  Indices destinations;         // on this rank
};

struct Reference {
  std::vector<Fold> folds;
  std::vector<uint8_t> writable;  // per entry: the caller may change it between send and wait
};

Reference reference(const Pattern& pattern, int rank, int op);

// Whether no entry on any rank would have two sources.
bool allows_copy(const Pattern& pattern, int direction);

// Whether the result is one source's bytes, and no result at all without a source.
bool replaces(int op);

// Whether the pair has a meaning.
bool takes(int type, int operation);

// A value is the low bytes of a word.
using Word = __uint128_t;

// `values[i]` is that of `sources[i]`.
Word fold(int type, int operation, const std::vector<Source>& sources,
          const std::vector<Word>& values);

// Of an element of any type but GSNCCL_BYTES, and of one of its real numbers.
int size_of(int type);
int part_size_of(int type);

bool is_floating(int type);

// Of a complex value: both parts are.
bool is_nan(int type, Word value);

// Whether the two differ in the payloads of NaNs at most.
bool are_alike(int type, Word a, Word b);

// The nearest GSNCCL_F16 or GSNCCL_BF16.
uint16_t to_half(int type, float value);

}  // namespace test
