#include "exchange/executor.hpp"

#include "backend/gpu/gpu_backend.hpp"
#include "backend/host/host_backend.hpp"

namespace gsnccl {

Executor::Executor(const Parts& parts)
    : schedule_(parts.schedule),
      serial_(parts.serial),
      messenger_(parts.messenger),
      peers_{.plan_name = parts.name} {
  bool has_remote_peers = false;
  for (uint32_t peer = 0; peer < schedule_->peers.size(); ++peer) {
    const Link& link = parts.transports.link(schedule_->peers[peer], parts.gpu != nullptr);
    for (const Size size : {kSmall, kLarge}) {
      Transport* transport =
          (parts.choice != nullptr ? parts.choice->ways[size] : Way{}).serving(link);
      std::vector<Share>& shares = shares_[size];
      auto share = std::ranges::find(shares, transport, &Share::transport);
      if (share == shares.end()) share = shares.insert(share, {transport});
      share->ranks.push_back(link.rank);
      share->peers.push_back(peer);
    }
    peers_.accounts.push_back(&messenger_.ledger().account(link.rank));
    has_remote_peers = has_remote_peers || link.needs_a_way();
  }
  // Opening a route waits for its peers, so all ranks open their routes in one order.
  for (std::vector<Share>& shares : shares_)
    std::ranges::sort(shares, {}, [](const Share& share) { return share.transport->id(); });
  const Traits small = traits_for(0, kCommonRecord), large = traits_for(0, kCommonRecord + 1);
  uncapturable_ = small.uncapturable != nullptr ? small.uncapturable : large.uncapturable;
  // Whether a graph can hold an exchange must not depend on who won a race.
  if (has_remote_peers && parts.transports.may_block())
    uncapturable_ = "config.may_block (or GSNCCL_MAY_BLOCK) lets it block the host";
  peers_.are_attended =
      messenger_.takes_any_thread() || (small.waits_on_host() && large.waits_on_host());
  backend_ = parts.gpu != nullptr ? make_gpu_backend(*schedule_, peers_, *parts.gpu)
                                  : make_host_backend(*schedule_, messenger_, parts.device);
}

RouteRequest Executor::request_for(const Share& share, int tag, uint32_t record) const {
  return {*schedule_, peers_, serial_, tag, record, share.ranks, share.peers};
}

Traits Executor::traits_for(int tag, uint32_t record) const {
  Traits all;
  for (const Share& share : shares_[size_of(record)]) {
    const Traits traits = share.transport->traits(request_for(share, tag, record));
    all.driven_by_kernels = all.driven_by_kernels && traits.driven_by_kernels;
    all.blocks_host = all.blocks_host || traits.blocks_host;
    if (traits.uncapturable != nullptr) all.uncapturable = traits.uncapturable;
  }
  return all;
}

std::vector<Carrier> Executor::carriers(uint32_t record) const {
  std::vector<Carrier> carriers(schedule_->peers.size());
  for (const Share& share : shares_[size_of(record)]) {
    const Traits traits = share.transport->traits(request_for(share, 0, record));
    for (const uint32_t peer : share.peers)
      carriers[peer] = {share.transport->id(), !traits.driven_by_kernels && !traits.blocks_host};
  }
  return carriers;
}

// ---- Exchanges ----

// Every exchange, in host or device memory and on any transports. Stages that are `due` wait for
// the next `launch`, so they share a kernel unless a transport has to act between them.
void Executor::run_stages(Call& call, Step step, Workspace& workspace) {
  const Traits& traits = workspace.traits;
  uint32_t due = 0;
  const auto launch = [&] {
    workspace.runner->run(call, due);
    if ((std::exchange(due, 0) & kSendWork) != 0) Ledger::mark_queued(call.turns);
  };
  const auto routes_are_ready = [&] {
    return std::ranges::all_of(workspace.routes,
                               [&](auto& route) { return route->is_ready(call); });
  };
  // Whether the rank-local work runs while the messages travel.
  const bool overlap = !traits.driven_by_kernels &&
                       (step != Step::kWhole || traits.blocks_host || has_much_local_work(call));

  if (step != Step::kWait) {
    due |= kSendWork;
    if (step == Step::kSend || !traits.driven_by_kernels || !routes_are_ready()) launch();
    for (const auto& route : workspace.routes) route->start(call, *workspace.runner, overlap);
  }
  if (step != Step::kSend) {
    due |= kLocalWork;
    if (overlap) {
      routes_are_ready();  // gets long messages under way
      launch();
    }
    for (const auto& route : workspace.routes) route->finish(call);
    due |= kReceiveWork;
    launch();
  }
}

void Executor::admit(Call& call, Step step) {
  backend_->admit(call, step);
  if (call.captured && uncapturable_ != nullptr) {
    fail(GSNCCL_ERROR_STATE,
         "stream is being captured, but a graph cannot hold this exchange: ", uncapturable_);
  }
}

// Past this point a failure leaves the ranks out of step, so it sticks.
void Executor::run(Call& call, Step step, Workspace*& workspace) {
  Health& health = messenger_.health();
  try {
    if (step != Step::kWait) {
      workspace = nullptr;
      messenger_.ledger().start(peers_, call.signature, call.captured, call.turns);
      workspace = &workspace_for(call.tag, call.record, call.turns);
    }
    backend_->begin(call);
    health.check();
    run_stages(call, step, *workspace);
    backend_->end(call, step);
  } catch (...) {
    const Error error = current_error();
    if (!health.failed()) health.record(error);
    try {
      if (workspace != nullptr && step != Step::kSend) workspace->runner->spoil(call);
      if (workspace != nullptr) backend_->end(call, step);
    } catch (...) {  // NOLINT(bugprone-empty-catch): the first failure is the cause.
    }
    health.raise(error);
  }
}

// About ten microseconds of it, which is when a second stream starts to pay.
bool Executor::has_much_local_work(const Call& call) const {
  constexpr size_t kValues = size_t{1} << 19;
  const size_t rows = size_t{schedule_->flows[call.direction]->slices_in(kLocal)} * kSliceRows;
  return (schedule_->groups.members.size() + rows) * call.lanes >= kValues;
}

// ---- Room ----

void Executor::prepare(Setup& setup, std::initializer_list<int> tags, uint32_t record) {
  for (const int tag : tags) add_workspace(setup, tag, record);
  setup.agree();
}

bool Executor::has_room(int tag, uint32_t record) const {
  const auto found = workspaces_.find(tag);
  return found != workspaces_.end() && !found->second.empty() &&
         found->second.back().record >= record;
}

void Executor::reserve(int tag, uint32_t record) {
  if (has_room(tag, record)) return;
  messenger_.health().critical([&] {
    Turns turns;
    const uint64_t contents = mix(record + (serial_ << 40) + (uint64_t{1} << 24) * tag);
    messenger_.ledger().start(peers_, Signature::of(contents, true, 0, Signature::kReserve), false,
                              turns);
    workspace_for(tag, record, turns);
  });
}

Executor::Workspace& Executor::workspace_for(int tag, uint32_t record, const Turns& turns) {
  std::list<Workspace>& sizes = workspaces_[tag];
  for (Workspace& workspace : sizes) {
    if (workspace.record >= record) return workspace;
  }
  // Only a graph could still need the smaller ones. Growing by half keeps their sum in bounds.
  if (backend_->device() == nullptr) sizes.clear();
  if (!sizes.empty()) record = std::max(record, round_up(sizes.back().record * 3 / 2, kPieceBytes));
  const SetupScope scope(backend_->device());
  Setup setup(messenger_, turns);
  add_workspace(setup, tag, record);
  setup.throw_if_failed();
  return sizes.back();
}

void Executor::add_workspace(Setup& setup, int tag, uint32_t record) {
  const std::vector<Share>& shares = shares_[size_of(record)];
  Workspace workspace{record, traits_for(tag, record)};
  std::vector<Port> ports;
  setup.attempt([&] {
    ports.resize(inbox_region(schedule_->peers.size()));
    workspace.routes.reserve(shares.size());
  });
  for (const Share& share : shares) {
    std::unique_ptr<Route> route =
        share.transport->open(setup, request_for(share, tag, record), ports);
    setup.attempt([&] { workspace.routes.push_back(std::move(route)); });
  }
  setup.attempt([&] {
    workspace.runner = backend_->open(tag, std::move(ports), record);
    workspaces_[tag].push_back(std::move(workspace));
  });
}

int64_t Executor::buffer_bytes() const {
  int64_t total = 0;
  for (const auto& [tag, sizes] : workspaces_) {
    for (const Workspace& workspace : sizes) {
      total += workspace.runner->bytes();
      for (const auto& route : workspace.routes) total += route->bytes();
    }
  }
  return total;
}

}  // namespace gsnccl
