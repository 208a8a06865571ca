#include "debug/snapshot.hpp"

#include "cuda/resources.hpp"

namespace gsnccl {

std::optional<Snapshot> Snapshot::take(const Call& call, int64_t entries, const Device* device,
                                       void* stream) {
  const auto queue = static_cast<cudaStream_t>(stream);
  const bool on_stream = device != nullptr && (call.on_device || call.gpu_reaches);
  const SetupScope scope(on_stream ? device : nullptr);
  if (on_stream) {
    device->check_not_lost();
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    GSNCCL_CUDA(cudaStreamIsCapturing(queue, &capture));
    if (capture != cudaStreamCaptureStatusNone) return std::nullopt;
    GSNCCL_CUDA(cudaStreamSynchronize(queue));
  }

  Snapshot snapshot(entries, call.record);
  std::vector<char> staged;
  const size_t fields = call.fields.size() - call.fields[0].destination;
  for (size_t f = 0; f < fields && entries > 0; ++f) {
    const Field& field = call.fields[f + call.fields[f].destination];
    const uint32_t end = f + 1 < fields ? call.fields[f + 1].record_offset : call.record;
    const char* component = field.data;
    for (uint32_t at = call.fields[f].record_offset; at < end;
         at += round_up(field.element_size, kPieceBytes), component += field.component_stride) {
      if (call.on_device) {
        staged.resize((entries - 1) * field.entry_stride + field.element_size);
        copy_and_wait(staged.data(), component, staged.size(), queue);
      }
      const char* values = call.on_device ? staged.data() : component;
      for (int64_t i = 0; i < entries; ++i) {
        std::memcpy(&snapshot.bytes_[i * call.record + at], values + i * field.entry_stride,
                    field.element_size);
      }
    }
  }
  return snapshot;
}

gsnccl_field Snapshot::field() {
  return {.data = bytes_.data(),
          .count = std::ssize(bytes_) / record_,
          .type = GSNCCL_BYTES,
          .memory = GSNCCL_MEMORY_HOST,
          .element_size = static_cast<int32_t>(record_)};
}

std::vector<int64_t> Snapshot::entries_unlike(const Snapshot& other) const {
  std::vector<int64_t> entries;
  for (int64_t at = 0; at < std::ssize(bytes_); at += record_) {
    if (std::memcmp(&bytes_[at], &other.bytes_[at], record_) != 0) entries.push_back(at / record_);
  }
  return entries;
}

}  // namespace gsnccl
