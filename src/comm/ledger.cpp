#include "comm/ledger.hpp"

#include <algorithm>
#include <thread>

namespace gsnccl {
namespace {

// How long both ranks must be stuck, where their pages alone prove nothing.
constexpr double kStuckSeconds = 0.5;

// A digest's byte is never 0. The modulus is a prime above every weight and operation, so that one
// wrong operation always shows.
constexpr uint64_t kModulus = 251;
uint8_t byte_of(uint64_t digest) { return static_cast<uint8_t>(1 + digest % kModulus); }
uint64_t weight_of(uint64_t number) { return 1 + number % (kModulus - 1); }

bool has_graphs(const Account& account) {
  return (peek(account.ours->standing.captured) | peek(account.theirs->standing.captured)) != 0;
}

double seconds_since(uint64_t time) { return seconds_in(nanoseconds_now() - time); }

// The first of the recent exchanges on which the two pages differ.
std::optional<Error> first_difference(const Account& account) {
  const uint64_t last = peek(account.ours->standing.started);
  for (uint64_t number = last - std::min(last, Page::kRecent) + 1; number <= last; ++number) {
    const Header ours{peek(account.ours->recent[number % Page::kRecent])};
    const Header theirs{peek(account.theirs->recent[number % Page::kRecent])};
    const bool has_both = theirs.bits != 0 && (ours.bits ^ theirs.bits) >> Signature::kBits == 0;
    if (has_both && !ours.agrees_with(theirs)) return disagreement(account.rank, ours, theirs);
  }
  return std::nullopt;
}

[[noreturn]] void fail_skipped(int peer, const char* instead) {
  fail(GSNCCL_ERROR_MISMATCH, "rank ", peer, " ", instead, " without an exchange that this rank ",
       "has started: one of the two skipped or repeated a call");
}

// For two ranks that will start nothing more.
void check_final(const Account& account, const Standing& theirs) {
  const Standing& ours = account.ours->standing;
  const bool alike = ours.started == theirs.started && ours.signatures == theirs.signatures;
  if (!alike && (ours.captured | theirs.captured) == 0) {
    fail(GSNCCL_ERROR_MISMATCH, "rank ", account.rank,
         " disagrees on the exchanges so far: it has ", "started ", theirs.started,
         " with this rank, and this rank ", ours.started, " with it");
  }
  if (alike && ours.operations != theirs.operations) {
    fail(GSNCCL_ERROR_MISMATCH, "rank ", account.rank, " disagrees on an exchange: it named ",
         "another operation at the wait, after GSNCCL_OP_LATER, or left the wait out");
  }
}

}  // namespace

bool Turns::is_queued_by(size_t peer) const {
  const Account& account = *peers->accounts[peer];
  return !account.shared || peek(account.theirs->standing.queued) >= numbers[peer] ||
         has_graphs(account);
}

// ---- Entries ----

void Ledger::connect(Setup& setup, std::span<const int> strangers, int64_t domain) {
  std::vector<Pages> pages = open_pages(setup, strangers, domain);
  setup.attempt([&] {
    const std::scoped_lock lock(mutex_);
    for (size_t s = 0; s < strangers.size(); ++s) {
      post(pages[s].ours->standing.collectives, collectives_);
      accounts_.insert_or_assign(strangers[s], Account{std::move(pages[s]), strangers[s]});
    }
  });
}

const Account* Ledger::find(int rank) const {
  const std::scoped_lock lock(mutex_);
  const auto found = accounts_.find(rank);
  return found != accounts_.end() ? &found->second : nullptr;
}

void Ledger::start(const Peers& peers, Signature signature, bool captured, Turns& turns) {
  turns.peers = &peers;
  turns.numbers.resize(peers.accounts.size());
  turns.host_numbers.resize(peers.accounts.size());
  turns.pasts.resize(peers.accounts.size());
  for (size_t p = 0; p < peers.accounts.size(); ++p) {
    Account& account = *peers.accounts[p];
    Standing& ours = account.ours->standing;
    const uint64_t number = turns.numbers[p] = ours.started + 1;
    // The caller may never come back to send a note later. A host exchange's caller does, to wait.
    // Notes prove nothing after a capture, and a peer that only replays graphs would not read them.
    const bool needs_note =
        !account.shared && signature.on_device() && !peers.are_attended && !has_graphs(account);
    if (!signature.on_device()) post(ours.on_host, ours.on_host + 1);
    turns.host_numbers[p] = signature.on_device() ? 0 : ours.on_host;
    if (captured) post(ours.captured, 1);
    turns.pasts[p] = {};
    if (ours.captured == 0) {
      turns.pasts[p].exchanges = byte_of(number);
      if (account.unnamed == 0) turns.pasts[p].operations = byte_of(ours.operations);
    }
    if (signature.op() == GSNCCL_OP_LATER) {
      ++account.unnamed;
    } else {
      post(ours.operations, ours.operations + weight_of(number) * signature.op());
    }
    post(ours.signatures, mix(ours.signatures + signature.with(0).bits));
    post(account.ours->recent[number % Page::kRecent], number << Signature::kBits | signature.bits);
    post(ours.started, number);
    if (needs_note) tell(account.rank);
  }
}

void Ledger::mark_queued(const Turns& turns) {
  for (size_t p = 0; p < turns.numbers.size(); ++p) {
    post(turns.peers->accounts[p]->ours->standing.queued, turns.numbers[p]);
  }
}

void Ledger::name_operation(const Turns& turns, int op) {
  for (size_t p = 0; p < turns.numbers.size(); ++p) {
    Account& account = *turns.peers->accounts[p];
    --account.unnamed;
    uint64_t& operations = account.ours->standing.operations;
    post(operations, operations + weight_of(turns.numbers[p]) * op);
  }
}

void Ledger::enter_collective() {
  const std::scoped_lock lock(messenger_.mutex());
  ++collectives_;
  for (auto& [rank, account] : accounts_) post(account.ours->standing.collectives, collectives_);
}

void Ledger::mark_failed(int status) noexcept {
  const std::scoped_lock lock(mutex_);
  for (auto& [rank, account] : accounts_) post(account.ours->standing.failure, status);
}

void Ledger::mark_absent(bool absent) noexcept {
  const std::scoped_lock lock(mutex_);
  for (auto& [rank, account] : accounts_) post(account.ours->absent, absent ? 1 : 0);
}

// ---- Notes ----

Ledger::Line::Line(Messenger& messenger, int peer) : incoming(messenger, Traffic::kLedger, inbox) {
  incoming.receive(peer, inbox.get(), sizeof(PageNote));
}

Ledger::Line& Ledger::line_to(int peer) {
  const std::scoped_lock lock(messenger_.mutex());
  Line& line = lines_.try_emplace(peer, messenger_, peer).first->second;
  read_notes(peer, line);
  return line;
}

void Ledger::tell(int peer) {
  const std::scoped_lock lock(messenger_.mutex());
  Line& line = line_to(peer);
  const Account* account = find(peer);
  Standing standing{};
  if (account != nullptr) {
    const Standing& ours = account->ours->standing;
    standing = {.started = peek(ours.started),
                .on_host = peek(ours.on_host),
                .signatures = peek(ours.signatures),
                .operations = peek(ours.operations),
                .captured = peek(ours.captured)};
  }
  standing.collectives = line.collectives_told = collectives_;
  const uint64_t kept = account != nullptr && !account->shared ? Page::kRecent : 0;
  uint64_t& told = line.exchanges_told;
  told = standing.started - std::min(standing.started - told, kept);
  do {
    const auto note = std::make_shared<PageNote>(PageNote{standing});
    while (told < standing.started && note->entries < note->recent.size())
      note->recent[note->entries++] = peek(account->ours->recent[++told % Page::kRecent]);
    if (told == standing.started) note->standing.closed_at = closed_at_;
    line.outgoing.emplace_back(messenger_, Traffic::kLedger, note)
        .send(peer, note.get(), note->bytes());
  } while (told < standing.started);
}

void Ledger::read_notes(int peer, Line& line) {
  while (!line.outgoing.empty() && line.outgoing.front().test()) line.outgoing.pop_front();
  while (line.heard.closed_at == 0 && line.incoming.test()) {
    const PageNote note = *line.inbox;
    line.heard = note.standing;
    if (line.heard.closed_at == 0) line.incoming.receive(peer, line.inbox.get(), sizeof(PageNote));
    const Account* account = find(peer);
    if (account == nullptr || account->shared) continue;
    Standing& theirs = account->theirs->standing;
    post(theirs.captured, line.heard.captured);
    for (const uint64_t entry : std::span(note.recent).first(note.entries))
      post(account->theirs->recent[(entry >> Signature::kBits) % Page::kRecent], entry);
    post(theirs.started, line.heard.started);
    post(theirs.on_host, line.heard.on_host);
    post(theirs.collectives, line.heard.collectives);
    if (line.heard.closed_at != 0) post(theirs.closed_at, nanoseconds_now());  // by our clock
  }
}

void Ledger::read_notes() {
  const std::scoped_lock lock(messenger_.mutex());
  for (auto& [peer, line] : lines_) read_notes(peer, line);
}

void Ledger::correspond(const Peers& peers) {
  const std::scoped_lock lock(messenger_.mutex());
  if (closed_at_ != 0) return;
  for (const Account* account : peers.accounts) {
    if (account->shared) continue;
    if (line_to(account->rank).exchanges_told != peek(account->ours->standing.started))
      tell(account->rank);
  }
}

// ---- Slow waits ----

void Ledger::compare(int peer) const {
  const Account* account = find(peer);
  if (account == nullptr) return;
  // In this order: a rank marks its page as captured before it writes the entry.
  const std::optional<Error> difference = first_difference(*account);
  if (difference && !has_graphs(*account)) throw Error(*difference);
}

void Ledger::audit(int peer, double seconds, bool is_polling) const {
  const Account* account = find(peer);
  if (account == nullptr) return;
  Standing& ours = account->ours->standing;
  const Standing& theirs = account->theirs->standing;
  const uint64_t failure = peek(theirs.failure);
  compare(peer);
  if (failure != 0) throw failure_on(peer, failure);

  const uint64_t closed_at = peek(theirs.closed_at);
  const bool is_behind = has_graphs(*account)
                             ? peek(theirs.on_host) < peek(ours.on_host) ||
                                   std::min(seconds, seconds_since(closed_at)) > kStuckSeconds
                             : peek(theirs.started) < peek(ours.started);
  if (closed_at != 0 && is_behind) fail_skipped(peer, "has freed the communicator");
  if (seconds < kStuckSeconds || !is_polling) return;
  post(ours.stuck_at, nanoseconds_now());
  if (seconds_since(peek(theirs.stuck_at)) > kStuckSeconds / 5) return;
  if (const std::optional<Error> difference = first_difference(*account)) throw Error(*difference);
}

// No rank leaves a collective call before all have entered it.
void Ledger::check_not_left_behind(const Turns& exchange) {
  for (size_t p = 0; p < exchange.numbers.size(); ++p) {
    const Account& account = *exchange.peers->accounts[p];
    const Standing& theirs = account.theirs->standing;
    if (!account.shared) line_to(account.rank);
    if (peek(theirs.collectives) > collectives_ &&
        (has_graphs(account) ? peek(theirs.on_host) < exchange.host_numbers[p]
                             : peek(theirs.started) < exchange.numbers[p])) {
      fail_skipped(account.rank, "has gone on to a collective call");
    }
  }
}

void Ledger::look_into(Patience& patience, const Turns* exchange, bool blocked,
                       std::span<const int> awaited) {
  if (exchange == nullptr) {
    look_into_collective(awaited);
    return patience.keep_deadline(messenger_.health(), text("rank ", awaited[0]),
                                  "a collective call");
  }
  correspond(*exchange->peers);
  for (const int peer : awaited) {
    const Account& account = accounts_.at(peer);
    // A long message can take long, so this is evidence only for a peer whose kernel is stuck.
    if (patience.seconds() > kStuckSeconds)
      post(account.ours->standing.stuck_at, nanoseconds_now());
    audit(peer);
  }
  if (blocked) check_not_left_behind(*exchange);
  patience.keep_deadline(messenger_.health(), text("rank ", awaited[0]),
                         "an exchange of " + exchange->peers->plan_name());
}

void Ledger::look_into_collective(std::span<const int> awaited) {
  const std::scoped_lock lock(messenger_.mutex());
  // Any of them may be waiting for an exchange that this rank has left out.
  for (const auto& [peer, account] : accounts_) {
    if (!account.shared && line_to(peer).collectives_told != collectives_) tell(peer);
    compare(peer);
  }
  for (const int peer : awaited) {
    const Standing& theirs = line_to(peer).heard;
    if (theirs.closed_at != 0 && theirs.collectives < collectives_) {
      fail(GSNCCL_ERROR_MISMATCH, "rank ", peer, " has freed the communicator without a ",
           "collective call that this rank makes");
    }
  }
}

// ---- The end ----

void Ledger::close(std::span<const int> contacts) {
  closed_at_ = nanoseconds_now();
  for (auto& [rank, account] : accounts_) post(account.ours->standing.closed_at, closed_at_);
  for (const int peer : contacts) tell(peer);

  Patience patience;
  for (const int peer : contacts) {
    const Account* account = find(peer);
    const Line& line = lines_.at(peer);
    for (; line.heard.closed_at == 0 || !line.outgoing.empty(); std::this_thread::yield()) {
      messenger_.health().check();
      read_notes();
      if (!patience.is_due(messenger_.health())) continue;
      audit(peer);
      patience.keep_deadline(messenger_.health(), text("rank ", peer), "gsnccl_comm_free");
    }
    compare(peer);
    if (account != nullptr) check_final(*account, line.heard);
  }
}

}  // namespace gsnccl
