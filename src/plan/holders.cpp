#include "plan/holders.hpp"

#include <algorithm>
#include <utility>

#include "comm/router.hpp"
#include "core/radix_sort.hpp"
#include "plan/equal_keys.hpp"
#include "plan/schedule.hpp"

namespace gsnccl {
namespace {

constexpr size_t kHolderWords = kWordsIn<Holder>;

// A reply is a count and that many Holders. It is bound for all of them.
size_t reply_length(const uint64_t* reply) { return 1 + reply[0] * kHolderWords; }

Holder holder_in(const uint64_t* reply, size_t i) {
  return read_as<Holder>(reply + 1 + i * kHolderWords);
}

bool reply_bound_for(const uint64_t* reply, int first, int last) {
  for (size_t i = 0; i < reply[0]; ++i) {
    const int rank = holder_in(reply, i).rank;
    if (first <= rank && rank < last) return true;
  }
  return false;
}

// An id's home is the rank that a hash of it picks. It replies if several ranks reported the id.
Words make_replies(const Words& reports) {
  const size_t count = reports.size() / kHolderWords;
  require(count <= kMaxEntries, "the ranks have too many ids for their number");
  const auto report = [&](size_t i) { return read_as<Holder>(&reports[i * kHolderWords]); };
  EqualKeys equal(count, [&](size_t i) { return report(i).id; });

  std::vector<uint32_t> sizes;
  uint32_t places = 0;
  for (uint32_t id = 0; id < count; ++id) {
    if (equal.copies(id) < 2) continue;
    sizes.push_back(equal.copies(id));
    equal.place(id, std::exchange(places, places + sizes.back()));
  }
  std::vector<Holder> shared = large_vector<Holder>(places);
  std::move(equal).list_members([&](uint32_t at) -> Holder& { return shared[at]; }, report);

  Words replies = with_room_for<uint64_t>(sizes.size() + shared.size() * kHolderWords);
  std::span<Holder> rest = shared;
  for (const uint32_t size : sizes) {
    std::ranges::sort(rest.first(size), {}, &Holder::rank);
    replies.push_back(size);
    for (const Holder& holder : rest.first(size)) append(replies, holder);
    rest = rest.subspan(size);
  }
  return replies;
}

SharedIds read_replies(const Words& replies) {
  struct Id {
    uint32_t size, rank, copies, entry;
    size_t reply;
  };
  std::vector<Id> ids;
  for (size_t at = 0; at < replies.size(); at += reply_length(&replies[at])) {
    const Holder lowest = holder_in(&replies[at], 0);
    ids.push_back({static_cast<uint32_t>(replies[at]), static_cast<uint32_t>(lowest.rank),
                   lowest.copies, lowest.entry, at});
  }
  // All holders can compute this order. It keeps alike ids together, by their place in memory.
  for (const auto key : {&Id::entry, &Id::copies, &Id::rank, &Id::size}) radix_sort(ids, key);

  SharedIds shared{with_room_for<Holder>((replies.size() - ids.size()) / kHolderWords),
                   with_room_for<std::span<const Holder>>(ids.size())};
  for (const Id& id : ids) {
    for (size_t i = 0; i < id.size; ++i) shared.holders.push_back(holder_in(&replies[id.reply], i));
    shared.ids.push_back(std::span(shared.holders).last(id.size));
  }
  return shared;
}

}  // namespace

Words room_for_holders(size_t count) {
  return with_room_for<uint64_t>((count + count / 16) * kHolderWords);
}

SharedIds find_holders(Setup& setup, Words own) {
  // Not the hash that EqualKeys uses, or a home's ids would all fall into a few of its buckets.
  const auto home = [ranks = setup.ranks()](const Holder& holder) {
    return static_cast<int>(scale(mix(holder.id ^ 0x9e3779b97f4a7c15), ranks));
  };
  Words words = route<Holder>(setup, std::move(own), home);
  setup.attempt([&] { words = make_replies(words); });
  words = route(setup, std::move(words), reply_length, reply_bound_for);
  SharedIds shared;
  setup.attempt([&] { shared = read_replies(words); });
  return shared;
}

}  // namespace gsnccl
