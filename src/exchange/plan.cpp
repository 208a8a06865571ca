#include "exchange/plan.hpp"

#include "exchange/reducer.hpp"
#include "plan/assembled.hpp"
#include "plan/entries.hpp"

namespace gsnccl {

Plan::Plan(Communicator& comm, const gsnccl_plan_config& config)
    : comm_(comm),
      index_base_(config.index_base),
      has_device_(comm.gpu() != nullptr && config.host_only == 0) {
  comm_.add_plan();
}

Plan::~Plan() { comm_.remove_plan(executors_); }

// ---- Set-up ----

void Plan::connect(Setup& setup, Schedule schedule) {
  programs_[kExchange] = make_program(setup, kExchange, std::move(schedule));
}

void Plan::assemble(Setup& setup) {
  if (programs_[kGather].host != nullptr) return;
  Assembly assembly = assemble_ids(setup, schedule());
  const Program gather = make_program(setup, kGather, std::move(assembly.gather));
  programs_[kScatter] = make_program(setup, kScatter, std::move(assembly.scatter));
  programs_[kGather] = gather;
  assembled_ = assembly.info;
}

Program Plan::make_program(Setup& setup, Job job, Schedule schedule) {
  Program program = make_program(setup, std::move(schedule), true);
  program.job = job;
  return program;
}

Program Plan::make_program(Setup& setup, Schedule schedule, bool reads_entries) {
  Program program{.serial = comm_.next_serial()};
  comm_.messenger().add_contacts(schedule.peers);
  comm_.drop_retired();
  const SetupScope scope(comm_.context());
  setup.attempt([&] {
    if (has_device_) comm_.usable_device();
    if (executors_.empty()) profile_->name = "plan " + std::to_string(program.serial);
  });
  comm_.transports().connect(setup, schedule.peers, has_device_);
  const Choice* choice = has_device_ ? &comm_.chooser().choose(setup, schedule) : nullptr;
  setup.attempt([&] {
    if (executors_.empty() && has_device_) profile_->choice = (choice_ = choice)->account;
    Executor::Parts parts{.schedule = std::make_shared<const Schedule>(std::move(schedule)),
                          .serial = program.serial,
                          .name = [&recorder = comm_.recorder(),
                                   profile = profile_] { return recorder.name_of(*profile); },
                          .messenger = comm_.messenger(),
                          .transports = comm_.transports(),
                          .device = comm_.context()};
    program.host = &executors_.emplace_back(parts);
    parts.gpu = comm_.gpu();
    parts.choice = choice;
    if (has_device_) program.device = &executors_.emplace_back(parts);
    for (const Executor* executor : {program.host, program.device}) {
      if (executor == nullptr || !reads_entries) continue;
      takers_of_signs_.push_back(&executor->backend());
      if (signs_) executor->backend().set_signs(signs_);
    }
    if (has_device_) comm_.recorder().prepare();
  });
  setup.agree();
  if (program.device != nullptr) program.device->prepare(setup);
  return program;
}

void Plan::set_signs(std::span<const int8_t> signs) {
  comm_.health().check();
  if (signs_) fail(GSNCCL_ERROR_STATE, "the plan has its signs already");
  require(std::ssize(signs) <= schedule().count, "count is ", signs.size(), ", but the plan has ",
          schedule().count, " entries");
  for (size_t i = 0; i < signs.size(); ++i) {
    require(signs[i] == 1 || signs[i] == -1, "signs[", i, "] is ", int{signs[i]},
            ": expected 1 or -1");
  }
  const auto kept = std::make_shared<const std::vector<int8_t>>(signs.begin(), signs.end());
  const SetupScope scope(comm_.context());
  if (has_device_) comm_.usable_device();
  for (Backend* backend : takers_of_signs_) backend->set_signs(kept);
  signs_ = kept;
}

std::optional<int64_t> Plan::sign_count() const {
  return signs_ ? std::optional(std::ssize(*signs_)) : std::nullopt;
}

Reducer& Plan::reducer() {
  comm_.health().check();
  if (!reducer_) reducer_ = std::make_unique<Reducer>(*this);
  return *reducer_;
}

const Program& Plan::program(Job job) const {
  if (programs_[job].host != nullptr) return programs_[job];
  require(schedule().id_groups != nullptr, "plan is not made from ids, so it has no assembled ",
          "vectors: gsnccl_apply exchanges its entries");
  fail(GSNCCL_ERROR_STATE, "the plan is not assembled: gsnccl_assemble comes first");
}

// ---- Exchanges ----

Exchange& Plan::exchange_on(int tag) {
  return exchanges_.try_emplace(tag, comm_, watch_, profile_, tag).first->second;
}

Exchange& Plan::read(Job job, FieldList fields, int op, int tag, void* deps, void* stream) {
  comm_.health().check();
  Exchange& exchange = exchange_on(tag);
  fields.signs = sign_count();
  exchange.read(program(job), fields, op, deps, stream);
  return exchange;
}

void Plan::reserve(int64_t entry_bytes, int tag) {
  comm_.health().check();
  check_tag(tag, GSNCCL_TAG_APPLY);
  require(entry_bytes > 0 && entry_bytes <= GSNCCL_MAX_ENTRY_BYTES, "entry_bytes is ", entry_bytes,
          ", but it runs from 1 to ", int{GSNCCL_MAX_ENTRY_BYTES});
  for (const Program& program : programs_) {
    if (program.device == nullptr) continue;
    comm_.usable_device();
    program.device->reserve(tag, round_up<uint32_t>(entry_bytes, kPieceBytes));
  }
}

std::vector<int64_t> Plan::stale_entries(FieldList fields, void* stream) {
  comm_.health().check();
  require((schedule().uncopyable >> kForward & 1) == 0,
          "plan gives some entry two sources, so it has no owners to compare with");
  Exchange& exchange = read(kExchange, fields, GSNCCL_COPY, GSNCCL_TAG_APPLY, nullptr, stream);
  require(std::ranges::none_of(exchange.call().fields, &Field::has_signs),
          "a field has GSNCCL_WITH_SIGNS, but ghosts are compared bit for bit");
  return exchange.stale_entries(programs_[kExchange]);
}

void Plan::check_idle() {
  if (comm_.health().failed()) return;
  for (auto& [tag, exchange] : exchanges_) {
    if (exchange.is_in_flight())
      fail(GSNCCL_ERROR_BUSY, "tag ", tag, " is in flight: gsnccl_nbwait comes first");
  }
}

// ---- Queries ----

const gsnccl_assembled_info& Plan::assembled() const {
  program(kGather);
  return assembled_;
}

gsnccl_plan_info Plan::info() const {
  gsnccl_plan_info info{.count = schedule().count, .peers = std::ssize(schedule().peers)};
  info.choice = choice_ != nullptr ? choice_->account.c_str() : "";
  info.shared = count_shared(schedule(), comm_.messenger().rank());
  if (signs_) info.host_bytes = std::ssize(*signs_);
  if (reducer_) reducer_->add_bytes_to(info);
  for (const Program& program : programs_) {
    if (program.host == nullptr) continue;
    info.host_bytes += program.host->schedule().bytes() + program.host->buffer_bytes() +
                       program.host->backend().table_bytes();
    if (program.device == nullptr) continue;
    info.device_table_bytes += program.device->backend().table_bytes();
    info.device_buffer_bytes += program.device->buffer_bytes();
  }
  return info;
}

gsnccl_peer_info Plan::peer_info(int peer) const {
  const std::vector<int>& peers = schedule().peers;
  require(peer >= 0 && peer < std::ssize(peers), "peer is ", peer, ", but the plan has ",
          peers.size(), " peers");
  const Flow& flow = *schedule().flows[kForward];
  const Link& link = comm_.transports().link(peers[peer], has_device_);
  return {.rank = link.rank,
          .transport = (has_device_ ? choice_->ways[kSmall] : Way{}).serving(link)->id(),
          .sent = flow.slots[outbox_region(peer)],
          .received = flow.slots[inbox_region(peer)],
          .reason = link.reason.c_str()};
}

}  // namespace gsnccl
