// A long run in which the host never waits for the GPU, and the ranks drift apart at random.
#include <deque>

#include "support/exchange.hpp"
#include "support/kernels.hpp"
#include "support/rank_test.hpp"

namespace test {
namespace {

// A field that is exchanged on one tag, over and over, and checked where it lies.
class Lane {
 public:
  Lane(const Plan& plan, int op, int tag)
      : plan_(&plan),
        op_(op),
        tag_(tag),
        seeds_(plan.rank().random.next()),
        values_(plan.count() * sizeof(uint64_t)),
        senders_(plan.count() * 2 * sizeof(int32_t)),
        wrong_(sizeof(uint64_t)) {
    const Rank& rank = plan.rank();
    Indices senders(2 * static_cast<size_t>(plan.count()), -1);
    for (const Fold& fold : plan.reference(op).folds) {
      const int entry = fold.destinations[0];
      const bool own_first = fold.sources[0].rank == rank.index && fold.sources[0].index == entry;
      senders[2 * entry] = fold.sources[own_first ? 1 : 0].rank;
      senders[2 * entry + 1] = fold.sources[own_first ? 1 : 0].index;
    }
    const uint64_t none = 0;
    copy(senders_.data(), senders.data(), senders_.size(), rank.stream);
    copy(wrong_.data(), &none, sizeof none, rank.stream);
    synchronize(rank.stream);
    ok(gsnccl_reserve(plan.get(), sizeof(uint64_t), tag));
    field_.data = values_.data();
    field_.count = plan.count();
    field_.type = GSNCCL_I64;
    step_ = {.values = reinterpret_cast<uint64_t*>(values_.data()),
             .count = plan.count(),
             .rank = rank.index,
             .source = reinterpret_cast<const int32_t*>(senders_.data()),
             .old_seed = 0,
             .new_seed = 0,
             .wrong = reinterpret_cast<unsigned long long*>(wrong_.data())};
  }

  void start(int delay_microseconds) {
    cudaStream_t stream = plan_->rank().stream;
    turn_over(delay_microseconds);
    ok(tag_ == GSNCCL_TAG_APPLY
           ? gsnccl_apply(plan_->get(), &field_, 1, op_, stream)
           : gsnccl_nbsend(plan_->get(), &field_, 1, op_, tag_, nullptr, stream));
  }

  void finish() const {
    if (tag_ != GSNCCL_TAG_APPLY) ok(gsnccl_nbwait(plan_->get(), op_, tag_, plan_->rank().stream));
  }

  uint64_t count_wrong_values() {
    cudaStream_t stream = plan_->rank().stream;
    uint64_t wrong = 0;
    turn_over(0);
    synchronize(stream);
    copy(&wrong, wrong_.data(), sizeof wrong, stream);
    synchronize(stream);
    return wrong;
  }

 private:
  void turn_over(int delay_microseconds) {
    step_.old_seed = std::exchange(step_.new_seed, seeds_.next() | 1U);
    if (on_device()) {
      cuda_ok(kernels::turn_over(step_, delay_microseconds, plan_->rank().stream));
      return;
    }
    for (int entry = 0; entry < step_.count; ++entry) *step_.wrong += step_.turn(entry) ? 1 : 0;
    if (delay_microseconds > 0) delay(nullptr, delay_microseconds);
  }

  const Plan* plan_;
  int op_;
  int tag_;
  Random seeds_;
  Buffer values_;
  Buffer senders_;
  Buffer wrong_;
  gsnccl_field field_{};
  kernels::Turnover step_{};
};

RANK_TEST("a long run with changing data and random delays", "[.soak]") {
  // A stretch on the one-way plan alone lets its senders run ahead.
  constexpr int kRoundsPerStretch = 50;
  const Plan two_way(rank, ring(rank.ranks, 301));
  const Plan one_way(rank, chain(rank.ranks, 517));
  const Plan longer(rank, ring(rank.ranks, 2'503));
  std::array<std::deque<Lane>, 3> lanes;
  for (const int tag : {0, 1, int{GSNCCL_TAG_APPLY}, 2}) {
    const int op = GSNCCL_ADD | (tag == 2 ? GSNCCL_TRANSPOSE : 0);
    lanes[0].emplace_back(two_way, op, tag);
    lanes[1].emplace_back(one_way, GSNCCL_ADD, tag);
    lanes[2].emplace_back(longer, op, tag);
  }
  Random own(hash(rank.random.next(), rank.index));
  Indices order = range(0, static_cast<int>(lanes[0].size()));
  for (int64_t round = 0; round * std::ssize(order) < options().exchanges; ++round) {
    std::deque<Lane>& active = lanes[round / kRoundsPerStretch % lanes.size()];
    for (Lane& lane : active) lane.start(own.one_in(32) ? own.below(60) : 0);
    if (own.one_in(32)) delay(rank.stream, own.below(60));
    own.shuffle(order);
    for (const int lane : order) active[lane].finish();
  }
  for (std::deque<Lane>& of_plan : lanes) {
    for (Lane& lane : of_plan) EXPECT_THAT(lane.count_wrong_values(), ==, 0);
  }
}

}  // namespace
}  // namespace test
