#pragma once

#include "harness/library.hpp"
#include "sweep/answers.hpp"

namespace bench {

// A field x, with the other factor and the result of a dot product, which its check includes.
class DotField : public CheckedField {
 public:
  // `field_of` makes a field in the memory of x.
  DotField(std::unique_ptr<CheckedField> x, const Shapes& shapes, Product product,
           const auto& field_of)
      : product_(std::move(product)),
        x_(std::move(x)),
        y_(field_of(product_.y, shapes)),
        result_(field_of(product_.result, outer(GSNCCL_F64))) {
    const gsnccl_field& array = x_->descriptor();
    add_array(array, array.data, array.count, static_cast<gsnccl_memory>(array.memory));
    y_->fill(1);
    y_->synchronize();
  }

  Call dot(const Plan& plan) const {
    return [this, plan](const gsnccl_field& x, cudaStream_t stream) {
      plan->dot(x, y_->descriptor(), result(), stream);
    };
  }

  Call apply_dot(const Plan& plan, int op) const {
    return [this, plan, op](const gsnccl_field& x, cudaStream_t stream) {
      plan->apply_dot(x, y_->descriptor(), op, result(), stream);
    };
  }

  cudaStream_t stream() const override { return x_->stream(); }
  void fill(double scale) override { x_->fill(scale); }
  void synchronize() override { x_->synchronize(); }
  int64_t count_wrong(bool against_result, double scale) override {
    synchronize();
    // Each component has twice the x and twice the y of the one before.
    const int weight = ((1 << 2 * descriptor().components) - 1) / 3;
    return x_->count_wrong(against_result, scale) + result_->count_wrong(true, weight * scale);
  }

 private:
  double* result() const { return static_cast<double*>(result_->descriptor().data); }

  Product product_;
  std::unique_ptr<CheckedField> x_, y_, result_;
};

}  // namespace bench
