#include "transport/mapped/mailbox.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cstring>

namespace gsnccl {
namespace {

constexpr int kFlags = SOCK_NONBLOCK | SOCK_CLOEXEC;

// Makes a socket, and has `attach` bind or connect it.
File socket_at(uint64_t address, int (*attach)(int, const sockaddr*, socklen_t), const char* what) {
  File made(check_system(socket(AF_UNIX, SOCK_SEQPACKET | kFlags, 0), "making a Unix socket"));
  sockaddr_un name{.sun_family = AF_UNIX};
  const size_t length = text("gsnccl-", address).copy(&name.sun_path[1], sizeof(name.sun_path) - 1);
  check_system(attach(made.get(), reinterpret_cast<const sockaddr*>(&name),
                      offsetof(sockaddr_un, sun_path) + 1 + length),
               what);
  return made;
}

bool is_our_user(const File& connection) {
  ucred other{};
  socklen_t bytes = sizeof(other);
  return getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &other, &bytes) == 0 &&
         other.uid == geteuid();
}

// The sender's rank, with room for one file.
struct Letter {
  int sender = -1;
  iovec body{&sender, sizeof(sender)};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> enclosure{};
  msghdr message{.msg_iov = &body,
                 .msg_iovlen = 1,
                 .msg_control = enclosure.data(),
                 .msg_controllen = enclosure.size()};
};

}  // namespace

Mailbox::Mailbox() : socket_(socket_at(address_, bind, "naming a Unix socket")) {
  check_system(listen(socket_.get(), SOMAXCONN), "listening on a Unix socket");
}

void Mailbox::send(uint64_t address, int sender, const File& file) {
  const File connection = socket_at(address, connect, "reaching the peer's Unix socket");
  require(is_our_user(connection), "the peer belongs to another user");
  Letter letter{sender};
  cmsghdr* header = CMSG_FIRSTHDR(&letter.message);
  header->cmsg_len = CMSG_LEN(sizeof(int));
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  const int descriptor = file.get();
  std::memcpy(CMSG_DATA(header), &descriptor, sizeof(descriptor));
  check_system(sendmsg(connection.get(), &letter.message, MSG_NOSIGNAL),
               "passing memory to the peer");
}

std::map<int, File> Mailbox::collect() const {
  std::map<int, File> files;
  for (File connection;
       (connection = File(accept4(socket_.get(), nullptr, nullptr, kFlags))).get() >= 0;) {
    Letter letter;
    if (!is_our_user(connection) ||
        recvmsg(connection.get(), &letter.message, MSG_CMSG_CLOEXEC) <= 0)
      continue;
    const cmsghdr* header = CMSG_FIRSTHDR(&letter.message);
    if (header == nullptr || header->cmsg_type != SCM_RIGHTS) continue;
    int descriptor = -1;
    std::memcpy(&descriptor, CMSG_DATA(header), sizeof(descriptor));
    files[letter.sender] = File(descriptor);
  }
  return files;
}

}  // namespace gsnccl
