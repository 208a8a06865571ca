// The communicators of ranks in one process, and the calls that act for all of them.
#pragma once

#include "device_mesh/network.hpp"
#include "exchange/opaque.hpp"

namespace gsnccl {

class DeviceMesh {
 public:
  // Each array has a value per rank, and `fields` holds one rank's list after another.
  struct Arguments {
    gsnccl_plan* const* plans;
    int op;
    int tag;
    void* const* streams;
    void* const* deps;
    Job job;
    FieldList fields;
  };

  // A device is GSNCCL_CURRENT_DEVICE where there is no GPU to be had.
  DeviceMesh(std::span<const int> devices, const gsnccl_comm_config& config);

  // Throws if something still uses a rank.
  void check_unused();
  // Ends all connections. Then throws a failure, unless a call on some rank has returned one.
  void close();

  int ranks() const { return static_cast<int>(ranks_.size()); }
  gsnccl_mesh_info info(int rank) const;
  bool can_access(int rank, int peer) const;

  // Runs work(rank) on a thread for each rank, and throws the first failure.
  void run(const std::function<void(int)>& work);

  // The thread blocks for no rank before all have sent, so it never waits for what it has yet to
  // do.
  void send(const Arguments& arguments);
  void wait(const Arguments& arguments);

 private:
  struct Rank {
    int device;
    std::unique_ptr<gsnccl_comm> comm;
    cudaStream_t stream;
    Exchange* exchange = nullptr;  // that was read last
    bool is_whole = false;         // the last send was its whole exchange
  };

  void check_plans(gsnccl_plan* const* plans) const;
  bool read_sends(const Arguments& arguments);
  void* stream_of(int rank, const Arguments& arguments) const;

  Network network_;
  std::vector<Rank> ranks_;
};

}  // namespace gsnccl
