#include "backend/gpu/gpu_runner.hpp"

#include <algorithm>

#include "backend/gpu/any_order.hpp"
#include "backend/gpu/reduction.hpp"

namespace gsnccl {
namespace {

// Close to the wrap, so that every run crosses it and not only a run of days.
constexpr uint64_t kFirstRound = UINT32_MAX - 255;

// Whether each entry's lanes lie side by side. If they are whole words, the field becomes one of
// those.
bool interleave(Field& field, uint32_t record, int op) {
  if (is_narrow(field.type.storage)) return field.component_stride == field.element_size;
  const uint32_t word = field.type.word_bytes;
  if (field.element_size % word != 0 || !Strided{field.data, field.entry_stride}.aligned() ||
      (field.component_stride != field.element_size && record != field.element_size) ||
      (is_pair(field.type.storage) && op == GSNCCL_MUL))
    return false;
  field.type.storage = word == 8 ? Storage::kWord64 : Storage::kWord32;
  field.component_stride = field.element_size = word;
  return true;
}

// The call's only field and any destination of it, in `room`, if they are interleaved and of
// those `kinds`.
std::span<const Field> interleaved_fields(const Call& call, int op, LaneKinds kinds,
                                          std::array<Field, 2>& room) {
  if (call.lanes == 1 || call.fields.size() != (call.fields[0].destination == 0 ? 1 : 2)) return {};
  const std::span fields(room.begin(), std::ranges::copy(call.fields, room.begin()).out);
  const auto suits = [&](Field& field) {
    return interleave(field, call.record, op) && serves(kinds, field, op);
  };
  return std::ranges::all_of(fields, suits) ? fields : std::span<Field>();
}

// Of the widest that is folded.
uint32_t word_bytes_of(const Call& call) {
  const uint32_t widest = call.record == call.lanes * kPieceBytes ? kPieceBytes : 8;
  const auto has_pairs = [](const Field& field) { return is_pair(field.type.storage); };
  return call.op == GSNCCL_MUL && std::ranges::any_of(call.fields, has_pairs) ? 2 * widest : widest;
}

class GpuRunner final : public Runner {
 public:
  GpuRunner(GpuProgram& program, std::vector<Port> ports, uint32_t record)
      : program_(program), record_(record) {
    if (program.blocks_done) return;
    Gpu& gpu = program.gpu;
    ports.emplace_back();  // the piles'
    const size_t port_bytes = std::span(ports).size_bytes();
    Layout layout(record);
    const int64_t counters_at = layout.reserve(sizeof(Counters));
    const int64_t ports_at = layout.reserve(static_cast<int64_t>(port_bytes));
    const Placement scratch =
        layout.add(program.schedule.most_slots(kScratchRegion), Protocol::kPolled);
    const Placement piles = layout.add(program.schedule.most_piled(), Protocol::kWhole);
    block_ = gpu.buffers().allocate(layout.bytes());
    ports.back() = piles.in(block_->data, gpu.messenger().rank());
    piles_ = ports.back().data;
    ports[kScratchRegion] = scratch.in(block_->data, gpu.messenger().rank());

    const std::vector<int>& peers = program.schedule.peers;
    std::vector<int> whole_peers;
    Protocols inboxes{};
    Counters counters{.send_ticket = kFirstRound << 32, .receive_ticket = kFirstRound << 32};
    for (size_t p = 0; p < peers.size(); ++p) {
      const Port &inbox = ports[inbox_region(p)], &outbox = ports[outbox_region(p)];
      inboxes.add(inbox.protocol);
      if (inbox.is_whole()) whole_peers.push_back(peers[p]);
      if (outbox.is_flagged()) counters.outbox_flag = outbox.flag();
    }
    fill_and_wait(block_->data, kEmptyByte, block_->bytes);
    copy_and_wait(block_->data + counters_at, &counters, sizeof(counters));
    copy_and_wait(block_->data + ports_at, ports.data(), port_bytes);

    if (!peers.empty()) vigil_ = gpu.watchdog().watch(program.peers, whole_peers);
    workspace_ = {.ports = reinterpret_cast<const Port*>(block_->data + ports_at),
                  .counters = reinterpret_cast<Counters*>(block_->data + counters_at),
                  .vigil = vigil_.get(),
                  .failed = gpu.failed(),
                  .alarm = gpu.alarm(),
                  .peers = static_cast<uint32_t>(peers.size()),
                  .inboxes = inboxes};
    workspace_.vouches = counters.outbox_flag != nullptr ||
                         (workspace_.has_whole_peers() && workspace_.counts_rounds());
  }

