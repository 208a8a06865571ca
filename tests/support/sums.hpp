// What the tests of dot products and of `any_partition` share.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

#include "exchange.hpp"

namespace test {

// The exact sum of finite terms, rounded to nearest even. It keeps a list of partial sums that do
// not overlap, as Shewchuk does, which the library does not.
inline double exact_sum(std::span<const double> terms) {
  std::vector<double> partials;
  for (double term : terms) {
    size_t kept = 0;
    for (double partial : partials) {
      if (std::abs(term) < std::abs(partial)) std::swap(term, partial);
      const double sum = term + partial;
      if (const double error = partial - (sum - term); error != 0) partials[kept++] = error;
      term = sum;
    }
    partials.resize(kept);
    partials.push_back(term);
  }
  double sum = 0;
  while (!partials.empty()) {
    const double before = sum;
    const double next = partials.back();
    partials.pop_back();
    sum += next;
    const double error = next - (sum - before);
    if (error == 0) continue;
    // A tie is none if the rest lies on the error's side.
    const bool leans = !partials.empty() && (partials.back() < 0) == (error < 0);
    return leans && (sum + 2 * error) - sum == 2 * error ? sum + 2 * error : sum;
  }
  return sum;
}

// The same in T. A double with an odd last bit, where it is inexact, rounds as the exact sum does.
template <class T>
T exact_sum_as(std::vector<double> terms) {
  const double sum = exact_sum(terms);
  if (sizeof(T) == sizeof(double)) return static_cast<T>(sum);
  terms.push_back(-sum);
  const double rest = exact_sum(terms);
  const bool moves = rest != 0 && (std::bit_cast<uint64_t>(sum) & 1U) == 0;
  return static_cast<T>(moves ? std::nextafter(sum, rest * INFINITY) : sum);
}

// All NaNs are alike.
template <class T>
bool same_bits(T a, T b) {
  return (std::isnan(a) && std::isnan(b)) || (a == b && std::signbit(a) == std::signbit(b));
}

template <class T>
constexpr int kTypeOf = sizeof(T) == 8 ? GSNCCL_F64 : GSNCCL_F32;

// Values in the memory that the command line chose.
template <class T>
class Array {
 public:
  Array(const Rank& rank, const std::vector<T>& values, bool device = on_device())
      : stream_(rank.stream), size_(values.size()), buffer_((size_ + 1) * sizeof(T), device) {
    set(values);
  }

  void set(const std::vector<T>& values) const {
    if (size_ > 0) copy(data(), values.data(), size_ * sizeof(T), stream_);
    synchronize(stream_);
  }
  [[nodiscard]] std::vector<T> get() const {
    std::vector<T> values(size_);
    if (size_ > 0) copy(values.data(), data(), size_ * sizeof(T), stream_);
    synchronize(stream_);
    return values;
  }
  [[nodiscard]] T* data() const { return reinterpret_cast<T*>(buffer_.data()); }
  [[nodiscard]] gsnccl_field field(int components = 1, int type = kTypeOf<T>) const {
    return {.data = data(),
            .count = static_cast<int64_t>(size_) / components,
            .type = type,
            .components = components};
  }

 private:
  cudaStream_t stream_;
  size_t size_;
  Buffer buffer_;
};

using OwnedPlan =
    std::unique_ptr<gsnccl_plan, decltype([](gsnccl_plan* plan) { ok(gsnccl_free(plan)); })>;

inline gsnccl_plan_config config_with(bool any_partition) {
  gsnccl_plan_config config = default_plan_config();
  config.any_partition = any_partition ? 1 : 0;
  return config;
}

inline OwnedPlan plan_of_ids(gsnccl_comm* comm, const Ids& ids, bool any_partition) {
  const gsnccl_plan_config config = config_with(any_partition);
  gsnccl_plan* plan = nullptr;
  ok(gsnccl_init_ids(comm, std::ssize(ids), ids.data(), &config, &plan));
  return OwnedPlan(plan);
}

// For `Plan` to take over.
inline gsnccl_plan* init_plan(const Rank& rank, gsnccl_comm* comm, const Pattern& pattern,
                              bool any_partition) {
  gsnccl_plan_config config = config_with(any_partition);
  config.zero_is_id = pattern.zero_is_id ? 1 : 0;
  config.index_base = pattern.index_base;
  const Part& part = pattern.parts[rank.index];
  const FlatLists sent(part.send, pattern.index_base);
  const FlatLists received(part.recv, pattern.index_base);
  const gsnccl_lists send = sent.view();
  const gsnccl_lists recv = received.view();
  gsnccl_plan* plan = nullptr;
  ok(pattern.from_ids ? gsnccl_init_ids(comm, part.count, part.ids.data(), &config, &plan)
                      : gsnccl_init(comm, part.count, &send, &recv, &config, &plan));
  return plan;
}

inline double dot(const Rank& rank, gsnccl_plan* plan, const gsnccl_field& x,
                  const gsnccl_field& y) {
  const Array<double> result(rank, {-1});
  ok(gsnccl_dot(plan, &x, &y, 1, result.data(), rank.stream));
  return result.get()[0];
}

}  // namespace test
