#include <algorithm>

#include "commands/commands.hpp"
#include "harness/report.hpp"
#include "sweep/machine.hpp"
#include "sweep/mesh_field.hpp"

namespace bench {
namespace {

struct Result {
  std::string name;
  int64_t entries = 0;
  std::string peers;
  Timing timing;
  std::optional<double> floor{}, tuned{};
  double footprint = 0;  // bytes of the entries that it touches

  double gap() const { return tuned ? timing.median / *tuned : 0; }

  Row row() const {
    return Row()
        .add("case", name)
        .add("entries", entries)
        .add("peers", peers)
        .add("gsnccl", timing)
        .add_ratio("floor-us", floor, 1e-6)
        .add_ratio("tuned-us", tuned, 1e-6)
        .add_ratio("over-floor", timing.median, floor)
        .add_ratio("over-tuned", timing.median, tuned);
  }
};

// Along the line through the two nearest steps. It never falls, and stays level below the first.
double time_at(const std::vector<Result>& steps, double footprint) {
  const size_t low = footprint < steps[1].footprint ? 0 : 1;
  const Result &a = steps[low], &b = steps[low + 1];
  const double slope =
      std::max(0.0, b.timing.median - a.timing.median) / (b.footprint - a.footprint);
  return a.timing.median + slope * std::max(0.0, footprint - a.footprint);
}

// The cases of one size. What they share is made at its first use.
class Sweep {
 public:
  Sweep(Machine& machine, int64_t entries, int seed, std::vector<Result>& results)
      : machine_(machine), entries_(entries), seed_(seed), results_(results) {}

  void run(const Variant& variant) {
    const std::vector<Result>& steps = tuned_steps(variant);
    const bool new_plan = !plans_.contains({variant.input, variant.route});
    Result result = measure(variant);
    result.tuned = time_at(steps, result.footprint);
    for (const Result& step : steps) result.timing.wrong += step.timing.wrong;
    results_.push_back(result);
    if (!new_plan || variant.route != Route::kDefault) return;

    const double per_entry =
        plan(tuned_for(variant.input), Route::kDefault).set_up.median / steps[0].entries;
    results_.push_back({.name = "set-up: " + variant.name,
                        .entries = result.entries,
                        .peers = result.peers,
                        .timing = plan(variant.input, variant.route).set_up,
                        .tuned = per_entry * result.entries});
  }

 private:
  struct TimedPlan {
    std::optional<Plan> plan;
    Timing set_up;
  };
  struct Answer {
    Reference reference;
    Traffic traffic;
  };

  template <class Key, class T>
  static const T& cached(std::map<Key, T>& cache, Key key, auto make) {
    const auto found = cache.find(key);
    return (found != cache.end() ? found : cache.emplace(key, make()).first)->second;
  }

  const Problem& problem(Input input) {
    return cached(problems_, input, [&] { return make_problem(input, entries_, seed_); });
  }

  const TimedPlan& plan(Input input, Route route) {
    return cached(plans_, {input, route}, [&] {
      const auto make = problem(input).prepare(machine_.comm(route));
      TimedPlan made;
      made.set_up = time_once([&] { made.plan = make(); });
      return made;
    });
  }

  // The tuned input in f32, f64 and three components of f64. A case that needs NCCL or the host is
  // held against the same there.
  const std::vector<Result>& tuned_steps(const Variant& variant) {
    const Input input = tuned_for(variant.input);
    const Route route = variant.route == Route::kGraphsEndFirst ? Route::kDefault
                        : variant.route == Route::kMixed        ? Route::kNccl
                                                                : variant.route;
    return cached(steps_, {input, route}, [&] {
      const int op = input == Input::kTunedIds ? GSNCCL_ADD : GSNCCL_COPY;
      std::vector<Result> steps;
      for (const Shapes& shapes : {outer(GSNCCL_F32), outer(GSNCCL_F64), outer(GSNCCL_F64, 3)}) {
        steps.push_back(measure({"", input, op, shapes, Way::kApply, route}));
      }
      return steps;
    });
  }

