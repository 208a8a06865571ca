#include "comm/setup.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <climits>

#include "comm/ledger.hpp"
#include "core/large_vector.hpp"

namespace gsnccl {
namespace {

// The first message of every step. Short contents travel inside it. Long ones follow, once the
// receiver has said that it found room for them.
struct Envelope {
  uint64_t words;
  uint64_t failed;
  std::array<uint64_t, 62> contents;

  bool holds_contents() const { return words <= contents.size(); }
  size_t bytes() const {
    return offsetof(Envelope, contents) + (holds_contents() ? words * sizeof(uint64_t) : 0);
  }
};

constexpr std::array kPurposeNames{
    "gsnccl_comm_create",   "gsnccl_comm_nccl",
    "the making of a plan", "the making of a plan from another",
    "gsnccl_assemble",      "gsnccl_watch_report",
    "gsnccl_halo_create",   "a plan's first dot product or reduction"};

struct StepBuffers {
  std::vector<Words> outgoing, incoming;
  std::vector<Envelope> sent, received;
  std::vector<char> target_has_room, we_have_room;
};

}  // namespace

std::vector<Words> Setup::exchange(std::span<const int> targets, std::vector<Words> outgoing,
                                   std::span<const int> sources) {
  std::vector<Words> incoming;
  messenger_.add_contacts(targets);
  messenger_.add_contacts(sources);
  messenger_.health().critical([&] {
    outgoing.resize(targets.size());
    const auto step = std::make_shared<StepBuffers>(
        StepBuffers{std::move(outgoing), std::vector<Words>(sources.size()),
                    std::vector<Envelope>(targets.size()), std::vector<Envelope>(sources.size()),
                    std::vector<char>(targets.size()), std::vector<char>(sources.size())});
    Transfers transfers(messenger_, exchange_ != nullptr ? Traffic::kGrowth : Traffic::kCollective,
                        step);

    for (size_t s = 0; s < sources.size(); ++s) {
      transfers.receive(sources[s], &step->received[s], sizeof(Envelope));
    }
    for (size_t t = 0; t < targets.size(); ++t) {
      Envelope& envelope = step->sent[t];
      envelope.words = step->outgoing[t].size();
      envelope.failed = error_ ? 1 : 0;
      if (envelope.holds_contents())
        std::ranges::copy(step->outgoing[t], envelope.contents.begin());
      transfers.send(targets[t], &envelope, envelope.bytes());
    }
    transfers.wait(exchange_);

    for (size_t s = 0; s < sources.size(); ++s) {
      const Envelope& envelope = step->received[s];
      if (envelope.failed != 0 && !error_) {
        error_ = Error(GSNCCL_ERROR_ABORTED, text("rank ", sources[s], " failed to make room"));
        error_is_ours_ = false;
      }
      if (envelope.holds_contents()) continue;
      attempt([&] { step->incoming[s] = large_vector<uint64_t>(envelope.words); });
      step->we_have_room[s] = step->incoming[s].empty() ? 0 : 1;
      transfers.send(sources[s], &step->we_have_room[s], 1);
    }
    for (size_t t = 0; t < targets.size(); ++t) {
      if (!step->sent[t].holds_contents())
        transfers.receive(targets[t], &step->target_has_room[t], 1);
    }
    transfers.wait(exchange_);

    for (size_t s = 0; s < sources.size(); ++s) {
      if (step->we_have_room[s] == 0) continue;
      transfers.receive(sources[s], step->incoming[s].data(),
                        std::span(step->incoming[s]).size_bytes());
    }
    for (size_t t = 0; t < targets.size(); ++t) {
      if (step->target_has_room[t] == 0) continue;
      transfers.send(targets[t], step->outgoing[t].data(),
                     std::span(step->outgoing[t]).size_bytes());
    }
    transfers.wait(exchange_);

    // Last, since a failure now leaves no message of this step unanswered.
    for (size_t s = 0; s < sources.size(); ++s) {
      const Envelope& envelope = step->received[s];
      if (!envelope.holds_contents()) continue;
      step->incoming[s].assign(envelope.contents.data(), envelope.contents.data() + envelope.words);
    }
    incoming = std::move(step->incoming);
  });
  return incoming;
}

struct Setup::Vote {
  struct Claim {
    int64_t value;
    int rank;
    auto operator<=>(const Claim&) const = default;
  };

