// Runs one lane of one slice on a warp: packing, unpacking and long folds alike.
#pragma once

#include <cuda/std/array>

#include "backend/gpu/signals.cuh"

namespace gsnccl {

constexpr uint32_t kThreadRows = kSliceRows / kWarpThreads;

// Starts to bring a slice and its columns into the cache, without waiting for either.
__device__ __forceinline__ void prefetch_slice(const Launch& launch, uint32_t index) {
  const uint32_t thread = threadIdx.x % kWarpThreads;
  prefetch(thread == 0 ? static_cast<const void*>(&launch.flow.slices[index])
                       : &launch.flow.columns[index * kNearColumns + thread % kNearColumns]);
}

template <class Word>
struct Slot {
  Word* word;
  uint8_t* mark;
  int writer;
};

// The slot of a row in a column. Rare paths find it afresh with this, so that the
// usual path keeps no registers for them.
template <class Word>
__device__ __forceinline__ Slot<Word> slot_of(const Launch& launch, uint32_t column_index,
                                              uint32_t row, uint32_t record_offset,
                                              uint32_t round) {
  asm volatile("" : "+r"(column_index), "+r"(record_offset), "+r"(round));
  const Column& column = launch.flow.columns[column_index];
  const Port& port = launch.workspace.ports[column.region];
  const uint32_t slot = column.index(launch.flow.indices, row);
  const uint64_t at = slot_offset<Word>(slot, launch.record, record_offset);
  return {reinterpret_cast<Word*>(port.buffer(round) + at), port.mark(round, at), port.rank};
}

// Waits for a value or a mark, and empties the slot. False if it had to give up.
template <class Word>
__device__ __forceinline__ bool take_slowly(const Slot<Word>& slot, const Launch& launch,
                                            Word& value) {
  for (const uint32_t start = ticks_in(nanoseconds());
       !must_give_up(launch.workspace, slot.writer, start);) {
    value = load_system(slot.word);
    if (value != kEmptyWord<Word>) {
      store_system(slot.word, kEmptyWord<Word>);
      return true;
    }
    if (load_system(slot.mark) != kEmptyByte) {
      store_system(slot.mark, kEmptyByte);
      return true;
    }
  }
  return false;
}

// Whether a slice is one row that has a thread for each column.
__device__ __forceinline__ bool is_wide(const Slice& slice) {
  return slice.rows == 1 && slice.sources + slice.targets >= kWideColumns;
}

// One thread runs up to four rows side by side, which keeps as many loads in flight.
template <class Access, RowKinds kRows = RowKinds::kAny>
class RowThread {
 public:
  using Word = typename Access::Word;

  __device__ RowThread(const Launch& launch, const Slice& slice, uint32_t slice_index,
                       const Access& access, uint32_t round, uint32_t first_row)
      : launch_(launch),
        slice_(slice),
        slice_index_(slice_index),
        access_(access),
        round_(round),
        wide_(kRows != RowKinds::kMoves && is_wide(slice)),
        first_row_(wide_ ? 0 : first_row) {}

  // If the exchange has failed, or fails while we wait, nothing that arrived is used.
  __device__ __forceinline__ void run(bool failed) const {
    if (failed) {
      spoil();
    } else if (wide_ && slice_.sources > 0) {
      fold_across();
    } else if (!move()) {
      fold();
    }
  }

 private:
  template <class, RowKinds>
  friend class RowThread;

  using Values = cuda::std::array<Word, kThreadRows>;
  using Indices = cuda::std::array<uint32_t, kThreadRows>;

  static __device__ __forceinline__ uint32_t thread() { return threadIdx.x % kWarpThreads; }

  // Most rows only move one value to one place. Without loops their tables load side by side, and
  // a small exchange takes as long as one warp needs to step through its instructions.
  // False if these rows do more.
  __device__ __forceinline__ bool move() const {
    constexpr bool kChecks = kRows != RowKinds::kMoves;
    const bool copies_one_of_two = kChecks && launch_.op == GSNCCL_COPY && slice_.sources == 2;
    if (kChecks && (slice_.targets != 1 || (slice_.sources != 1 && !copies_one_of_two)))
      return false;
    const Column source = column_at(slice_.copied);
    const Column target = column_at(slice_.sources);
    if (copies_one_of_two && column_at(1 - slice_.copied).region != kFieldRegion) return false;
    const Indices from = indices_of(source);
    const Indices to = indices_of(target);
    Values values{};
    if (read(slice_.copied, source.region, from, values)) {
      finish(values);
      write(slice_.sources, target.region, to, values);
    } else {
      spoil();
    }
    return true;
  }

  // The result starts as this source, and the later ones are folded in unless it is a copy.
  __device__ __forceinline__ uint32_t first_used() const {
    return launch_.op == GSNCCL_COPY ? slice_.copied : slice_.guards;
  }
  __device__ __forceinline__ bool is_folded(uint32_t source) const {
    return source > first_used() && launch_.op != GSNCCL_COPY;
  }

