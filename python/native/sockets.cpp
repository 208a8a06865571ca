#include "sockets.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <utility>

#include "../../src/core/file.hpp"

// A rank connects to a peer when it first sends to it, and a connection carries bytes one way. They
// start with the peer's secret and the caller's rank. Each message is then a Header and its data.
namespace binding {
namespace {

struct Header {
  uint32_t channel;
  uint32_t bytes;
};

using Socket = gsnccl::File;

bool may_retry() { return errno == EAGAIN || errno == EINTR; }

struct Incoming {
  // Takes what has come, without waiting.
  void read() {
    std::array<char, 1 << 16> piece;
    const ssize_t got = recv(socket.get(), piece.data(), piece.size(), MSG_DONTWAIT);
    if (got > 0) bytes.append(piece.data(), got);
    ended = got == 0 || (got < 0 && !may_retry());
  }

  Socket socket;
  std::string bytes;
  bool ended = false;
};

struct Outgoing {
  // Gives the socket what it takes, without waiting.
  void write() {
    if (next == bytes.size() || failure != GSNCCL_SUCCESS) return;
    const ssize_t put =
        send(socket.get(), &bytes[next], bytes.size() - next, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (put < 0) return fail();
    next += put;
    written += put;
    if (next >= bytes.size() / 2) bytes.erase(0, std::exchange(next, 0));
  }

  void fail() {
    if (may_retry() || errno == EINPROGRESS) return;
    const bool peer_left = errno == EPIPE || errno == ECONNRESET || errno == ECONNREFUSED;
    failure = peer_left ? GSNCCL_ERROR_ABORTED : GSNCCL_ERROR_MESSAGING;
  }

  Socket socket;
  std::string bytes;
  size_t next = 0;  // in `bytes`
  uint64_t written = 0;
  int failure = GSNCCL_SUCCESS;
};

struct Link;

struct Request {
  Link& link;
  uint64_t end = 0;  // of a send, among all that its link has written; 0 for a receive
  void* data = nullptr;
  size_t room = 0;
  size_t got = 0;
};

struct Link {
  // Without a receive nothing is read, so a peer that runs ahead is held back.
  bool expects() const { return receives > 0; }

  void sort_messages() {
    size_t next = 0;
    for (Header header{}; in.bytes.size() - next >= sizeof header;) {
      std::memcpy(&header, &in.bytes[next], sizeof header);
      if (in.bytes.size() - next - sizeof header < header.bytes) break;
      arrived.at(header.channel).push_back(in.bytes.substr(next + sizeof header, header.bytes));
      next += sizeof header + header.bytes;
      match(header.channel);
    }
    in.bytes.erase(0, next);
  }

  void match(uint32_t channel) {
    if (posted[channel].empty() || arrived[channel].empty()) return;
    Request& request = *posted[channel].front();
    const std::string& message = arrived[channel].front();
    request.got = message.size();
    message.copy(static_cast<char*>(request.data), request.room);
    posted[channel].pop_front();
    arrived[channel].pop_front();
    --receives;
  }

