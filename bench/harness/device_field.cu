#include "harness/launch.cuh"
#include "harness/values.hpp"

namespace bench {
namespace {

constexpr int kThreads = 256;

// The grid's y is the component.
template <class T>
__device__ T& value_of(const gsnccl_field& array, size_t entry) {
  return static_cast<T*>(
      array.data)[blockIdx.y * array.component_stride + entry * array.entry_stride];
}

__device__ double component_scale() { return 1 << blockIdx.y; }

// A thread sets one value.
template <class T>
__global__ void fill_kernel(gsnccl_field array, const int32_t* input, double scale) {
  const int64_t i = thread_index();
  if (i < array.count) value_of<T>(array, i) = static_cast<T>(scale * component_scale() * input[i]);
}

// A thread compares one value.
template <class T>
__global__ void compare_kernel(gsnccl_field array, const int32_t* right, double scale,
                               unsigned long long* wrong) {
  const int64_t i = thread_index();
  const int in_block =
      __syncthreads_count(i < array.count && static_cast<double>(value_of<T>(array, i)) !=
                                                 scale * component_scale() * right[i]);
  if (threadIdx.x == 0 && in_block > 0) atomicAdd(wrong, static_cast<unsigned long long>(in_block));
}

dim3 grid_of(const gsnccl_field& array) {
  return dim3(blocks_for(array.count, kThreads), array.components);
}

class DeviceField : public CheckedField {
 public:
  DeviceField(const Reference& reference, const Shapes& shapes)
      : input_(reference.input), result_(reference.result) {
    scales_ = reference.scales;
    for (const gsnccl_field& shape : shapes) {
      memory_.emplace_back(input_.size() * bytes_per_entry(shape));
      add_array(shape, memory_.back().data(), input_.size(), GSNCCL_MEMORY_DEVICE);
    }
  }

  cudaStream_t stream() const override { return stream_.get(); }

  void fill(double scale) override {
    for (const gsnccl_field& array : arrays()) {
      with_any_values(array, [&]<class T>(T*) {
        launch(fill_kernel<T>, grid_of(array), kThreads, stream(), array, input_.data(), scale);
      });
      scale *= 1 << array.components;
    }
  }

  void synchronize() override { BENCH_CUDA(cudaStreamSynchronize(stream())); }

 private:
  int64_t count_wrong(bool against_result, double scale) override {
    BENCH_CUDA(cudaMemsetAsync(wrong_.data(), 0, sizeof *wrong_.data(), stream()));
    for (const gsnccl_field& array : arrays()) {
      with_any_values(array, [&]<class T>(T*) {
        launch(compare_kernel<T>, grid_of(array), kThreads, stream(), array,
               (against_result ? result_ : input_).data(), scale, wrong_.data());
      });
      scale *= 1 << array.components;
    }
    return static_cast<int64_t>(wrong_.download(stream())[0]);
  }

  CudaOwner<cudaStream_t> stream_ = make_stream(Priority::kNormal);
  DeviceArray<int32_t> input_;
  DeviceArray<int32_t> result_;
  std::vector<DeviceArray<char>> memory_;
  DeviceArray<unsigned long long> wrong_{1};
};

}  // namespace

std::unique_ptr<CheckedField> device_field(const Reference& reference, const Shapes& shapes) {
  return std::make_unique<DeviceField>(reference, shapes);
}

}  // namespace bench
