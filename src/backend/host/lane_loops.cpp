#include "backend/host/lane_loops.hpp"

#include <cstring>

#include "backend/host/group_loops.hpp"

namespace gsnccl {
namespace {

// Some rows of a batch. Row r has the index listed[r * width + c] + r * steps[c] in column c.
struct Rows {
  const uint32_t* listed;
  uint32_t width;         // 0 in a run
  const uint32_t* steps;  // null outside one
  uint32_t first, count;

  // Calls visit(a row counted from the first, its index).
  template <class Visit>
  void in_column(uint32_t column, const Visit& visit) const {
    const Rows own = *this;  // copied because the stores may alias anything
    const uint32_t step = steps != nullptr ? steps[column] : 0;
    for (uint32_t r = 0, row = first; r < own.count; ++r, ++row)
      visit(r, own.listed[size_t{row} * own.width + column] + row * step);
  }
};

// Calls visit(Rows) for all of a batch, with at most kSliceRows at a time.
template <class Visit>
void in_slices(const RowBatches& batches, const RowBatch& batch, const Visit& visit) {
  const uint32_t width = batch.shape.width;
  const uint32_t* next = &batches.indices[batch.indices];
  for (uint32_t left = batch.has_runs ? batch.count : 1; left > 0; --left) {
    Rows rows{next, width, nullptr};
    uint32_t count = batch.count;
    if (batch.has_runs) {
      count = next[0];
      rows = {next + 1, 0, next + 1 + width};
      next += 1 + 2 * width;
    }
    for (; rows.first < count; rows.first += kSliceRows) {
      rows.count = std::min(kSliceRows, count - rows.first);
      visit(rows);
    }
  }
}

// For rows with columns in several arrays. It works column by column, so that only the fold has
// code for each operation.
template <class Access>
class LaneRows {
 public:
  LaneRows(const RowBatch& batch, std::span<const uint32_t> regions, std::span<const Port> ports,
           const Call& call, Access access)
      : batch_(batch), regions_(regions), ports_(ports), call_(call), access_(access) {}

  void run(const Rows& rows) const {
    const RowShape shape = batch_.shape;
    const int op = basic_operation(call_.op);
    Values result;
    if (shape.sources == 0) {
      if (op == GSNCCL_COPY) return;
      result.fill(access_.with(op, [](auto operation) { return operation.empty(); }));
    } else {
      load(rows, op == GSNCCL_COPY ? shape.copied : 0, result);
    }
    for (uint32_t source = 1; op != GSNCCL_COPY && source < shape.sources; ++source) {
      Values next;
      load(rows, source, next);
      access_.with(op, [&](auto combine) {
        for (uint32_t r = 0; r < rows.count; ++r) result[r] = combine(result[r], next[r]);
      });
    }
    if constexpr (kAverages<Access>) {
      for (uint32_t r = 0; call_.op == GSNCCL_AVERAGE && r < rows.count; ++r)
        result[r] = mean(result[r], batch_.divisor);
    }
    for (uint32_t c = shape.width - shape.targets; c < shape.width; ++c) store(rows, c, result);
  }

 private:
  using Word = typename Access::Word;
  using Values = std::array<Word, kSliceRows>;

  // Calls visit(a row, the address of its word in a message or in scratch).
  template <class Visit>
  void in_slots(const Rows& rows, uint32_t column, const Visit& visit) const {
    char* const words = ports_[regions_[column]].data + access_.lane.record_offset;
    const size_t record = call_.record;
    rows.in_column(column, [&](uint32_t r, uint32_t slot) { visit(r, words + slot * record); });
  }

  void load(const Rows& rows, uint32_t column, Values& values) const {
    Access access = access_;
    if (regions_[column] == kWrittenRegion) {
      access.lane.from = access.lane.to;
    } else if (regions_[column] != kFieldRegion) {
      return in_slots(rows, column, [&](uint32_t r, const char* word) {
        std::memcpy(&values[r], word, sizeof(Word));
      });
    }
    rows.in_column(column, [&](uint32_t r, uint32_t entry) { values[r] = access.load(entry); });
  }

  void store(const Rows& rows, uint32_t column, const Values& values) const {
    if (regions_[column] != kWrittenRegion) {
      return in_slots(rows, column,
                      [&](uint32_t r, char* word) { std::memcpy(word, &values[r], sizeof(Word)); });
    }
    const Access access = access_;
    rows.in_column(column, [&](uint32_t r, uint32_t entry) { access.store(entry, values[r]); });
  }

  const RowBatch& batch_;
  std::span<const uint32_t> regions_;
  std::span<const Port> ports_;
  const Call& call_;
  Access access_;
};

}  // namespace

void run_lane(const RowBatches& batches, const RowBatch& batch, std::span<const Port> ports,
              const Call& call, uint32_t lane) {
  const Lane own = call.lane(lane);
  const uint32_t width = batch.shape.width;
  if (!batches.is_in_place(batch) || batch.shape.sources == 0) {
    with_access(own, [&](auto access) {
      const LaneRows loops(batch, batches.regions_of(batch), ports, call, access);
      in_slices(batches, batch, [&](const Rows& rows) { loops.run(rows); });
    });
    return;
  }
  const bool copies = call.op == GSNCCL_OP_LATER || basic_operation(call.op) == GSNCCL_COPY ||
                      (batch.shape.sources == 1 && call.op != GSNCCL_AVERAGE);
  const int op = copies ? GSNCCL_COPY : call.op;
  if (!batch.has_runs)
    return rows::run_groups({batch, &batches.indices[batch.indices], batch.count}, own, op);
  in_slices(batches, batch, [&](const Rows& rows) {
    static_assert(kSliceRows % kRowsAtOnce == 0);
    std::array<uint32_t, size_t{kSliceRows} * kMostRunColumns> listed;
    for (uint32_t c = 0; c < width; ++c)
      rows.in_column(c, [&](uint32_t r, uint32_t entry) { listed[r * width + c] = entry; });
    for (uint32_t r = rows.count; r % kRowsAtOnce != 0; ++r)
      std::copy_n(&listed[size_t{r - 1} * width], width, &listed[size_t{r} * width]);
    rows::run_groups({batch, listed.data(), rows.count}, own, op);
  });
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
