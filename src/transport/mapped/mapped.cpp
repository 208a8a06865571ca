#include "transport/mapped/mapped.hpp"

#include <set>
#include <thread>

#include "core/environment.hpp"
#include "transport/mapped/mappings.hpp"
#include "transport/mapped/quarantine.hpp"

namespace gsnccl {
namespace {

// The kernels do the moving. But a waiting kernel can hold up other ranks of its process, as they
// load a kernel or free memory. So it is not launched before those ranks have launched their sends.
struct MappedRoute final : Route {
  explicit MappedRoute(Ledger& ledger) : ledger(ledger) {}

  void start(const Call& /*call*/, Runner& /*runner*/, bool /*overlap*/) override {}

  bool is_ready(const Call& call) override { return first_late(call) == in_process.end(); }

  void finish(const Call& call) override {
    Patience patience;
    for (auto late = first_late(call); late != in_process.end(); late = first_late(call)) {
      ledger.keep_waiting(patience, &call.turns, true, [&] {
        return std::span<const int>(&call.turns.peers->accounts[*late]->rank, 1);
      });
      std::this_thread::yield();
    }
  }

  int64_t bytes() const override { return block->bytes; }

  std::vector<uint32_t>::const_iterator first_late(const Call& call) const {
    return std::ranges::find_if_not(in_process,
                                    [&](uint32_t peer) { return call.turns.is_queued_by(peer); });
  }

  Ledger& ledger;
  std::vector<uint32_t> in_process;          // peers
  std::shared_ptr<const Pool::Block> block;  // our inboxes
  std::vector<Mapping> mappings;             // the peers'
  std::shared_ptr<void> token;
};

class MappedTransport final : public Transport {
 public:
  explicit MappedTransport(Gpu& gpu)
      : gpu_(gpu), ledger_(gpu.messenger().ledger()), mappings_(gpu) {}

  gsnccl_transport id() const override { return GSNCCL_TRANSPORT_DIRECT; }

  // Nothing orders the launches of a graph's replay, as MappedRoute does for plain calls.
  Traits traits(std::span<const int> ranks) const override {
    Traits traits;
    for (const int rank : ranks) {
      if (!is_in_process(rank)) continue;
      traits.blocks_host = true;
      if (on_our_gpu_.contains(rank)) {
        traits.uncapturable = "a peer shares this process and GPU, so a replay could hang";
      } else if (variable("CUDA_LAUNCH_BLOCKING") == "1") {
        traits.uncapturable = "a peer shares this process, and CUDA_LAUNCH_BLOCKING is 1";
      }
    }
    return traits;
  }

  void connect(Setup& setup, std::span<const int> linked, std::span<Link> strangers) override;
  std::unique_ptr<Route> open(Setup& setup, const RouteRequest& request,
                              std::vector<Port>& ports) override;

 private:
  bool is_in_process(int rank) const { return ledger_.account(rank).nearness.same_process; }
  void try_stores(Setup& setup, std::span<const int> ranks, std::span<Link> links);