  uint64_t flags = 0;
  uint64_t purposes = 0;  // a bit for each
  Claim lowest{}, highest{};
  int speaker = INT_MAX;  // the lowest rank with something to say
  int status = 0;
  uint32_t length = 0;
  std::array<char, 400> speech{};

  void say(int rank, int error, std::string_view words) {
    speaker = rank;
    status = error;
    length = static_cast<uint32_t>(words.copy(speech.data(), speech.size()));
  }
  std::string said() const { return {speech.data(), length}; }

  // Hearing a rank twice changes nothing, which lets any number of ranks vote in log2 steps.
  void merge(const Vote& other) {
    flags |= other.flags;
    purposes |= other.purposes;
    lowest = std::min(lowest, other.lowest);
    highest = std::max(highest, other.highest);
    if (std::pair(other.status == 0, other.speaker) < std::pair(status == 0, speaker)) {
      say(other.speaker, other.status, {other.speech.data(), other.length});
    }
  }
};

Setup::Vote Setup::vote(Vote own) {
  static_assert(sizeof(Vote) <= sizeof(Envelope::contents));
  if (!std::exchange(has_voted_, true)) messenger_.ledger().enter_collective();
  own.purposes = uint64_t{1} << static_cast<int>(purpose_);
  if (error_ && error_is_ours_) own.say(rank(), error_->status(), error_->what());
  messenger_.health().critical([&] {
    for (int64_t distance = 1; distance < ranks(); distance *= 2) {
      const int target = static_cast<int>((rank() + distance) % ranks());
      const int source = static_cast<int>((rank() - distance + ranks()) % ranks());
      messenger_.add_contacts({&target, 1});
      std::vector<Words> outgoing(1);
      append(outgoing[0], own);
      const Words heard = exchange({&target, 1}, std::move(outgoing), {&source, 1})[0];
      if (heard.size() != kWordsIn<Vote>) {
        fail(GSNCCL_ERROR_MISMATCH, "rank ", source, " is in another collective call");
      }
      own.merge(read_as<Vote>(heard.data()));
    }
  });
  if (!std::has_single_bit(own.purposes)) {
    fail(GSNCCL_ERROR_STATE, "ranks are in different collective calls: ",
         kPurposeNames.at(std::countr_zero(own.purposes)), " and ",
         kPurposeNames.at(std::bit_width(own.purposes) - 1));
  }
  if (own.status == 0) return own;
  if (ranks() == 1) fail(own.status, own.said());
  fail(own.status, "rank ", own.speaker, ": ", own.said());
}

uint64_t Setup::agree(uint64_t flags) {
  Vote own;
  own.flags = flags;
  return vote(own).flags;
}

void Setup::agree_on(const char* what, int64_t value) {
  Vote own;
  own.lowest = own.highest = {value, rank()};
  const Vote all = vote(own);
  require(all.lowest.value == all.highest.value, what, " differs between ranks: it is ",
          all.lowest.value, " on rank ", all.lowest.rank, " and ", all.highest.value, " on rank ",
          all.highest.rank);
}

int64_t Setup::highest(int64_t value) {
  Vote own;
  own.highest = {value, rank()};
  return vote(own).highest.value;
}

std::string Setup::first(const std::string& own) {
  Vote spoken;
  if (!own.empty()) spoken.say(rank(), 0, own);
  spoken = vote(spoken);
  std::string said;
  messenger_.health().critical([&] { said = spoken.said(); });
  return said;
}

}  // namespace gsnccl
