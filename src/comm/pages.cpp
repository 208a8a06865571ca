#include "comm/pages.hpp"

#include <fcntl.h>

#include <filesystem>
#include <fstream>

#include "core/abandon.hpp"
#include "core/system.hpp"

namespace gsnccl {
namespace {

// Whole pages of any system, so that a peer can map one alone.
constexpr size_t kPageBytes = round_up<size_t>(sizeof(Page), 64 << 10);

struct Whereabouts {
  uint64_t host, process;
  int64_t domain;

  static Whereabouts here(int64_t domain) {
    // Host names alone can repeat across a cluster, and boot ids across cloned virtual machines.
    static const uint64_t host = [] {
      std::array<char, 256> name{};
      gethostname(name.data(), name.size() - 1);
      std::string boot;
      std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
      return std::hash<std::string>{}(boot + name.data());
    }();
    // Process ids repeat across containers, and the random part across a fork.
    static const uint64_t random = random_word() << 32;
    return {host, random | static_cast<uint64_t>(getpid()), domain};
  }

  Nearness to(const Whereabouts& other) const {
    return {host == other.host, host == other.host && process == other.process,
            domain == other.domain};
  }
};

// Where a peer finds the page that we keep for it.
struct Address {
  const std::shared_ptr<char>* segment;  // for a peer in this process
  pid_t process;
  int file;
  uint64_t name;
  size_t offset;
};

std::shared_ptr<Page> page_in(const std::shared_ptr<char>& segment, size_t offset) {
  return {segment, reinterpret_cast<Page*>(segment.get() + offset)};
}

// Null if it cannot be had. Only the peer's own user may look into its folder of open files.
std::shared_ptr<Page> find_page(const Address& address, Nearness nearness) {
  if (nearness.same_process) return page_in(*address.segment, address.offset);
  // In another PID namespace the path leads nowhere, or to some other process's file.
  const std::string path = text("/proc/", address.process, "/fd/", address.file);
  std::error_code error;
  const std::string target = std::filesystem::read_symlink(path, error);
  if (!target.starts_with(text("/memfd:gsnccl-", address.name))) return nullptr;
  const File file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0) return nullptr;
  return page_in(map_pages(kPageBytes, file, static_cast<off_t>(address.offset), PROT_READ), 0);
}

}  // namespace

std::vector<Pages> open_pages(Setup& setup, std::span<const int> peers, int64_t domain) {
  std::vector<Pages> pages;
  if (peers.empty()) return pages;
  setup.attempt([&] { pages.resize(peers.size()); });
  setup.trade<Whereabouts>(
      peers, [&](size_t) { return Whereabouts::here(domain); },
      [&](size_t p, const Whereabouts& peer) {
        pages[p].nearness = Whereabouts::here(domain).to(peer);
      });

  File file;
  uint64_t name = 0;
  std::unique_ptr<std::shared_ptr<char>> segment;
  setup.attempt([&] {
    const size_t bytes = 2 * peers.size() * kPageBytes;
    const auto needs_file = [](const Pages& peer) {
      return peer.nearness.may_share() && !peer.nearness.same_process;
    };
    if (std::ranges::any_of(pages, needs_file)) {
      name = random_word();
      file = File(memfd_create(text("gsnccl-", name).c_str(), MFD_CLOEXEC));
      if (ftruncate(file.get(), static_cast<off_t>(bytes)) != 0) file = File();
    }
    segment = std::make_unique<std::shared_ptr<char>>(map_pages(bytes, file));
  });
  try {
    setup.trade<Address>(
        peers,
        [&](size_t p) {
          return Address{segment.get(), getpid(), file.get(), name, 2 * p * kPageBytes};
        },
        [&](size_t p, const Address& address) {
          if (pages[p].nearness.may_share())
            pages[p].theirs = find_page(address, pages[p].nearness);
        });
    setup.trade<bool>(
        peers, [&](size_t p) { return pages[p].theirs != nullptr; },
        [&](size_t p, bool has_ours) {
          pages[p].shared = has_ours && pages[p].theirs;
          pages[p].ours = page_in(*segment, 2 * p * kPageBytes);
          if (!pages[p].shared) pages[p].theirs = page_in(*segment, (2 * p + 1) * kPageBytes);
        });
  } catch (...) {
    abandon(segment.release());  // a peer in this process may be about to read it
    throw;
  }
  return pages;
}

}  // namespace gsnccl
