#include <cstring>
#include <deque>

#include "transport/relay/errand.hpp"

namespace gsnccl {
namespace {

// What it takes to find the words of a call's messages. A replayed graph shows only its signature.
struct Shape {
  Direction direction;
  uint32_t record;
  std::vector<uint8_t> word_bytes;  // of each lane

  explicit Shape(const Call& call) : direction(call.direction), record(call.record) {
    for (const Field& field : call.fields) {
      if (field.first_lane == kNoLane) break;
      word_bytes.resize(field.first_lane);
      word_bytes.resize(call.lanes, field.type.word_bytes);
    }
  }

  // Calls visit(Word{}, offset, words) for each lane of each chunk from the slot `first` on, until
  // one returns false. Returns the slot of that chunk, or `slots` or more if there is none.
  template <class Visit>
  uint32_t each_run(uint32_t first, uint32_t slots, const Visit& visit) const {
    for (; first < slots; first += kChunkSlots) {
      const uint32_t words = std::min(kChunkSlots, slots - first);
      uint64_t offset = uint64_t{first} * record;
      for (const uint32_t bytes : word_bytes) {
        if (!(bytes == 8 ? visit(uint64_t{}, offset, words) : visit(uint32_t{}, offset, words)))
          return first;
        offset += uint64_t{bytes} * kChunkSlots;
      }
    }
    return first;
  }
};

template <class Word>
std::atomic_ref<Word> word_at(const Port& port, uint64_t offset) {
  return std::atomic_ref(*reinterpret_cast<Word*>(port.data + offset));
}

constexpr auto kRelaxed = std::memory_order_relaxed;

// Stands in for one peer. Its messages are whole ones, so the peer may use either kind of errand.
class StandIn {
 public:
  StandIn(Messenger& messenger, const RouteRequest& request, size_t r, const Channels& channels,
          const std::vector<Port>& ports)
      : schedule_(request.schedule),
        peer_(request.peers[r]),
        inbox_(ports[inbox_region(peer_)]),
        outbox_(ports[outbox_region(peer_)]),
        outgoing_(message_for(outbox_region(peer_), request.record)),
        incoming_(message_for(inbox_region(peer_), request.record)),
        send_(messenger, channels.theirs[r], outgoing_),
        receive_(messenger, channels.ours, incoming_) {}

  int rank() const { return inbox_.rank; }

  // The header of the next round, once the kernel has stored it.
  std::optional<Header> next_header() const {
    const Header header{peek(*outbox_.header(0))};
    if (header.bits == header_.bits || header.signature().is_failure()) return {};
    return header;
  }

  // Sends the round's message, if all of it is there. Returns whether it has been sent.
  bool send(const Shape& shape) {
    if (step_ != Step::kCollecting) return true;
    const uint32_t slots = slots_of(outbox_region(peer_), shape);
    const auto collect = [this](auto word, uint64_t offset, uint32_t words) {
      return collect_run<decltype(word)>(offset, words);
    };
    const std::optional<Header> header = next_header();
    if (!header || (collected_ = shape.each_run(collected_, slots, collect)) < slots) return false;
    header_ = *header;
    std::memcpy(outgoing_->data(), &header_, sizeof(header_));
    send_.send(rank(), outgoing_->data(), kHeaderBytes + data_bytes(slots, shape.record));
    step_ = Step::kSent;
    return true;
  }

  // What can wait until all peers have their messages.
  void tidy(const Shape& shape) {
    if (step_ != Step::kSent) return;
    receive_.receive(rank(), incoming_->data(),
                     kHeaderBytes + data_bytes(slots_of(inbox_region(peer_), shape), shape.record));
    const int64_t bytes = data_bytes(slots_of(outbox_region(peer_), shape), shape.record);
    std::memset(outbox_.data, kEmptyByte, bytes);
    if (std::exchange(saw_marks_, false))
      std::memset(outbox_.mark(0, 0), kEmptyByte, bytes / kBytesPerMark);
    step_ = Step::kReceiving;
  }

  // Returns whether the round is over. The kernel's acknowledgement says that it has emptied the
  // inbox, and ours that both the outbox and the message are free again.
  bool deliver(const Shape& shape) {
    const bool has_sent = send_.test();
    if (step_ == Step::kReceiving) {
      const uint64_t round = peek(*outbox_.acknowledgement(0));
      if (!receive_.test() || round == round_) return false;
      round_ = round;
      fill_inbox(shape);
      step_ = Step::kDelivered;
    }
    if (step_ == Step::kDelivered && (has_sent || send_.test())) {
      post(*inbox_.acknowledgement(0), round_);
      step_ = Step::kOver;
    }
    return is_over();
  }

  bool is_over() const { return step_ == Step::kOver; }
  void await_next_round() {
    step_ = Step::kCollecting;
    collected_ = 0;
  }

