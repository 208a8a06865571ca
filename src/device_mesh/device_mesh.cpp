#include "device_mesh/device_mesh.hpp"

#include <algorithm>
#include <thread>
#include <utility>

namespace gsnccl {
namespace {

// Keeps the first of several failures, on any threads.
class FirstError {
 public:
  template <class Work>
  bool attempt(const Work& work) noexcept {
    try {
      work();
      return true;
    } catch (...) {
      std::call_once(once_, [&] { error_ = current_error(); });
      return false;
    }
  }

  void throw_if_any() const {
    if (error_) throw Error(*error_);
  }

 private:
  std::once_flag once_;
  std::optional<Error> error_;
};

template <class Work>
void as_rank(int rank, const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    fail(error.status(), "rank ", rank, ": ", error.what());
  }
}

}  // namespace

DeviceMesh::DeviceMesh(std::span<const int> devices, const gsnccl_comm_config& config)
    : network_(static_cast<int>(devices.size())) {
  while (ranks_.size() < devices.size()) {
    ranks_.push_back({-1, std::make_unique<gsnccl_comm>(network_.table(ranks())), nullptr});
    ranks_.back().comm->belongs_to_mesh = true;
  }
  run([&](int index) {
    Rank& rank = ranks_[index];
    gsnccl_comm_config own = config;
    own.device = devices[index];
    Setup setup(rank.comm->messenger(), Purpose::kComm);
    rank.comm->open(setup, &own);
    rank.device = rank.comm->device();
    if (rank.device >= 0) rank.stream = rank.comm->lend(&Handles::stream);
  });
}

void DeviceMesh::check_unused() {
  for (int rank = 0; rank < ranks(); ++rank) {
    as_rank(rank, [&] { ranks_[rank].comm->check_unused(); });
  }
}

void DeviceMesh::close() {
  const bool has_heard =
      std::ranges::any_of(ranks_, [](const Rank& rank) { return rank.comm->health().is_known(); });
  FirstError first;
  run([&](int rank) { first.attempt([&] { ranks_[rank].comm->close(); }); });
  if (!has_heard) first.throw_if_any();
}

gsnccl_mesh_info DeviceMesh::info(int rank) const {
  require(rank >= 0 && rank < ranks(), "there is no rank ", rank, " in a mesh of ", ranks());
  const Rank& own = ranks_[rank];
  return {own.comm.get(), own.stream, own.device,
          static_cast<int32_t>(std::ranges::count(ranks_, own.device, &Rank::device))};
}

bool DeviceMesh::can_access(int rank, int peer) const {
  const int device = info(rank).device;
  const int peer_device = info(peer).device;
  int can = 1;
  if (device != peer_device) GSNCCL_CUDA(cudaDeviceCanAccessPeer(&can, device, peer_device));
  return can != 0;
}

void DeviceMesh::run(const std::function<void(int)>& work) {
  FirstError first;
  const auto set_absent = [&](int rank, bool absent) {
    network_.set_absent(rank, absent);
    ranks_[rank].comm->messenger().ledger().mark_absent(absent);
  };
  const auto attempt = [&](int rank, const auto& step) {
    if (!first.attempt(step)) set_absent(rank, true);
  };
  const auto act = [&](int rank) {
    attempt(rank, [&] {
      if (ranks_[rank].device >= 0) GSNCCL_CUDA(cudaSetDevice(ranks_[rank].device));
      work(rank);
    });
  };
  std::vector<std::jthread> threads;
  for (int rank = 0; rank < ranks(); ++rank)
    attempt(rank, [&] { threads.emplace_back(act, rank); });
  threads.clear();
  for (int rank = 0; rank < ranks(); ++rank) set_absent(rank, false);
  first.throw_if_any();
}

// ---- Exchanges ----

void DeviceMesh::send(const Arguments& arguments) {
  const bool has_room = read_sends(arguments);
  try {
    if (!has_room) {
      run([&](int rank) {
        const Exchange& exchange = *ranks_[rank].exchange;
        if (exchange.call().on_device)
          exchange.executor().reserve(arguments.tag, exchange.call().record);
      });
    }
    Transports::start_together([this, tag = arguments.tag] {
      for (int index = 0; index < ranks(); ++index) {
        Rank& rank = ranks_[index];
        // A rank whose peers have all sent before it can wait in the same launch.
        const Executor& executor = rank.exchange->executor();
        const std::vector<int>& peers = executor.schedule().peers;
        rank.is_whole = tag == GSNCCL_TAG_APPLY &&
                        executor.is_one_launch(rank.exchange->call().record) &&
                        (peers.empty() || peers.back() < index);
        rank.exchange->start(rank.is_whole ? Step::kWhole : Step::kSend);
      }
    });
  } catch (...) {
    // Some ranks have sent and some have not, and nobody is left to do the rest.
    for (Rank& rank : ranks_) {
      rank.comm->health().record(current_error());
      rank.comm->health().mark_known();
      rank.is_whole = false;
    }
    throw;
  }
}

// After a failure the other ranks' exchanges must still be ended.
void DeviceMesh::wait(const Arguments& arguments) {
  check_plans(arguments.plans);
  FirstError first;
  for (int rank = 0; rank < ranks(); ++rank) {
    if (std::exchange(ranks_[rank].is_whole, false)) continue;
    first.attempt([&] {
      arguments.plans[rank]
          ->exchange_on(arguments.tag)
          .wait(arguments.op, stream_of(rank, arguments));
    });
  }
  first.throw_if_any();
}

void DeviceMesh::check_plans(gsnccl_plan* const* plans) const {
  require(plans != nullptr, "plans is NULL");
  for (int rank = 0; rank < ranks(); ++rank) {
    require(plans[rank] != nullptr, "plans[", rank, "] is NULL");
    require(&plans[rank]->comm() == ranks_[rank].comm.get(), "plans[", rank,
            "] was not made on rank ", rank, " of this mesh");
    require(plans[rank]->serial() == plans[0]->serial(), "plans[", rank,
            "] and plans[0] were not made by one call");
  }
}

// Checks every rank's call, and returns whether all have room for it.
bool DeviceMesh::read_sends(const Arguments& arguments) {
  check_plans(arguments.plans);
  bool has_room = true;
  const Call* model = nullptr;
  FieldList fields = arguments.fields;
  for (int rank = 0; rank < ranks(); ++rank) {
    Plan& plan = *arguments.plans[rank];
    as_rank(rank, [&] {
      void* deps = arguments.deps != nullptr ? arguments.deps[rank] : nullptr;
      Exchange& exchange = plan.read(arguments.job, fields, arguments.op, arguments.tag, deps,
                                     stream_of(rank, arguments));
      exchange.admit();
      ranks_[rank].exchange = &exchange;
      const Call& call = exchange.call();
      if (call.on_device && !exchange.executor().has_room(arguments.tag, call.record))
        has_room = false;
      if (plan.schedule(arguments.job).peers.empty()) return;
      if (model == nullptr) model = &call;
      require(call.signature.matches(model->signature),
              "its fields differ from a lower rank's in type, components or memory space");
    });
    fields.fields += fields.count;
    if (fields.destinations != nullptr) fields.destinations += fields.count;
  }
  return has_room;
}

void* DeviceMesh::stream_of(int rank, const Arguments& arguments) const {
  return arguments.streams != nullptr ? arguments.streams[rank] : ranks_[rank].stream;
}

}  // namespace gsnccl
