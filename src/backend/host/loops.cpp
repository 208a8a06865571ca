#include "backend/host/loops.hpp"

#include "backend/host/lane_loops.hpp"

namespace gsnccl {
namespace {

// Whether its words are its own bytes, and the operation takes one word at a time.
bool is_plain(const Field& field, int op) {
  const Storage storage = field.type.storage;
  if (field.has_signs) return false;
  if (storage == Storage::kPieces) return field.element_size % kPieceBytes == 0;
  return is_pair(storage) ? op != GSNCCL_MUL : storage <= Storage::kWord64;
}

}  // namespace

void Loops::choose(const Call& call) {
  const size_t count = call.fields.size() - call.fields[0].destination;
  // Until the operation is named, rows only copy.
  const int op = call.op == GSNCCL_OP_LATER ? GSNCCL_COPY : call.op;
  choices_.clear();
  for (size_t f = 0; f < count; ++f) {
    const Field& from = call.fields[f];
    const Field& to = call.fields[f + from.destination];
    const uint32_t end = f + 1 < count ? call.fields[f + 1].first_lane : call.lanes;
    const bool has_words = is_plain(from, op) && !to.has_signs;
    const WordLoop loop = has_words ? word_loop(from.type, op) : nullptr;
    // Components that lie apart are a strip each.
    uint32_t lanes = end - from.first_lane;
    if (has_words && lanes > 1 &&
        (from.component_stride != from.element_size || to.component_stride != from.element_size))
      lanes = from.element_size / from.type.word_bytes;
    const uint32_t bytes = lanes * from.type.word_bytes;
    for (uint32_t lane = from.first_lane, c = 0; lane < end; lane += lanes, ++c) {
      choices_.emplace_back() = {loop,
                                 {{from.data + c * from.component_stride, from.entry_stride},
                                  {to.data + c * to.component_stride, to.entry_stride},
                                  bytes,
                                  from.record_offset + c * bytes,
                                  call.record},
                                 lane,
                                 lane + lanes};
    }
  }
}

void Loops::run(const RowBatches& batches, std::span<const Port> ports, const Call& call) const {
  for (const RowBatch& batch : batches.all) {
    for (const Choice& choice : choices_) {
      if (choice.loop != nullptr && batch.shape.sources > 0) [[likely]] {
        choice.loop(batches, batch, choice.strip, ports.data());
        continue;
      }
      for (uint32_t lane = choice.first_lane; lane < choice.end_lane; ++lane)
        run_lane(batches, batch, ports, call, lane);
    }
  }
}

}  // namespace gsnccl