  Gpu& gpu_;
  Ledger& ledger_;
  Mappings mappings_;
  Quarantine quarantine_;
  std::set<int> on_our_gpu_;
};

void MappedTransport::connect(Setup& setup, std::span<const int> linked,
                              std::span<Link> strangers) {
  quarantine_.settle(setup, linked);
  if (strangers.empty()) return;
  std::vector<int> ranks;
  gpu_.messenger().health().critical([&] {
    for (const Link& link : strangers) ranks.push_back(link.rank);
  });
  using Uuid = std::array<char, sizeof(cudaUUID_t)>;
  Uuid own{};
  setup.attempt([&] {
    cudaDeviceProp properties{};
    GSNCCL_CUDA(cudaGetDeviceProperties(&properties, gpu_.device().ordinal));
    own = std::to_array(properties.uuid.bytes);
  });
  setup.trade<Uuid>(
      ranks, [&](size_t) { return own; },
      [&](size_t r, const Uuid& theirs) {
        strangers[r].same_gpu = theirs == own;
        if (theirs == own) on_our_gpu_.insert(ranks[r]);
      });
  try_stores(setup, ranks, strangers);
}

// Takes the peers with which a store has arrived each way.
void MappedTransport::try_stores(Setup& setup, std::span<const int> ranks, std::span<Link> links) {
  // Per peer: the word that it stores into, then the one that we store from.
  struct Trial {
    uint64_t theirs, ours;
  };
  const auto value = [](int from, int to) { return mix(1 + from + (uint64_t{1} << 32) * to); };
  const size_t bytes = ranks.size() * sizeof(Trial);
  std::vector<Trial> trials;
  std::vector<Offer> offers;
  std::shared_ptr<const Pool::Block> block;
  setup.attempt([&] {
    for (const int rank : ranks) {
      offers.push_back({{.data = static_cast<int64_t>(trials.size() * sizeof(Trial))}});
      trials.push_back({0, value(setup.rank(), rank)});
    }
    block = gpu_.buffers().allocate(static_cast<int64_t>(bytes));
    copy_and_wait(block->data, trials.data(), bytes);
  });
  const std::vector<Mapping> mappings = mappings_.trade(setup, ranks, block.get(), offers);
  setup.attempt([&] {
    for (size_t r = 0; r < ranks.size(); ++r) {
      if (mappings[r].failure) continue;
      launch_word_copy(
          &reinterpret_cast<const Trial*>(block->data)[r].ours,
          reinterpret_cast<uint64_t*>(mappings[r].block + mappings[r].offer.inbox.data),
          setup_stream());
    }
    GSNCCL_CUDA(cudaStreamSynchronize(setup_stream()));
  });
  setup.trade<bool>(
      ranks, [&](size_t r) { return !mappings[r].failure; },
      [&](size_t r, bool has_mapped) {
        links[r].reason = mappings[r].failure ? mappings[r].failure->what()
                          : has_mapped        ? "a test store into mapped memory did not arrive"
                                              : "the peer cannot map our memory";
      });
  setup.attempt([&] { copy_and_wait(trials.data(), block->data, bytes); });
  const auto arrived = [&](size_t r) { return trials[r].theirs == value(ranks[r], setup.rank()); };
  setup.trade<bool>(ranks, arrived, [&](size_t r, bool ours_arrived) {
    if (!ours_arrived || !arrived(r)) return;
    links[r].transport = this;
    links[r].reason = is_in_process(ranks[r])
                          ? "the peer is in this process"
                          : "the peer is on this host, and its memory is mapped";
  });
}

// A peer's outbox is its inbox for us.
std::unique_ptr<Route> MappedTransport::open(Setup& setup, const RouteRequest& request,
                                             std::vector<Port>& ports) {
  const uint64_t purpose =
      mix(mix(request.plan) + (uint64_t{1} << 32) * request.tag + request.record);
  std::unique_ptr<MappedRoute> route;
  std::vector<Offer> offers;
  setup.attempt([&] {
    route = std::make_unique<MappedRoute>(ledger_);
    Layout layout(request.record);
    for (const uint32_t peer : request.peers) {
      const uint32_t slots = request.schedule.most_slots(inbox_region(peer));
      offers.push_back({layout.add(slots, Protocol::kPolled, true), purpose});
    }
    route->block = gpu_.buffers().allocate(layout.bytes());
    fill_and_wait(route->block->data, kEmptyByte, route->block->bytes);
    route->token = quarantine_.hold(request.plan, request.ranks, route->block);
  });
  std::vector<Mapping> mappings =
      mappings_.trade(setup, request.ranks, route ? route->block.get() : nullptr, offers);
  setup.attempt([&] {
    for (size_t r = 0; r < mappings.size(); ++r) {
      const int rank = request.ranks[r];
      if (mappings[r].offer.purpose != purpose) {
        fail(GSNCCL_ERROR_MISMATCH, "rank ", rank, " disagrees on an exchange: it makes room for ",
             "another plan, tag or size");
      }
      if (const std::optional<Error>& failure = mappings[r].failure) {
        fail(failure->status() == GSNCCL_ERROR_MEMORY ? GSNCCL_ERROR_MEMORY : GSNCCL_ERROR_CUDA,
             "the memory of rank ", rank, " cannot be mapped: ", failure->what());
      }
      const uint32_t peer = request.peers[r];
      ports[inbox_region(peer)] = offers[r].inbox.in(route->block->data, rank);
      ports[outbox_region(peer)] = mappings[r].offer.inbox.in(mappings[r].block, rank);
      if (is_in_process(rank)) route->in_process.push_back(peer);
    }
    route->mappings = std::move(mappings);
  });
  return route;
}

}  // namespace

std::unique_ptr<Transport> make_mapped_transport(Gpu& gpu) {
  return std::make_unique<MappedTransport>(gpu);
}

}  // namespace gsnccl
