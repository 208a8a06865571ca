#include "backend/host/loops.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace gsnccl {
namespace {

template <class Access>
class HostSlice {
 public:
  using Word = typename Access::Word;

  HostSlice(const Flow& flow, const Slice& slice, std::span<const Port> ports, const Call& call,
            Access access)
      : columns_(&flow.columns[slice.column]),
        indices_(flow.indices.data()),
        slice_(slice),
        ports_(ports),
        record_(call.record),
        access_(access) {}

  void run(int named_op) const {
    const int op = basic_operation(named_op);
    Values result;
    if (slice_.sources == 0) {
      if (op == GSNCCL_COPY) return;
      result.fill(access_.with(op, [](auto operation) { return operation.empty(); }));
    } else if (op == GSNCCL_COPY) {
      load(slice_.copied, result);
    } else {
      load(slice_.guards, result);
      for (uint32_t source = slice_.guards + 1; source < slice_.sources; ++source) {
        Values next;
        load(source, next);
        access_.with(op, [&](auto combine) {
          for (uint32_t r = 0; r < slice_.rows; ++r) result[r] = combine(result[r], next[r]);
        });
      }
    }
    if constexpr (kAverages<Access>) {
      const Column& divisors = columns_[slice_.sources + slice_.targets];
      for (uint32_t r = 0; named_op == GSNCCL_AVERAGE && r < slice_.rows; ++r)
        result[r] = mean(result[r], divisors.index(indices_, r));
    }
    for (uint32_t t = 0; t < slice_.targets; ++t) store(columns_[slice_.sources + t], result);
  }

 private:
  using Values = std::array<Word, kSliceRows>;

  // Calls visit(a word of `value`, its address in the buffer).
  template <class Value, class Visit>
  void in_slot(char* buffer, uint32_t index, Value& value, const Visit& visit) const {
    const auto at = [&]<class W>(W& word, uint32_t part) {
      visit(word,
            buffer + slot_offset<W>(index, record_, access_.lane.record_offset + part * sizeof(W)));
    };
    if constexpr (kIsPair<Word>) {
      at(value.re, 0);
      at(value.im, 1);
    } else {
      at(value, 0);
    }
  }

  // Columns and `this` are copied because the stores may alias anything.
  void load(uint32_t source, Values& values) const {
    const Column column = columns_[source];
    const Access access = for_source(access_, source, slice_.old);
    const HostSlice self = *this;
    char* const buffer = column.region == kFieldRegion ? nullptr : ports_[column.region].data;
    for (uint32_t r = 0; r < self.slice_.rows; ++r) {
      const uint32_t index = column.index(self.indices_, r);
      if (buffer == nullptr) {
        values[r] = access.load(index);
      } else {
        self.in_slot(buffer, index, values[r],
                     [](auto& word, const char* slot) { std::memcpy(&word, slot, sizeof word); });
      }
    }
  }

  void store(const Column column, const Values& values) const {
    const HostSlice self = *this;
    char* const buffer = column.region == kFieldRegion ? nullptr : ports_[column.region].data;
    for (uint32_t r = 0; r < self.slice_.rows; ++r) {
      const uint32_t index = column.index(self.indices_, r);
      if (buffer == nullptr) {
        self.access_.store(index, values[r]);
      } else {
        self.in_slot(buffer, index, values[r],
                     [](auto word, char* slot) { std::memcpy(slot, &word, sizeof word); });
      }
    }
  }

