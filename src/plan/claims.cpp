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

Words claims_of(std::span<const int64_t> ids, const int32_t* owners, int rank) {
  std::vector<Claim> claims;
  uint64_t cutoff = UINT64_MAX;
  const auto hash = [](const Claim& claim) { return mix(claim.first); };
  const auto keep_lowest = [&] {
    if (claims.size() <= kMostClaims) return;
    std::ranges::nth_element(claims, claims.begin() + kMostClaims, {}, hash);
    cutoff = hash(claims[kMostClaims]);
    claims.resize(kMostClaims);
  };
  for (size_t i = 0; i < ids.size();) {
    Claim claim{static_cast<uint64_t>(ids[i]), 1, rank};
    if (owners[i++] != rank) continue;
    for (; i < ids.size() && owners[i] == rank; ++i, ++claim.length) {
      const auto id = static_cast<uint64_t>(ids[i]);
      if (id != claim.last() + 1 || id >> Claim::kPageBits != claim.page()) break;
    }
    if (hash(claim) <= cutoff) claims.push_back(claim);
    if (claims.size() == 2 * kMostClaims) keep_lowest();
  }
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

void refuse_double_claims(Setup& setup, std::span<const int64_t> ids, const int32_t* owners) {
  if (setup.ranks() == 1) return;
  Words words;
  setup.attempt([&] { words = claims_of(ids, owners, setup.rank()); });
  words = route<Claim>(setup, std::move(words), [ranks = setup.ranks()](const Claim& claim) {
    return static_cast<int>(scale(mix(claim.page()), ranks));
  });
  setup.attempt([&] { compare(words); });
}

}  // namespace gsnccl