  __device__ __forceinline__ void fold() const {
    Values result{};
    if (slice_.sources == 0) {
      if (launch_.op == GSNCCL_COPY) return;
      result.fill(access_.with(launch_.op, [](auto combine) { return combine.empty(); }));
    }
#pragma unroll 1
    for (uint32_t source = 0; source < slice_.sources; ++source) {
      const Column column = column_at(source);
      if (column.region == kFieldRegion && source != first_used() && !is_folded(source)) continue;
      Values next{};
      if (!read(source, column.region, indices_of(column), next)) return spoil();
      if (source == first_used()) result = next;
      if (!is_folded(source)) continue;
      access_.with(launch_.op, [&](auto combine) {
#pragma unroll
        for (uint32_t r = 0; r < kThreadRows; ++r) result[r] = combine(result[r], next[r]);
      });
    }
    finish(result);
    write_targets(0, 1, result);
  }

  // One row, with a thread for each column, so that its loads are in flight together.
  __device__ __forceinline__ void fold_across() const {
    Values result{};
#pragma unroll 1
    for (uint32_t start = 0; start < slice_.sources; start += kWarpThreads) {
      Values own{};
      bool arrived = true;
      if (start + thread() < slice_.sources) {
        const Column column = column_at(start + thread());
        arrived = read(start + thread(), column.region, indices_of(column), own);
      }
      if (__all_sync(kAllThreads, arrived) == 0) return spoil();
      const uint32_t end = min(start + kWarpThreads, uint32_t{slice_.sources});
      access_.with(launch_.op, [&](auto combine) {
#pragma unroll 1
        for (uint32_t source = start; source < end; ++source) {
          const Word next = word_of_thread(own[0], source);
          result[0] = source == first_used() ? next
                      : is_folded(source)    ? combine(result[0], next)
                                             : result[0];
        }
      });
    }
    finish(result);
    write_targets(thread(), kWarpThreads, result);
  }

  // In place, because even a copy that changes nothing makes the usual builds spill.
  __device__ __forceinline__ void finish(Values& values) const {
    if constexpr (kAverages<Access>) {
      if (launch_.named_op != GSNCCL_AVERAGE) return;
      const Indices divisors = indices_of(load_constant(&launch_.flow.divisors[slice_index_]));
      each_row([&](uint32_t r) { values[r] = mean(values[r], divisors[r]); });
    }
  }

  __device__ __forceinline__ void write_targets(uint32_t first, uint32_t step,
                                                const Values& values) const {
#pragma unroll 1
    for (uint32_t target = slice_.sources + first; target < slice_.sources + slice_.targets;
         target += step) {
      const Column column = column_at(target);
      write(target, column.region, indices_of(column), values);
    }
  }

  __device__ __forceinline__ void spoil() const {
    if (!is_floating(access_.lane.fold)) return;
#pragma unroll 1
    for (uint32_t target = slice_.sources; target < slice_.sources + slice_.targets; ++target) {
      const Column column = column_at(target);
#pragma unroll 1
      for (uint32_t row = first_row_; column.region == kFieldRegion && row < slice_.rows;
           row += kWarpThreads) {
        access_.store(column.index(launch_.flow.indices, row), nan_word<Word>());
      }
    }
  }

  // False if it had to give up.
  __device__ __forceinline__ bool read(uint32_t source, uint32_t region, const Indices& indices,
                                       Values& values) const {
    if constexpr (kIsPair<Word>) {
      if (region != kFieldRegion) return take_pairs(source, region, indices, values);
    } else if constexpr (kRows != RowKinds::kInFields) {
      if (region != kFieldRegion) return take(source, region, indices, values);
    }
    const Access access = for_source(access_, source, slice_.old);
    each_row([&](uint32_t r) { values[r] = access.load(indices[r]); });
    return true;
  }

  __device__ __forceinline__ void write(uint32_t target, uint32_t region, const Indices& indices,
                                        const Values& values) const {
    if constexpr (kIsPair<Word>) {
      if (region != kFieldRegion) return give_pairs(target, region, indices, values);
    } else if constexpr (kRows != RowKinds::kInFields) {
      if (region != kFieldRegion) return give(target, region, indices, values);
    }
    each_row([&](uint32_t r) { access_.store(indices[r], values[r]); });
  }

  // Calls visit(the thread for one part of the pairs, that part's number, room for its values).
  template <class Visit>
  __device__ __forceinline__ void each_part(const Visit& visit) const {
    using Part = RowThread<typename Access::Part>;
#pragma unroll
    for (uint32_t p = 0; p < 2; ++p) {
      const auto access = access_.part(p);
      typename Part::Values words{};
      visit(Part(launch_, slice_, slice_index_, access, round_, first_row_), p, words);
    }
  }

  __device__ __forceinline__ bool take_pairs(uint32_t source, uint32_t region, const Indices& slots,
                                             Values& values) const {
    bool arrived = true;
    each_part([&](const auto& part, uint32_t p, auto& words) {
      arrived = arrived && part.take(source, region, slots, words);
      each_row([&](uint32_t r) { (p == 0 ? values[r].re : values[r].im) = words[r]; });
    });
    return arrived;
  }

