#include "team.hpp"

#include <gsnccl_mpi.h>

#include <barrier>
#include <thread>

#include "rank.hpp"

namespace test {
namespace {

class MpiTeam final : public Team {
 public:
  MpiTeam() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr,
                    options().relay == "thread" ? MPI_THREAD_MULTIPLE : MPI_THREAD_SERIALIZED,
                    &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks_);
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &place_on_node_);
    MPI_Comm_size(node, &processes_on_node_);
    MPI_Comm_free(&node);
  }
  ~MpiTeam() override { MPI_Finalize(); }

  [[nodiscard]] int ranks() const override { return ranks_; }
  [[nodiscard]] int first_rank_here() const override { return rank_; }
  [[nodiscard]] int processes_on_node() const override { return processes_on_node_; }
  [[nodiscard]] int place_on_node() const override { return place_on_node_; }
  void run(const std::function<void(int)>& body) override { body(rank_); }
  std::shared_ptr<ThreadNetwork> connect(int /*rank*/) override { return nullptr; }

  std::vector<std::string> gather(int /*rank*/, const std::string& text) override {
    constexpr size_t kSlot = 512;
    std::string mine = text.substr(0, kSlot - 1);
    mine.resize(kSlot);
    std::vector<char> slots(kSlot * ranks_);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallgather(mine.data(), kSlot, MPI_CHAR, slots.data(), kSlot, MPI_CHAR, MPI_COMM_WORLD,
                   &request);
    // MPI's own wait would hold on to the core, and there may be more ranks than cores.
    for (int done = 0; done == 0; std::this_thread::yield()) {
      MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    std::vector<std::string> texts(ranks_);
    for (int rank = 0; rank < ranks_; ++rank) texts[rank] = &slots[kSlot * rank];
    return texts;
  }

 private:
  int rank_ = 0;
  int ranks_ = 0;
  int place_on_node_ = 0;
  int processes_on_node_ = 0;
};

class ThreadTeam final : public Team {
 public:
  explicit ThreadTeam(int ranks) : barrier_(ranks), texts_(ranks) {}

  [[nodiscard]] int ranks() const override { return static_cast<int>(texts_.size()); }
  [[nodiscard]] int first_rank_here() const override { return 0; }
  [[nodiscard]] int processes_on_node() const override { return 1; }
  [[nodiscard]] int place_on_node() const override { return 0; }

  void run(const std::function<void(int)>& body) override {
    std::vector<std::jthread> threads(ranks());
    for (int rank = 0; rank < ranks(); ++rank) threads[rank] = std::jthread(body, rank);
  }

  std::vector<std::string> gather(int rank, const std::string& text) override {
    texts_[rank] = text;
    return read_together(texts_);
  }

  std::shared_ptr<ThreadNetwork> connect(int rank) override {
    if (rank == 0) network_ = std::make_shared<ThreadNetwork>(ranks());
    return read_together(network_);
  }

 private:
  template <class T>
  T read_together(const T& shared) {
    barrier_.arrive_and_wait();
    T copy = shared;
    barrier_.arrive_and_wait();
    return copy;
  }

  std::barrier<> barrier_;
  std::vector<std::string> texts_;
  std::shared_ptr<ThreadNetwork> network_;
};

}  // namespace

std::unique_ptr<Team> mpi_team() { return std::make_unique<MpiTeam>(); }
std::unique_ptr<Team> thread_team(int ranks) { return std::make_unique<ThreadTeam>(ranks); }

int create_comm(ThreadNetwork* network, int rank, const gsnccl_comm_config* config,
                gsnccl_comm** comm) {
  if (network == nullptr) return gsnccl_comm_create_mpi(MPI_COMM_WORLD, config, comm);
  const gsnccl_messaging table = network->table(rank);
  return gsnccl_comm_create(&table, config, comm);
}

}  // namespace test
