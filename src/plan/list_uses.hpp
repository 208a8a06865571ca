// A rank's lists turned inside out: for each entry, where it is listed.
#pragma once

#include <span>
#include <utility>

#include "plan/lists.hpp"

namespace gsnccl {

constexpr ListSide sent_in(Direction direction) {
  return direction == kForward ? &PeerLists::send : &PeerLists::receive;
}
constexpr ListSide received_in(Direction direction) {
  return direction == kForward ? &PeerLists::receive : &PeerLists::send;
}

// One appearance of an entry in a list. Uses are sorted by entry, then by rank, then by slot.
struct Use {
  uint32_t entry;
  uint32_t slot;       // its position in the list
  uint32_t peer : 31;  // the list's position in Lists, where this rank may be too
  uint32_t both : 1;   // on an entry's first receive, if it is also sent
};

// Takes an entry's uses, if it has any, from the front.
template <class U>
std::span<U> take(std::span<U>& uses, uint32_t entry) {
  size_t count = 0;
  while (count < uses.size() && uses[count].entry == entry) ++count;
  return std::exchange(uses, uses.subspan(count)).first(count);
}

// A FAN is an entry that receives several values and is not sent. These receive from the same
// lists.
struct Fans {
  struct Fan {
    uint32_t entry;
    uint32_t last;  // its last value, counted through all lists
  };

  std::vector<uint32_t> lists;  // of each value, as Use::peer; fewer than kRun
  std::vector<Fan> members;
};

// An entry is TANGLED if it receives several values, or is both read and written. Most are not, and
// their rows can be made straight from the lists, with no sorting.
struct Tangles {
  Tangles() = default;
  // With two arrays, an index that is sent and one that receives are different entries.
  Tangles(const Lists& lists, int rank, Direction direction, bool one_array);

  std::vector<Fans> fans;            // where there are many alike, whose rows are made together
  std::vector<uint32_t> previous;    // for each value of those, the entry's one before it
  std::vector<Use> sends, receives;  // of the other tangled entries
  bool has_repeats = false;          // some entry receives several values
};

}  // namespace gsnccl
