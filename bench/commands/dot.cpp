#include <cmath>

#include "baselines/local.hpp"
#include "baselines/rows.hpp"
#include "baselines/weighted.hpp"
#include "commands/cases.hpp"
#include "harness/cuda.hpp"
#include "harness/library.hpp"
#include "harness/nccl.hpp"
#include "harness/report.hpp"
#include "harness/world.hpp"

namespace bench {
namespace {

// Two fields whose copies agree, and their dot products before and after x is added up.
struct Problem {
  explicit Problem(const Points& points) {
    std::vector<int32_t> copies(points.distinct);
    for (const int32_t point : points.number) ++copies[point];
    reduce_over_ranks(copies, MPI_SUM);
    const auto x_at = [](int32_t point) { return 1 + point % 7; };
    const auto y_at = [](int32_t point) { return 1 + point % 5; };
    for (const int32_t point : points.number) {
      x.input.push_back(x_at(point));
      x.result.push_back(x_at(point) * copies[point]);
      y.push_back(y_at(point));
      weights.push_back(1.0 / copies[point]);
    }
    for (int32_t point = 0; point < points.distinct; ++point) {
      before += x_at(point) * y_at(point);
      after += 1.0 * x_at(point) * y_at(point) * copies[point];
    }
  }

  Reference x;
  std::vector<double> y, weights;
  double before = 0, after = 0;
};

template <class T>
std::shared_ptr<void> upload(const std::vector<double>& values) {
  const auto array = std::make_shared<DeviceArray<T>>(std::vector<T>(values.begin(), values.end()));
  return {array, array->data()};
}

// The field x, whose check includes the result that a call has promised.
class Factor : public CheckedField {
 public:
  Factor(const Problem& problem, gsnccl_type type)
      : problem_(problem), x_(device_field(problem.x, outer(type))) {
    add_array(x_->descriptor(), x_->descriptor().data, problem.y.size(), GSNCCL_MEMORY_DEVICE);
  }

  double* result() const { return result_.data(); }

  Call promising_dot(const Call& call) {
    return [=, this](const gsnccl_field& field, cudaStream_t stream) {
      promised_ = Promise::kDot;
      call(field, stream);
    };
  }

  Call promising_sum(const Call& call) {
    return [=, this](const gsnccl_field& field, cudaStream_t stream) {
      const double own = 1 + world_rank();
      BENCH_CUDA(cudaMemcpyAsync(result(), &own, sizeof own, cudaMemcpyHostToDevice, stream));
      promised_ = Promise::kSum;
      call(field, stream);
    };
  }

  cudaStream_t stream() const override { return x_->stream(); }
  void synchronize() override { x_->synchronize(); }
  void fill(double scale) override {
    x_->fill(scale);
    BENCH_CUDA(cudaMemsetAsync(result(), 0, sizeof(double), stream()));
    promised_ = Promise::kNone;
  }

 private:
  enum class Promise : uint8_t { kNone, kDot, kSum };

  // A weight such as 1/3 is not exact.
  int64_t count_wrong(bool against_result, double scale) override {
    const double right = promised_ == Promise::kSum ? world_size() * (world_size() + 1) / 2.0
                         : against_result           ? scale * problem_.after
                                                    : scale * problem_.before;
    const bool is_right =
        promised_ == Promise::kNone || std::abs(result_.download(stream())[0] / right - 1) < 1e-7;
    return x_->count_wrong(against_result, scale) + (is_right ? 0 : 1);
  }

