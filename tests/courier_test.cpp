// The relay's thread and errands, between ranks that are threads. Each rank's own thread stores and
// polls the words that its kernels would, so the thread sanitizer sees both sides of every one.
#include <catch2/catch_test_macros.hpp>
#include <deque>
#include <future>
#include <latch>

#include "device_mesh/network.hpp"
#include "transport/relay/courier.hpp"

namespace gsnccl {
namespace {

using namespace std::chrono_literals;

constexpr int kRanks = 3;
constexpr uint32_t kSlots = 37;
constexpr uint32_t kRecord = 12;  // a lane of 4 bytes, and one of 8

// A rank's table, for any number of its threads. It counts their calls.
struct SharedTable {
  gsnccl_messaging inner;
  std::mutex mutex;
  std::atomic<int64_t> calls = 0;

  template <auto call, class... Arguments>
  static auto forward(void* context, Arguments... arguments) {
    auto& self = *static_cast<SharedTable*>(context);
    const std::scoped_lock lock(self.mutex);
    ++self.calls;
    return (self.inner.*call)(self.inner.context, arguments...);
  }

  gsnccl_messaging table() {
    return {.context = this,
            .rank = inner.rank,
            .ranks = inner.ranks,
            .send = forward<&gsnccl_messaging::send>,
            .receive = forward<&gsnccl_messaging::receive>,
            .test = forward<&gsnccl_messaging::test>,
            .cancel = forward<&gsnccl_messaging::cancel>,
            .any_thread = 1};
  }
};

struct Rank {
  Rank(Network& network, int index) : index(index), shared{network.table(index)} {
    health.configure({.timeout = 20, .error_handler = [](void*, int, const char*) {}});
    const auto flow = std::make_shared<Flow>();
    flow->slots.assign(inbox_region(kRanks - 1), kSlots);
    schedule.flows[kForward] = flow;
    for (int peer = 0; peer < kRanks; ++peer) {
      if (peer != index) schedule.peers.push_back(peer);
    }
  }

  int index;
  SharedTable shared;
  Health health{index};
  Messenger messenger{shared.table(), health};
  Schedule schedule;
  Courier courier{std::nullopt};
};

// Every fifth looks empty, and the one after it has a half that does.
template <class Word>
Word value_of(int from, int to, uint32_t round, uint32_t slot) {
  const uint64_t bits = mix(((from * 8 + to) * uint64_t{1000} + slot) << 32 | round);
  const uint32_t kind = (slot + round) % 5;
  return static_cast<Word>(kind == 0   ? kEmptyWord<uint64_t>
                           : kind == 1 ? kEmptyWord<uint64_t> << 32 | (bits >> 33)
                                       : bits);
}

// One rank's end of a route.
class End {
 public:
  // `protocol` is that of its outboxes.
  End(Rank& rank, int number, Protocol protocol, uint32_t record = kRecord)
      : rank_(rank), protocol_(protocol), record_(record) {
    const std::array<uint32_t, 2> peers{0, 1};
    const Peers accounts;
    const RouteRequest request{rank.schedule, accounts, 0, 0, record, rank.schedule.peers, peers};
    WholeMessages messages(request, is_whole() ? protocol : Protocol::kFlagged, protocol);
    memory_ = std::make_shared<std::vector<uint64_t>>(messages.bytes() / 8, kEmptyWord<uint64_t>);
    messages.place(reinterpret_cast<char*>(memory_->data()), ports_);
    const auto channel = [number](int of) { return Traffic{10 + number * kRanks + of}; };
    const Channels channels{channel(rank.index),
                            {channel(request.ranks[0]), channel(request.ranks[1])}};
    errand_ = is_whole()
                  ? make_whole_errand(rank.messenger, request, messages, channels, bell_, memory_)
                  : make_flagged_errand(rank.messenger, request, channels, ports_, memory_);
    call_.fields = {{.type = kTypes[GSNCCL_I32 - 1]},
                    {.first_lane = 1, .type = kTypes[GSNCCL_I64 - 1]}};
    call_.lanes = 2;
    call_.record = record;
    call_.signature = Signature::of(7, true, kForward, GSNCCL_COPY);
    errand_->announce(call_);
    rank.courier.make_room();
  }
  End(const End&) = delete;
  End& operator=(const End&) = delete;
  ~End() { rank_.courier.forget(errand_.get()); }

  void expect(bool captured) { rank_.courier.expect(*errand_, rank_.health, captured); }

  // The header goes first here, since a kernel's stores land in any order.
  void send() {
    ++round_;
    for (const size_t p : {0, 1}) post(*ports_[outbox_region(p)].header(0), header().bits);
    each_word(outbox_region, [&]<class Word>(Word, const Port& port, uint32_t slot, uint64_t at) {
      const Word value = value_of<Word>(rank_.index, port.rank, round_, slot);
      Word& word = *reinterpret_cast<Word*>(port.data + at);
      if (!port.is_polled()) return void(word = value);
      if (value == kEmptyWord<Word>) return std::atomic_ref(*port.mark(0, at)).store(0);
      std::atomic_ref(word).store(value);
    });
    if (is_whole()) post(bell_.request, Bell::request_for(kForward, record_));
    if (protocol_ == Protocol::kFlagged) post(*ports_[outbox_region(0)].flag(), round_);
  }

