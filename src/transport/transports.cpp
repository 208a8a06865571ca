#include "transport/transports.hpp"

#include <algorithm>

#include "transport/mapped/mapped.hpp"
#include "transport/messages/messages.hpp"
#include "transport/relay/relay.hpp"
#include "transport/shared/shared.hpp"

namespace gsnccl {

Transports::Transports(Messenger& messenger, Gpu* gpu, const gsnccl_comm_config& config,
                       const gsnccl_messaging& table)
    : messenger_(messenger), gpu_(gpu), config_(config) {
  const auto add = [&](std::vector<Transport*>& list, auto transport, int wanted = 0) {
    auto* added = transport.get();
    all_.push_back(std::move(transport));
    if (wanted == GSNCCL_TRANSPORT_AUTO || wanted == added->id()) list.push_back(added);
    return added;
  };
  add(kinds_[0].candidates, make_shared_transport(messenger));
  add(kinds_[0].candidates, make_messages_transport(messenger));
  if (gpu == nullptr) return;
  const bool only_direct = config.transport == GSNCCL_TRANSPORT_DIRECT;
  const int remote = only_direct ? config.transport : config.remote_transport;
  const RelayTerms terms{table.any_thread != 0, table.device_memory != 0, config.may_block != 0};
  add(kinds_[1].candidates, make_mapped_transport(*gpu, only_direct), config.transport);
  for (auto& relay : make_relays(*gpu, terms)) add(remotes_, std::move(relay), remote);
  may_block_ = terms.may_block && !remotes_.empty();
  nccl_ = add(remotes_, NcclTransport::make(*gpu, config.nccl), remote);
}

Transports::~Transports() {
  if (gpu_ != nullptr) gpu_->stop_watching();
}

int Transports::implied_device(const gsnccl_comm_config& config, Messenger& messenger) {
  if (config.nccl == nullptr) return -1;
  const int device = device_of_borrowed_nccl(config.nccl, messenger);
  require(config.device == GSNCCL_CURRENT_DEVICE || config.device == device, "config.device is ",
          config.device, ", but config.nccl is on device ", device);
  return device;
}

void* Transports::lend_nccl() {
  void* lent = nccl_->lend();
  adopt(*nccl_);
  return lent;
}

const char* Transports::clash_of(const Transport& remote) const {
  if (remotes_.size() == 1) return nullptr;
  const bool clashes = remote.id() == GSNCCL_TRANSPORT_NCCL
                           ? has_adopted(GSNCCL_TRANSPORT_RELAY_DEVICE)
                           : remote.id() == GSNCCL_TRANSPORT_RELAY_DEVICE &&
                                 (uses_nccl() || config_.nccl != nullptr);
  return clashes ? "NCCL and a GPU-aware MPI can deadlock each other, and the other is in use"
                 : nullptr;
}

std::vector<int> Transports::Kind::strangers_among(std::span<const int> peers) const {
  std::vector<int> strangers;
  std::ranges::copy_if(peers, std::back_inserter(strangers),
                       [&](int peer) { return !links.contains(peer); });
  return strangers;
}

void Transports::connect(Setup& setup, std::span<const int> peers, bool on_device) {
  const size_t kinds = on_device && gpu_ != nullptr ? 2 : 1;
  std::array<std::vector<int>, 2> strangers;
  setup.attempt([&] {
    for (size_t k = 0; k < kinds; ++k) strangers[k] = kinds_[k].strangers_among(peers);
    if (kinds == 1 || peers.empty()) return;
    // A transport that has only lost a race must not fail the communicator later.
    const auto poll = [this] {
      for (const auto& transport : all_) {
        if (!is_remote(transport->id()) || has_adopted(transport->id())) transport->poll();
      }
    };
    gpu_->start_watching(poll, [this] { std::ranges::for_each(all_, &Transport::abort); });
  });
  setup.agree();
  messenger_.ledger().connect(setup, strangers[0], config_.direct_domain);
  std::array<std::map<int, Link>, 2> fresh;
  for (size_t k = 0; k < kinds; ++k) fresh[k] = meet(setup, kinds_[k], strangers[k]);
  setup.agree();
  // Only now, so that two ranks never differ on whether they are strangers.
  for (size_t k = 0; k < kinds; ++k) kinds_[k].links.merge(fresh[k]);
}

std::map<int, Link> Transports::meet(Setup& setup, const Kind& kind,
                                     std::span<const int> strangers) {
  // These lists say whom to send messages to, so a rank that lacks one cannot keep in step.
  Health& health = messenger_.health();
  std::vector<Link> links;
  health.critical([&] {
    for (const int rank : strangers) links.push_back({rank});
  });
  for (Transport* transport : kind.candidates) {
    std::vector<int> linked;
    health.critical([&] {
      for (const auto& [rank, link] : kind.links) {
        if (link.transport == transport) linked.push_back(rank);
      }
    });
    transport->connect(setup, linked, links);
  }
  std::map<int, Link> met;
  setup.attempt([&] {
    const char* asked = kTransportNames.at(config_.transport);
    for (Link& link : links) {
      if (link.transport == nullptr && remotes_.empty()) {
        fail(GSNCCL_ERROR_CUDA, "the ", asked, " transport was asked for, but cannot reach rank ",
             link.rank, ": ", link.reason);
      }
      if (kind.candidates.empty()) link.reason = text("the ", asked, " transport was asked for");
      met.emplace(link.rank, link);
    }
  });
  return met;
}

}  // namespace gsnccl
