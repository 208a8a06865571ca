#include "backend/host/any_order.hpp"

#include "backend/any_order.hpp"
#include "backend/host/float_mode.hpp"

namespace gsnccl {
namespace {

template <class Word>
struct ListedWords {
  Word* words;

  Word load(uint32_t k) const { return words[k]; }
  void store(uint32_t k, Word word) const { words[k] = word; }
};

template <class Access, class Operation>
void combine_lane(const Groups& groups, const Call& call, const Access access, Operation combine) {
  using Word = typename Access::Word;
  const uint32_t no_read = call.direction == kForward ? kNegative : 0;
  const uint32_t no_write = call.direction == kTransposed ? kNegative : 0;
  const bool averages = call.op == GSNCCL_AVERAGE;
  std::array<Word, kRun> words{};
  for (const uint32_t* next = groups.members.data(); const uint8_t size : groups.sizes) {
    const std::span members(next, size);
    next += size;
    uint32_t count = 0;
    for (const uint32_t member : members) {
      if ((member & no_read) == 0) words[count++] = access.load(member & ~kNegative);
    }
    Word result = count == 1   ? words[0]
                  : count == 2 ? combine(words[0], words[1])
                               : fold_in_any_order(combine, ListedWords<Word>{words.data()}, count);
    if constexpr (kAverages<Access>) {
      if (averages) result = mean(result, count);
    }
    for (const uint32_t member : members) {
      if ((member & no_write) == 0) access.store(member & ~kNegative, result);
    }
  }
}

}  // namespace

void combine_groups_in_any_order(const Groups& groups, const Call& call) {
  const StandardFloatMode mode;
  for (uint32_t lane = 0; lane < call.lanes; ++lane) {
    with_access(call.lane(lane), [&](auto access) {
      access.with(basic_operation(call.op),
                  [&](auto combine) { combine_lane(groups, call, access, combine); });
    });
  }
}

void fold_piles(const Flow& flow, char* buffer, const Call& call, bool failed) {
  const StandardFloatMode mode;
  const Piles piles{flow.piles.data(), flow.pile_targets.data(),
                    static_cast<uint32_t>(flow.piles.size()), call.record, buffer};
  for (uint32_t lane = 0; piles.count > 0 && lane < call.lanes; ++lane) {
    with_access(call.lane(lane), [&](auto access) {
      for (uint32_t p = 0; p < piles.count; ++p) fold_pile(piles, p, access, call.op, failed);
    });
  }
}

}  // namespace gsnccl
