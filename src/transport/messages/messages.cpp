#include "transport/messages/messages.hpp"

#include "transport/whole_messages.hpp"

namespace gsnccl {
namespace {

class MessagesRoute final : public Route {
 public:
  MessagesRoute(Messenger& messenger, const RouteRequest& request, std::vector<Port>& ports)
      : messages_(request),
        memory_(std::make_shared<std::vector<char>>(messages_.bytes())),
        transfers_(messenger, Traffic::kExchange, memory_) {
    messages_.place(memory_->data(), ports);
  }

  // Ranks start exchanges in one order, and receives start here too, so messages need no tags.
  void start(const Call& call, Runner& /*runner*/, bool /*overlap*/) override {
    const auto pairs = messages_.of(call);
    for (const auto& [rank, peer, out, in] : pairs) transfers_.send(rank, out.data(), out.size());
    for (const auto& [rank, peer, out, in] : pairs) {
      transfers_.receive(rank, in.data(), in.size(),
                         call.stamps != nullptr ? &call.stamps[kPeerArrivals + peer] : nullptr);
    }
  }

  bool is_ready(const Call& call) override { return transfers_.poll(&call.turns); }
  void finish(const Call& call) override { transfers_.wait(&call.turns); }
  int64_t bytes() const override { return messages_.bytes(); }

 private:
  WholeMessages messages_;
  std::shared_ptr<std::vector<char>> memory_;
  Transfers transfers_;
};

class MessagesTransport final : public Transport {
 public:
  explicit MessagesTransport(Messenger& messenger) : messenger_(messenger) {}

  gsnccl_transport id() const override { return GSNCCL_TRANSPORT_HOST; }

  Traits traits(const RouteRequest& /*request*/) const override {
    return {.driven_by_kernels = false, .blocks_host = true, .uncapturable = "the host sends them"};
  }

  void connect(Setup& /*setup*/, std::span<const int> /*linked*/,
               std::span<Link> strangers) override {
    for (Link& link : strangers) {
      if (link.transport == nullptr) link.transport = this;
    }
  }

  std::unique_ptr<Route> open(Setup& setup, const RouteRequest& request,
                              std::vector<Port>& ports) override {
    std::unique_ptr<Route> route;
    setup.attempt([&] { route = std::make_unique<MessagesRoute>(messenger_, request, ports); });
    return route;
  }

 private:
  Messenger& messenger_;
};

}  // namespace

std::unique_ptr<Transport> make_messages_transport(Messenger& messenger) {
  return std::make_unique<MessagesTransport>(messenger);
}

}  // namespace gsnccl