 private:
  enum class Step : uint8_t { kCollecting, kSent, kReceiving, kDelivered, kOver };
  using Message = std::shared_ptr<std::vector<char>>;

  Message message_for(uint32_t region, uint32_t record) const {
    return std::make_shared<std::vector<char>>(kHeaderBytes +
                                               data_bytes(schedule_.most_slots(region), record));
  }
  uint32_t slots_of(uint32_t region, const Shape& shape) const {
    return schedule_.flows[shape.direction]->slots[region];
  }

  template <class Word>
  bool collect_run(uint64_t offset, uint32_t words) {
    char* copy = outgoing_->data() + kHeaderBytes;
    for (const uint64_t end = offset + words * sizeof(Word); offset < end; offset += sizeof(Word)) {
      const Word word = word_at<Word>(outbox_, offset).load(std::memory_order_acquire);
      if (word == kEmptyWord<Word>) [[unlikely]] {
        if (std::atomic_ref(*outbox_.mark(0, offset)).load() == kEmptyByte) return false;
        saw_marks_ = true;
      }
      std::memcpy(copy + offset, &word, sizeof(word));
    }
    return true;
  }

  // The kernel compares the header before it uses a word. Only the round in it is our own.
  void fill_inbox(const Shape& shape) {
    const char* data = incoming_->data() + kHeaderBytes;
    const Port inbox = inbox_;
    const auto fill = [&]<class Word>(Word word, uint64_t offset, uint32_t words) {
      for (; words > 0; --words, offset += sizeof(word)) {
        std::memcpy(&word, data + offset, sizeof(word));
        if (word == kEmptyWord<Word>) [[unlikely]] {
          std::atomic_ref(*inbox.mark(0, offset)).store(0, kRelaxed);
        } else {
          word_at<Word>(inbox, offset).store(word, kRelaxed);
        }
      }
      return true;
    };
    shape.each_run(0, slots_of(inbox_region(peer_), shape), fill);
    Header theirs{};
    std::memcpy(&theirs, incoming_->data(), sizeof(theirs));
    post(*inbox.header(0), theirs.in_round(round_).bits);
  }

  const Schedule& schedule_;
  uint32_t peer_;
  Port inbox_, outbox_;
  Message outgoing_, incoming_;
  Transfers send_, receive_;

  Step step_ = Step::kCollecting;
  uint32_t collected_ = 0;  // slots
  bool saw_marks_ = false;
  Header header_{kEmptyWord<uint64_t>};  // these two are the last that the kernel was seen to store
  uint64_t round_ = kEmptyWord<uint64_t>;
};

class PolledErrand final : public Errand {
 public:
  PolledErrand(Messenger& messenger, const RouteRequest& request, const Channels& channels,
               const std::vector<Port>& ports) {
    for (const size_t r : turns_of(messenger.rank(), request.ranks))
      peers_.emplace_back(messenger, request, r, channels, ports);
  }

  void announce(const Call& call) override {
    const std::scoped_lock lock(mutex_);
    shapes_.try_emplace(call.signature.bits, call);
  }

  Progress advance() override {
    if (shape_ == nullptr && (shape_ = next_shape()) == nullptr) return Progress::kNotPacked;
    bool sent = true;
    bool over = true;
    for (StandIn& peer : peers_) sent = peer.send(*shape_) && sent;
    if (!sent) return Progress::kNotPacked;
    for (StandIn& peer : peers_) peer.tidy(*shape_);
    for (StandIn& peer : peers_) over = peer.deliver(*shape_) && over;
    if (!over) return Progress::kUnderWay;
    for (StandIn& peer : peers_) peer.await_next_round();
    shape_ = nullptr;
    return Progress::kDelivered;
  }

  int awaited() const override {
    return std::ranges::find_if_not(peers_, &StandIn::is_over)->rank();
  }

 private:
  // A send may be launched a moment before it is announced.
  const Shape* next_shape() {
    const std::optional<Header> header = peers_.front().next_header();
    if (!header) return nullptr;
    const std::scoped_lock lock(mutex_);
    const auto found = shapes_.find(header->signature().bits);
    return found != shapes_.end() ? &found->second : nullptr;
  }

  std::deque<StandIn> peers_;
  std::mutex mutex_;
  std::map<uint64_t, Shape> shapes_;  // by signature
  const Shape* shape_ = nullptr;      // of the round that has begun
};

}  // namespace

std::unique_ptr<Errand> make_polled_errand(Messenger& messenger, const RouteRequest& request,
                                           const Channels& channels,
                                           const std::vector<Port>& ports) {
  return std::make_unique<PolledErrand>(messenger, request, channels, ports);
}

}  // namespace gsnccl
