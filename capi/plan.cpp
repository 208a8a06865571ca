#include "boundary.hpp"
#include "core/sized.hpp"
#include "plan/any_order.hpp"
#include "plan/box.hpp"
#include "plan/decomposition.hpp"
#include "plan/entries.hpp"
#include "plan/forest.hpp"
#include "plan/ghosts.hpp"
#include "plan/ids.hpp"
#include "plan/numbering.hpp"
#include "plan/subset.hpp"

using namespace gsnccl;

namespace {

constexpr gsnccl_plan_config kDefaultPlanConfig{.size = sizeof(gsnccl_plan_config)};

// The config's members, each of which is 0 or 1.
struct Switch {
  const char* name;
  int32_t gsnccl_plan_config::* member;
};
constexpr std::array kSwitches{Switch{"config.index_base", &gsnccl_plan_config::index_base},
                               Switch{"config.zero_is_id", &gsnccl_plan_config::zero_is_id},
                               Switch{"config.unique", &gsnccl_plan_config::unique},
                               Switch{"config.any_partition", &gsnccl_plan_config::any_partition},
                               Switch{"config.host_only", &gsnccl_plan_config::host_only}};

enum class Kind : uint8_t { kLists, kIds, kGhosts, kBox, kSubset, kAssembled, kForest };

// The arguments that count entries, with their names.
using Counts = std::initializer_list<std::pair<const char*, int64_t>>;

gsnccl_plan_config read_config(const gsnccl_plan_config* given_config) {
  const gsnccl_plan_config config = read_sized(given_config, kDefaultPlanConfig, "config");
  for (const auto& [name, member] : kSwitches) {
    require(config.*member == 0 || config.*member == 1, name, " is ", config.*member,
            ": expected 0 or 1");
  }
  return config;
}

// One vote finds whether any bit differs between ranks. Only then do further ones find its name.
void agree_on_settings(Setup& setup, Kind kind, const gsnccl_plan_config& config) {
  auto bits = static_cast<uint32_t>(kind);
  for (const auto& [name, member] : kSwitches) bits = bits << 1 | config.*member;
  const uint64_t ones_and_zeros = uint64_t{bits} << 32 | ~bits;
  if (setup.agree(ones_and_zeros) == ones_and_zeros) return;
  setup.agree_on("the kind of plan", static_cast<int>(kind));
  for (const auto& [name, member] : kSwitches) setup.agree_on(name, config.*member);
}

// Everything about making a plan but its Schedule, which is describe(setup, config).
template <class Describe>
void make_plan(Setup setup, Communicator& comm, Kind kind, Counts counts,
               const gsnccl_plan_config* given_config, gsnccl_plan** plan,
               const Describe& describe) {
  gsnccl_plan_config config = kDefaultPlanConfig;
  std::unique_ptr<gsnccl_plan> made;
  setup.attempt([&] {
    given(plan, "plan");
    for (const auto& [name, count] : counts) {
      require(count >= 0 && count <= kMaxEntries, name, " is ", count, ", but a plan has 0 to ",
              kMaxEntries, " entries per rank");
    }
    config = read_config(given_config);
    made = std::make_unique<gsnccl_plan>(comm, config);
  });
  agree_on_settings(setup, kind, config);
  Schedule schedule = describe(setup, config);
  schedule.any_partition = config.any_partition != 0;
  if (schedule.any_partition && kind != Kind::kIds)
    setup.attempt([&] { pile_lists(schedule, setup.rank()); });
  made->connect(setup, std::move(schedule));
  *plan = made.release();
}

template <class Describe>
int new_plan(gsnccl_comm* comm, Kind kind, Counts counts, const gsnccl_plan_config* config,
             gsnccl_plan** plan, const Describe& describe) {
  return guard([&] {
    if (plan != nullptr) *plan = nullptr;
    given(comm, "comm").health().check();
    make_plan(Setup(comm->messenger(), Purpose::kPlan), *comm, kind, counts, config, plan,
              describe);
  });
}

template <class Describe>
int derived_plan(const gsnccl_plan* parent, Kind kind, Counts counts,
                 const gsnccl_plan_config* config, gsnccl_plan** plan, const Describe& describe) {
  return guard([&] {
    if (plan != nullptr) *plan = nullptr;
    given(parent, "parent");
    make_plan(setup_on(*parent, Purpose::kDerivedPlan), parent->comm(), kind, counts, config, plan,
              describe);
  });
}

// An input with one value per entry. It is empty, and `setup` has failed, if it is missing.
template <class T>
std::span<const T> per_entry(Setup& setup, const T* values, int64_t count, const char* name) {
  setup.attempt([&] {
    require(values != nullptr || count == 0, name, " is NULL, but needs ", count, " values");
  });
  return {values, values != nullptr ? static_cast<size_t>(count) : 0};
}

// The plan's schedule, for a query that fills `out` with one value per entry.
const Schedule& schedule_for(const gsnccl_plan* plan, const void* out, const char* name) {
  const Schedule& schedule = given(plan, "plan").schedule();
  require(out != nullptr || schedule.count == 0, name, " is NULL");
  return schedule;
}

template <class T>
int fill_per_entry(const gsnccl_plan* plan, void (*list)(const Schedule&, int, T*), T* out,
                   const char* name) {
  return guard([&] {
    const Schedule& schedule = schedule_for(plan, out, name);
    list(schedule, plan->comm().messenger().rank(), out);
  });
}

}  // namespace

