#include "rivals/duel.hpp"

#include <gsnccl_mpi.h>

#include <algorithm>
#include <cmath>
#include <iostream>

#include "harness/library.hpp"
#include "harness/world.hpp"

namespace bench {
namespace {

// Arrays whose right result is the one that the rival gives.
class Arrays final : public CheckedField {
 public:
  Arrays(const Duels::Case& c, const Variant& variant, const Call& rival)
      : unchecked_(c.unchecked),
        multiplies_((variant.op & ~GSNCCL_TRANSPOSE) == GSNCCL_MUL),
        rival_(rival) {
    const gsnccl_field shape =
        (variant.interleaved ? interleaved : outer)(variant.type, variant.components)[0];
    for (const int64_t count : c.counts) {
      memory_.emplace_back(count * bytes_per_entry(shape));
      add_array(shape, memory_.back().data(), count, GSNCCL_MEMORY_AUTO);
    }
  }

  cudaStream_t stream() const override { return nullptr; }
  void synchronize() override {}

  // Sums of these values, and products of powers of two, have the same bits in any order.
  void fill(double scale) override {
    auto state = static_cast<uint32_t>(scale) + 77 * world_rank();
    for (const gsnccl_field& array : arrays()) {
      with_any_data(array, [&]<class T>(T* data) {
        for (T& value : std::span(data, array.count * array.components)) {
          state = state * 1664525 + 1013904223;
          value = 1 + static_cast<T>(state >> (multiplies_ ? 31 : 22));
        }
      });
    }
  }

 private:
  int64_t count_wrong(bool /*against_result*/, double scale) override {
    std::vector<std::vector<char>> found = memory_;
    fill(scale);
    run(rival_);
    const size_t size = bytes_per_entry(descriptor());
    for (size_t entry = 0; entry < unchecked_.size(); ++entry) {
      if (unchecked_[entry]) std::copy_n(&memory_[0][entry * size], size, &found[0][entry * size]);
    }
    return found == memory_ ? 0 : 1;
  }

  const std::vector<bool>& unchecked_;
  bool multiplies_;
  const Call& rival_;
  std::vector<std::vector<char>> memory_;
};

void print_summary(const char* name, const std::vector<double>& ratios) {
  if (ratios.empty() || world_rank() != 0) return;
  double logarithms = 0;
  for (const double ratio : ratios) logarithms += std::log(ratio);
  std::cerr << "# " << ratios.size() << ' ' << name << ": geometric mean "
            << std::exp(logarithms / static_cast<double>(ratios.size())) << ", least "
            << std::ranges::min(ratios) << ", most " << std::ranges::max(ratios) << '\n';
}

}  // namespace

Duels::Duels(std::string rival, RaceOptions options, std::string only, const std::string& json)
    : rival_(std::move(rival)),
      options_(std::move(options)),
      only_(std::move(only)),
      comm_(MPI_COMM_WORLD, config_for(GSNCCL_TRANSPORT_HOST)),
      report_(rival_, json, std::nullopt,
              {kTimingLegend, "entries are of all ranks and arrays; x-NAME is the speed-up"}) {}

bool Duels::wants(const std::string& name, std::span<const Variant> variants) const {
  return std::ranges::any_of(variants, [&](const Variant& variant) {
    return (name + ", " + variant.name).find(only_) != std::string::npos;
  });
}

void Duels::run(const Case& c, const Variant& variant, const Call& ours, const Call& theirs) {
  if (!wants(c.name, {&variant, 1})) return;
  Arrays arrays(c, variant, theirs);
  Race race(arrays, options_);
  race.enter("gsnccl", ours);
  race.enter(rival_, theirs);
  race.run();

  int64_t entries = 0;
  for (const int64_t count : c.counts) entries += sum_over_ranks(count);
  const double our_time = race.best({"gsnccl"}).value_or(0);
  const double their_time = race.best({rival_.c_str()}).value_or(0);
  Row row;
  row.add("case", c.name).add("variant", variant.name).add("entries", entries);
  report_.add(
      row.add_timings(race, {"gsnccl", rival_}).add_ratio("x-" + rival_, their_time, our_time));
  ratios_.push_back(their_time / our_time);
  if (c.is_small && variant.components == 1) small_ratios_.push_back(ratios_.back());
}

int Duels::finish() const {
  if (ratios_.empty()) throw std::runtime_error("no case has '" + only_ + "' in its name");
  print_summary("cases", ratios_);
  print_summary("of up to 100 values a peer", small_ratios_);
  return report_.finish();
}

}  // namespace bench