  const Column* columns_;
  const uint32_t* indices_;
  Slice slice_;
  std::span<const Port> ports_;
  uint32_t record_;
  Access access_;
};

// `no_read` and `no_write` are kNegative where negative members stay out of that half, else 0.
// Without kGeneral there are no negative members, and `op` is a basic operation.
template <bool kGeneral, class Access, class Operation>
void combine_run(std::span<const uint8_t> sizes, const uint32_t* members, const Access access,
                 Operation combine, int op, uint32_t no_read, uint32_t no_write) {
  using Word = typename Access::Word;
  const auto load = [&](uint32_t member) {
    if constexpr (!kGeneral) return access.load(member);
    return (member & no_read) != 0 ? combine.neutral() : access.load(member & ~kNegative);
  };
  const auto store = [&](uint32_t member, Word word) {
    if constexpr (!kGeneral) return access.store(member, word);
    if ((member & no_write) == 0) access.store(member & ~kNegative, word);
  };
  for (const uint8_t size : sizes) {
    const uint32_t first = members[0];
    const uint32_t second = members[1];
    Word result = combine(load(first), load(second));
    for (uint32_t m = 2; m < size; ++m) result = combine(result, load(members[m]));
    const auto is_read = [no_read](uint32_t member) { return (member & no_read) == 0; };
    if (kGeneral && op == GSNCCL_FIRST)
      result = load(*std::find_if(members, members + size, is_read));
    if constexpr (kGeneral && kAverages<Access>) {
      if (op == GSNCCL_AVERAGE)
        result = mean(result, std::count_if(members, members + size, is_read));
    }
    store(first, result);
    store(second, result);
    for (uint32_t m = 2; m < size; ++m) store(members[m], result);
    members += size;
  }
}

// Usual lanes get loops that test for nothing else.
template <class Visit>
void with_lane(const Call& call, uint32_t index, const Visit& visit) {
  const Lane lane = call.lane(index);
  const bool is_usual_lane = lane.storage <= Storage::kWord64 && is_usual(lane.fold, call.op) &&
                             lane.from.signs == nullptr && lane.to.signs == nullptr;
  if (is_usual_lane) return with_access<LaneKinds::kNumbers>(lane, visit);
  with_access(lane, visit);
}

}  // namespace

void run_stage(const Flow& flow, Stage stage, std::span<const Port> ports, const Call& call) {
  for (uint32_t s = flow.stage_start[stage]; s < flow.stage_start[stage + 1]; ++s) {
    for (uint32_t lane = 0; lane < call.lanes; ++lane) {
      with_lane(call, lane, [&](auto access) {
        HostSlice(flow, flow.slices[s], ports, call, access).run(call.op);
      });
    }
  }
}

void combine_groups(const Groups& groups, const Call& call) {
  // Few enough groups that their tables, and interleaved entries, stay in cache from lane to lane.
  constexpr size_t kBatch = 2048;
  const uint32_t no_read = call.direction == kForward ? kNegative : 0;
  const uint32_t no_write = call.direction == kTransposed ? kNegative : 0;
  const uint32_t* members = groups.members.data();
  for (std::span rest = groups.sizes; !rest.empty();) {
    const auto sizes = rest.first(std::min(kBatch, rest.size()));
    for (uint32_t lane = 0; lane < call.lanes; ++lane) {
      with_lane(call, lane, [&](auto access) {
        access.with(basic_operation(call.op), [&](auto combine) {
          if (decltype(access)::kAnyOperation || groups.has_negatives) {
            combine_run<true>(sizes, members, access, combine, call.op, no_read, no_write);
          } else if constexpr (!decltype(access)::kAnyOperation) {
            combine_run<false>(sizes, members, access, combine, call.op, 0, 0);
          }
        });
      });
    }
    members += std::reduce(sizes.begin(), sizes.end(), uint32_t{0});
    rest = rest.subspan(sizes.size());
  }
}

void spoil_receivers(const Flow& flow, const Call& call) {
  for (uint32_t lane = 0; lane < call.lanes; ++lane) {
    if (!is_floating(call.lane(lane).fold)) continue;
    with_access(call.lane(lane), [&](auto access) {
      for (const Slice& slice : std::span(flow.slices).subspan(flow.stage_start[kReceive])) {
        for (const Column& target :
             std::span(flow.columns).subspan(slice.column + slice.sources, slice.targets)) {
          for (uint32_t r = 0; target.region == kFieldRegion && r < slice.rows; ++r) {
            access.store(target.index(flow.indices.data(), r),
                         nan_word<typename decltype(access)::Word>());
          }
        }
      }
    });
  }
}

}  // namespace gsnccl
