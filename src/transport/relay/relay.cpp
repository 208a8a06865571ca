#include "transport/relay/relay.hpp"

#include "transport/relay/routes.hpp"

namespace gsnccl {
namespace {

class Relay final : public Transport {
 public:
  Relay(std::shared_ptr<RelayOffice> office, bool on_device)
      : office_(std::move(office)), on_device_(on_device) {}

  gsnccl_transport id() const override {
    return on_device_ ? GSNCCL_TRANSPORT_RELAY_DEVICE : GSNCCL_TRANSPORT_RELAY;
  }

  Traits traits(const RouteRequest& request) const override {
    if (!office_->terms.may_block)
      return {.driven_by_kernels = buffers_for(request) < Buffers::kWhole};
    return {.driven_by_kernels = false, .blocks_host = true};
  }

  // To move device memory an MPI allocates, maps and copies, in calls that wait for other work on
  // the GPU. A kernel of ours that waited for its message would then wait for ever.
  void reach(Setup& /*setup*/, std::span<const int> /*ranks*/, bool /*has_rival*/) override {
    const RelayTerms& terms = office_->terms;
    require(!on_device_ || terms.device_memory, "the messaging is not known to take device memory");
    require(!on_device_ || terms.may_block, "it needs GSNCCL_MAY_BLOCK=1");
    require(terms.any_thread || terms.may_block, "the messaging takes no other thread: start MPI ",
            "with MPI_THREAD_MULTIPLE, or let exchanges block the host with GSNCCL_MAY_BLOCK=1");
  }

  std::unique_ptr<Route> open(Setup& setup, const RouteRequest& request,
                              std::vector<Port>& ports) override {
    return open_relayed(setup, *office_, buffers_for(request), request, ports);
  }

 private:
  // Looking at every word soon takes the thread longer than the fence before a flag takes the GPU.
  // Beside a long transfer a few launches cost little, and they leave the GPU to other work.
  Buffers buffers_for(const RouteRequest& request) const {
    constexpr int64_t kMostPolledBytes = 16 << 10, kMostFlaggedBytes = 256 << 10;
    if (on_device_) return Buffers::kOnDevice;
    const int64_t bytes = request.usual_bytes();
    return bytes <= kMostPolledBytes   ? Buffers::kPolled
           : bytes < kMostFlaggedBytes ? Buffers::kFlagged
                                       : Buffers::kWhole;
  }

  std::shared_ptr<RelayOffice> office_;
  bool on_device_;
};

}  // namespace

std::array<std::unique_ptr<Transport>, 2> make_relays(Gpu& gpu, RelayTerms terms) {
  const auto office = std::make_shared<RelayOffice>(gpu, terms);
  return {std::make_unique<Relay>(office, false), std::make_unique<Relay>(office, true)};
}

}  // namespace gsnccl
