#include "transport/transports.hpp"

#include <algorithm>

#include "transport/mapped/mapped.hpp"
#include "transport/messages/messages.hpp"
#include "transport/shared/shared.hpp"

namespace gsnccl {

Transports::Transports(Messenger& messenger, Gpu* gpu, const gsnccl_comm_config& config)
    : messenger_(messenger), gpu_(gpu), config_(config) {
  const auto add = [&](bool on_device, auto transport) {
    auto* added = transport.get();
    all_.push_back(std::move(transport));
    if (!on_device || config.transport == GSNCCL_TRANSPORT_AUTO || config.transport == added->id())
      kinds_[on_device ? 1 : 0].candidates.push_back(added);
    return added;
  };
  add(false, make_shared_transport(messenger));
  add(false, make_messages_transport(messenger));
  if (gpu == nullptr) return;
  add(true, make_mapped_transport(*gpu));
  nccl_ = add(true, NcclTransport::make(*gpu, config.nccl));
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

void Transports::connect(Setup& setup, std::span<const int> peers) {
  std::vector<int> strangers;
  setup.attempt([&] {
    std::ranges::copy_if(peers, std::back_inserter(strangers),
                         [&](int peer) { return !kinds_[0].links.contains(peer); });
    if (gpu_ == nullptr || peers.empty()) return;
    const auto to_all = [this](auto call) {
      return [this, call] { std::ranges::for_each(all_, std::mem_fn(call)); };
    };
    gpu_->start_watching(to_all(&Transport::poll), to_all(&Transport::abort));
  });
  setup.agree();
  messenger_.ledger().connect(setup, strangers, config_.direct_domain);
  std::array fresh{choose(setup, kinds_[0], strangers), choose(setup, kinds_[1], strangers)};
  setup.agree();
  // Only now, so that two ranks never differ on whether they are strangers.
  for (size_t k = 0; k < kinds_.size(); ++k) kinds_[k].links.merge(fresh[k]);
}

std::map<int, Link> Transports::choose(Setup& setup, const Kind& kind,
                                       std::span<const int> strangers) {
  std::map<int, Link> chosen;
  if (kind.candidates.empty()) return chosen;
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
  setup.attempt([&] {
    for (Link& link : links) {
      if (link.transport == nullptr) {
        fail(GSNCCL_ERROR_CUDA, "the ", kTransportNames.at(config_.transport), " transport was ",
             "asked for, but cannot reach rank ", link.rank, ": ", link.reason);
      }
      chosen.emplace(link.rank, link);
    }
  });
  return chosen;
}

}  // namespace gsnccl
