#include "plan/claims.hpp"

#include "comm/router.hpp"

namespace gsnccl {
namespace {

constexpr size_t kMostClaims = 1024;

// The ids from `first` on, all within one page of 2^16 ids. A page's claims meet on one rank.
struct Claim {
  uint64_t first;
  uint32_t length;
  int32_t rank;

  static constexpr int kPageBits = 16;
  uint64_t page() const { return first >> kPageBits; }
  uint64_t last() const { return first + length - 1; }
};

template <class Visit>
void for_each_claim(std::span<const int64_t> ids, std::span<const uint8_t> owned, int rank,
                    const Visit& visit) {
  for (size_t i = 0; i < ids.size();) {
    Claim claim{static_cast<uint64_t>(ids[i]), 1, rank};
    if (owned[i++] == 0) continue;
    for (; i < ids.size() && owned[i] != 0; ++i, ++claim.length) {
      const auto id = static_cast<uint64_t>(ids[i]);
      if (id != claim.last() + 1 || id >> Claim::kPageBits != claim.page()) break;
    }
    visit(claim);
  }
}

// Of some claims. Most meshes number their ids without gaps, and then this shows any double claim.
struct Tally {
  int64_t lowest = INT64_MAX;
  int64_t highest = INT64_MIN;
  uint64_t count = 0;
  uint64_t checksum = 0;

  // The checksums of adjoining runs add up to that of the joined run.
  static uint64_t checksum_of(uint64_t first, uint64_t last) { return mix(last + 1) - mix(first); }

  static Tally of(const Claim& claim) {
    return {static_cast<int64_t>(claim.first), static_cast<int64_t>(claim.last()), claim.length,
            checksum_of(claim.first, claim.last())};
  }

  void add(const Tally& other) {
    *this = {std::min(lowest, other.lowest), std::max(highest, other.highest), count + other.count,
             checksum + other.checksum};
  }

  // There are more ids than their range holds, or as many, and yet not each of them.
  bool proves_double_claim() const {
    const uint64_t steps = static_cast<uint64_t>(highest) - static_cast<uint64_t>(lowest);
    return count > 0 &&
           (count - 1 > steps || (count - 1 == steps && checksum != checksum_of(lowest, highest)));
  }
};

// Adds up the ranks' tallies along a tree, to rank 0.
bool tallies_prove_double_claim(Setup& setup, Tally tally) {
  const int rank = setup.rank();
  for (int64_t step = 1; step < setup.ranks() && rank % step == 0; step *= 2) {
    const bool sends = (rank & step) != 0;
    const auto other = static_cast<int>(rank ^ step);
    if (other >= setup.ranks()) continue;
    std::vector<Words> outgoing;
    if (sends) setup.attempt([&] { append(outgoing.emplace_back(), tally); });
    const std::span<const int> partner(&other, 1);
    const std::vector<Words> incoming = setup.exchange(
        partner.first(sends ? 1 : 0), std::move(outgoing), partner.first(sends ? 0 : 1));
    if (!sends) setup.attempt([&] { tally.add(read_as<Tally>(incoming[0].data())); });
  }
  return setup.agree(rank == 0 && tally.proves_double_claim() ? 1 : 0) != 0;
}

// Those with the lowest hashes, if there are more than `most`.
Words claims_of(std::span<const int64_t> ids, std::span<const uint8_t> owned, int rank,
                size_t most) {
  std::vector<Claim> claims;
  uint64_t cutoff = UINT64_MAX;
  const auto hash = [](const Claim& claim) { return mix(claim.first); };
  const auto keep_lowest = [&] {
    if (claims.size() <= most) return;
    std::ranges::nth_element(claims, claims.begin() + most, {}, hash);
    cutoff = hash(claims[most]);
    claims.resize(most);
  };
  for_each_claim(ids, owned, rank, [&](const Claim& claim) {
    if (hash(claim) <= cutoff) claims.push_back(claim);
    if (claims.size() == 2 * most) keep_lowest();
  });
  keep_lowest();
  Words words;
  for (const Claim& claim : claims) append(words, claim);
  return words;
}

void compare(const Words& words) {
  std::vector<Claim> claims;
  for (size_t at = 0; at < words.size(); at += kWordsIn<Claim>) {
    claims.push_back(read_as<Claim>(&words[at]));
  }
  std::ranges::sort(claims, {}, [](const Claim& c) { return std::pair(c.first, c.rank); });
  for (size_t c = 1, furthest = 0; c < claims.size(); ++c) {
    const Claim& earlier = claims[furthest];
    require(claims[c].first > earlier.last() || claims[c].rank == earlier.rank, "id ",
            static_cast<int64_t>(claims[c].first), " has two owners: rank ", earlier.rank,
            " and rank ", claims[c].rank, " each name themselves");
    if (claims[c].last() > earlier.last()) furthest = c;
  }
}

}  // namespace

void refuse_double_claims(Setup& setup, std::span<const int64_t> ids,
                          std::span<const uint8_t> owned) {
  if (setup.ranks() == 1) return;
  Tally tally;
  for_each_claim(ids, owned, setup.rank(),
                 [&](const Claim& claim) { tally.add(Tally::of(claim)); });
  // Once the plan is sure to be refused, it is worth all claims to name the id.
  const size_t most = tallies_prove_double_claim(setup, tally) ? ids.size() : kMostClaims;
  Words words;
  setup.attempt([&] { words = claims_of(ids, owned, setup.rank(), most); });
  words = route<Claim>(setup, std::move(words), [ranks = setup.ranks()](const Claim& claim) {
    return static_cast<int>(scale(mix(claim.page()), ranks));
  });
  setup.attempt([&] { compare(words); });
}

}  // namespace gsnccl
