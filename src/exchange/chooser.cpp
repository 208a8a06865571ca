#include "exchange/chooser.hpp"

#include <bit>
#include <iomanip>

#include "exchange/race.hpp"

namespace gsnccl {
namespace {

// A later way must win by more than the noise.
constexpr double kMargin = 0.95;

std::string name_of(const Way& way, bool has_trials) {
  if (way.remote == nullptr) return "direct";
  return text(has_trials && way.keeps_trials ? "direct and " : "",
              kTransportNames[way.remote->id()]);
}

}  // namespace

const Choice& Chooser::choose(Setup& setup, const Schedule& schedule) {
  // One vote finds the highest of each number, as the highest bit of a field.
  constexpr int kPeersAt = 40, kStrangersAt = 62, kTrialsAt = 63;
  std::vector<int> ranks;
  uint64_t slots = 0;
  uint64_t bits = 0;
  setup.attempt([&] {
    for (size_t p = 0; p < schedule.peers.size(); ++p) {
      const Link& link = transports_.link(schedule.peers[p], true);
      if (!link.needs_a_way()) continue;
      ranks.push_back(link.rank);
      slots +=
          uint64_t{schedule.most_slots(inbox_region(p))} + schedule.most_slots(outbox_region(p));
      bits |= uint64_t{1} << (link.on_trial ? kTrialsAt : kStrangersAt);
    }
  });
  bits = setup.agree(bits | std::bit_floor(slots) |
                     std::bit_floor(std::min<uint64_t>(ranks.size(), 1 << 20)) << kPeersAt);
  const auto width_below = [bits](int end) {
    return static_cast<int>(std::bit_width(bits & ((uint64_t{1} << end) - 1)));
  };
  const Demand demand{width_below(kPeersAt), width_below(kStrangersAt) - kPeersAt,
                      (bits >> kStrangersAt & 1) != 0, (bits >> kTrialsAt & 1) != 0};
  static const Choice kAllDirect;
  if (!demand.has_strangers && !demand.has_trials) return kAllDirect;

  const auto known = choices_.find(demand);
  if (known == choices_.end()) {
    try {
      return choices_.emplace(demand, choose_anew(setup, schedule, ranks, demand)).first->second;
    } catch (const std::bad_alloc&) {
      messenger_.health().raise(current_error());  // no vote has told the other ranks
    }
  }
  const auto& [small, large] = known->second.ways;
  if (small.remote != nullptr) small.remote->reach(setup, ranks, false);
  if (large.remote != nullptr && large.remote != small.remote)
    large.remote->reach(setup, ranks, false);
  return known->second;
}

// Collective. Throws if none is open, and otherwise says in `closed` why the others are not.
std::vector<Way> Chooser::open_ways(std::span<const int> ranks, const Demand& demand,
                                    std::string& closed) {
  std::vector<Way> ways;
  if (!demand.has_strangers) ways.emplace_back();
  int status = GSNCCL_ERROR_ARGUMENT;
  for (Transport* remote : transports_.remotes()) {
    try {
      if (!ways.empty() && obstacles_.contains(remote)) throw Error(obstacles_.at(remote));
      if (const char* clash = transports_.clash_of(*remote)) fail(status, clash);
      // A Setup of its own, so that its failure is not the plan's.
      Setup attempt(messenger_, Purpose::kPlan);
      remote->reach(attempt, ranks, !ways.empty() && !transports_.uses_nccl());
    } catch (const Error& error) {
      if (messenger_.health().failed()) throw;
      obstacles_.insert_or_assign(remote, error);
      status = error.status();
      closed += text(" ", kTransportNames[remote->id()], " is not open: ", error.what(), ".");
      continue;
    }
    if (demand.has_strangers) ways.push_back({remote, true});
    if (demand.has_trials) ways.push_back({remote, false});
  }
  if (ways.empty()) fail(status, "no transport reaches the peers that direct does not.", closed);
  return ways;
}

Choice Chooser::choose_anew(Setup& setup, const Schedule& schedule, std::span<const int> ranks,
                            const Demand& demand) {
  std::string closed;
  const std::vector<Way> ways = open_ways(ranks, demand, closed);
  std::vector<Times> times(ways.size());
  if (ways.size() > 1) {
    times =
        race(setup, {messenger_, transports_, gpu_, schedule, demand.slots_bits, ++races_}, ways);
  }

  Choice choice;
  std::ostringstream account;
  account.imbue(std::locale::classic());
  account << std::fixed << std::setprecision(1);
  for (const Size size : {kSmall, kLarge}) {
    const Size timed = times[0][size] > 0 ? size : kSmall;
    std::optional<size_t> best;
    for (size_t w = 0; w < ways.size(); ++w) {
      if (ways[w].remote != nullptr && transports_.clash_of(*ways[w].remote) != nullptr) continue;
      if (!best || times[w][timed] < kMargin * times[*best][timed]) best = w;
    }
    const Way& way = choice.ways[size] = ways[best.value()];
    if (way.remote != nullptr) transports_.adopt(*way.remote);
    account << (size == kSmall ? "Small entries go by " : ", and large ones by ")
            << name_of(way, demand.has_trials);
  }
  account << '.';
  for (size_t w = 0; w < ways.size() && ways.size() > 1; ++w) {
    account << ' ' << name_of(ways[w], demand.has_trials) << " took " << times[w][kSmall] * 1e6;
    if (times[w][kLarge] > 0) account << " and " << times[w][kLarge] * 1e6;
    account << " us.";
  }
  choice.account = account.str() + closed;
  return choice;
}

}  // namespace gsnccl
