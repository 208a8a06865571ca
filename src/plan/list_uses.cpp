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
    const size_t entries = entries_needed(lists, received);
    const size_t values = values_in(lists, received);
    const auto bits = [&](size_t per_value) {
      const size_t words = divide_up<size_t>(std::min(entries, per_value * values), kWordBits);
      return large_vector<uint32_t>(std::bit_ceil(words));
    };
    // The second set is the one that later passes read, so it is kept small enough for the cache.
    std::vector<uint32_t> written = bits(32);
    again_ = bits(8);
    is_dense_ = 2 * entries <= values;
    mark(lists, received, written, ~0U);
    if (one_array) mark(lists, sent, written, 0);
  }

  size_t suspects() const { return suspects_; }
  bool suspects(uint32_t entry) const {
    return (again_[word_of(entry, again_)] & bit_of(entry)) != 0;
  }

  // Numbers the bits of the suspects from 1, or all bits if they are few. Returns how many.
  uint32_t number() {
    if (is_dense_) return static_cast<uint32_t>(again_.size() * kWordBits);
    uint32_t count = 0;
    before_.reserve(again_.size());
    for (const uint32_t word : again_)
      before_.push_back(std::exchange(count, count + ones_in(word)));
    return count;
  }
  // 0 for an entry whose bit has no number.
  uint32_t number_of(uint32_t entry) const {
    const size_t word = word_of(entry, again_);
    if (is_dense_) return static_cast<uint32_t>(word * kWordBits + entry % kWordBits + 1);
    const uint32_t up_to_it = again_[word] << (kWordBits - 1 - entry % kWordBits);
    return (before_[word] + ones_in(up_to_it)) * (up_to_it >> (kWordBits - 1));
  }
  // For the only entry of its bit, which has `uses`. Numbers mean nothing after this.
  void clear(uint32_t entry, size_t uses) {
    again_[word_of(entry, again_)] &= ~bit_of(entry);
    suspects_ -= uses - 1;
  }

 private:
  static constexpr uint32_t kWordBits = 32;

  // std::popcount is a call, unless the build is for a recent processor.
  static uint32_t ones_in(uint32_t bits) {
    bits -= bits >> 1 & 0x55555555;
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
    return ((bits + (bits >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
  }

  static size_t word_of(uint32_t entry, std::span<const uint32_t> words) {
    return entry / kWordBits & (words.size() - 1);
  }
  static uint32_t bit_of(uint32_t entry) { return 1U << entry % kWordBits; }

  void mark(const Lists& lists, ListSide side, std::span<uint32_t> written, uint32_t writes) {
    for (const auto& [rank, list] : lists) {
      for (const uint32_t entry : list.*side) {
        uint32_t& word = written[word_of(entry, written)];
        const uint32_t again = word & bit_of(entry);
        word |= bit_of(entry) & writes;
        again_[word_of(entry, again_)] |= again;
        suspects_ += again != 0 ? 1 : 0;
      }
    }
  }

  std::vector<uint32_t> again_;
  std::vector<uint32_t> before_;  // per word, the suspects in earlier ones
  size_t suspects_ = 0;           // the uses that met an earlier one
  bool is_dense_;
};

// Finds the fans in one pass, without sorting: each suspect chains its values, and walks down a
// tree whose nodes are the KINDS, the sequences of lists that some entry has received from.
class FanFinder {
 public:
  explicit FanFinder(Sieve& sieve) : sieve_(sieve), cells_(large_vector<Cell>(sieve.number() + 1)) {
    cells_[0].kind = kNoFan;
  }

  void rule_out(uint32_t entry) { cells_[sieve_.number_of(entry)].kind = kNoFan; }

  // Lists come in order. `previous` has a place for each of `entries`, the first of which is
  // `value`.
  void add(uint32_t list, std::span<const uint32_t> entries, uint32_t value, uint32_t* previous) {
    for (const uint32_t entry : entries) {
      Cell& cell = cells_[sieve_.number_of(entry)];
      // Entries that share a bit share a cell. One test, since whether it is new has no pattern.
      const bool is_alone = uint64_t{cell.kind - kNew} * (cell.fan.entry ^ entry) == 0;
      const uint32_t kind = is_alone ? cell.kind : kNoFan;
      if (kinds_[kind].child_list != list) [[unlikely]]
        add_child(kind, list);
      *previous++ = cell.fan.last;
      cell = {{entry, value++}, kinds_[kind].child};
    }
  }

  // Takes them out of the sieve. Those of a rare kind stay, so that they may share a slice with
  // others, unless a slice for each kind is nothing beside those that `values` need.
  std::vector<Fans> take(size_t values) && {
    const uint32_t fewest = kinds_.size() * kSliceRows * 8 <= values ? 1 : 16;
    for (const Cell& cell : cells_) ++kinds_[cell.kind].members;
    std::vector<Fans> all;
    std::vector<uint32_t> place(kinds_.size(), UINT32_MAX);
    for (uint32_t k = 0; k < kinds_.size(); ++k) {
      if (kinds_[k].values < 2 || kinds_[k].members < fewest) continue;
      place[k] = static_cast<uint32_t>(all.size());
      Fans& fans = all.emplace_back();
      fans.members.reserve(kinds_[k].members);
      fans.lists.resize(kinds_[k].values);
      for (uint32_t up = k; up != kNew; up = kinds_[up].parent)
        fans.lists[kinds_[up].values - 1] = kinds_[up].list;
    }
    for (const Cell& cell : cells_) {
      if (place[cell.kind] == UINT32_MAX) continue;
      all[place[cell.kind]].members.push_back(cell.fan);
      sieve_.clear(cell.fan.entry, kinds_[cell.kind].values);
    }
    return all;
  }

 private:
  static constexpr uint32_t kNew = 0, kNoFan = 1;

  struct Cell {
    Fans::Fan fan;
    uint32_t kind;
  };
  struct Kind {
    uint32_t parent, list, values;
    uint32_t child_list = UINT32_MAX, child;  // where a value from the current list leads
    uint32_t members;
  };

  void add_child(uint32_t kind, uint32_t list) {
    const uint32_t values = kinds_[kind].values + 1;
    const bool is_fan = kind != kNoFan && values < kRun;
    kinds_[kind].child_list = list;
    kinds_[kind].child = is_fan ? static_cast<uint32_t>(kinds_.size()) : kNoFan;
    if (is_fan) kinds_.push_back({kind, list, values});
  }

  Sieve& sieve_;
  std::vector<Cell> cells_;  // by the sieve's number
  std::vector<Kind> kinds_ = std::vector<Kind>(kNoFan + 1);
};

void find_fans(const Lists& lists, int rank, Direction direction, bool one_array, Sieve& sieve,
               Tangles& tangles) {
  const ListSide sent = sent_in(direction);
  const ListSide received = received_in(direction);
  FanFinder finder(sieve);
  tangles.previous = large_vector<uint32_t>(values_in(lists, received));
  for (uint32_t peer = 0, value = 0; const auto& [other, list] : lists) {
    finder.add(peer++, list.*received, value, tangles.previous.data() + value);
    value += (list.*received).size();
    // An entry that is also written passes its value on through scratch, one row at a time.
    for (size_t slot = 0; one_array && slot < (list.*sent).size(); ++slot) {
      if (!sieve.suspects((list.*sent)[slot])) continue;
      finder.rule_out((list.*sent)[slot]);
      if (other == rank) finder.rule_out((list.*received)[slot]);
    }
  }
  tangles.fans = std::move(finder).take(tangles.previous.size());
  tangles.has_repeats = !tangles.fans.empty();
}

}  // namespace

Tangles::Tangles(const Lists& lists, int rank, Direction direction, bool one_array) {
  const ListSide sent = sent_in(direction);
  const ListSide received = received_in(direction);
  Sieve sieve(lists, sent, received, one_array);
  constexpr size_t kValuesPerSuspect = 16;  // with fewer suspects, sorting them is quicker
  if (sieve.suspects() * kValuesPerSuspect > values_in(lists, received))
    find_fans(lists, rank, direction, one_array, sieve, *this);
  if (sieve.suspects() == 0) return;
  const auto suspects_in = [&](ListSide side) {
    return uses_of(lists, side, std::min(3 * sieve.suspects(), values_in(lists, side)),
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

// Entries are below 2^31, and the oldest vector instructions compare only with a sign.
uint32_t highest_in(std::span<const uint32_t> entries) {
  int32_t highest = 0;
  for (const uint32_t entry : entries) highest = std::max(highest, static_cast<int32_t>(entry));
  return highest;
}

uint32_t entries_needed(const Lists& lists, ListSide side) {
  uint32_t needed = 0;
  for (const auto& [rank, list] : lists) {
    if (!(list.*side).empty()) needed = std::max(needed, highest_in(list.*side) + 1);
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
