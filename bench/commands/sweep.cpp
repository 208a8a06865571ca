#include <algorithm>

#include "commands/commands.hpp"
#include "harness/report.hpp"
#include "sweep/dot_field.hpp"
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

// Where each array holds a forest's roots and then its leaves, this is a transfer.
Call exchange_of(const Variant& variant, const Plan& plan, Shapes arrays,
                 std::optional<int64_t> roots) {
  const bool split = variant.way == Way::kSplit;
  if (variant.passed_as != 0) {
    arrays[0] = {.data = arrays[0].data,
                 .count = arrays[0].count,
                 .type = variant.passed_as,
                 .element_size = bytes_per_entry(arrays[0])};
  }
  if (!roots) return split ? plan.split(variant.op) : plan.apply(variant.op, arrays);
  Shapes from, to;
  for (const gsnccl_field& array : arrays) {
    from.push_back(part_of(array, 0, *roots));
    to.push_back(part_of(array, *roots, array.count - *roots));
  }
  if ((variant.op & GSNCCL_TRANSPOSE) != 0) from.swap(to);
  return split ? plan.split_transfer(variant.op, from, to) : plan.transfer(variant.op, from, to);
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

  // The tuned input in f32, f64 and three components of f64. A case that needs NCCL, the relay or
  // the host is held against the same there.
  const std::vector<Result>& tuned_steps(const Variant& variant) {
    const Input input = tuned_for(variant.input);
    const Route route = tuned_for(variant.route);
    return cached(steps_, {input, route}, [&] {
      const int op = input == Input::kTunedIds ? GSNCCL_ADD : GSNCCL_COPY;
      std::vector<Result> steps;
      for (const Shapes& shapes : {outer(GSNCCL_F32), outer(GSNCCL_F64), outer(GSNCCL_F64, 3)}) {
        steps.push_back(measure({"", input, op, shapes, Way::kApply, route}));
      }
      return steps;
    });
  }

  Timing time(const Variant& variant, const Plan& plan, const Reference& reference) {
    const Problem& input = problem(variant.input);
    const auto field_of = [&](const Reference& values, const Shapes& shapes) {
      return machine_.field(variant.route, values, shapes);
    };
    std::unique_ptr<CheckedField> field = field_of(reference, variant.shapes);
    const Call call = exchange_of(variant, plan, field->arrays(), input.roots);
    const auto time_half = [&](const Halves& halves, bool first) {
      return machine_.time(*field, first ? halves.gather : halves.scatter, halves.both());
    };
    switch (variant.way) {
      case Way::kGraph:
      case Way::kTenInGraph:
        return machine_.time_graph(*field, call, variant.way == Way::kGraph ? 1 : 10);
      case Way::kGather:
      case Way::kScatter:
        return time_half(plan.assemble(machine_.memory(variant.route)),
                         variant.way == Way::kGather);
      case Way::kToPrimary:
      case Way::kFromPrimary:
        return time_half({plan.apply(variant.op | GSNCCL_TRANSPOSE), call},
                         variant.way == Way::kToPrimary);
      case Way::kDot:
      case Way::kApplyDot: {
        DotField x(std::move(field), variant.shapes, product_with(input, reference), field_of);
        const Call fused = x.apply_dot(plan, variant.op);
        return variant.way == Way::kDot ? machine_.time(x, x.dot(plan), in_turn(call, x.dot(plan)))
                                        : machine_.time(x, fused, fused);
      }
      case Way::kMesh: {
        MeshField pieces(std::move(field), input.ids);
        return machine_.time(pieces, pieces.apply(variant.op), pieces.apply(variant.op));
      }
      default:
        return machine_.time(*field, call, call);
    }
  }

  Result measure(const Variant& variant) {
    const Problem& input = problem(variant.input);
    const gsnccl_field& first = variant.shapes[0];
    const bool narrow = bytes_per_entry(first) < 4 * first.components;
    const Reference& reference = cached(references_, {variant.input, {variant.op, narrow}}, [&] {
      return reference_for(input, variant.op, narrow, seed_);
    });
    const Plan& made = *plan(variant.input, variant.route).plan;
    const int64_t count = std::ssize(input.source);
    Result result{variant.name, sum_over_ranks(count), made.transport(),
                  time(variant, made, reference)};

    Traffic traffic = cached(traffic_, {variant.input, variant.op},
                             [&] { return traffic_of(input, variant.op); });
    if (variant.way == Way::kGather || variant.way == Way::kScatter) {
      traffic = {count, count + made->assemble().owned};
    } else if (variant.way == Way::kToPrimary || variant.way == Way::kFromPrimary) {
      traffic.accesses = traffic.touched;
    } else if (variant.way == Way::kDot || variant.way == Way::kApplyDot) {
      traffic = {2 * count, 2 * count + (variant.way == Way::kDot ? 0 : traffic.touched)};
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
  std::map<std::pair<Input, std::pair<int, bool>>, Reference> references_;
  std::map<std::pair<Input, int>, Traffic> traffic_;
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
