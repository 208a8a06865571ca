// What a test body sees of the job: its rank, the options and communicators.
#pragma once

#include <cuda_runtime_api.h>
#include <gsnccl.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "check.hpp"
#include "random.hpp"
#include "team.hpp"

namespace test {

struct Options {
  std::string memory = "host";
  std::string transport = "auto";
  std::string remote = "auto";
  std::string relay = "off";
  int threads = 0;
  bool mesh = false;
  int cases = 40;
  int64_t exchanges = 1'000'000;
  int cycles = 10'000;
  double deadline = 1;
};

Options& options();
inline bool on_device() { return options().memory == "device"; }

// The gsnccl_transport of this name, or -1.
int transport_named(const std::string& name);

struct Rank {
  Team* team = nullptr;
  int index = 0;
  int ranks = 0;
  gsnccl_comm* comm = nullptr;  // shared by the tests, because an NCCL communicator is dear
  gsnccl_mesh* mesh = nullptr;  // that `comm` is part of, if any
  cudaStream_t stream = nullptr;
  Random random{0};  // the same on all ranks, as long as all draw alike

  [[nodiscard]] bool is_last() const { return index == ranks - 1; }
  [[nodiscard]] int device() const;

  // For the memory and transport that the command line chose.
  [[nodiscard]] gsnccl_comm_config config() const;

  // These are collective, and do not use the library.
  void barrier() const;
  [[nodiscard]] std::vector<int64_t> gather(int64_t value) const;
  [[nodiscard]] bool any(bool holds) const;
  void expect_same_everywhere(const std::string& text, Where where = Where::current()) const;

  // Makes the calling thread act for this rank, and runs `body`.
  void act(const std::function<void()>& body) const;
};

class Comm {
 public:
  explicit Comm(const Rank& rank);  // collective; `create` comes next
  Comm(const Rank& rank, const gsnccl_comm_config& config, Where where = Where::current());
  Comm(const Comm&) = delete;
  Comm& operator=(const Comm&) = delete;
  ~Comm();

  int create(const gsnccl_comm_config* config);
  int release();  // frees it, and returns the status
  void free() { ok(release()); }
  [[nodiscard]] gsnccl_comm* get() const { return comm_; }
  [[nodiscard]] ThreadNetwork::Port& port() const { return network_->port(rank_); }

 private:
  int rank_;
  std::shared_ptr<ThreadNetwork> network_;
  gsnccl_comm* comm_ = nullptr;
};

gsnccl_comm_info query(const gsnccl_comm* comm);

// Polls until `holds`; false if that takes so long that it will not happen.
bool eventually(const std::function<bool()>& holds);

void pause_ms(int milliseconds);

}  // namespace test
