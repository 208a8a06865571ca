// Host memory between the ranks of one host, which share it where they can.
#include <mpi.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "support/exchange.hpp"
#include "support/rank_test.hpp"

namespace test {
namespace {

gsnccl_comm_config in_domain(const Rank& rank, int domain = 0) {
  gsnccl_comm_config config = rank.config();
  config.transport = GSNCCL_TRANSPORT_HOST;
  config.direct_domain = domain;
  return config;
}

// Exchanges with all ranks, and expects `words` in the reason of those that get messages.
void expect_ways(Rank& rank, const Comm& comm, const std::function<bool(int)>& is_shared,
                 const std::string& words) {
  const Plan plan(rank, comm.get(), shared_and_local(rank.ranks, 300));
  for (const gsnccl_peer_info& peer : plan.peers()) {
    const Note note(std::string("a peer with the reason: ") + peer.reason);
    EXPECT(mentions(peer.reason, is_shared(peer.rank) ? "shared host memory" : words));
  }
  Exchange exchange(plan, {.device = false});
  for (int round = 0; round < 3; ++round, exchange.refill()) exchange.apply_and_check();
}

// The library's shared files that this process has open.
std::vector<struct stat> open_files() {
  std::vector<struct stat> files;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    std::error_code gone;
    if (mentions(std::filesystem::read_symlink(entry, gone), "gsnccl-") &&
        mentions(std::filesystem::read_symlink(entry, gone), "memfd:"))
      EXPECT(stat(entry.path().c_str(), &files.emplace_back()) == 0);
  }
  return files;
}

int64_t shared_bytes(const Rank& rank) {
  rank.barrier();
  int64_t bytes = 0;
  for (const struct stat& file : open_files()) bytes += file.st_blocks * S_BLKSIZE;
  rank.barrier();
  return bytes;
}

RANK_TEST("ranks share memory within a domain, and send messages beyond it", "[shared][peers]") {
  const Comm comm(rank, in_domain(rank, rank.index / 2));
  expect_ways(rank, comm, [&](int peer) { return peer / 2 == rank.index / 2; }, "direct_domain");
}

RANK_TEST("shared memory takes no message, even as it grows", "[shared][threads][peers]") {
  const Comm comm(rank, in_domain(rank));
  const Plan plan(rank, comm.get(), shared_and_local(rank.ranks, 10));
  const int64_t before = comm.port().messages;
  for (const int components : {1, 40, 2})
    Exchange(plan, {GSNCCL_ADD, {{GSNCCL_F64, components}}, Values::kOrdinary, false})
        .apply_and_check();
  EXPECT_THAT(comm.port().messages, ==, before);
}

RANK_TEST("a message outlives its sender's plan", "[shared][peers]") {
  const Comm comm(rank, in_domain(rank));
  for (const int width : {5, 40'000}) {
    Plan plan(rank, comm.get(), ring(rank.ranks, width));
    Exchange exchange(plan, {.device = false});
    ok(exchange.send(0));
    for (int turn = 0; turn < rank.ranks; ++turn, rank.barrier()) {
      if (turn != rank.index) continue;
      ok(exchange.wait(0));
      exchange.check();
      plan.free();
    }
  }
}

RANK_TEST("a wait keeps the application's messages moving", "[shared][mpi][peers]") {
  const Comm comm(rank, in_domain(rank));
  const Plan plan(rank, comm.get(), shared_and_local(rank.ranks, 10));
  Exchange exchange(plan, {.device = false});
  MPI_Request request = MPI_REQUEST_NULL;
  int value = rank.index;
  rank.barrier();
  if (rank.index == 0) MPI_Irecv(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
  if (rank.index == 1) {
    // It ends only if rank 0, which waits for this one by now, answers.
    pause_ms(50);
    MPI_Ssend(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  }
  exchange.apply_and_check();
  if (rank.index == 0) MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_THAT(value, ==, std::max(rank.index, 1));
}

RANK_TEST("shared memory is private, has no name, and is given back", "[shared][mpi][peers]") {
  constexpr int kWidth = 100'000;
  constexpr int64_t kMessage = kWidth * sizeof(double);
  const size_t files = open_files().size();
  const int64_t before = shared_bytes(rank);
  Comm comm(rank, in_domain(rank));
  for (int cycle = 0; cycle < 2; ++cycle) {
    Plan plan(rank, comm.get(), ring(rank.ranks, kWidth));
    Exchange(plan, {.device = false}).apply_and_check();
    EXPECT_THAT(shared_bytes(rank) - before, >, kMessage);
    plan.free();
    EXPECT_THAT(shared_bytes(rank), ==, before);
  }
  for (const struct stat& file : open_files())
    EXPECT(file.st_nlink == 0 && (file.st_mode & (S_IRWXG | S_IRWXO)) == 0);
  comm.free();
  EXPECT_THAT(open_files().size(), ==, files);
}

RANK_TEST("one rank's limits on files leave it with messages", "[shared][mpi][peers]") {
  for (const auto resource : {RLIMIT_FSIZE, RLIMIT_NOFILE}) {
    for (const int limited : {0, rank.ranks - 1}) {
      const Comm comm(rank, in_domain(rank));
      rlimit usual{};
      EXPECT(getrlimit(resource, &usual) == 0);
      rlimit low = usual;
      const int next_descriptor = dup(STDERR_FILENO);
      close(next_descriptor);
      low.rlim_cur = resource == RLIMIT_FSIZE ? rlim_t{1} << 40 : 2 * next_descriptor;
      if (rank.index == limited) EXPECT(setrlimit(resource, &low) == 0);
      expect_ways(
          rank, comm, [&](int peer) { return peer != limited && rank.index != limited; }, "limit");
      EXPECT(setrlimit(resource, &usual) == 0);
    }
  }
}

}  // namespace
}  // namespace test
