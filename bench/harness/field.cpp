#include "harness/field.hpp"

#include "harness/values.hpp"
#include "harness/world.hpp"

namespace bench {
namespace {

class HostField : public CheckedField {
 public:
  HostField(const Reference& reference, const Shapes& shapes) : reference_(reference) {
    scales_ = reference.scales;
    const size_t count = reference.input.size();
    for (const gsnccl_field& shape : shapes) {
      memory_.emplace_back(count * bytes_per_entry(shape));
      add_array(shape, memory_.back().data(), count, GSNCCL_MEMORY_HOST);
    }
  }

  cudaStream_t stream() const override { return nullptr; }
  void fill(double scale) override {
    pair_with(reference_.input, scale, []<class T>(T& value, T right) { value = right; });
  }
  void synchronize() override {}

 private:
  int64_t count_wrong(bool against_result, double scale) override {
    int64_t wrong = 0;
    pair_with(against_result ? reference_.result : reference_.input, scale,
              [&](auto value, auto right) { wrong += value != right; });
    return wrong;
  }

  template <class Visit>
  void pair_with(const std::vector<int32_t>& values, double scale, const Visit& visit) const {
    for (const gsnccl_field& array : arrays()) {
      for (int c = 0; c < array.components; ++c, scale *= 2) {
        with_any_values(array, [&]<class T>(T* data) {
          data += c * array.component_stride;
          for (int64_t i = 0; i < array.count; ++i) {
            visit(data[i * array.entry_stride], static_cast<T>(scale * values[i]));
          }
        });
      }
    }
  }

  const Reference& reference_;
  std::vector<std::vector<char>> memory_;
};

}  // namespace

Call in_turn(const Call& first, const Call& second) {
  if (!first) return {};
  return [=](const gsnccl_field& field, cudaStream_t stream) {
    first(field, stream);
    second(field, stream);
  };
}

Call repeated(const Call& call, int times) {
  return [=](const gsnccl_field& field, cudaStream_t stream) {
    for (int i = 0; i < times; ++i) call(field, stream);
  };
}

Call Halves::both() const { return in_turn(gather, scatter); }

Shapes outer(gsnccl_type type, int components) {
  return {{.type = type, .components = components}};
}

Shapes interleaved(gsnccl_type type, int components) {
  return {
      {.type = type, .components = components, .component_stride = 1, .entry_stride = components}};
}

CheckedField::CheckedField() = default;
CheckedField::~CheckedField() = default;

void CheckedField::add_array(gsnccl_field shape, void* data, size_t count, gsnccl_memory memory) {
  shape.data = data;
  shape.count = static_cast<int64_t>(count);
  shape.memory = memory;
  if (shape.entry_stride == 0) shape.entry_stride = 1;
  if (shape.component_stride == 0) shape.component_stride = shape.count;
  arrays_.push_back(shape);
}

int64_t CheckedField::check(const Call& call, Outcome outcome) {
  // A new scale each time, or a message left over from an earlier call would pass. Powers of two
  // keep the arithmetic exact.
  const double scale = scales_ ? 2 << (checks_++ % 23) : 1;
  fill(scale);
  run(call);
  return sum_over_ranks(
      count_wrong(outcome == Outcome::kResult, outcome == Outcome::kNegatedInput ? -scale : scale));
}

std::unique_ptr<CheckedField> host_field(const Reference& reference, const Shapes& shapes) {
  return std::make_unique<HostField>(reference, shapes);
}

std::unique_ptr<CheckedField> host_field(const Reference& reference) {
  return host_field(reference, outer(GSNCCL_F64));
}

std::unique_ptr<CheckedField> device_field(const Reference& reference) {
  return device_field(reference, outer(GSNCCL_F64));
}

std::unique_ptr<CheckedField> field_in(bool on_device, const Reference& reference) {
  return on_device ? device_field(reference) : host_field(reference);
}

}  // namespace bench