int gsnccl_plan_config_init(gsnccl_plan_config* config, size_t size) {
  return write_defaults(kDefaultPlanConfig, config, size, "config");
}

int gsnccl_init(gsnccl_comm* comm, int64_t count, const gsnccl_lists* send,
                const gsnccl_lists* recv, const gsnccl_plan_config* config, gsnccl_plan** plan) {
  return new_plan(comm, Kind::kLists, {{"count", count}}, config, plan,
                  [&](Setup& setup, const auto& settings) {
                    return schedule_lists(
                        setup, count, read_lists(setup, count, send, recv, settings.index_base));
                  });
}

int gsnccl_init_ids(gsnccl_comm* comm, int64_t count, const int64_t* ids,
                    const gsnccl_plan_config* config, gsnccl_plan** plan) {
  return new_plan(comm, Kind::kIds, {{"count", count}}, config, plan,
                  [&](Setup& setup, const auto& settings) {
                    return schedule_ids(setup, per_entry(setup, ids, count, "ids"), settings);
                  });
}

int gsnccl_init_ghosts(gsnccl_comm* comm, int64_t count, const int64_t* ids, const int32_t* owners,
                       const gsnccl_plan_config* config, gsnccl_plan** plan) {
  return new_plan(
      comm, Kind::kGhosts, {{"count", count}}, config, plan, [&](Setup& setup, const auto&) {
        return schedule_ghosts(setup, count,
                               ghost_lists(setup, per_entry(setup, ids, count, "ids"), owners));
      });
}

int gsnccl_init_forest(gsnccl_comm* comm, int64_t roots, int64_t leaves, const int32_t* rank,
                       const int32_t* index, const gsnccl_plan_config* config, gsnccl_plan** plan) {
  const auto describe = [&](Setup& setup, const gsnccl_plan_config& settings) {
    return schedule_forest(setup, {roots, per_entry(setup, rank, leaves, "rank"),
                                   per_entry(setup, index, leaves, "index"), settings.index_base});
  };
  return new_plan(comm, Kind::kForest, {{"roots", roots}, {"leaves", leaves}}, config, plan,
                  describe);
}

int gsnccl_init_subset(const gsnccl_plan* parent, int64_t count, const int32_t* entries,
                       const gsnccl_plan_config* config, gsnccl_plan** plan) {
  return derived_plan(parent, Kind::kSubset, {{"count", count}}, config, plan,
                      [&](Setup& setup, const auto& settings) {
                        return schedule_subset(setup, parent->schedule(),
                                               per_entry(setup, entries, count, "entries"),
                                               settings.index_base);
                      });
}

