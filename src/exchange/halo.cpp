#include "exchange/halo.hpp"

#include <bit>
#include <thread>

namespace gsnccl {

std::vector<HaloLane> KernelHalo::lanes_of(FieldList fields, int64_t entries, void* stream,
                                           uint64_t& contents) const {
  fields.signs = entries;  // so that they are refused here, with the right reason
  Call call{.op = GSNCCL_COPY, .stream = stream};
  contents = read_fields(fields, Schedule{.count = entries}, comm_, call);
  require(call.on_device || entries == 0, "fields[0] is in host memory, but a halo is for kernels");
  std::vector<HaloLane> lanes;
  for (int f = 0; f < fields.count; ++f) {
    const Field& field = call.fields[f];
    require(!field.has_signs, "fields[", f,
            "].type has GSNCCL_WITH_SIGNS, but a halo copies bit for bit");
    require(std::has_single_bit(field.element_size) && field.element_size <= 8, "fields[", f,
            "] has elements of ", field.element_size,
            " bytes, but a halo's have 1, 2, 4 or 8: ", "describe them as several components");
    for (int c = 0; c < std::max(fields.fields[f].components, 1); ++c) {
      lanes.push_back({field.data + c * field.component_stride, field.entry_stride,
                       static_cast<uint32_t>(std::countr_zero(field.element_size))});
    }
  }
  return lanes;
}

std::vector<HaloLane> KernelHalo::own_lanes_of(FieldList fields, int64_t entries,
                                               void* stream) const {
  comm_.health().check();
  uint64_t contents = 0;
  std::vector<HaloLane> lanes = lanes_of(fields, entries, stream, contents);
  require(contents == contents_,
          "fields have other types or components than the halo was made for");
  return lanes;
}

// Every call is one step. `work` queues the library's part in it, given the step's view.
template <class Work>
gsnccl_view KernelHalo::run(Kind kind, bool takes, void* stream, const Work& work) {
  comm_.health().check();
  if (takes && !has_given_)
    fail(GSNCCL_ERROR_STATE, "the halo has no values yet: gsnccl_halo_give comes first");
  const DeviceScope scope(comm_.context());
  const StreamState state(static_cast<cudaStream_t>(stream));
  Exchange* exchange = nullptr;
  if (takes && !parcels_.empty()) {
    const FieldList parcels{parcels_.data(), static_cast<int>(parcels_.size())};
    exchange =
        &forwarding_.read(kExchange, parcels, GSNCCL_COPY, GSNCCL_TAG_APPLY, nullptr, stream);
    exchange->admit();
  }

  // Past this point a failure leaves the ranks out of step.
  view_.signature = Signature::of(mix(contents_ + (serial_ << 20) + kind), true, 0, GSNCCL_COPY);
  if (state.capture != 0) view_.has_lead = 1;
  const auto view = bits_as<gsnccl_view>(view_);
  comm_.health().critical([&] {
    if (comm_.gpu()->tracks_graphs()) graphs_.add(state);
    // Graphs may have run any number of steps since the last call, unless that is in this capture.
    if (view_.has_lead != 0 && (state.capture == 0 || state.capture != last_capture_))
      launch_catch_up(view, state.stream);
    if (exchange != nullptr) {
      launch_get(view, {departures_, parcel_lanes_}, state.stream);
      exchange->start(Step::kWhole);
      launch_put(view, {arrivals_, parcel_lanes_}, state.stream);
    }
    comm_.messenger().ledger().start(driven_, view_.signature, state.capture != 0, turns_);
    Ledger::mark_queued(turns_);
    ++view_.count;
    work(view, state.stream);
  });
  last_capture_ = state.capture;
  return view;
}

void KernelHalo::give(FieldList fields, void* stream) {
  const std::vector<HaloLane> lanes = own_lanes_of(fields, entries_[0], stream);
  run(kGiving, false, stream, [&](const gsnccl_view& view, cudaStream_t queue) {
    launch_put(bits_as<gsnccl_view>(view_), {gives_, lanes}, queue);
    launch_step(view, {}, queue);
  });
  has_given_ = true;
}

gsnccl_view KernelHalo::step(void* stream) {
  return run(kGiving, true, stream, [](const gsnccl_view&, cudaStream_t) {});
}

// The peers give nothing in this step, so each rank keeps what it has for the next.
void KernelHalo::take(FieldList fields, void* stream) {
  const std::vector<HaloLane> lanes = own_lanes_of(fields, entries_[1], stream);
  run(kKeeping, true, stream, [&](const gsnccl_view& view, cudaStream_t queue) {
    launch_step(view, {takes_, lanes}, queue);
  });
}

// Nothing tells us when a user's kernel ends, so all work on the device stands for it.
void KernelHalo::check_unused() const {
  if (comm_.context()->is_lost()) return;
  cudaDeviceSynchronize();
  // CUDA tells us of a graph's end from a thread of its own, a moment later.
  constexpr double kMoment = 0.5;
  for (Stopwatch stopwatch; graphs_.any(); std::this_thread::yield()) {
    if (stopwatch.look() < kMoment) continue;
    fail(GSNCCL_ERROR_BUSY, "a CUDA graph that captured one of the halo's calls still exists: ",
         "destroy it and its executables first");
  }
}

}  // namespace gsnccl