  __device__ __forceinline__ void give_pairs(uint32_t target, uint32_t region, const Indices& slots,
                                             const Values& values) const {
    each_part([&](const auto& part, uint32_t p, auto& words) {
      each_row([&](uint32_t r) { words[r] = p == 0 ? values[r].re : values[r].im; });
      part.give(target, region, slots, words);
    });
  }

  template <class Visit>
  __device__ __forceinline__ void each_row(const Visit& visit) const {
#pragma unroll
    for (uint32_t r = 0; r < kThreadRows; ++r) {
      if (has_row(r)) visit(r);
    }
  }

  __device__ __forceinline__ Column column_at(uint32_t c) const {
    return load_constant(&launch_.flow.columns[slice_.column + c]);
  }

  // Rows past the slice's end get an index too, which is never used. The table is padded for them.
  __device__ __forceinline__ Indices indices_of(const Column& column) const {
    Indices indices;
#pragma unroll
    for (uint32_t r = 0; r < kThreadRows; ++r) {
      indices[r] = column.index(launch_.flow.indices, first_row_ + r * kWarpThreads);
    }
    return indices;
  }

  using Addresses = cuda::std::array<Word*, kThreadRows>;

  __device__ __forceinline__ Addresses addresses_in(const Port& port, const Indices& slots) const {
    char* lane =
        port.buffer(round_) + slot_offset<Word>(0, launch_.record, access_.lane.record_offset);
    asm volatile("" : "+l"(lane));  // once, and not for each row
    Addresses addresses;
#pragma unroll
    for (uint32_t r = 0; r < kThreadRows; ++r)
      addresses[r] = reinterpret_cast<Word*>(lane + slot_offset<Word>(slots[r], launch_.record, 0));
    return addresses;
  }

  __device__ __forceinline__ bool has_row(uint32_t r) const {
    return static_cast<int>(r * kWarpThreads) < static_cast<int>(slice_.rows - first_row_);
  }

  static __device__ __forceinline__ bool any_empty(const Values& values) {
    bool empty = false;
#pragma unroll
    for (const Word value : values) empty |= value == kEmptyWord<Word>;
    return empty;
  }

  // The slot of the first row that has a bit in `rows`.
  __device__ __forceinline__ Slot<Word> first_slot(uint32_t c, uint32_t rows) const {
    return slot_of<Word>(launch_, slice_.column + c,
                         first_row_ + (__ffs(static_cast<int>(rows)) - 1) * kWarpThreads,
                         access_.lane.record_offset, round_);
  }

  // A bit for each row whose value looks empty.
  __device__ __forceinline__ uint32_t empty_rows(const Values& values) const {
    uint32_t rows = 0;
    each_row([&](uint32_t r) { rows |= values[r] == kEmptyWord<Word> ? 1U << r : 0; });
    return rows;
  }

  __device__ __forceinline__ void give(uint32_t target, uint32_t region, const Indices& slots,
                                       const Values& values) const {
    const Port port = load_constant(&launch_.workspace.ports[region]);
    const Addresses words = addresses_in(port, slots);
    uint32_t marked = 0;
    if (any_empty(values) && port.is_polled()) marked = empty_rows(values);
#pragma unroll
    for (uint32_t r = 0; r < kThreadRows; ++r)
      store_system_if(has_row(r) && (marked >> r & 1) == 0, words[r], values[r]);
#pragma unroll 1
    for (; marked != 0; marked &= marked - 1)
      store_system(first_slot(target, marked).mark, uint8_t{0});
  }

  // Waits for the slots' values, and empties the slots again. False if it had to give up.
  __device__ __forceinline__ bool take(uint32_t source, uint32_t region, const Indices& slots,
                                       Values& values) const {
    constexpr uint32_t kQuickPolls = 32;
    const Port port = load_constant(&launch_.workspace.ports[region]);
    const Addresses words = addresses_in(port, slots);
    uint32_t missing = 0;
#pragma unroll 1
    for (uint32_t poll = 1;; ++poll) {
      each_row([&](uint32_t r) { values[r] = load_system(words[r]); });
      if (!port.is_polled()) return true;
      if (!any_empty(values)) break;
      if (poll < kQuickPolls) continue;
      missing = empty_rows(values);
      break;
    }
#pragma unroll
    for (uint32_t r = 0; r < kThreadRows; ++r)
      store_system_if(has_row(r) && (missing >> r & 1) == 0, words[r], kEmptyWord<Word>);
#pragma unroll 1
    for (; missing != 0; missing &= missing - 1) {
      Word value = 0;
      if (!take_slowly(first_slot(source, missing), launch_, value)) return false;
      each_row(
          [&](uint32_t r) { values[r] = (missing & -missing) == 1U << r ? value : values[r]; });
    }
    return true;
  }

  const Launch& launch_;
  const Slice& slice_;
  uint32_t slice_index_;
  const Access& access_;
  uint32_t round_;
  bool wide_;
  uint32_t first_row_;  // and every 32nd from there
};

}  // namespace gsnccl
