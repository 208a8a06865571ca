#include "plan/list_uses.hpp"

#include "core/radix_sort.hpp"

namespace gsnccl {
namespace {

size_t values_in(const Lists& lists, ListSide side) {
  size_t total = 0;
  for (const auto& [rank, list] : lists) total += (list.*side).size();
  require(total <= kMaxEntries, "the plan's lists have ", total,
          " values on one side: the limit is ", kMaxEntries);
  return total;
}

template <class Keep>
std::vector<Use> uses_of(const Lists& lists, ListSide side, size_t room, const Keep& keep) {
  std::vector<Use> uses = with_room_for<Use>(room);
  for (uint32_t peer = 0; const auto& [rank, list] : lists) {
    for (uint32_t slot = 0; const uint32_t entry : list.*side) {
      if (keep(entry)) uses.push_back({entry, slot, peer, 0});
      ++slot;
    }
    ++peer;
  }
  radix_sort(uses, &Use::entry);
  return uses;
}

// Finds all entries that are tangled, and perhaps a few more. Its size follows the lists and not
// the array, so entries that lie far apart may share a bit.
class Sieve {
 public:
  Sieve(const Lists& lists, ListSide sent, ListSide received, bool one_array) {
    constexpr size_t kBitsPerValue = 32;
    const size_t bits = std::min<size_t>(entries_needed(lists, received),
                                         kBitsPerValue * values_in(lists, received));
    words_ = large_vector<Word>(std::bit_ceil(divide_up<size_t>(bits, kWordBits)));
    mark(lists, received, ~0U);
    if (one_array) mark(lists, sent, 0);
  }

  size_t suspects() const { return suspects_; }
  bool suspects(uint32_t entry) const {
    return (words_[word_of(entry)].again & bit_of(entry)) != 0;
  }

 private:
  static constexpr uint32_t kWordBits = 32;
  struct Word {
    uint32_t written, again;
  };

  size_t word_of(uint32_t entry) const { return entry / kWordBits & (words_.size() - 1); }
  static uint32_t bit_of(uint32_t entry) { return 1U << entry % kWordBits; }

  void mark(const Lists& lists, ListSide side, uint32_t writes) {
    for (const auto& [rank, list] : lists) {
      for (const uint32_t entry : list.*side) {
        Word& word = words_[word_of(entry)];
        const uint32_t again = word.written & bit_of(entry);
        word = {word.written | (bit_of(entry) & writes), word.again | again};
        suspects_ += again != 0 ? 1 : 0;
      }
    }
  }

  std::vector<Word> words_;
  size_t suspects_ = 0;  // the uses that met an earlier one
};

}  // namespace

Tangles::Tangles(const Lists& lists, Direction direction, bool one_array) {
  const ListSide sent = sent_in(direction);
  const ListSide received = received_in(direction);
  const Sieve sieve(lists, sent, received, one_array);
  if (sieve.suspects() == 0) return;
  const auto suspects_in = [&](ListSide side) {
    return uses_of(lists, side, std::min(2 * sieve.suspects(), values_in(lists, side)),
                   [&](uint32_t entry) { return sieve.suspects(entry); });
  };
  receives = suspects_in(received);
  if (one_array) sends = suspects_in(sent);

  // Drops the uses that the sieve suspected wrongly.
  std::span<Use> later_sends = sends;
  auto sends_end = sends.begin();
  auto receives_end = receives.begin();
  for (std::span<Use> later_receives = receives; !later_receives.empty();) {
    const uint32_t entry = later_receives[0].entry;
    while (!later_sends.empty() && later_sends[0].entry < entry)
      take(later_sends, later_sends[0].entry);
    const std::span own_sends = take(later_sends, entry);
    const std::span own_receives = take(later_receives, entry);
    if (own_sends.empty() && own_receives.size() == 1) continue;
    has_repeats |= own_receives.size() > 1;
    own_receives[0].both = own_sends.empty() ? 0 : 1;
    for (const Use& use : own_sends) *sends_end++ = use;
    for (const Use& use : own_receives) *receives_end++ = use;
  }
  sends.erase(sends_end, sends.end());
  receives.erase(receives_end, receives.end());
}

uint32_t entries_needed(const Lists& lists, ListSide side) {
  uint32_t needed = 0;
  for (const auto& [rank, list] : lists) {
    for (const uint32_t entry : list.*side) needed = std::max(needed, entry + 1);
  }
  return needed;
}

std::vector<Note> notes_of(const Lists& lists, int rank) {
  std::vector<int> ranks;
  for (const auto& [other, list] : lists) ranks.push_back(other);
  const auto all_in = [&](ListSide side) {
    return uses_of(lists, side, values_in(lists, side), [](uint32_t) { return true; });
  };
  const std::vector<Use> sent = all_in(&PeerLists::send);
  const std::vector<Use> received = all_in(&PeerLists::receive);
  std::vector<Note> notes = with_room_for<Note>(sent.size() + received.size());
  std::span all_sends = sent;
  std::span all_receives = received;
  while (!all_sends.empty() || !all_receives.empty()) {
    const uint32_t entry = std::min(all_sends.empty() ? UINT32_MAX : all_sends[0].entry,
                                    all_receives.empty() ? UINT32_MAX : all_receives[0].entry);
    const std::span sends = take(all_sends, entry);
    const std::span receives = take(all_receives, entry);
    int owner = receives.empty() ? rank : ranks[receives[0].peer];
    if (!sends.empty()) owner = std::min(owner, rank);
    // Uses are in rank order, so only the ends need a look.
    const auto remote = [&](std::span<const Use> uses) {
      return !uses.empty() && (ranks[uses.front().peer] != rank || ranks[uses.back().peer] != rank);
    };
    notes.push_back({entry, remote(sends) || remote(receives), owner, 1 + std::ssize(receives)});
  }
  notes.shrink_to_fit();
  return notes;
}

}  // namespace gsnccl
