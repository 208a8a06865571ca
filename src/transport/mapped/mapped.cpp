#include "transport/mapped/mapped.hpp"

#include <set>
#include <thread>

#include "core/environment.hpp"
#include "transport/aside.hpp"
#include "transport/mapped/distance.hpp"
#include "transport/mapped/mappings.hpp"
#include "transport/mapped/quarantine.hpp"
#include "transport/staging.hpp"

namespace gsnccl {
namespace {

// What ranks tell each other of their GPUs.
struct GpuCard {
  std::array<char, sizeof(cudaUUID_t)> uuid;
  std::array<char, 32> bus_id;
  BusPlace place;

  static GpuCard of(int device) {
    cudaDeviceProp properties{};
    GSNCCL_CUDA(cudaGetDeviceProperties(&properties, device));
    GpuCard card{std::to_array(properties.uuid.bytes)};
    GSNCCL_CUDA(cudaDeviceGetPCIBusId(card.bus_id.data(), card.bus_id.size(), device));
    card.place = BusPlace::of(card.bus_id.data());
    return card;
  }

  Distance distance_to(const GpuCard& other, int device) const {
    if (other.uuid == uuid) return distance_on_one_gpu();
    int other_device = 0;
    int has_atomics = 0;
    if (cudaDeviceGetByPCIBusId(&other_device, other.bus_id.data()) == cudaSuccess)
      cudaDeviceGetP2PAttribute(&has_atomics, cudaDevP2PAttrNativeAtomicSupported, device,
                                other_device);
    return has_atomics != 0 ? Distance::kNativeAtomics : distance_between(place, other.place);
  }
};

// The kernels do the moving. But a waiting kernel can hold up other ranks of its process, as they
// load a kernel or free memory. So it is not launched before those ranks have launched their sends.
struct MappedRoute final : Route {
  explicit MappedRoute(Ledger& ledger) : ledger(ledger) {}

  void start(const Call& call, Runner& /*runner*/, bool /*overlap*/) override {
    if (!staging) return;
    const StreamState side = aside->leave(call, side_stream);
    staging->carry(call, side.stream);
    aside->mark(side);
  }

  bool is_ready(const Call& call) override { return first_late(call) == in_process.end(); }

  void finish(const Call& call) override {
    Patience patience;
    for (auto late = first_late(call); late != in_process.end(); late = first_late(call)) {
      ledger.keep_waiting(patience, &call.turns, true, [&] {
        return std::span<const int>(&call.turns.peers->accounts[*late]->rank, 1);
      });
      std::this_thread::yield();
    }
    if (staging) aside->rejoin(call);
  }

  int64_t bytes() const override { return block->bytes + (staging ? staging->bytes() : 0); }

  std::vector<uint32_t>::const_iterator first_late(const Call& call) const {
    return std::ranges::find_if_not(in_process,
                                    [&](uint32_t peer) { return call.turns.is_queued_by(peer); });
  }

  Ledger& ledger;
  std::vector<uint32_t> in_process;          // peers
  std::shared_ptr<const Pool::Block> block;  // our inboxes
  std::vector<Mapping> mappings;             // the peers'
  std::shared_ptr<void> token;
  std::optional<Staging> staging;  // these three are for large split sends
  cudaStream_t side_stream = nullptr;
  std::optional<Aside> aside;
};

class MappedTransport final : public Transport {
 public:
  MappedTransport(Gpu& gpu, bool is_forced)
      : gpu_(gpu), is_forced_(is_forced), ledger_(gpu.messenger().ledger()), mappings_(gpu) {}

  gsnccl_transport id() const override { return GSNCCL_TRANSPORT_DIRECT; }