  const Problem& problem_;
  std::unique_ptr<CheckedField> x_;
  DeviceArray<double> result_{1};
  Promise promised_ = Promise::kNone;
};

// What serves both types of one case.
struct Entrants {
  Plan plan;
  std::optional<Plan> any_partition;
  std::optional<RowDesigns> rows;
  ncclComm_t nccl;  // null on one rank
};

Row time_dots(const Case& c, const Problem& problem, const Entrants& entrants,
              const std::string& type, const RaceOptions& options) {
  const auto as_type = type == "f32" ? upload<float> : upload<double>;
  Factor x(problem, type == "f32" ? GSNCCL_F32 : GSNCCL_F64);
  const auto y_data = as_type(problem.y), weights = as_type(problem.weights);
  gsnccl_field y = x.descriptor();
  y.data = y_data.get();
  double* result = x.result();
  const Plan& plan = entrants.plan;

  Race race(x, options);
  const auto enter_dot = [&](const char* name, const Call& call, Outcome outcome) {
    if (call) race.enter(name, x.promising_dot(call), outcome);
  };
  const auto dot_on = [&](const Plan& used) -> Call {
    return [=](const gsnccl_field& field, cudaStream_t s) { used->dot(field, y, result, s); };
  };
  const Call all_reduce = [&](const gsnccl_field&, cudaStream_t s) {
    if (entrants.nccl != nullptr)
      BENCH_NCCL(ncclAllReduce(result, result, 1, ncclDouble, ncclSum, entrants.nccl, s));
  };
  enter_dot("dot", dot_on(plan), Outcome::kInput);
  race.enter("add", plan.apply(GSNCCL_ADD));
  enter_dot("two-calls", in_turn(plan.apply(GSNCCL_ADD), dot_on(plan)), Outcome::kResult);
  enter_dot(
      "add-dot",
      [&](const gsnccl_field& field, cudaStream_t s) {
        plan->apply_dot(field, y, GSNCCL_ADD, result, s);
      },
      Outcome::kResult);
  if (entrants.any_partition) {
    enter_dot("any-dot", dot_on(*entrants.any_partition), Outcome::kInput);
    race.enter("any-add", entrants.any_partition->apply(GSNCCL_ADD));
  }
  for (const Call& shape : read_both(y.data)) race.enter("read", shape, Outcome::kInput);
  race.enter("pass", negate_by(y.data), Outcome::kNegatedInput);
  for (const Call& shape : weighted_dots(y.data, weights.get(), y.count, result)) {
    const Call weighted = in_turn(shape, all_reduce);
    enter_dot("weighted", weighted, Outcome::kInput);
    for (size_t b = 0; entrants.rows && b < std::size(entrants.rows->blocked); ++b)
      enter_dot("blocked", in_turn(entrants.rows->blocked[b], weighted), Outcome::kResult);
  }
  if (entrants.nccl != nullptr) {
    const Call ours = [&](const gsnccl_field&, cudaStream_t s) {
      plan->allreduce(result, 1, GSNCCL_ADD, s);
    };
    const Call add = plan.apply(GSNCCL_ADD);  // a part's check expects the field's result
    race.enter_part("sum", ours, in_turn(add, x.promising_sum(ours)));
    race.enter_part("nccl-sum", all_reduce, in_turn(add, x.promising_sum(all_reduce)));
  }
  race.run();

  Row row = c.row().add("type", type).add_timings(race, kDotContenders);
  const auto add_ratio = [&](const char* column, const char* over, const char* under) {
    row.add_ratio(column, race.best({over}), race.best({under}));
  };
  add_ratio("over-read", "dot", "read");
  add_ratio("x-weighted", "weighted", "dot");
  add_ratio("over-pass", "add-dot", "pass");
  add_ratio("x-blocked", "blocked", "add-dot");
  add_ratio("x-nccl", "nccl-sum", "sum");
  add_ratio("any/add", "any-add", "add");
  add_ratio("any/dot", "any-dot", "dot");
  return row;
}

}  // namespace

int run_dot(const Options& options) {
  const Gpu gpu = require_gpu();
  const Cases cases(options);
  Report report(
      "dot", options.json, gpu,
      {kTimingLegend,
       "add-dot is gsnccl_apply_dot, and two-calls an add and then a dot product; any-dot and "
       "any-add have any_partition; sum is gsnccl_allreduce of one double",
       "weighted is the Neko and nekRS design, with ncclAllReduce; blocked is the libParanumal "
       "add and then that, on one rank; read reads two vectors, and pass writes one as well",
       "over-read is dot over read, and over-pass add-dot over pass; x-NAME is gsnccl's speed-up"});
  Communicator comm;
  Nccl nccl;
  const RaceOptions& race = options.race;

  cases.for_each([&](const Case& c) {
    c.progress("making the plans and the baselines' tables");
    const std::vector<int64_t> ids = c.ids();
    Entrants entrants{comm->plan_ids(ids)};
    if (race.wants("any-dot") || race.wants("any-add")) {
      gsnccl_plan_config config = gsnccl::plan_config();
      config.any_partition = 1;
      entrants.any_partition.emplace(comm->plan_ids(ids, config));
    }
    if (world_size() > 1) entrants.nccl = nccl.get();
    if (world_size() == 1 && race.wants("blocked")) entrants.rows.emplace(rows_of(c.points));
    const Problem problem(c.points);
    for (const char* type : {"f64", "f32"}) report.add(time_dots(c, problem, entrants, type, race));
  });
  return report.finish();
}

}  // namespace bench
