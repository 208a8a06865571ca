#include "comm/pages.hpp"

#include <fcntl.h>
#include <sys/stat.h>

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

// What a rank has made for its peers.
struct Offer {
  uint64_t name = 0;  // of its files
  File file;
  std::shared_ptr<char> segment;
  std::vector<std::shared_ptr<PairMemory>> memories;  // by peer; the lower of two ranks makes it
};

// Where a peer finds the page that we keep for it, and the pair's memory.
struct Address {
  const Offer* offer;  // for a peer in this process
  size_t peer;
  pid_t process;
  int page_file, memory_file;
  uint64_t name;
};

// What a rank has found of those.
struct Found {
  bool page, memory;
};

File make_file(uint64_t name) {
  File file(memfd_create(text("gsnccl-", name).c_str(), MFD_CLOEXEC));
  return fchmod(file.get(), S_IRUSR | S_IWUSR) == 0 ? std::move(file) : File();
}

// None if it cannot be had. Only the peer's own user may look into its folder of open files.
File open_file(const Address& address, int descriptor, int access) {
  // In another PID namespace the path leads nowhere, or to some other process's file.
  const std::string path = text("/proc/", address.process, "/fd/", descriptor);
  std::error_code error;
  const std::string target = std::filesystem::read_symlink(path, error);
  if (!target.starts_with(text("/memfd:gsnccl-", address.name))) return File();
  return File(open(path.c_str(), access | O_CLOEXEC));
}

std::shared_ptr<Page> page_in(const std::shared_ptr<char>& segment, size_t index) {
  return {segment, reinterpret_cast<Page*>(segment.get() + index * kPageBytes)};
}

// These three return null for what cannot be had.

std::shared_ptr<Page> find_page(const Address& address, Nearness nearness) {
  if (nearness.same_process) return page_in(address.offer->segment, 2 * address.peer);
  const File file = open_file(address, address.page_file, O_RDONLY);
  if (!file) return nullptr;
  const auto offset = static_cast<off_t>(2 * address.peer * kPageBytes);
  return page_in(map_pages(kPageBytes, file, offset, PROT_READ), 0);
}

std::shared_ptr<PairMemory> make_memory(uint64_t name, Nearness nearness) {
  if (nearness.same_process)
    return std::make_shared<PairMemory>(File(), std::make_shared<PairMemory::Shelf>(), true);
  File file = make_file(name);
  if (!PairMemory::prepare(file)) return nullptr;
  return std::make_shared<PairMemory>(std::move(file), nullptr, true);
}

std::shared_ptr<PairMemory> find_memory(const Address& address, Nearness nearness) {
  if (nearness.same_process) {
    return std::make_shared<PairMemory>(File(), address.offer->memories[address.peer]->shelf(),
                                        false);
  }
  File file = open_file(address, address.memory_file, O_RDWR);
  if (!PairMemory::prepare(file)) return nullptr;
  return std::make_shared<PairMemory>(std::move(file), nullptr, false);
}

std::unique_ptr<Offer> make_offer(int rank, std::span<const int> peers,
                                  std::span<const Pages> pages) {
  auto offer = std::make_unique<Offer>();
  const size_t bytes = 2 * peers.size() * kPageBytes;
  const auto needs_file = [](const Pages& peer) {
    return peer.nearness.may_share() && !peer.nearness.same_process;
  };
  if (std::ranges::any_of(pages, needs_file)) {
    offer->name = random_word();
    offer->file = make_file(offer->name);
    if (ftruncate(offer->file.get(), static_cast<off_t>(bytes)) != 0) offer->file = File();
  }
  offer->segment = map_pages(bytes, offer->file);
  offer->memories.resize(peers.size());
  for (size_t p = 0; p < peers.size(); ++p) {
    if (rank < peers[p] && pages[p].nearness.may_share())
      offer->memories[p] = make_memory(offer->name, pages[p].nearness);
  }
  return offer;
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

  std::unique_ptr<Offer> offer;
  setup.attempt([&] { offer = make_offer(setup.rank(), peers, pages); });
  try {
    setup.trade<Address>(
        peers,
        [&](size_t p) {
          const PairMemory* memory = offer->memories[p].get();
          return Address{offer.get(),
                         p,
                         getpid(),
                         offer->file.get(),
                         memory != nullptr ? memory->file().get() : -1,
                         offer->name};
        },
        [&](size_t p, const Address& address) {
          if (!pages[p].nearness.may_share()) return;
          pages[p].theirs = find_page(address, pages[p].nearness);
          pages[p].memory = setup.rank() < peers[p] ? offer->memories[p]
                                                    : find_memory(address, pages[p].nearness);
        });
    setup.trade<Found>(
        peers,
        [&](size_t p) { return Found{pages[p].theirs != nullptr, pages[p].memory != nullptr}; },
        [&](size_t p, Found found) {
          pages[p].shared = found.page && pages[p].theirs;
          pages[p].ours = page_in(offer->segment, 2 * p);
          if (!pages[p].shared) pages[p].theirs = page_in(offer->segment, 2 * p + 1);
          if (!pages[p].shared || !found.memory) pages[p].memory = nullptr;
        });
  } catch (...) {
    abandon(offer.release());  // a peer in this process may be about to read it
    throw;
  }
  return pages;
}

}  // namespace gsnccl
