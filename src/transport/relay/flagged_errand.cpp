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

// Stands in for one peer. Its messages are whole ones, so the peer may use either kind of errand.
class StandIn {
 public:
  StandIn(Messenger& messenger, const RouteRequest& request, size_t r, const Channels& channels,
          const std::vector<Port>& ports, const std::shared_ptr<void>& memory)
      : schedule_(request.schedule),
        peer_(request.peers[r]),
        inbox_(ports[inbox_region(peer_)]),
        outbox_(ports[outbox_region(peer_)]),
        send_(messenger, channels.theirs[r], memory),
        receive_(messenger, channels.ours, memory) {}

  int rank() const { return inbox_.rank; }

  // The header of the next round, once the kernel has stored it, and the flag if there is one.
  std::optional<Header> next_header() const {
    const Header header{peek(*outbox_.header(0))};
    if (header.bits == header_.bits || header.signature().is_failure()) return {};
    if (outbox_.is_flagged() && header.in_round(peek(*outbox_.flag())).bits != header.bits)
      return {};
    return header;
  }

  // Sends the round's message, if all of it is there. Returns whether it has been sent.
  bool send(const Shape& shape) {
    if (step_ != Step::kCollecting) return true;
    const std::optional<Header> header = next_header();
    if (!header || (outbox_.is_polled() && !has_all_words(shape))) return false;
    header_ = *header;
    const std::span message = outbox_.message(slots_of(outbox_region(peer_), shape), shape.record);
    send_.send(rank(), message.data(), message.size());
    step_ = Step::kSent;
    return true;
  }

  // This can wait until all peers have their messages.
  void receive(const Shape& shape) {
    if (step_ != Step::kSent) return;
    const std::span message = inbox_.message(slots_of(inbox_region(peer_), shape), shape.record);
    receive_.receive(rank(), message.data(), message.size());
    step_ = Step::kSending;
  }

  // Returns whether the round is over. The flag also tells the kernel that the outbox is free, and
  // is the peer's header, but for the round in it.
  bool deliver(const Shape& shape) {
    if (step_ == Step::kSending && send_.test()) {
      if (outbox_.is_polled()) empty_outbox(shape);
      step_ = Step::kReceiving;
    }
    if (receive_.test() && step_ == Step::kReceiving) {
      post(*inbox_.flag(), Header{*inbox_.header(0)}.in_round(header_.bits >> 56).bits);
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
  enum class Step : uint8_t { kCollecting, kSent, kSending, kReceiving, kOver };

  uint32_t slots_of(uint32_t region, const Shape& shape) const {
    return schedule_.flows[shape.direction]->slots[region];
  }

  // A word with a mark has been left empty, which is just the value that it stands for.
  bool has_all_words(const Shape& shape) {
    const auto has_run = [this]<class Word>(Word, uint64_t offset, uint32_t words) {
      for (; words > 0; --words, offset += sizeof(Word)) {
        const std::atomic_ref word(*reinterpret_cast<Word*>(outbox_.data + offset));
        if (word.load(std::memory_order_acquire) != kEmptyWord<Word>) continue;
        if (std::atomic_ref(*outbox_.mark(0, offset)).load() == kEmptyByte) return false;
        saw_marks_ = true;
      }
      return true;
    };
    const uint32_t slots = slots_of(outbox_region(peer_), shape);
    return (collected_ = shape.each_run(collected_, slots, has_run)) >= slots;
  }

  void empty_outbox(const Shape& shape) {
    const int64_t bytes = data_bytes(slots_of(outbox_region(peer_), shape), shape.record);
    std::memset(outbox_.data, kEmptyByte, bytes);
    if (std::exchange(saw_marks_, false))
      std::memset(outbox_.mark(0, 0), kEmptyByte, bytes / kBytesPerMark);
  }

  const Schedule& schedule_;
  uint32_t peer_;
  Port inbox_, outbox_;
  Transfers send_, receive_;

  Step step_ = Step::kCollecting;
  uint32_t collected_ = 0;  // slots
  bool saw_marks_ = false;
  Header header_{kEmptyWord<uint64_t>};  // the last that the kernel was seen to store
};

class FlaggedErrand final : public Errand {
 public:
  FlaggedErrand(Messenger& messenger, const RouteRequest& request, const Channels& channels,
                const std::vector<Port>& ports, const std::shared_ptr<void>& memory) {
    for (const size_t r : turns_of(messenger.rank(), request.ranks))
      peers_.emplace_back(messenger, request, r, channels, ports, memory);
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
    for (StandIn& peer : peers_) peer.receive(*shape_);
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

std::unique_ptr<Errand> make_flagged_errand(Messenger& messenger, const RouteRequest& request,
                                            const Channels& channels,
                                            const std::vector<Port>& ports,
                                            const std::shared_ptr<void>& memory) {
  return std::make_unique<FlaggedErrand>(messenger, request, channels, ports, memory);
}

}  // namespace gsnccl
