#pragma once

#include <cuda_runtime.h>
#include <gsnccl.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

namespace bench {

// A right answer, worked out with neither the library nor a baseline. Its values, one per entry,
// are whole numbers, so that a sum has the same bits in any order.
struct Reference {
  std::vector<int32_t> input;
  std::vector<int32_t> result;
  bool scales = true;  // a multiple of the input gives that multiple of the result; products do not
};

// What a call leaves in the field. Those that only measure a floor give no result.
enum class Outcome { kResult, kInput, kNegatedInput };

using Call = std::function<void(const gsnccl_field&, cudaStream_t)>;

// Empty if the first is.
Call in_turn(const Call& first, const Call& second);
Call repeated(const Call& call, int times);

// From the field to an assembled vector that the two share, and back.
struct Halves {
  Call gather, scatter;

  Call both() const;
};

// The arrays of one call, without their data and count. Components are outermost, or interleaved.
using Shapes = std::vector<gsnccl_field>;

inline int bytes_per_entry(const gsnccl_field& shape) {
  const int type = shape.type;
  return shape.components * (type == GSNCCL_F64 || type == GSNCCL_I64    ? 8
                             : type == GSNCCL_F16 || type == GSNCCL_BF16 ? 2
                             : type == GSNCCL_U8                         ? 1
                                                                         : 4);
}

// The entries from `first` on, `count` of them.
inline gsnccl_field part_of(gsnccl_field field, int64_t first, int64_t count) {
  const int value_bytes = bytes_per_entry(field) / field.components;
  field.data = static_cast<char*>(field.data) + first * field.entry_stride * value_bytes;
  field.count = count;
  return field;
}

// Calls `use` with the field's data, as a pointer to its type.
template <class Use>
void with_any_data(const gsnccl_field& field, const Use& use) {
  if (field.type == GSNCCL_F32) use(static_cast<float*>(field.data));
  if (field.type == GSNCCL_F64) use(static_cast<double*>(field.data));
  if (field.type == GSNCCL_I32) use(static_cast<int32_t*>(field.data));
  if (field.type == GSNCCL_I64) use(static_cast<int64_t*>(field.data));
}

// A field that knows its reference, and so can check any call. Each component has twice the values
// of the one before, and so has each array.
class CheckedField {
 public:
  // Not inline, and no Shapes is made in this header: nvcc 12.9 crashes on their destructor.
  CheckedField();
  virtual ~CheckedField();

  const std::vector<gsnccl_field>& arrays() const { return arrays_; }
  const gsnccl_field& descriptor() const { return arrays_[0]; }
  void run(const Call& call) const { call(descriptor(), stream()); }

  // Collective. Runs `call` on fresh values and returns how many are wrong on all ranks.
  int64_t check(const Call& call, Outcome outcome = Outcome::kResult);

  virtual cudaStream_t stream() const = 0;
  // Sets the field to `scale` times the input.
  virtual void fill(double scale) = 0;
  virtual void synchronize() = 0;
  // This rank's values that are not `scale` times the result, or the input.
  virtual int64_t count_wrong(bool against_result, double scale) = 0;

 protected:
  void add_array(gsnccl_field shape, void* data, size_t count, gsnccl_memory memory);

  bool scales_ = true;

 private:
  std::vector<gsnccl_field> arrays_;
  int checks_ = 0;
};

// Of all arrays together, because their scale is a shift of an int.
constexpr int kMostComponents = 31;

Shapes outer(gsnccl_type type, int components = 1);
Shapes interleaved(gsnccl_type type, int components);

// It keeps a pointer to the reference.
std::unique_ptr<CheckedField> host_field(const Reference& reference, const Shapes& shapes);

// Its values never leave the GPU.
std::unique_ptr<CheckedField> device_field(const Reference& reference, const Shapes& shapes);

// One component of f64.
std::unique_ptr<CheckedField> host_field(const Reference& reference);
std::unique_ptr<CheckedField> device_field(const Reference& reference);
std::unique_ptr<CheckedField> field_in(bool on_device, const Reference& reference);

}  // namespace bench