  // Nothing orders the launches of a graph's replay, as MappedRoute does for plain calls.
  Traits traits(const RouteRequest& request) const override {
    Traits traits;
    for (const int rank : request.ranks) {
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
  std::vector<std::shared_ptr<char>> share(
      Setup& setup, uint64_t plan, std::span<const int> ranks,
      const std::shared_ptr<const Pool::Block>& block) override;

 private:
  bool is_in_process(int rank) const { return ledger_.account(rank).nearness.same_process; }
  void try_stores(Setup& setup, std::span<const int> ranks, std::span<Link> links);

  Gpu& gpu_;
  bool is_forced_;
  Ledger& ledger_;
  Mappings mappings_;
  Quarantine quarantine_;
  std::set<int> on_our_gpu_;
  std::map<int, Distance> distances_;
};

void MappedTransport::connect(Setup& setup, std::span<const int> linked,
                              std::span<Link> strangers) {
  quarantine_.settle(setup, linked);
  if (strangers.empty()) return;
  std::vector<int> ranks;
  gpu_.messenger().health().critical([&] {
    for (const Link& link : strangers) ranks.push_back(link.rank);
  });
  GpuCard own{};
  setup.attempt([&] { own = GpuCard::of(gpu_.device().ordinal); });
  std::vector<Distance> distances;
  setup.trade<GpuCard>(
      ranks, [&](size_t) { return own; },
      [&](size_t r, const GpuCard& theirs) {
        if (theirs.uuid == own.uuid) on_our_gpu_.insert(ranks[r]);
        distances.push_back(own.distance_to(theirs, gpu_.device().ordinal));
      });
  // A rank may not see the other's GPU, or have other variables.
  struct Verdict {
    Distance distance, allowed;
  };
  const auto verdict = [&](size_t r) { return Verdict{distances[r], farthest_allowed()}; };
  setup.trade<Verdict>(ranks, verdict, [&](size_t r, const Verdict& theirs) {
    const Distance distance = distances_[ranks[r]] = std::max(distances[r], theirs.distance);
    if (!is_forced_ && distance > std::min(verdict(r).allowed, theirs.allowed))
      strangers[r].reason = "NCCL_P2P_DISABLE or NCCL_P2P_LEVEL rules out stores to the peer's GPU";
  });
  try_stores(setup, ranks, strangers);
}

// Takes the peers with which all of many stores have arrived each way, unless their link has a
// reason against it.
void MappedTransport::try_stores(Setup& setup, std::span<const int> ranks, std::span<Link> links) {
  // Per peer: the words that it stores into, then those that we store from.
  using Pattern = std::array<uint64_t, 2048>;
  struct Trial {
    Pattern theirs, ours;
  };
  const auto value = [](int from, int to) {
    Pattern words{};
    uint64_t word = 1 + from + (uint64_t{1} << 32) * to;
    std::ranges::generate(words, [&] { return word = mix(word); });
    return words;
  };
  const size_t bytes = ranks.size() * sizeof(Trial);
  std::vector<Trial> trials;
  std::vector<Offer> offers;
  std::shared_ptr<const Pool::Block> block;
  setup.attempt([&] {
    for (size_t r = 0; r < ranks.size(); ++r) {
      offers.push_back({{.data = static_cast<int64_t>(r * sizeof(Trial))}});
      trials.push_back({{}, value(setup.rank(), ranks[r])});
    }
    block = gpu_.buffers().allocate(static_cast<int64_t>(bytes));
    copy_and_wait(block->data, trials.data(), bytes);
  });
  const std::vector<Mapping> mappings = mappings_.trade(setup, ranks, block.get(), offers);
  setup.attempt([&] {
    for (size_t r = 0; r < ranks.size(); ++r) {
      if (mappings[r].failure || !links[r].reason.empty()) continue;
      launch_word_copy(
          reinterpret_cast<const Trial*>(block->data)[r].ours,
          reinterpret_cast<uint64_t*>(mappings[r].block + mappings[r].offer.inbox.data),
          setup_stream());
    }
    GSNCCL_CUDA(cudaStreamSynchronize(setup_stream()));
  });
  setup.trade<bool>(
      ranks, [&](size_t r) { return !mappings[r].failure; },
      [&](size_t r, bool has_mapped) {
        if (mappings[r].failure) links[r].reason = mappings[r].failure->what();
        if (!links[r].reason.empty()) return;
        links[r].reason = has_mapped ? "a test store into mapped memory did not arrive"
                                     : "the peer cannot map our memory";
      });
  setup.attempt([&] { copy_and_wait(trials.data(), block->data, bytes); });
  const auto arrived = [&](size_t r) { return trials[r].theirs == value(ranks[r], setup.rank()); };
  setup.trade<bool>(ranks, arrived, [&](size_t r, bool ours_arrived) {
    if (!ours_arrived || !arrived(r)) return;
    links[r].transport = this;
    links[r].on_trial = !is_forced_ && distances_.at(ranks[r]) > Distance::kNativeAtomics;
    links[r].reason = links[r].on_trial ? "the link to the peer's GPU has no native atomics, so "
                                          "direct was timed against the other ways"
                      : is_in_process(ranks[r])
                          ? "the peer is in this process"
                          : "the peer is on this host, and its memory is mapped";
  });
}

void check_mapped(const Mapping& mapping, int rank) {
  if (const std::optional<Error>& failure = mapping.failure) {
    fail(failure->status() == GSNCCL_ERROR_MEMORY ? GSNCCL_ERROR_MEMORY : GSNCCL_ERROR_CUDA,
         "the memory of rank ", rank, " cannot be mapped: ", failure->what());
  }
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
      check_mapped(mappings[r], rank);
      const uint32_t peer = request.peers[r];
      ports[inbox_region(peer)] = offers[r].inbox.in(route->block->data, rank);
      ports[outbox_region(peer)] = mappings[r].offer.inbox.in(mappings[r].block, rank);
      if (is_in_process(rank)) route->in_process.push_back(peer);
    }
    route->mappings = std::move(mappings);
    // Ranks of one process count on a launched send to need nothing more.
    const auto is_across_a_link = [&](int rank) {
      return distances_.at(rank) != Distance::kSameGpu;
    };
    if (!Staging::frees_stream_for(request) || !route->in_process.empty() ||
        std::ranges::none_of(request.ranks, is_across_a_link))
      return;
    route->staging.emplace(gpu_, request, Staging::kOutboxes, ports);
    route->side_stream = gpu_.side_stream();
    route->aside.emplace(gpu_.device());
  });
  return route;
}

std::vector<std::shared_ptr<char>> MappedTransport::share(
    Setup& setup, uint64_t plan, std::span<const int> ranks,
    const std::shared_ptr<const Pool::Block>& block) {
  std::vector<Offer> offers;
  std::shared_ptr<void> token;
  setup.attempt([&] {
    offers.resize(ranks.size());
    token = quarantine_.hold(plan, ranks, block);
  });
  const std::vector<Mapping> mappings = mappings_.trade(setup, ranks, block.get(), offers);
  std::vector<std::shared_ptr<char>> blocks;
  setup.attempt([&] {
    for (size_t r = 0; r < ranks.size(); ++r) {
      check_mapped(mappings[r], ranks[r]);
      blocks.emplace_back(mappings[r].block, [token, slab = mappings[r].slab](char*) {});
    }
  });
  return blocks;
}

}  // namespace

std::unique_ptr<Transport> make_mapped_transport(Gpu& gpu, bool is_forced) {
  return std::make_unique<MappedTransport>(gpu, is_forced);
}

}  // namespace gsnccl
