#include "cuda/handles.hpp"

#include <dlfcn.h>

namespace gsnccl {
namespace {

// The application's own cuBLAS comes first, since it will pass our handle to that one.
void* open_cublas() {
  constexpr int kOurs = CUDART_VERSION / 1000;
  for (const int loading : {RTLD_NOLOAD, 0}) {
    for (const int major : {kOurs, kOurs + 1, kOurs - 1}) {
      const std::string name = text("libcublas.so.", major);
      if (void* library = dlopen(name.c_str(), RTLD_NOW | loading)) return library;
    }
  }
  fail(GSNCCL_ERROR_CUDA, "libcublas.so.", kOurs, " cannot be loaded: link cuBLAS, or add its ",
       "folder to LD_LIBRARY_PATH");
}

template <class... Arguments>
auto find(void* library, const char* name) {
  void* function = dlsym(library, name);
  if (function == nullptr) fail(GSNCCL_ERROR_CUDA, "cuBLAS has no ", name);
  return reinterpret_cast<int (*)(Arguments...)>(function);
}

template <class... Arguments>
void call(void* library, const char* name, Arguments... arguments) {
  const int status = find<Arguments...>(library, name)(arguments...);
  if (status != 0) fail(GSNCCL_ERROR_CUDA, name, " failed with status ", status);
}

}  // namespace

cudaStream_t Handles::stream() {
  if (stream_ != nullptr) return stream_;
  cudaStream_t made = nullptr;
  GSNCCL_CUDA(cudaStreamCreate(&made));
  own_stream_ = Stream(made, {context_id()});
  return stream_ = made;
}

cudaEvent_t Handles::event() {
  if (!event_) event_ = make_event();
  return event_.get();
}

void* Handles::cublas() {
  if (cublas_) return cublas_.get();
  void* library = open_cublas();
  const auto destroy = find<void*>(library, "cublasDestroy_v2");
  void* handle = nullptr;
  call(library, "cublasCreate_v2", &handle);
  decltype(cublas_) made(handle, {destroy, context_id()});
  call(library, "cublasSetStream_v2", handle, stream());
  cublas_ = std::move(made);
  return handle;
}

}  // namespace gsnccl
