#include "exchange/race.hpp"

#include <numeric>

#include "plan/lists.hpp"

namespace gsnccl {
namespace {

constexpr std::array<uint32_t, kSizes> kRecords{8, 64};

// Past 1 MiB a rank, in and out together, the time of a way grows in step with the bytes.
constexpr int kMostBytesBits = 20;

// The ways take turns, and each has its median heat counted. A disturbance can last a whole heat,
// and a thread that lacks a core is quick only now and then.
constexpr int kHeats = 6;
constexpr double kHeatSeconds = 0.0005;
constexpr double kMostSeconds = 0.015;  // of one Size

Schedule messages_of(Setup& setup, const Course& course) {
  const int shift = std::max(course.slots_bits + 3 - kMostBytesBits, 0);
  const Schedule& plan = course.schedule;
  Lists lists;
  uint32_t count = 0;
  setup.attempt([&] {
    for (size_t p = 0; p < plan.peers.size(); ++p) {
      // Direct peers cost every way the same.
      const Link& link = course.transports.link(plan.peers[p], true);
      const uint32_t most = link.needs_a_way() ? UINT32_MAX : 4096;
      const auto list = [&](uint32_t region) {
        std::vector<uint32_t> entries(std::clamp(plan.most_slots(region) >> shift, 1U, most));
        std::iota(entries.begin(), entries.end(), count);
        count += entries.size();
        return entries;
      };
      lists[link.rank] = {list(outbox_region(p)), list(inbox_region(p))};
    }
  });
  return schedule_lists(setup, count, std::move(lists));
}

// One way, with room for one Size.
struct Entrant {
  Entrant(const Course& course, const std::shared_ptr<const Schedule>& schedule, uint64_t serial,
          const Way& way, uint32_t record, char* values, cudaStream_t stream)
      : choice{.ways = {way, way}},
        executor({.schedule = schedule,
                  .serial = serial,
                  .name = [] { return "the timing of a plan's transports"; },
                  .messenger = course.messenger,
                  .transports = course.transports,
                  .device = &course.gpu.device(),
                  .gpu = &course.gpu,
                  .choice = &choice}),
        call{.fields = {{.data = values,
                         .component_stride = schedule->count * 8,
                         .entry_stride = 8,
                         .type = kTypes[GSNCCL_F64 - 1],
                         .element_size = 8}},
             .lanes = record / 8,
             .record = record,
             .tag = GSNCCL_TAG_APPLY,
             .op = GSNCCL_COPY,
             .on_device = true,
             .signature = Signature::of(mix(serial), true, kForward, GSNCCL_COPY),
             .stream = stream} {}
  Entrant(const Entrant&) = delete;
  Entrant& operator=(const Entrant&) = delete;
  ~Entrant() { executor.backend().drain(); }

  // Collective. Seconds per exchange.
  double time(Setup& setup, Health& health) {
    const auto run = [&](int64_t count) {
      Executor::Workspace* workspace = nullptr;
      for (; count > 0; --count) {
        executor.admit(call, Step::kWhole);
        executor.run(call, Step::kWhole, workspace);
      }
      GSNCCL_CUDA(cudaStreamSynchronize(static_cast<cudaStream_t>(call.stream)));
      health.check();
    };
    health.critical([&] { run(1); });  // connects, wakes threads, and lines the ranks up
    const uint64_t start = nanoseconds_now();
    health.critical([&] { run(exchanges); });
    const auto taken = static_cast<int64_t>(nanoseconds_now() - start);
    return seconds_in(setup.highest(taken / exchanges));
  }

  Choice choice;
  Executor executor;
  Call call;
  int64_t exchanges = 1;      // in a heat
  std::vector<double> heats;  // their times, in ascending order
};

}  // namespace

std::vector<Times> race(Setup& setup, const Course& course, std::span<const Way> ways) {
  Health& health = course.messenger.health();
  Schedule messages = messages_of(setup, course);
  const bool has_large = course.slots_bits + 6 <= kMostBytesBits;
  std::shared_ptr<const Schedule> schedule;
  std::shared_ptr<const Pool::Block> values;
  std::vector<Times> times;
  cudaStream_t stream = nullptr;
  setup.attempt([&] {
    times.resize(ways.size());
    stream = course.gpu.race_stream();
    schedule = std::make_shared<const Schedule>(std::move(messages));
    values = course.gpu.tables().allocate(schedule->count * kRecords[has_large ? kLarge : kSmall]);
    fill_and_wait(values->data, 1, values->bytes);
  });

  for (const Size size : {kSmall, kLarge}) {
    if (size == kLarge && !has_large) break;
    std::list<Entrant> entrants;
    setup.attempt([&] {
      for (const Way& way : ways) {
        // No plan has such a serial number.
        const uint64_t serial = course.number << 40 | (entrants.size() * kSizes + size) << 32;
        entrants.emplace_back(course, schedule, serial, way, kRecords[size], values->data, stream);
      }
    });
    setup.agree();
    for (Entrant& entrant : entrants)
      entrant.executor.prepare(setup, {GSNCCL_TAG_APPLY}, kRecords[size]);
    double spent = 0;
    for (int heat = 0; heat < kHeats && spent < kMostSeconds; ++heat) {
      auto of_way = times.begin();
      for (Entrant& entrant : entrants) {
        const double seconds = entrant.time(setup, health);
        spent += seconds * static_cast<double>(entrant.exchanges + 1);
        std::vector<double>& heats = entrant.heats;
        heats.insert(std::ranges::upper_bound(heats, seconds), seconds);
        (*of_way++)[size] = heats[(heats.size() - 1) / 2];
        entrant.exchanges = static_cast<int64_t>(std::clamp(kHeatSeconds / heats[0], 1.0, 32.0));
      }
    }
  }
  return times;
}

}  // namespace gsnccl
