#include <bit>
#include <cmath>

#include "commands/cases.hpp"
#include "harness/cuda.hpp"
#include "harness/library.hpp"
#include "harness/report.hpp"
#include "harness/world.hpp"
#include "mesh/hash.hpp"

namespace bench {
namespace {

uint64_t bits(double value) { return std::bit_cast<uint64_t>(value); }

// Adds in host memory and, where there is a GPU, in device memory too, and compares the two.
class Adder {
 public:
  Adder(const Plan& plan, bool on_device) : add_(plan.apply(GSNCCL_ADD)), on_device_(on_device) {}

  std::vector<double> operator()(std::vector<double> values) {
    const std::vector<double> from_device =
        on_device_ ? add_on_device(values) : std::vector<double>();
    add(values.data(), values.size(), GSNCCL_MEMORY_HOST);
    for (size_t i = 0; i < from_device.size(); ++i) {
      differences_ += bits(from_device[i]) != bits(values[i]);
    }
    return values;
  }

  int64_t differences() const { return differences_; }

 private:
  void add(double* data, size_t count, gsnccl_memory memory) const {
    gsnccl_field field{};
    field.data = data;
    field.count = static_cast<int64_t>(count);
    field.type = GSNCCL_F64;
    field.memory = memory;
    add_(field, nullptr);
  }

  std::vector<double> add_on_device(const std::vector<double>& values) const {
    const DeviceArray<double> array(values);
    add(array.data(), array.size(), GSNCCL_MEMORY_DEVICE);
    return array.download(nullptr);
  }

  Call add_;
  bool on_device_;
  int64_t differences_ = 0;
};

// The copies of a point together count as one distinct point.
Counts counts_from(const std::vector<double>& multiplicity) {
  long double distinct = 0;
  double sum = 0;
  for (double copies : multiplicity) {
    distinct += 1 / copies;
    sum += copies;
  }
  MPI_Allreduce(MPI_IN_PLACE, &distinct, 1, MPI_LONG_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return {sum_over_ranks(std::ssize(multiplicity)), std::llround(distinct),
          sum_over_ranks(std::llround(sum))};
}

int64_t wrong_sums(const Points& points, Adder& add) {
  const Reference reference = sum_of_copies(points);
  const std::vector<double> sums = add({reference.input.begin(), reference.input.end()});
  int64_t wrong = 0;
  for (size_t i = 0; i < sums.size(); ++i) wrong += sums[i] != reference.result[i];
  return sum_over_ranks(wrong);
}

// Full mantissas, both signs and a spread of exponents, so that nearly any change in the order of a
// sum changes its bits.
std::vector<double> order_sensitive_values(size_t count) {
  std::vector<double> values(count);
  const int rank = world_rank();
  for (size_t i = 0; i < count; ++i) {
    const int64_t random = noise(rank, i);
    values[i] = static_cast<double>(random - INT64_MAX / 2) * (1 + (random & 1023));
  }
  return values;
}

// All copies are equal exactly if each of them equals the bitwise or of all.
int64_t unequal_copies(const Points& points, const std::vector<double>& values) {
  std::vector<uint64_t> any(points.distinct);
  for (size_t i = 0; i < values.size(); ++i) any[points.number[i]] |= bits(values[i]);
  reduce_over_ranks(std::span(any).first(points.first_interior), MPI_BOR);
  int64_t unequal = 0;
  for (size_t i = 0; i < values.size(); ++i) unequal += any[points.number[i]] != bits(values[i]);
  return sum_over_ranks(unequal);
}

std::string text_of(const Counts& counts) {
  return std::to_string(counts.points) + ':' + std::to_string(counts.distinct) + ':' +
         std::to_string(counts.multiplicities);
}

}  // namespace

int run_check(const Options& options) {
  const size_t case_count = options.meshes.size() * options.orders.size();
  if (!options.expected.empty() && options.expected.size() != case_count) {
    throw std::runtime_error("--expect has " + std::to_string(options.expected.size()) +
                             " answers for " + std::to_string(case_count) + " cases");
  }
  const Cases cases(options);
  Communicator comm;
  const std::optional<Gpu> gpu = select_gpu_for(comm);
  const bool on_device = gpu.has_value();
  Report report("check", options.json, gpu,
                {on_device ? "in host and in device memory"
                           : std::string("in host memory only: ") + comm->info().host_only_reason,
                 "distinct and multiplicities come from adding ones, and must match the mesh's own "
                 "count; the last three columns count entries, and must be 0"});

  auto expected = options.expected.begin();
  cases.for_each([&](const Case& c) {
    c.progress("making the plan");
    const Plan plan = comm->plan_ids(c.ids());
    c.progress("checking");
    Adder add(plan, on_device);
    const size_t count = c.points.number.size();
    const Counts counts = counts_from(add(std::vector<double>(count, 1)));
    const int64_t wrong = wrong_sums(c.points, add);
    const int64_t unequal = unequal_copies(c.points, add(order_sensitive_values(count)));
    const int64_t differences = sum_over_ranks(add.differences());

    std::string verdict = wrong + unequal + differences == 0 ? "ok" : "WRONG";
    if (counts != c.counts) verdict = "WRONG: the mesh has " + text_of(c.counts);
    if (expected != options.expected.end() && *expected++ != text_of(counts)) {
      verdict = "WRONG: expected " + expected[-1];
    }
    report.add(c.row()
                   .add("distinct", counts.distinct)
                   .add("multiplicities", counts.multiplicities)
                   .add("peers", plan.transport())
                   .add("verdict", verdict)
                   .add("wrong-sums", wrong)
                   .add("unequal-copies", unequal)
                   .add("device-differs", on_device ? Value(differences) : Value()),
               verdict == "ok");
  });
  return report.finish();
}

}  // namespace bench