  Outgoing out;
  Incoming in;
  std::array<std::deque<Request*>, GSNCCL_CHANNELS> posted;
  std::array<std::deque<std::string>, GSNCCL_CHANNELS> arrived;
  size_t receives = 0;  // in `posted`
};

template <class T>
void append(std::string& bytes, const T& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

class Network {
 public:
  Network(int32_t rank, Socket listener, std::vector<Address> addresses)
      : rank_(rank), listener_(std::move(listener)), addresses_(std::move(addresses)) {}

  int send(int32_t peer, int32_t channel, const void* data, size_t bytes, void** request) {
    Link& link = links_[peer];
    Outgoing& out = link.out;
    if (!out.socket) call(peer, out);
    append(out.bytes, Header{static_cast<uint32_t>(channel), static_cast<uint32_t>(bytes)});
    out.bytes.append(static_cast<const char*>(data), bytes);
    *request = new Request{link, out.written + out.bytes.size() - out.next};
    out.write();
    return GSNCCL_SUCCESS;
  }

  int receive(int32_t peer, int32_t channel, void* data, size_t bytes, void** handle) {
    Link& link = links_[peer];
    auto request = std::make_unique<Request>(Request{link, 0, data, bytes});
    link.posted.at(channel).push_back(request.get());
    ++link.receives;
    link.match(channel);
    *handle = request.release();
    return GSNCCL_SUCCESS;
  }

  int test(void* handle, int* done) {
    const Request& request = *static_cast<Request*>(handle);
    const Link& link = request.link;
    const bool sending = request.end > 0;
    const auto complete = [&] {
      return sending ? link.out.written >= request.end : request.got > 0;
    };
    int status = complete() ? GSNCCL_SUCCESS : advance();
    *done = complete() ? 1 : 0;
    if (*done != 0) {
      status = request.got > request.room ? GSNCCL_ERROR_MISMATCH : GSNCCL_SUCCESS;
    } else if (status == GSNCCL_SUCCESS) {
      status = sending ? link.out.failure : link.in.ended ? GSNCCL_ERROR_ABORTED : GSNCCL_SUCCESS;
    }
    if (*done != 0 || status != GSNCCL_SUCCESS) forget(handle);
    return status;
  }

  static void forget(void* handle) {
    const std::unique_ptr<Request> request(static_cast<Request*>(handle));
    Link& link = request->link;
    for (auto& receives : link.posted) link.receives -= std::erase(receives, request.get());
  }

 private:
  void call(int32_t peer, Outgoing& out) const {
    const auto& [host, port, secret] = addresses_.at(peer);
    out.socket = Socket(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    const int on = 1;
    const sockaddr_in to{AF_INET, htons(port), {htonl(host)}};
    if (setsockopt(out.socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
        connect(out.socket.get(), reinterpret_cast<const sockaddr*>(&to), sizeof to) != 0) {
      out.fail();
    }
    out.bytes += secret;
    append(out.bytes, rank_);
  }

  // All links advance, since a peer may need one that the library is not asking about.
  int advance() {
    bool awaits_call = false;
    for (auto& [peer, link] : links_) {
      link.out.write();
      if (!link.expects() || link.in.ended) continue;
      awaits_call |= !link.in.socket;
      if (link.in.socket) link.in.read();
      link.sort_messages();
    }
    return awaits_call ? answer_calls() : GSNCCL_SUCCESS;
  }

  int answer_calls() {
    while (Socket caller{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
      callers_.push_back({std::move(caller)});
    }
    if (!may_retry() && errno != ECONNABORTED) return GSNCCL_ERROR_MESSAGING;
    for (auto caller = callers_.begin(); caller != callers_.end();) {
      caller = settle(*caller) ? callers_.erase(caller) : std::next(caller);
    }
    return GSNCCL_SUCCESS;
  }

  // Whether the caller has become a peer's link, or shown that it is none.
  bool settle(Incoming& caller) {
    const std::string& secret = std::get<std::string>(addresses_[rank_]);
    int32_t peer = 0;
    caller.read();
    if (caller.bytes.size() < secret.size() + sizeof peer) return caller.ended;
    if (!caller.bytes.starts_with(secret)) return true;
    std::memcpy(&peer, &caller.bytes[secret.size()], sizeof peer);
    caller.bytes.erase(0, secret.size() + sizeof peer);
    Link& link = links_[peer];
    link.in = std::move(caller);
    link.sort_messages();
    return true;
  }

  int32_t rank_;
  Socket listener_;
  std::vector<Address> addresses_;
  std::map<int32_t, Link> links_;
  std::list<Incoming> callers_;  // that have not yet said who they are
};

template <auto kMember, class... Arguments>
int callback(void* context, Arguments... arguments) noexcept {
  try {
    return (static_cast<Network*>(context)->*kMember)(arguments...);
  } catch (const std::bad_alloc&) {
    return GSNCCL_ERROR_MEMORY;
  } catch (const std::out_of_range&) {
    return GSNCCL_ERROR_MESSAGING;
  }
}

}  // namespace

gsnccl_messaging socket_table(int rank, int listener, std::vector<Address> addresses) {
  const auto ranks = static_cast<int32_t>(addresses.size());
  return {.size = sizeof(gsnccl_messaging),
          .context = new Network(rank, Socket(listener), std::move(addresses)),
          .rank = rank,
          .ranks = ranks,
          .send = callback<&Network::send>,
          .receive = callback<&Network::receive>,
          .test = callback<&Network::test>,
          .cancel = [](void*, void* request) { Network::forget(request); },
          .release = [](void* network) { delete static_cast<Network*>(network); }};
}

}  // namespace binding
