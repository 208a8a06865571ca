// A forest comes down to lists that send roots and receive into leaves.
#include "plan/forest.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/large_vector.hpp"
#include "plan/list_flow.hpp"
#include "plan/requests.hpp"

namespace gsnccl {
namespace {

constexpr int32_t kNoRoot = -1;

// Opens a request, and the roots follow. Only their rank can check them, so it is told which leaf
// to blame.
struct Summary {
  uint32_t roots;
  uint32_t highest_root;
  uint32_t its_leaf;
};

void check_leaf(const Forest& forest, size_t k, int ranks) {
  const int32_t rank = forest.rank[k];
  require(rank >= 0 && rank < ranks, "leaf ", k + forest.index_base, " has no root: rank[", k,
          "] is ", rank, ", but ranks run from 0 to ", ranks - 1, ", and -1 stands for none");
  require(forest.index[k] >= forest.index_base, "leaf ", k + forest.index_base,
          " has no root: index[", k, "] is ", forest.index[k], ", but roots count from ",
          forest.index_base);
}

// Calls visit(first, length) for stretches of leaves whose roots are on one rank, in order.
// Neighbouring leaves mostly are alike, and loops over them vectorise.
template <class Visit>
void in_stretches(std::span<const int32_t> ranks, const Visit& visit) {
  constexpr uint32_t kBlock = 64;
  for (uint32_t k = 0; k < ranks.size();) {
    const auto block = ranks.subspan(k, std::min<size_t>(kBlock, ranks.size() - k));
    int32_t unlike = 0;
    for (const int32_t rank : block) unlike |= rank ^ block[0];
    if (unlike == 0 && block[0] != kNoRoot) visit(k, static_cast<uint32_t>(block.size()));
    for (uint32_t j = 0; unlike != 0 && j < block.size(); ++j) {
      if (block[j] != kNoRoot) visit(k + j, 1);
    }
    k += block.size();
  }
}

// Lists the leaves in `receive`, by the rank of their roots. For now `send` has those roots.
Lists sort_leaves(const Forest& forest, int ranks) {
  const int32_t base = forest.index_base;
  std::vector<uint32_t> counts(ranks);
  in_stretches(forest.rank, [&](uint32_t first, uint32_t length) {
    const int32_t rank = forest.rank[first];
    int wrong = rank < 0 || rank >= ranks ? 1 : 0;
    for (const int32_t index : forest.index.subspan(first, length)) wrong |= index < base ? 1 : 0;
    for (uint32_t k = 0; wrong != 0 && k < length; ++k) check_leaf(forest, first + k, ranks);
    counts[rank] += length;
  });
  Lists lists;
  struct Cursor {
    uint32_t *root, *leaf;
  };
  std::vector<Cursor> cursors(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    if (counts[rank] == 0) continue;
    PeerLists& list = lists[rank];
    list = {large_vector<uint32_t>(counts[rank]), large_vector<uint32_t>(counts[rank])};
    cursors[rank] = {list.send.data(), list.receive.data()};
  }
  in_stretches(forest.rank, [&](uint32_t first, uint32_t length) {
    Cursor& cursor = cursors[forest.rank[first]];
    const std::span indices = forest.index.subspan(first, length);
    std::iota(cursor.leaf, cursor.leaf + length, first);
    cursor = {
        std::ranges::transform(indices, cursor.root, [base](int32_t i) { return i - base; }).out,
        cursor.leaf + length};
  });
  return lists;
}

Summary summary_of(const PeerLists& list) {
  const auto highest = std::ranges::find(list.send, highest_in(list.send));
  return {static_cast<uint32_t>(list.send.size()), *highest,
          list.receive[highest - list.send.begin()]};
}

// Takes the roots out of the list.
Words request_for(PeerLists& list) {
  const Summary summary = summary_of(list);
  const std::vector<uint32_t> roots = std::exchange(list.send, {});
  Words words = large_vector<uint64_t>(kWordsIn<Summary> + divide_up<size_t>(roots.size(), 2));
  std::memcpy(words.data(), &summary, sizeof summary);
  std::memcpy(&words[kWordsIn<Summary>], roots.data(), std::span(roots).size_bytes());
  return words;
}

Lists connect(Setup& setup, const Forest& forest) {
  const auto check = [&](const Summary& summary, int holder) {
    require(summary.highest_root < forest.roots, "leaf ", summary.its_leaf + forest.index_base,
            " of rank ", holder, " has no root: index[", summary.its_leaf, "] is ",
            summary.highest_root + forest.index_base, ", but rank ", setup.rank(), " has ",
            forest.roots, " roots, counted from ", forest.index_base);
  };
  Lists lists;
  Requests requests;
  setup.attempt([&] {
    lists = sort_leaves(forest, setup.ranks());
    for (auto& [rank, list] : lists) {
      if (rank == setup.rank()) {
        check(summary_of(list), rank);
      } else {
        requests[rank] = request_for(list);
      }
    }
  });
  requests = deliver(setup, std::move(requests));
  setup.attempt([&] {
    for (const auto& [holder, words] : requests) {
      const auto summary = read_as<Summary>(words.data());
      check(summary, holder);
      std::vector<uint32_t>& roots = lists[holder].send = large_vector<uint32_t>(summary.roots);
      std::memcpy(roots.data(), &words[kWordsIn<Summary>], std::span(roots).size_bytes());
    }
  });
  return lists;
}

// Whether a root that has leaves shares its index with a leaf that has a root.
bool roots_meet_leaves(const Forest& forest, const Lists& lists) {
  const auto is_leaf = [&](uint32_t root) {
    return root < forest.rank.size() && forest.rank[root] != kNoRoot;
  };
  return std::ranges::any_of(
      lists, [&](const auto& peer) { return std::ranges::any_of(peer.second.send, is_leaf); });
}

}  // namespace

Schedule schedule_forest(Setup& setup, const Forest& forest) {
  constexpr uint64_t kNeedsTwoArrays = 1U << kDirections, kHasTwoLengths = 2U << kDirections;
  Schedule schedule;
  schedule.lists = connect(setup, forest);
  schedule.count = std::max(forest.roots, std::ssize(forest.rank));
  schedule.transfer_counts = {forest.roots, std::ssize(forest.rank)};
  schedule.sends_raw_values = true;
  uint64_t flags = forest.roots != std::ssize(forest.rank) ? kHasTwoLengths : 0;
  setup.attempt([&] {
    schedule.peers = peers_in(schedule.lists, setup.rank());
    for (const Direction direction : {kForward, kTransposed}) {
      // A leaf has one root at most, so only roots can be tangled.
      const Tangles tangles = direction == kForward
                                  ? Tangles()
                                  : Tangles(schedule.lists, setup.rank(), direction, false);
      schedule.flows[direction] = schedule.flows[as_transfer(direction)] =
          list_flow(schedule.lists, setup.rank(), direction, tangles);
      if (tangles.has_repeats) flags |= 1U << direction;
    }
    if (roots_meet_leaves(forest, schedule.lists)) flags |= kNeedsTwoArrays;
  });
  flags = setup.agree(flags);
  schedule.uncopyable = flags % kNeedsTwoArrays;
  schedule.needs_two_arrays = (flags & kNeedsTwoArrays) != 0;
  schedule.counts_roots_only = flags >= kNeedsTwoArrays;
  return schedule;
}

}  // namespace gsnccl