  Timing time(const Variant& variant, const Plan& plan, std::unique_ptr<CheckedField> field) {
    if (variant.way == Way::kMesh) {
      MeshField pieces(std::move(field), problem(variant.input).ids);
      return machine_.time(pieces, pieces.apply(variant.op), pieces.apply(variant.op));
    }
    if (variant.way == Way::kGather || variant.way == Way::kScatter) {
      const Halves halves = plan.assemble(machine_.memory(variant.route));
      return machine_.time(*field, variant.way == Way::kGather ? halves.gather : halves.scatter,
                           halves.both());
    }
    std::vector<gsnccl_field> arrays = field->arrays();
    if (variant.way == Way::kRawBytes) {
      arrays[0] = {.data = arrays[0].data,
                   .count = arrays[0].count,
                   .type = GSNCCL_BYTES,
                   .element_size = bytes_per_entry(arrays[0])};
    }
    Call call =
        variant.way == Way::kSplit ? plan.split(variant.op) : plan.apply(variant.op, arrays);
    if (variant.way == Way::kGraph) call = replayed(call, *field);
    return machine_.time(*field, call, call);
  }

  Result measure(const Variant& variant) {
    const Problem& input = problem(variant.input);
    const Answer& answer = cached(answers_, {variant.input, variant.op}, [&] {
      return Answer{reference_for(input, variant.op, seed_), traffic_of(input, variant.op)};
    });
    const Plan& made = *plan(variant.input, variant.route).plan;
    Result result{
        variant.name, sum_over_ranks(std::ssize(input.source)), made.transport(),
        time(variant, made, machine_.field(variant.route, answer.reference, variant.shapes))};

    Traffic traffic = answer.traffic;
    if (variant.way == Way::kGather || variant.way == Way::kScatter) {
      traffic = {std::ssize(input.source), std::ssize(input.source) + made->assemble().owned};
    }
    int bytes = 0;
    for (const gsnccl_field& shape : variant.shapes) bytes += bytes_per_entry(shape);
    const Floor& floor = machine_.floor(variant.route);
    result.floor = floor.launch +
                   floor.seconds_per_byte * machine_.load(variant.route, traffic.accesses * bytes);
    result.footprint = machine_.load(variant.route, traffic.touched * bytes);
    return result;
  }

  Machine& machine_;
  int64_t entries_;
  int seed_;
  std::vector<Result>& results_;
  std::map<Input, Problem> problems_;
  std::map<std::pair<Input, int>, Answer> answers_;
  std::map<std::pair<Input, Route>, TimedPlan> plans_;
  std::map<std::pair<Input, Route>, std::vector<Result>> steps_;
};

}  // namespace

int run_sweep(const Options& options) {
  std::vector<Variant> variants = all_variants();
  std::erase_if(variants, [&](const Variant& variant) {
    return variant.name.find(options.pattern) == std::string::npos;
  });
  if (variants.empty()) throw std::runtime_error("no case's name has '" + options.pattern + "'");
  const std::optional<Gpu> gpu = select_gpu();
  Report report(
      "sweep", options.json, gpu,
      {std::string("one factor at a time, on untuned inputs, worst first; ") + kTimingLegend,
       "floor is an empty launch, and the values read and written at the rate of a stream",
       "tuned is the same pattern on a tuned input, at as many bytes touched; for a set-up, which "
       "runs once, at as many entries"});
  Machine machine(gpu, options.race);
  std::vector<Result> results;
  const auto print = [&] {
    for (const auto& [peers, timing] : machine.start_ups()) {
      results.push_back({"set-up: communicator, first plan", world_size(), peers, timing});
    }
    std::ranges::stable_sort(results, std::greater(), &Result::gap);
    for (const Result& result : results) report.add(result.row());
  };

  for (const int entries : options.entries) {
    Sweep sweep(machine, entries, options.seed, results);
    for (const Variant& variant : variants) {
      if (!machine.can_run(variant)) continue;
      try {
        sweep.run(variant);
      } catch (const std::exception& error) {
        print();
        throw std::runtime_error(variant.name + ": " + error.what());
      }
    }
  }
  print();
  return report.finish();
}

}  // namespace bench