int gsnccl_set_signs(gsnccl_plan* plan, int64_t count, const int8_t* signs) {
  return guard([&] {
    require(count >= 0 && count <= kMaxEntries, "count is ", count, ", but a plan has 0 to ",
            kMaxEntries, " entries per rank");
    require(signs != nullptr || count == 0, "signs is NULL, but needs ", count, " values");
    given(plan, "plan").set_signs({signs, static_cast<size_t>(count)});
  });
}

int gsnccl_free(gsnccl_plan* plan) {
  return guard([&] {
    given(plan, "plan").check_idle();
    delete plan;
  });
}

int gsnccl_plan_query(const gsnccl_plan* plan, gsnccl_plan_info* info, size_t size) {
  return guard([&] { write_sized(given(plan, "plan").info(), info, size, "info"); });
}

int gsnccl_plan_peer(const gsnccl_plan* plan, int32_t peer, gsnccl_peer_info* info, size_t size) {
  return guard([&] { write_sized(given(plan, "plan").peer_info(peer), info, size, "info"); });
}

int gsnccl_plan_shared(const gsnccl_plan* plan, uint8_t* shared) {
  return fill_per_entry(plan, list_shared, shared, "shared");
}

int gsnccl_plan_multiplicity(const gsnccl_plan* plan, int64_t* multiplicity) {
  return fill_per_entry(plan, list_multiplicities, multiplicity, "multiplicity");
}

int gsnccl_plan_owner(const gsnccl_plan* plan, int32_t* owner) {
  return fill_per_entry(plan, list_owners, owner, "owner");
}

int gsnccl_plan_primary(const gsnccl_plan* plan, uint8_t* primary) {
  return fill_per_entry(plan, list_primaries, primary, "primary");
}

// ---- Boxes ----

int gsnccl_box_init(gsnccl_box* box, size_t size) {
  return write_defaults(kDefaultBox, box, size, "box");
}

int gsnccl_box_query(const gsnccl_box* box, int32_t ranks, int32_t rank, gsnccl_block* block,
                     size_t size) {
  return guard(
      [&] { write_sized(Decomposition(box, ranks).block_of(rank), block, size, "block"); });
}

int gsnccl_init_box(gsnccl_comm* comm, const gsnccl_box* box, const gsnccl_plan_config* config,
                    gsnccl_plan** plan) {
  return new_plan(comm, Kind::kBox, {}, config, plan,
                  [&](Setup& setup, const auto&) { return schedule_box(setup, box); });
}

// ---- Assembled vectors ----

int gsnccl_assemble(gsnccl_plan* plan) {
  return guard([&] {
    Setup setup = setup_on(given(plan, "plan"), Purpose::kAssemble);
    plan->assemble(setup);
  });
}

int gsnccl_assembled_query(const gsnccl_plan* plan, gsnccl_assembled_info* info, size_t size) {
  return guard([&] { write_sized(given(plan, "plan").assembled(), info, size, "info"); });
}

int gsnccl_assembled_index(const gsnccl_plan* plan, int32_t* index) {
  return guard([&] {
    const Schedule& schedule = schedule_for(plan, index, "index");
    plan->assembled();
    const Numbering numbering = number_ids(schedule, plan->comm().messenger().rank());
    std::ranges::transform(numbering.of_entry, index, [&](uint32_t number) {
      return plan->index_base() +
             (number == kUnnumbered ? -1 : static_cast<int32_t>(number & ~kNegative));
    });
  });
}

int gsnccl_init_assembled(const gsnccl_plan* parent, const gsnccl_plan_config* config,
                          gsnccl_plan** plan) {
  return derived_plan(parent, Kind::kAssembled, {}, config, plan, [&](Setup& setup, const auto&) {
    int64_t count = 0;
    Lists lists;
    setup.attempt([&] {
      count = parent->assembled().owned + parent->assembled().ghosts;
      lists = parent->schedule(kScatter).lists;
    });
    return schedule_ghosts(setup, count, std::move(lists));
  });
}
