#include "fields.hpp"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <gsnccl.hpp>
#include <numeric>

namespace binding {
namespace {

namespace nb = nanobind;
using Tensor = nb::dlpack::dltensor;

int64_t size_of(Shape shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

std::string text(Shape shape) {
  std::string axes;
  for (const int64_t axis : shape) axes += (axes.empty() ? "" : ", ") + std::to_string(axis);
  return "(" + axes + (shape.size() == 1 ? ",)" : ")");
}

[[noreturn]] void refuse(Shape shape, const std::string& why) {
  throw gsnccl::Error(GSNCCL_ERROR_ARGUMENT, "the array of shape " + text(shape) + " " + why);
}

Shape shape_of(const Tensor& array) { return {array.shape, static_cast<size_t>(array.ndim)}; }

// The one stride that steps through the axes from `first` to `end`, in C's order.
int64_t stride_of(const Tensor& array, int first, int end, const char* what) {
  const Shape shape = shape_of(array);
  if (array.strides == nullptr || size_of(shape) == 0) return size_of(shape.subspan(end));
  int64_t stride = 1, steps = 1;
  for (int axis = end - 1; axis >= first; steps *= shape[axis--]) {
    const int64_t step = array.strides[axis];
    if (shape[axis] == 1) continue;
    if (step <= 0) refuse(shape, step == 0 ? "is broadcast" : "runs backwards in memory");
    if (steps == 1) stride = step;
    if (step != stride * steps) {
      refuse(shape, std::string("has ") + what + " that are not evenly spaced in C's order");
    }
  }
  return stride;
}

gsnccl_type type_of(nb::dlpack::dtype type) {
  if (type == nb::dtype<float>()) return GSNCCL_F32;
  if (type == nb::dtype<double>()) return GSNCCL_F64;
  if (type == nb::dtype<int32_t>()) return GSNCCL_I32;
  if (type == nb::dtype<int64_t>()) return GSNCCL_I64;
  if (type == nb::dtype<uint8_t>()) return GSNCCL_U8;
  if (type == nb::dtype<uint32_t>()) return GSNCCL_U32;
  if (type == nb::dtype<uint64_t>()) return GSNCCL_U64;
  using Code = nb::dlpack::dtype_code;
  const auto is = [type](Code code, uint8_t bits) {
    return type == nb::dlpack::dtype{static_cast<uint8_t>(code), bits, 1};
  };
  if (is(Code::Float, 16)) return GSNCCL_F16;
  if (is(Code::Bfloat, 16)) return GSNCCL_BF16;
  if (is(Code::Complex, 64)) return GSNCCL_COMPLEX_F32;
  if (is(Code::Complex, 128)) return GSNCCL_COMPLEX_F64;
  return GSNCCL_BYTES;
}

gsnccl_memory memory_of(const Tensor& array) {
  switch (array.device.device_type) {
    case nb::device::cpu::value:
    case nb::device::cuda_host::value:
      return GSNCCL_MEMORY_HOST;
    case nb::device::cuda::value:
    case nb::device::cuda_managed::value:
      return GSNCCL_MEMORY_DEVICE;
    default:
      refuse(shape_of(array), "is neither in host memory nor on a CUDA device");
  }
}

gsnccl_field read_field(const Tensor& array, Shape entries) {
  const Shape shape = shape_of(array);
  const int axes = entry_axes(shape, entries);
  const int64_t components = size_of(shape.subspan(axes));
  if (components < 1 || components > INT32_MAX) {
    refuse(shape, "has " + std::to_string(components) + " components");
  }
  const int bits = array.dtype.bits * array.dtype.lanes;
  if (bits % 8 != 0) refuse(shape, "has elements that are not whole bytes");
  return {.data = static_cast<char*>(array.data) + array.byte_offset,
          .count = size_of(entries),
          .type = type_of(array.dtype),
          .components = static_cast<int32_t>(components),
          .component_stride = stride_of(array, axes, array.ndim, "components"),
          .entry_stride = stride_of(array, 0, axes, "entries"),
          .memory = memory_of(array),
          .element_size = bits / 8};
}

// A DLManagedTensor starts with its DLTensor.
const Tensor& tensor_in(nb::handle capsule) {
  const void* array = PyCapsule_GetPointer(capsule.ptr(), "dltensor");
  if (array == nullptr) throw nb::python_error();
  return *static_cast<const Tensor*>(array);
}

}  // namespace

int entry_axes(Shape shape, Shape entries) {
  if (std::ranges::mismatch(entries, shape).in1 == entries.end()) return std::ssize(entries);
  const size_t most = entries.size() == 1 ? shape.size() : std::min<size_t>(shape.size(), 1);
  for (size_t axes = 1; axes <= most; ++axes) {
    if (size_of(shape.first(axes)) == size_of(entries)) return axes;
  }
  refuse(shape, "does not start with the plan's entries, " + text(entries) +
                    ": entries come first, and then components");
}

std::vector<gsnccl_field> read_fields(const nb::list& capsules, const nb::tuple& entries) {
  std::vector<int64_t> shape;
  shape.reserve(entries.size());
  for (const nb::handle axis : entries) shape.push_back(nb::cast<int64_t>(axis));
  std::vector<gsnccl_field> fields;
  fields.reserve(capsules.size());
  for (const nb::handle capsule : capsules) {
    const bool with_signs = PyTuple_Check(capsule.ptr()) != 0;
    const nb::handle plain = with_signs ? PyTuple_GetItem(capsule.ptr(), 0) : capsule;
    fields.push_back(read_field(tensor_in(plain), shape));
    if (with_signs) fields.back().type |= GSNCCL_WITH_SIGNS;
  }
  return fields;
}

std::span<double> read_doubles(nb::handle capsule) {
  gsnccl::detail::require(PyTuple_Check(capsule.ptr()) == 0, "only a plan's entries have signs");
  const Tensor& array = tensor_in(capsule);
  const Shape shape = shape_of(array);
  memory_of(array);
  if (type_of(array.dtype) != GSNCCL_F64) refuse(shape, "is not of float64");
  if (stride_of(array, 0, array.ndim, "values") != 1) refuse(shape, "has gaps");
  if (size_of(shape) > INT32_MAX) refuse(shape, "has too many values");
  return {reinterpret_cast<double*>(static_cast<char*>(array.data) + array.byte_offset),
          static_cast<size_t>(size_of(shape))};
}

}  // namespace binding