  // Returns the number of wrong values, which is all of them after a failure.
  int wait() {
    int wrong = 0;
    if (is_whole()) poll([&] { return peek(bell_.request) == Bell::kAnswered; });
    each_word(inbox_region, [&]<class Word>(Word, const Port& port, uint32_t slot, uint64_t at) {
      if (!is_whole()) poll([&] { return peek(*port.flag()) == header().bits; });
      if (rank_.health.failed() || *reinterpret_cast<Word*>(port.data + at) !=
                                       value_of<Word>(port.rank, rank_.index, round_, slot))
        ++wrong;
    });
    return wrong;
  }

 private:
  bool is_whole() const { return protocol_ == Protocol::kWhole; }
  Header header() const { return Header::of(round_, {}, call_.signature); }

  void poll(const std::function<bool()>& holds) {
    while (!holds() && !rank_.health.failed()) std::this_thread::yield();
  }

  template <class Visit>
  void each_word(uint32_t (*region)(size_t), const Visit& visit) {
    for (const size_t p : {0, 1}) {
      for (uint32_t slot = 0; slot < kSlots; ++slot) {
        visit(uint32_t{}, ports_[region(p)], slot, slot_offset<uint32_t>(slot, record_, 0));
        visit(uint64_t{}, ports_[region(p)], slot, slot_offset<uint64_t>(slot, record_, 4));
      }
    }
  }

  Rank& rank_;
  Protocol protocol_;
  uint32_t record_;
  uint32_t round_ = UINT32_MAX - 20;
  std::vector<Port> ports_{inbox_region(kRanks - 1)};
  std::shared_ptr<std::vector<uint64_t>> memory_;
  Bell bell_{};
  Call call_;
  std::unique_ptr<Errand> errand_;
};

// Returns what each rank's body does.
std::vector<int> on_ranks(const std::function<int(Rank&)>& body) {
  Network network(kRanks);
  std::deque<Rank> ranks;
  std::vector<std::future<int>> futures;
  for (int index = 0; index < kRanks; ++index) {
    futures.push_back(
        std::async(std::launch::async, body, std::ref(ranks.emplace_back(network, index))));
  }
  std::vector<int> results;
  for (std::future<int>& future : futures) results.push_back(future.get());
  return results;
}

// No two ranks agree, in either of their routes.
Protocol protocol_of(const Rank& rank, int number) {
  return std::array{Protocol::kPolled, Protocol::kWhole,
                    Protocol::kFlagged}[(rank.index + number) % 3];
}

void expect_no_faults(const std::function<int(Rank&)>& count_faults) {
  CHECK(on_ranks(count_faults) == std::vector<int>(kRanks, 0));
}

TEST_CASE("ranks run two routes in any order, with any protocol") {
  expect_no_faults([](Rank& rank) {
    std::deque<End> ends;
    for (const int number : {0, 1}) ends.emplace_back(rank, number, protocol_of(rank, number));
    int wrong = 0;
    for (uint64_t round = 0; round < 300; ++round) {
      const uint64_t dice = mix(round * kRanks + rank.index + 1);
      for (End& end : ends) end.expect(false);
      if (dice % 37 == 0) std::this_thread::sleep_for(5ms);
      for (const uint64_t e : {0, 1}) ends[(e ^ (dice >> 8)) & 1].send();
      for (const uint64_t e : {0, 1}) wrong += ends[(e ^ (dice >> 9)) & 1].wait();
    }
    return wrong;
  });
}

TEST_CASE("a captured route is served unasked, and an idle thread leaves the table alone") {
  expect_no_faults([](Rank& rank) {
    End end(rank, 0, protocol_of(rank, 0));
    end.expect(true);
    int wrong = 0;
    for (int round = 0; round < 4; ++round) {
      const int64_t calls = rank.shared.calls;
      std::this_thread::sleep_for(40ms);
      wrong += rank.shared.calls != calls ? 1 : 0;
      end.send();
      wrong += end.wait();
    }
    return wrong;
  });
}

TEST_CASE("a route can end while its peers are missing") {
  expect_no_faults([](Rank& rank) {
    if (rank.index == 2) return 0;
    {
      End end(rank, 0, protocol_of(rank, 0));
      end.expect(false);
      end.send();
      while (rank.shared.calls == 0) std::this_thread::yield();
    }
    const int64_t calls = rank.shared.calls;
    std::this_thread::sleep_for(10ms);
    return static_cast<int>(rank.shared.calls - calls);
  });
}

TEST_CASE("a longer message fails the communicator, and the caller has yet to hear of it") {
  std::latch failed(2);
  const std::vector<int> statuses = on_ranks([&](Rank& rank) {
    End end(rank, 0, protocol_of(rank, 0), rank.index == 2 ? 2 * kRecord : kRecord);
    end.expect(false);
    end.send();
    if (rank.index != 2) {
      end.wait();
      failed.count_down();
    }
    failed.wait();
    return rank.health.is_known() ? -1 : rank.health.status();
  });
  CHECK(statuses == std::vector<int>{GSNCCL_ERROR_MISMATCH, GSNCCL_ERROR_MISMATCH, 0});
}

}  // namespace
}  // namespace gsnccl
