#include "exchange/reducer.hpp"

#include "backend/host/float_mode.hpp"
#include "backend/host/products.hpp"
#include "exchange/plan.hpp"
#include "plan/butterfly.hpp"
#include "plan/lists.hpp"

namespace gsnccl {
namespace {

// Whatever a race may find.
bool is_direct(const Plan& plan, int rank) {
  return plan.has_device() && !plan.comm().transports().link(rank, true).needs_a_way();
}

// The largest team in which each rank maps the memory of the next. Collective.
int choose_team(Setup& setup, const Plan& plan) {
  if (!plan.has_device()) return 1;
  Communicator& comm = plan.comm();
  std::vector<int> neighbours;
  setup.attempt([&] {
    for (const int rank : {setup.rank() - 1, setup.rank() + 1}) {
      if (rank >= 0 && rank < setup.ranks()) neighbours.push_back(rank);
    }
  });
  setup.agree();
  comm.messenger().add_contacts(neighbours);
  const SetupScope scope(comm.context());
  comm.transports().connect(setup, neighbours, true);
  const int next = setup.rank() + 1;
  const bool ends_team = next == setup.ranks() || !is_direct(plan, next);
  uint64_t unfit = 0;
  for (int team = 2; team <= int{kMostTeam}; ++team) {
    if (ends_team && next % team != 0) unfit |= uint64_t{1} << team;
  }
  unfit = setup.agree(unfit);
  int team = kMostTeam;
  while ((unfit >> team & 1) != 0) --team;
  return team;
}

// The bytes from a field's first element to its last.
std::pair<const char*, const char*> extent_of(const Field& field, uint32_t lanes, int64_t entries) {
  return {field.data, field.data + (lanes - 1) * field.component_stride +
                          (entries - 1) * field.entry_stride + field.element_size};
}

}  // namespace

Reducer::Reducer(Plan& plan) : plan_(plan), comm_(plan.comm()) {}

Reducer::Round::Round(const Program& program, Direction direction)
    : serial(program.serial), direction(direction), runs{Run{program.host}, Run{program.device}} {}

// ---- Set-up ----

void Reducer::connect() {
  Setup setup(comm_.messenger(), Purpose::kReduce);
  setup.agree_on("the plan's number on its communicator", static_cast<int64_t>(plan_.serial()));
  const int team = choose_team(setup, plan_);
  Butterfly butterfly;
  std::vector<Round> rounds;
  setup.attempt([&] {
    butterfly = butterfly_of(setup.rank(), setup.ranks(), team);
    rounds.reserve(butterfly.steps.size() + 1);
  });
  setup.agree();

  const bool is_one_team = team > 1 && team == setup.ranks();
  bool all_direct = is_one_team;
  std::optional<Program> handing_in;
  for (size_t step = 0; step < butterfly.steps.size(); ++step) {
    const Program program = plan_.make_program(
        setup, schedule_lists(setup, 1, std::move(butterfly.steps[step])), is_one_team);
    const std::vector<int>& peers = program.host->schedule().peers;
    if (peers.empty()) continue;
    rounds.emplace_back(program, kForward);
    if (step == butterfly.handing_in) handing_in = program;
    for (const int peer : peers) all_direct = all_direct && is_direct(plan_, peer);
  }
  if (handing_in) rounds.emplace_back(*handing_in, kTransposed);

  own_is_all_ = setup.agree(all_direct ? 0 : 1) == 0;
  Round own;
  if (own_is_all_) {
    own = rounds[0];
  } else {
    // Its launches share the sums' memory. A scratch slot makes the back end keep them in order.
    Schedule alone;
    setup.attempt([&] { alone.flows[kForward] = std::make_shared<Flow>(Flow{.slots = {0, 1}}); });
    own = Round(plan_.make_program(setup, std::move(alone), true), kForward);
  }
  rounds_ = std::move(rounds);
  own_ = own;
}

// Makes what the call that was read needs, and refuses it if its stream cannot take it.
void Reducer::prepare() {
  require(!given_.on_device || plan_.has_device(),
          "the values are in device memory, but the plan was made with config.host_only");
  if (own_.runs[0].executor == nullptr) connect();
  const bool has_pairs = !pairs_.empty();
  if (has_pairs && !counted_)
    counted_ = counted_entries(plan_.schedule(), comm_.messenger().rank());
  if (given_.on_device && (!device_ || (has_pairs && !device_->has_mask()))) {
    const SetupScope scope(&comm_.usable_device());
    if (!device_) {
      auto made = std::make_shared<DeviceSums>(*comm_.gpu());
      run_of(own_).executor->backend().keep(made);
      device_ = made.get();
    }
    if (has_pairs) device_->add_mask(*counted_, entries_in_dot(plan_.schedule()));
  }
  admit();
}

void Reducer::admit() {
  const DeviceScope scope(given_.on_device ? comm_.context() : nullptr);
  const auto admit_one = [&](Round& round, bool waits) {
    Run& run = run_of(round);
    run.call.stream = given_.stream;
    run.call.on_device = given_.on_device;
    run.call.gpu_reaches = waits && given_.gpu_reaches;
    run.executor->admit(run.call, Step::kWhole);
  };
  admit_one(own_, true);
  if (given_.on_device && own_is_all_) return;
  for (Round& round : rounds_) admit_one(round, false);
}

// ---- Calls ----

void Reducer::dot(const gsnccl_field* x, DotTarget target, void* stream) {
  given_.stream = stream;
  read_factors({x, target.count, target.y, false, plan_.sign_count()}, "x",
               entries_in_dot(plan_.schedule()), target.result, comm_, given_, pairs_);
  prepare();
  reduce(target.result, target.count, GSNCCL_ADD);
}

void Reducer::allreduce(double* values, int count, int op, void* stream) {
  require(op == GSNCCL_ADD || is_extreme(op), "op is ", op,
          ": expected GSNCCL_ADD, GSNCCL_MIN or GSNCCL_MAX");
  require(count >= 1, "nvalues is ", count, ", but a call takes 1 or more");
  given_.stream = stream;
  read_values(values, comm_, given_);
  pairs_.clear();
  prepare();
  reduce(values, count, op);
}

void Reducer::dot_after(Exchange& exchange, DotTarget target, void* stream,
                        const std::function<void()>& end) {
  const Call& call = exchange.call();
  require(call.fields[0].destination == 0,
          "the exchange has two arrays, but only one of gsnccl_nbsend ends with a dot product");
  require(target.count == std::ssize(call.fields), "nfields is ", target.count,
          ", but the send had ", call.fields.size(), " fields");
  given_.stream = stream;
  describe_fields(call, plan_.schedule().count, exchanged_);
  read_factors({exchanged_.data(), target.count, target.y, false, plan_.sign_count()}, "fields",
               plan_.schedule().count, target.result, comm_, given_, pairs_);
  prepare();

  DeviceTiles tiles{};
  const bool takes_tiles = can_take_tiles(call);
  exchange.leave_tiles(takes_tiles ? &tiles : nullptr);
  try {
    end();
  } catch (...) {
    exchange.leave_tiles(nullptr);
    throw;
  }
  exchange.leave_tiles(nullptr);

  // The exchange is half done, so a failure sticks.
  comm_.health().critical([&] {
    admit();  // again, since a wait may have drawn the stream into a capture
    if (!takes_tiles) return reduce(target.result, target.count, GSNCCL_ADD);
    if (!device_->has_tiles()) {
      const SetupScope scope(comm_.context());
      device_->add_tiles(plan_.schedule().groups, tiles, *counted_);
    }
    TileDot dot = device_->tile_dot();
    dot.op = call.op;
    dot.direction = call.direction;
    dot.factors = pairs_[0];
    const DeviceScope scope(comm_.context());
    // Its partial sums must wait until an earlier call, on any stream, has added up its own.
    run_of(own_).executor->backend().begin(run_of(own_).call);
    launch_tile_dot(comm_.gpu()->kernels(), dot, static_cast<cudaStream_t>(stream));
    Sums sums = device_->sums();
    sums.source = Sums::Source::kPartials;
    sums.partials = dot.partials;
    sums.blocks = dot.blocks * dot.factors.lanes;
    reduce_on_device({pairs_, target.result, 1, GSNCCL_ADD, false}, sums);
  });
}

// Whether one kernel is to do the exchange's tiles and its dot product. That pays only for a field
// that would not stay in L2. The watch and the profiler have to see a whole exchange.
bool Reducer::can_take_tiles(const Call& call) const {
  const Schedule& schedule = plan_.schedule();
  const auto& [x, y, lanes] = pairs_[0];
  if (!given_.on_device ||
      schedule.count * int64_t{sizeof(double)} <= comm_.gpu()->kernels().cache_bytes ||
      schedule.groups.sizes.empty() || schedule.any_partition || plan_.watch().on() ||
      comm_.recorder().on() || pairs_.size() > 1 || !pairs_[0].are_plain() ||
      !is_usual(x.type.fold, call.op) || lanes > DeviceSums::kMostTileLanes ||
      (lanes > 1 && x.component_stride < x.entry_stride))
    return false;
  const auto [x_first, x_end] = extent_of(x, lanes, schedule.count);
  const auto [y_first, y_end] = extent_of(y, lanes, schedule.count);
  return std::less_equal()(x_end, y_first) || std::less_equal()(y_end, x_first);
}

// ---- Reductions ----

void Reducer::reduce(double* result, int count, int op) {
  const DeviceScope scope(given_.on_device ? comm_.context() : nullptr);
  const bool exact = op == GSNCCL_ADD && plan_.schedule().any_partition;
  for (int64_t first = 0; first < count; first += kMostSums) {
    const auto size = static_cast<uint32_t>(std::min<int64_t>(kMostSums, count - first));
    Batch batch{{}, result + first, size, op, exact};
    if (!pairs_.empty()) batch.pairs = std::span(pairs_).subspan(first, size);
    if (given_.on_device) {
      Sums sums = device_->sums();
      sums.source = pairs_.empty() ? Sums::Source::kResult : Sums::Source::kProducts;
      reduce_on_device(batch, sums);
    } else {
      reduce_on_host(batch);
    }
  }
}

// `result` may be a part of a field, so it is written last.
void Reducer::reduce_on_host(const Batch& batch) {
  const StandardFloatMode mode;
  const int8_t* signs = run_of(own_).call.signs;
  std::array<double, kMostSums> sums{};
  try {
    if (batch.exact) {
      std::array<ExactWords, kMostSums> words;  // NOLINT(cppcoreguidelines-pro-type-member-init)
      for (uint32_t s = 0; s < batch.count; ++s) {
        words[s] = batch.pairs.empty() ? exact_words_of(batch.result[s])
                                       : add_products_exactly(batch.pairs[s], *counted_, signs);
      }
      run_rounds(batch, words.data());
      for (uint32_t s = 0; s < batch.count; ++s) sums[s] = rounded<double>(words[s].data());
    } else {
      for (uint32_t s = 0; s < batch.count; ++s) {
        sums[s] =
            batch.pairs.empty() ? batch.result[s] : add_products(batch.pairs[s], *counted_, signs);
      }
      run_rounds(batch, sums.data());
    }
  } catch (...) {
    std::fill_n(batch.result, batch.count, std::numeric_limits<double>::quiet_NaN());
    throw;
  }
  std::copy_n(sums.begin(), batch.count, batch.result);
}

void Reducer::reduce_on_device(const Batch& batch, Sums sums) {
  sums.exact = batch.exact;
  sums.op = batch.op;
  sums.count = batch.count;
  sums.result = batch.result;
  if (own_is_all_ || rounds_.empty()) {
    sums.lower_peers = comm_.messenger().rank();
    return launch(batch, sums);
  }
  sums.keeps = batch.exact;
  if (batch.exact || sums.source != Sums::Source::kResult) launch(batch, sums);
  run_rounds(batch, batch.exact ? static_cast<void*>(&sums.memory->kept) : batch.result);
  if (!batch.exact) return;
  sums.source = Sums::Source::kKept;
  sums.keeps = false;
  launch(batch, sums);
}

void Reducer::launch(const Batch& batch, const Sums& sums) {
  const Reduction reduction{sums, batch.pairs};
  Call& call = run_of(own_).call;
  call.reduction = &reduction;
  call.lanes = 1;
  call.record = sums.record();
  run(own_, batch);
}

// The sums' words are the components of one entry.
void Reducer::run_rounds(const Batch& batch, void* words) {
  constexpr uint32_t kWordBytes = 8;
  const uint32_t lanes = batch.exact ? batch.count * kExactWords : batch.count;
  const Field field{.data = static_cast<char*>(words),
                    .component_stride = kWordBytes,
                    .entry_stride = lanes * kWordBytes,
                    .type = kTypes[(batch.exact ? GSNCCL_I64 : GSNCCL_F64) - 1],
                    .element_size = kWordBytes};
  for (Round& round : rounds_) {
    Call& call = run_of(round).call;
    call.fields.assign(1, field);
    call.lanes = lanes;
    call.record = lanes * kWordBytes;
    run(round, batch);
  }
}

void Reducer::run(Round& round, const Batch& batch) {
  auto& [executor, call, workspace] = run_of(round);
  call.direction = round.direction;
  call.op = round.direction == kTransposed ? GSNCCL_COPY : batch.op;
  // The relay finds a message's layout by its signature, and a copy does not tell what was folded.
  const uint64_t contents =
      round.serial << 20 | batch.count << 2 | (batch.exact ? 2 : 0) | (batch.pairs.empty() ? 0 : 1);
  call.signature = Signature::of(mix(contents), call.on_device, call.direction, call.op);
  executor->run(call, Step::kWhole, workspace);
}

void Reducer::add_bytes_to(gsnccl_plan_info& info) const {
  if (counted_) info.host_bytes += static_cast<int64_t>(std::span(*counted_).size_bytes());
  if (device_ != nullptr) info.device_table_bytes += device_->bytes();
  const auto add = [&](const Round& round) {
    const auto& [host, device] = round.runs;
    if (host.executor != nullptr) info.host_bytes += host.executor->buffer_bytes();
    if (device.executor != nullptr) info.device_buffer_bytes += device.executor->buffer_bytes();
  };
  if (!own_is_all_) add(own_);
  for (const Round& round : rounds_) {
    if (round.direction == kForward) add(round);
  }
}

}  // namespace gsnccl
