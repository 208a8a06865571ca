// What all of the sweep's cases share: the communicators, and the floor of each kind of memory.
#pragma once

#include <map>

#include "baselines/floors.hpp"
#include "harness/gpu.hpp"
#include "harness/race.hpp"
#include "harness/world.hpp"
#include "sweep/variants.hpp"

namespace bench {

// Collective. One run, which takes as long as its slowest rank.
inline Timing time_once(const std::function<void()>& work) {
  MPI_Barrier(MPI_COMM_WORLD);
  return summarize({max_over_ranks(seconds_of(work))});
}

struct Floor {
  double launch = 0;
  double seconds_per_byte = 0;
};

// All of its calls are collective.
class Machine {
 public:
  Machine(const std::optional<Gpu>& gpu, RaceOptions race) : gpu_(gpu), race_(std::move(race)) {
    // The first one also starts CUDA, which is no part of a communicator's set-up.
    floors_[memory(Route::kDefault)] = measure_floor(Route::kDefault);
    if (gpu_) floors_[GSNCCL_MEMORY_HOST] = measure_floor(Route::kHost);
  }

  bool can_run(const Variant& variant) const {
    if (variant.way == Way::kMesh) return world_size() == 1;
    const bool is_graph = variant.way == Way::kGraph || variant.way == Way::kTenInGraph;
    if (!gpu_) return variant.route == Route::kDefault && !is_graph;
    const gsnccl_transport remote = remote_transport(variant.route);
    if (remote == GSNCCL_TRANSPORT_RELAY && !mpi_takes_threads()) return false;
    return world_size() >= (is_mixed(variant.route) ? 3 : remote != GSNCCL_TRANSPORT_AUTO ? 2 : 1);
  }

  gsnccl_memory memory(Route route) const {
    return gpu_ && route != Route::kHost ? GSNCCL_MEMORY_DEVICE : GSNCCL_MEMORY_HOST;
  }

  std::unique_ptr<CheckedField> field(Route route, const Reference& reference,
                                      const Shapes& shapes) const {
    return memory(route) == GSNCCL_MEMORY_HOST ? host_field(reference, shapes)
                                               : device_field(reference, shapes);
  }

  const Floor& floor(Route route) const { return floors_.at(memory(route)); }

  // Of an amount that each rank has, what the busiest GPU or core gets.
  double load(Route route, int64_t amount) const {
    const int sharers = memory(route) == GSNCCL_MEMORY_HOST ? 1 : gpu_->sharers;
    return std::max(max_over_ranks(amount), 1.0 * sum_over_ranks(amount) * sharers / world_size());
  }

  Communicator& comm(Route route) {
    if (comms_.contains(route)) return comms_.at(route);
    gsnccl_comm_config config =
        config_for(memory(route) == GSNCCL_MEMORY_HOST ? GSNCCL_TRANSPORT_HOST
                   : is_mixed(route)                   ? GSNCCL_TRANSPORT_AUTO
                                                       : remote_transport(route));
    if (is_mixed(route)) config.remote_transport = remote_transport(route);
    config.graphs_end_first = route == Route::kGraphsEndFirst ? 1 : 0;
    config.direct_domain = is_mixed(route) ? world_rank() / 2 : 0;
    Communicator& made = comms_.try_emplace(route, config).first->second;
    // A first plan connects the ranks, and starts NCCL if they need it.
    std::optional<Plan> first;
    const Timing timing = time_once([&] { first.emplace(made->plan_ids({1})); });
    const std::string transport = route == Route::kHost ? "host" : first->transport();
    if (route != Route::kGraphsEndFirst) start_ups_.emplace_back(transport, timing);
    return made;
  }

  // Each communicator's transport, and the time for it and a plan of one entry.
  const std::vector<std::pair<std::string, Timing>>& start_ups() const { return start_ups_; }

  // `checked` does the whole job, of which `call` may be a part.
  Timing time(CheckedField& field, const Call& call, const Call& checked) const {
    Race race(field, race_);
    race.enter_part("", call, checked);
    race.run();
    return *race.timing("");
  }

  // For each of so many calls in one graph.
  Timing time_graph(CheckedField& field, const Call& call, int times) const {
    Race race(field, race_);
    race.enter_many("", replayed(repeated(call, times), field), times);
    race.run();
    return *race.timing("");
  }

 private:
  static void negate(const gsnccl_field& field, cudaStream_t) {
    for (double& x : std::span(static_cast<double*>(field.data), field.count * field.components)) {
      x = -x;
    }
  }

  // With a field that is larger than the caches.
  Floor measure_floor(Route route) const {
    constexpr int64_t kEntries = 1 << 20;
    const bool on_host = memory(route) == GSNCCL_MEMORY_HOST;
    const Shapes shapes = outer(GSNCCL_F64, on_host ? 8 : 30);
    const Reference ones{.input = std::vector<int32_t>(kEntries, 1)};
    const auto values = field(route, ones, shapes);
    Race race(*values, race_);
    race.enter("stream", on_host ? negate : stream_through, Outcome::kNegatedInput);
    if (!on_host) race.enter("empty", empty_launch, Outcome::kInput);
    race.run();
    return {race.best({"empty"}).value_or(0),
            *race.best({"stream"}) / load(route, 2 * kEntries * bytes_per_entry(shapes[0]))};
  }

  std::optional<Gpu> gpu_;
  RaceOptions race_;
  std::map<gsnccl_memory, Floor> floors_;
  std::map<Route, Communicator> comms_;
  std::vector<std::pair<std::string, Timing>> start_ups_;
};

}  // namespace bench