  void run(const Call& call, uint32_t work) override {
    const DeviceFlow& flow = program_.tables.flow(call.direction);
    const KernelSetup& kernels = program_.gpu.kernels();
    // Only tiles have to look for a first source, so without them the usual builds will do.
    const bool has_tiles = program_.tables.tiles().count > 0;
    const int op = call.op == GSNCCL_FIRST && !has_tiles ? GSNCCL_COPY : call.op;
    std::array<Field, 2> room{};
    // The kernel for any order has fewer builds.
    const LaneKinds kinds =
        program_.schedule.any_partition ? LaneKinds::kTwoArrays : LaneKinds::kAny;
    const std::span interleaved = interleaved_fields(call, op, kinds, room);
    const std::span fields = interleaved.empty() ? std::span(call.fields) : interleaved;
    Workload load{.stage_start = flow.stage_start,
                  .tiles = program_.tables.tiles().count,
                  .has_peers = workspace_.peers > 0,
                  .lanes = call.lanes,
                  .word_bytes = word_bytes_of(call),
                  .interleaved = !interleaved.empty(),
                  .sms = kernels.sms,
                  .resident_blocks = kernels.resident_blocks,
                  .ranks_on_gpu = workspace_.counts_rounds() ? program_.gpu.sharers() : 1,
                  .scattered = flow.scattered,
                  .has_flags = workspace_.inboxes.has(Protocol::kFlagged),
                  // In place, the build for these can take half as long again as the usual ones.
                  .in_fields = workspace_.ports == nullptr && !has_tiles &&
                               serves_all(kLightKinds, kUsualFields, fields, op) &&
                               fields[0].destination != 0};
    // Other kernels take the tiles of a dot product, and those whose order must not matter.
    const bool in_any_order = program_.schedule.any_partition && depends_on_order(op);
    const Division with_tiles = in_any_order ? divide_work(load, work) : Division{};
    if (call.tiles_left != nullptr) *call.tiles_left = program_.tables.tiles();
    if (in_any_order || call.tiles_left != nullptr) load.tiles = 0;
    if (call.reduction == nullptr && receives_apart(load, work)) {
      run(call, work & ~kReceiveWork);
      return run(call, kReceiveWork);
    }
    const bool has_piles =
        (work & kReceiveWork) != 0 && program_.tables.piles(call.direction).count > 0;
    Launch launch{divide_work(load, work), flow, program_.tables.tiles(), workspace_, call.stamps};
    if (launch.blocks() + with_tiles.tile_blocks == 0 && !has_piles && call.reduction == nullptr)
      return;
    const bool counted = program_.blocks_done && !call.captured;
    if (counted) launch.blocks_done = reinterpret_cast<uint64_t*>(program_.blocks_done->data);
    launch.signature = call.signature;
    launch.fields = static_cast<uint32_t>(call.fields.size());
    launch.record = call.record;
    launch.op = basic_operation(op);
    launch.named_op = op;
    launch.signs = call.signs;
    launch.direction = call.direction;
    launch.in_fields = load.in_fields;
    for (uint32_t p = 0; p < workspace_.peers; ++p) {
      const auto past = bits_as<uint16_t>(call.turns.pasts[p]);
      if (p < kMostPasts) launch.pasts[p] = past;
      if (past != launch.pasts[0]) launch.pasts_differ = true;
    }
    const auto stream = static_cast<cudaStream_t>(call.stream);
    if (call.reduction != nullptr)
      return launch_reduction(kernels, launch, *call.reduction, work, record_, stream);
    if (launch.blocks() > 0) launch_exchange(kernels, launch, fields, load.interleaved, stream);
    if (counted) program_.blocks_launched += launch.blocks();
    if (with_tiles.tile_blocks == 0 && !has_piles) return;

    Piles piles = has_piles ? program_.tables.piles(call.direction) : Piles{};
    piles.record = call.record;
    piles.buffer = piles_;
    if (in_any_order) static_cast<Division&>(launch) = with_tiles;
    if (!in_any_order) launch.tile_blocks = 0;
    launch_in_any_order(kernels, launch, piles, fields, load.interleaved, stream);
    if (counted) program_.blocks_launched += launch.tile_blocks;
  }

  // Rows spoil their targets once the communicator has failed.
  void spoil(const Call& call) override {
    program_.gpu.mark_failed(static_cast<cudaStream_t>(call.stream));
    run(call, kReceiveWork);
  }

  void note_delivery(void* stream) override {
    launch_delivery_note(vigil_.get(), static_cast<cudaStream_t>(stream));
  }

  int64_t bytes() const override { return block_ ? block_->bytes : 0; }

 private:
  GpuProgram& program_;
  uint32_t record_;
  char* piles_ = nullptr;
  std::shared_ptr<const Pool::Block> block_;
  std::shared_ptr<Vigil> vigil_;
  DeviceWorkspace workspace_{};
};

}  // namespace

GpuProgram::GpuProgram(const Schedule& schedule, const Peers& peers, Gpu& gpu)
    : schedule(schedule), peers(peers), gpu(gpu), tables(schedule, gpu) {
  if (!schedule.peers.empty() || schedule.most_slots(kScratchRegion) > 0 ||
      schedule.most_piled() > 0)
    return;
  blocks_done = gpu.tables().allocate(sizeof(uint64_t));
  fill_and_wait(blocks_done->data, 0, sizeof(uint64_t));
}

std::unique_ptr<Runner> make_gpu_runner(GpuProgram& program, std::vector<Port> ports,
                                        uint32_t record) {
  return std::make_unique<GpuRunner>(program, std::move(ports), record);
}

}  // namespace gsnccl
