#include "comm/messenger.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <thread>
#include <utility>

#include "comm/ledger.hpp"
#include "core/abandon.hpp"

namespace gsnccl {
namespace {

// MPI counts are 32 bits wide, so longer messages go in pieces.
constexpr size_t kLongestPiece = size_t{1} << 30;

// Polls before the first yield, which lets ranks that outnumber the cores make progress.
constexpr int kEagerPolls = 64;

// A rank that has failed sends this in place of whatever comes next, on each channel. So a waiting
// rank learns of it at once, and healthy ones need no receive for the purpose.
struct Warning {
  std::array<uint64_t, 2> mark{0x6f1d'c2a7'93e4'58b1, 0xd08b'37f5'4ac9'e162};
  uint64_t status;
};
constexpr Warning kAbortWarning{.status = GSNCCL_ERROR_ABORTED};
constexpr Warning kMismatchWarning{.status = GSNCCL_ERROR_MISMATCH};

bool holds_warning(const char* inbox, size_t bytes) {
  return inbox != nullptr && bytes >= sizeof(Warning) &&
         std::memcmp(inbox, &kAbortWarning, sizeof(Warning::mark)) == 0;
}

}  // namespace

Messenger::Messenger(const gsnccl_messaging& table, Health& health)
    : table_(table),
      health_(health),
      contacts_(table.ranks),
      ledger_(std::make_unique<Ledger>(*this)) {
  health_.on_failure([this](int status) { ledger_->mark_failed(status); },
                     [this] { warn_contacts(); });
}

Messenger::~Messenger() { cancel_requests(); }

void Messenger::say_farewell() noexcept {
  const std::scoped_lock lock(mutex_);
  try {
    if (health_.failed()) return warn_contacts();
    std::vector<int> contacts;
    for (int peer = 0; peer < ranks(); ++peer) {
      if (contacts_[peer]) contacts.push_back(peer);
    }
    // Nothing may follow a farewell, not even a warning.
    std::fill(contacts_.begin(), contacts_.end(), false);
    ledger_->close(contacts);
  } catch (...) {
    health_.record(current_error());
  }
}

// A cancelled request tells the table that messages may be left, so a failure always has one.
void Messenger::close() noexcept {
  try {
    if (health_.failed() && ranks() > 1) {
      const auto room = std::make_shared<Warning>();
      Transfers(*this, Traffic::kLedger, room)
          .receive((rank() + 1) % ranks(), room.get(), sizeof(Warning));
    }
  } catch (...) {  // NOLINT(bugprone-empty-catch): the table has seen its own failure.
  }
  cancel_requests();
  if (table_.release != nullptr) table_.release(table_.context);
}

void Messenger::warn_contacts() noexcept {
  const std::scoped_lock lock(mutex_);
  try {
    warnings_.reserve(warnings_.size() + std::ranges::count(contacts_, true) * GSNCCL_CHANNELS);
  } catch (...) {
    return;
  }
  const Warning* warning =
      health_.status() == GSNCCL_ERROR_MISMATCH ? &kMismatchWarning : &kAbortWarning;
  for (int peer = 0; peer < ranks(); ++peer) {
    if (!contacts_[peer]) continue;
    contacts_[peer] = false;
    for (int32_t channel = 0; channel < GSNCCL_CHANNELS; ++channel) {
      void* request = nullptr;
      if (table_.send(table_.context, peer, channel, warning, sizeof(Warning), &request) == 0) {
        warnings_.push_back(request);
      }
    }
  }
  // A table may move a message only while it is tested. But a failed rank waits for no other.
  const auto is_gone = [this](void* request) {
    int done = 0;
    return table_.test(table_.context, request, &done) != 0 || done != 0;
  };
  for (int poll = 0; poll < kEagerPolls; ++poll) std::erase_if(warnings_, is_gone);
}

void Messenger::cancel_requests() noexcept {
  ledger_->cancel_notes();
  for (void* request : std::exchange(warnings_, {})) table_.cancel(table_.context, request);
}

Transfers::Transfers(Messenger& messenger, Traffic traffic, std::shared_ptr<void> buffers)
    : messenger_(messenger),
      traffic_(traffic),
      buffers_(std::make_unique<std::shared_ptr<void>>(std::move(buffers))) {}

Transfers::~Transfers() {
  if (pending_.empty()) return;
  const gsnccl_messaging& table = messenger_.table_;
  for (const Request& request : pending_) table.cancel(table.context, request.handle);
  abandon(buffers_.release());
}

template <class Start>
void Transfers::start(Request whole, const Start& start_piece) {
  patience_ = {};
  for (size_t offset = 0; offset < whole.bytes; offset += kLongestPiece) {
    Request& request = pending_.emplace_back(whole);
    request.bytes = std::min(kLongestPiece, whole.bytes - offset);
    if (request.inbox != nullptr) request.inbox += offset;
    const int code = start_piece(offset, request.bytes, &request.handle);
    if (code != 0) {
      pending_.pop_back();
      raise({.peer = whole.peer}, code);
    }
  }
}

void Transfers::send(int peer, const void* data, size_t bytes) {
  const gsnccl_messaging& table = messenger_.table_;
  start({.peer = peer, .bytes = bytes}, [&](size_t offset, size_t piece, void** handle) {
    return table.send(table.context, peer, static_cast<int32_t>(traffic_),
                      static_cast<const char*>(data) + offset, piece, handle);
  });
  if ((traffic_ == Traffic::kCollective || traffic_ == Traffic::kGrowth) && bytes > 0) {
    ++messenger_.setup_messages_;
    messenger_.setup_bytes_ += static_cast<int64_t>(bytes);
  }
}

void Transfers::receive(int peer, void* data, size_t bytes, uint64_t* arrival) {
  const gsnccl_messaging& table = messenger_.table_;
  const Request whole{nullptr, peer, static_cast<char*>(data), bytes, arrival};
  start(whole, [&](size_t offset, size_t piece, void** handle) {
    return table.receive(table.context, peer, static_cast<int32_t>(traffic_),
                         static_cast<char*>(data) + offset, piece, handle);
  });
}

bool Transfers::test() {
  const gsnccl_messaging& table = messenger_.table_;
  for (size_t i = pending_.size(); i-- > 0;) {
    const Request request = pending_[i];
    int done = 0;
    const int code = table.test(table.context, request.handle, &done);
    if (code == 0 && done == 0) continue;
    pending_[i] = pending_.back();
    pending_.pop_back();
    if (code != 0 || (traffic_ < Traffic::kRelay && holds_warning(request.inbox, request.bytes)))
      raise(request, code);
    if (request.arrival != nullptr) *request.arrival = nanoseconds_now();
  }
  return pending_.empty();
}

bool Transfers::poll(const Turns* exchange) {
  if (test()) return true;
  keep_deadline(exchange, false);
  return false;
}

void Transfers::wait(const Turns* exchange) {
  for (int poll = 0; poll < kEagerPolls; ++poll) {
    if (test()) return;
  }
  for (patience_ = {}; !test(); std::this_thread::yield()) keep_deadline(exchange, true);
}

void Transfers::keep_deadline(const Turns* exchange, bool blocked) {
  std::vector<int> awaited;
  messenger_.ledger().keep_waiting(patience_, exchange, blocked, [&] {
    // A rank whose message is missing is more likely at fault than one that has not taken ours.
    for (const bool receives : {true, false}) {
      for (const Request& request : pending_) {
        if ((request.inbox != nullptr) == receives) awaited.push_back(request.peer);
      }
    }
    return std::span<const int>(awaited);
  });
}

void Transfers::raise(const Request& request, int code) {
  const bool overran = request.inbox != nullptr && code == GSNCCL_ERROR_MISMATCH;
  try {
    // A warning does not fit where a one-byte answer was due.
    Warning warning = kAbortWarning;
    if (code == 0 && request.inbox != nullptr)
      std::memcpy(&warning, request.inbox, sizeof(warning));
    if (code == 0 || (overran && request.bytes < sizeof(warning))) {
      throw failure_on(request.peer, warning.status);
    }
    if (overran) {
      messenger_.ledger().compare(request.peer);
      fail(code, "rank ", request.peer, " disagrees on an exchange: it sent more than this ",
           "rank's fields' types and components make");
    }
    if (code == GSNCCL_ERROR_ABORTED) {
      fail(code, "rank ", request.peer, " has given up a call that this rank waits for");
    }
    if (code == GSNCCL_ERROR_STATE) {
      fail(GSNCCL_ERROR_MESSAGING,
           "messaging has ended: free the communicator before MPI_Finalize");
    }
    fail(GSNCCL_ERROR_MESSAGING, "a message between this rank and rank ", request.peer,
         " failed: the messaging callback returned ", code);
  } catch (...) {
    messenger_.health_.raise(current_error());
  }
}

}  // namespace gsnccl
